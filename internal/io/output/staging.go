package output

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// stagingPrefix starts the name of a job's folder in the target. Readers skip it for its underscore, and globs skip
// its files for their lack of an extension.
const stagingPrefix = "_keel-write-"

// stagedFile is all that the committer learns of a task's file.
type stagedFile struct {
	// staged and name are where the file is and will be.
	staged, name string
	folder       string
	values       []types.Value
	// A folder's rows are in order of partition, and then of number.
	partition, number int
	rows, bytes       int64
}

// staging is a job's folder of files that are not yet committed. It is safe for concurrent use.
type staging struct {
	target
	id, folder string
	// attempt starts the names of the files that a task of a cluster stages.
	attempt string
	unlock  func()
	// made lists the folders that were made for the job, the root and those above it included, parents first.
	made []string
	// committed is set once the job must not be undone.
	committed bool

	mu      sync.Mutex
	created int
	open    map[int]storage.Writer // by number
	files   []stagedFile
	closing sync.WaitGroup
	failure error
}

func openStaging(job *exec.Job, stores mounts.Stores, root string, mode Mode) (_ *staging, err error) {
	s := &staging{id: strings.ToLower(rand.Text()[:16]), unlock: func() {}, open: map[int]storage.Writer{}}
	s.job, s.ctx, s.folder = job, context.WithoutCancel(job.Context()), stagingPrefix+s.id
	if s.store, s.root, err = stores.Find(root); err != nil {
		return nil, err
	}
	if mode == Overwrite && path.Clean(s.root) == "/" {
		return nil, fault.Unsupported("overwriting the root of the file system")
	}
	if err := RefuseOrganized(job.Context(), s.store, s.root); err != nil {
		return nil, err
	}
	if err := s.begin(mode); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *staging) begin(mode Mode) error {
	if err := s.makeRoot(s.root); err != nil {
		return err
	}
	// The root's lock keeps other jobs from taking the new folder for litter before it is locked itself.
	unlock, _, err := s.lockRoot()
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.checkTarget(mode); err != nil {
		return err
	}
	if maker, ok := s.store.(storage.FolderMaker); ok {
		if err := maker.MakeFolder(s.ctx, s.path(s.folder)); err != nil {
			return fmt.Errorf("cannot write to %s: %w", s.root, err)
		}
	}
	if unlock, _, err = s.tryLock(s.folder); err == nil {
		s.unlock = unlock
	}
	return err
}

func (s *staging) makeRoot(folder string) error {
	entry, err := s.store.Stat(s.ctx, folder)
	if err == nil && !entry.IsFolder {
		return fault.New("PATH_ALREADY_EXISTS", "%s is a file, and a write makes a folder of files", folder)
	}
	maker, ok := s.store.(storage.FolderMaker)
	if !errors.Is(err, fs.ErrNotExist) || !ok {
		return unlessMissing(err)
	}
	if parent := parentOf(folder); parent != folder {
		if err := s.makeRoot(parent); err != nil {
			return err
		}
	}
	if err = maker.MakeFolder(s.ctx, folder); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	s.made = append(s.made, folder)
	if renamer, ok := s.store.(storage.Renamer); ok {
		return renamer.Sync(s.ctx, parentOf(folder))
	}
	return nil
}

// parentOf is [path.Dir] that leaves a URL's double slash alone.
func parentOf(name string) string {
	parent, _ := path.Split(strings.TrimRight(name, "/"))
	return cmp.Or(parent, ".")
}

// checkTarget brings the target to rest, and checks that the mode allows writing to it. The root must be locked.
func (s *staging) checkTarget(mode Mode) error {
	if err := s.recoverOthers(s.folder); err != nil || mode != FailIfPresent {
		return err
	}
	entries, err := s.list("")
	if slices.ContainsFunc(entries, func(entry storage.Entry) bool { return !isStaging(entry) }) {
		return fault.New("PATH_ALREADY_EXISTS", "%s already exists and is not empty. To write there, "+
			"choose to overwrite or append (--overwrite, --append)", s.root)
	}
	return err
}

func isStaging(entry storage.Entry) bool {
	return entry.IsFolder && strings.HasPrefix(entry.Name, stagingPrefix)
}

// create starts a file, which must be given to finish.
func (s *staging) create(d *destination, partition int) (storage.Writer, stagedFile, error) {
	s.mu.Lock()
	s.created++
	number, failure := s.created, s.failure
	s.mu.Unlock()
	if failure != nil {
		return nil, stagedFile{}, failure
	}
	file := stagedFile{staged: s.folder + "/" + s.attempt + strconv.Itoa(number), folder: d.folder, values: d.values,
		partition: partition, number: number}
	writer, err := s.store.Create(s.job.Context(), s.path(file.staged))
	if err != nil {
		return nil, file, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[number] = writer
	return writer, file, nil
}

func (s *staging) openFiles() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.open)
}

// finish has a file synced while the work goes on.
func (s *staging) finish(writer storage.Writer, file stagedFile) {
	s.closing.Add(1)
	s.job.StartIO(func() error {
		defer s.closing.Done()
		err := fault.Internal("closing %s was cut short", file.staged)
		defer func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.open, file.number)
			s.files, s.failure = append(s.files, file), cmp.Or(s.failure, err)
		}()
		err = writer.Close()
		return nil
	})
}

// finishFiles waits until all files are durable, and returns them.
func (s *staging) finishFiles() ([]stagedFile, error) {
	s.closing.Wait()
	return s.files, s.failure
}

// close removes all trace of a job that did not commit.
func (s *staging) close() error {
	defer s.unlock()
	s.closing.Wait()
	if s.committed {
		return nil
	}
	for _, writer := range s.open {
		writer.Abort()
	}
	var err error
	if _, missing := s.store.Stat(s.ctx, s.path(s.folder)); missing == nil {
		err = s.remove(s.folder, true)
	}
	for _, folder := range slices.Backward(s.made) {
		_ = s.store.Delete(s.ctx, folder) // it stays if another job has come to use it
	}
	return err
}

// nameFiles sorts the files, and names them so that a folder's are in order by name.
func nameFiles(files []stagedFile, id, extension string) {
	slices.SortFunc(files, func(a, b stagedFile) int {
		return cmp.Or(cmp.Compare(a.folder, b.folder), cmp.Compare(a.partition, b.partition), cmp.Compare(a.number, b.number))
	})
	partitionDigits, countDigits := 5, 3
	counts := make([]int, len(files))
	for i, file := range files {
		if i > 0 && file.folder == files[i-1].folder && file.partition == files[i-1].partition {
			counts[i] = counts[i-1] + 1
		}
		partitionDigits = max(partitionDigits, len(strconv.Itoa(file.partition)))
		countDigits = max(countDigits, len(strconv.Itoa(counts[i])))
	}
	for i, file := range files {
		name := fmt.Sprintf("part-%0*d-%s-c%0*d%s", partitionDigits, file.partition, id, countDigits, counts[i], extension)
		files[i].name = path.Join(file.folder, name)
	}
}
