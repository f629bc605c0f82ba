package deltalog

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/folderops"
)

// Snapshot is one version of a table, which Keel can read. It is safe for concurrent use.
type Snapshot struct {
	Log Log
	// Version is -1, and Definition nil, if the folder holds no table.
	Version int64
	*Definition
	*state
}

// state is what all jobs that use a snapshot share.
type state struct {
	listing *listing
	txns    map[string]Txn
	domains map[string]Domain
	// stored is where the files of the checkpoint are, and tail the commits after it.
	stored storedFiles
	tail   []*jsonFile

	loading sync.Mutex
	// changes is what the tail did to the files. It takes the tail's place.
	changes *changes
	files   []*File
}

// Latest returns the newest version.
func (l Log) Latest() (*Snapshot, error) {
	return l.snapshot(func(found *listing) (int64, error) { return found.latest(), nil })
}

// At returns a version by its number.
func (l Log) At(version int64) (*Snapshot, error) {
	return l.snapshot(func(found *listing) (int64, error) {
		if found.latest() < 0 {
			return 0, l.ErrNoTable()
		} else if version < 0 || version > found.latest() {
			return 0, l.errNoVersion(version, found)
		}
		return version, nil
	})
}

// ErrNoTable is the error for a folder that should hold a table.
func (l Log) ErrNoTable() error {
	return fault.New("DELTA_MISSING_DELTA_TABLE", "%s is not a Delta table: it has no commit in %s", l.Dir.Root, LogFolder)
}

func (l Log) errNoVersion(version int64, found *listing) error {
	return fault.New("DELTA_VERSION_NOT_FOUND", "%s has no version %d. It has the versions from %d to %d",
		l.Dir.Root, version, found.earliest(), found.latest())
}

const classGap = "DELTA_VERSIONS_NOT_CONTIGUOUS"

func (l Log) snapshot(choose func(*listing) (int64, error)) (s *Snapshot, err error) {
	// A listing may miss a commit that is made meanwhile and show the next, or show files that a cleanup then deletes.
	const listings = 3
	for range listings {
		var found *listing
		var version int64
		if found, err = l.list(); err != nil {
			return nil, err
		}
		if version, err = choose(found); err != nil {
			return nil, err
		}
		if s, err = l.load(found, version); !errors.Is(err, fs.ErrNotExist) && !fault.HasClass(err, classGap) {
			break
		}
	}
	return s, err
}

// load starts from the newest checkpoint that can be read.
func (l Log) load(found *listing, version int64) (*Snapshot, error) {
	s := &Snapshot{Log: l, Version: version}
	s.state = &state{listing: found, txns: map[string]Txn{}, domains: map[string]Domain{}}
	if version < 0 && len(found.all) > 0 {
		return nil, l.damaged(LogFolder, errors.New("it has neither a commit nor a whole checkpoint"))
	} else if version < 0 {
		return s, nil
	}
	var unreadable error
	starts := append([]checkpoint{{version: -1}}, found.checkpoints...)
	for _, start := range slices.Backward(starts) {
		if start.version > version {
			continue
		}
		commits, missing, ok := found.between(start.version+1, version)
		switch {
		case !ok && unreadable != nil:
			return nil, unreadable
		case !ok && version < found.earliest():
			return nil, l.errNoVersion(version, found)
		case !ok:
			return nil, fault.New(classGap, "the log of %s has a gap: the commit of version %d is missing", l.Dir.Root, missing)
		}
		actions, stored, err := l.openCheckpoint(start)
		if errors.Is(err, context.Canceled) {
			return nil, err
		} else if err != nil {
			unreadable = err
			continue
		}
		s.stored = stored
		if s.tail, err = l.readCommits(commits); err != nil {
			return nil, err
		}
		for _, commit := range s.tail {
			actions = append(actions, commit.others...)
		}
		return s, s.apply(actions)
	}
	return nil, unreadable
}

// apply replays the actions that are not about files.
func (s *Snapshot) apply(actions []action) (err error) {
	var protocol *Protocol
	var metadata *Metadata
	for _, a := range actions {
		if a.Protocol != nil {
			protocol = a.Protocol
		}
		if a.Metadata != nil {
			metadata = a.Metadata
		}
		if a.Txn != nil {
			s.txns[a.Txn.AppID] = *a.Txn
		}
		if a.Domain != nil {
			s.domains[a.Domain.Domain] = *a.Domain
		}
	}
	maps.DeleteFunc(s.domains, func(_ string, d Domain) bool { return d.Removed })
	lacks := func(what string) error {
		return fault.New("DELTA_STATE_RECOVER_ERROR", "the log of %s has no %s for version %d",
			s.Log.Dir.Root, what, s.Version)
	}
	if protocol == nil {
		return lacks("protocol")
	} else if metadata == nil {
		return lacks("metadata")
	}
	s.Definition, err = NewDefinition(*protocol, *metadata)
	return s.Log.naming(err)
}

// naming says which table a refusal is about.
func (l Log) naming(err error) error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return fault.New(known.Class, "the Delta table %s: %s", l.Dir.Root, known.Message)
	}
	return err
}

// For returns the snapshot as another job reads it, since a cached plan may outlive the job that made it.
func (s *Snapshot) For(job *exec.Job) *Snapshot {
	other := *s
	other.Log.Dir = folderops.At(job, s.Log.Dir.Store, s.Log.Dir.Root)
	return &other
}

// Exists reports whether the folder holds a table.
func (s *Snapshot) Exists() bool { return s.Version >= 0 }

// CheckWritable refuses a table that asks of writers what Keel does not do. It accepts a folder with no table.
func (s *Snapshot) CheckWritable() error {
	if !s.Exists() {
		return nil
	}
	return s.Log.naming(s.Definition.CheckWritable())
}

// Txn returns how far an application has come, if it has committed anything.
func (s *Snapshot) Txn(appID string) (Txn, bool) {
	txn, ok := s.txns[appID]
	return txn, ok
}

// Txns returns the progress of all applications, ordered by their IDs.
func (s *Snapshot) Txns() []Txn { return sortedValues(s.txns) }

func sortedValues[T any](byName map[string]T) (values []T) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		values = append(values, byName[name])
	}
	return values
}
