package commit

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/keel/keel/io/storage"
)

const (
	// stagingPrefix starts the name of a job's folder. Readers skip it for its underscore, and globs skip its files for
	// their lack of an extension.
	stagingPrefix = "_keel-write-"
	// abandonedAfter is how long a staging folder must lie untouched to be cleared away, where no lock can tell
	// whether its job lives.
	abandonedAfter = 7 * 24 * time.Hour
	lockRetry      = 20 * time.Millisecond
)

// machine ends the names of the staging folders whose locks this process is sure to see. A lock on a shared disk may
// hold only within one running kernel.
var machine = sync.OnceValue(func() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // only Linux has it
	host, _ := os.Hostname()
	return fmt.Sprintf("-%.6x", sha256.Sum256(append(boot, host...)))
})

// NewID returns what tells a write's files from those of any other. It starts with the millisecond, so that files sort
// by when they were written, and a script that appends reads its rows back in the same order on every run.
func NewID() string {
	const digits = "234567abcdefghijklmnopqrstuvwxyz"
	id := []byte(strings.ToLower(rand.Text()[:16]))
	for i, now := 8, time.Now().UnixMilli(); i >= 0; i, now = i-1, now/32 {
		id[i] = digits[now%32]
	}
	return string(id)
}

func stagingName(id string, isLocked bool) string {
	if isLocked {
		return stagingPrefix + id + machine()
	}
	return stagingPrefix + id
}

// IsBookkeeping reports whether a name in a folder is that of a staging folder, or of the claims on a turn.
func IsBookkeeping(name string) bool {
	return strings.HasPrefix(name, stagingPrefix) || name == ClaimsName
}

func isStaging(entry storage.Entry) bool {
	return entry.IsFolder && strings.HasPrefix(path.Base(entry.Name), stagingPrefix)
}

// BeginStaging makes the folder in which a write keeps its files until it commits. Other jobs on this machine see it to
// be in use until release is called.
func (f *Folder) BeginStaging(id string) (staging string, release func(), err error) {
	// The root's lock keeps other jobs from taking the new folder for litter before it is locked itself.
	unlock, isLocked, err := f.lockRoot()
	if err != nil {
		return "", nil, err
	}
	defer unlock()
	staging = stagingName(id, isLocked)
	if maker, ok := f.Store.(storage.FolderMaker); ok {
		if err := maker.MakeFolder(f.Ctx, f.Path(staging)); err != nil {
			return "", nil, fmt.Errorf("cannot write to %s: %w", f.Root, err)
		}
	}
	release, _, err = f.tryLock(staging)
	return staging, release, err
}

// clearIfAbandoned removes a staging folder that holds no commit, if its job is dead. The root must be locked.
func (f *Folder) clearIfAbandoned(staging storage.Entry) error {
	unlock, isFree, err := f.tryLock(staging.Name)
	if errors.Is(err, storage.ErrLocked) || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	if !isFree || !strings.HasSuffix(staging.Name, machine()) {
		entries, err := f.List(staging.Name)
		isFresh := func(entry storage.Entry) bool { return time.Since(entry.Modified) < abandonedAfter }
		if err != nil || slices.ContainsFunc(append(entries, staging), isFresh) {
			return nil //nolint:nilerr // what cannot be looked at is another user's to clear
		}
	}
	return f.RemoveAll(staging.Name)
}

// tryLock locks a folder. Held is false, with no error, where the store has no locks.
func (f *Folder) tryLock(folder string) (unlock func(), held bool, err error) {
	if locker, ok := f.Store.(storage.Locker); ok {
		if unlock, err = locker.TryLock(f.Ctx, f.Path(folder)); !errors.Is(err, errors.ErrUnsupported) {
			return unlock, err == nil, err
		}
	}
	return func() {}, false, nil
}

// lockRoot waits until no other job of this machine is committing to the folder.
func (f *Folder) lockRoot() (unlock func(), held bool, err error) {
	for {
		if unlock, held, err = f.tryLock(""); !errors.Is(err, storage.ErrLocked) {
			return unlock, held, err
		}
		if err := f.sleep(lockRetry); err != nil {
			return nil, false, err
		}
	}
}

func (f *Folder) sleep(pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-f.Job.Context().Done():
		return f.Job.Context().Err()
	}
}
