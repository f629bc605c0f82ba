package output

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/commit"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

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
	*commit.Folder
	id, folder string
	// attempt starts the names of the files that a task of a cluster stages.
	attempt string
	release func()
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

func openStaging(job *exec.Job, stores mounts.Stores, target string, c change) (*staging, error) {
	store, root, err := stores.Find(target)
	if err == nil && c.mode == Overwrite {
		err = checkPlace(job.Context(), store, root)
	}
	if err == nil {
		err = CheckTarget(job, store, root)
	}
	if err != nil {
		return nil, err
	}
	s := &staging{Folder: commit.At(job, store, root), id: commit.NewID(), open: map[int]storage.Writer{}}
	if err := s.begin(c); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// begin refuses early what it can, so that no long job is run in vain.
func (s *staging) begin(c change) error {
	if err := s.makeRoot(s.Root); err != nil {
		return err
	}
	if err := s.Tidy(); err != nil {
		return err
	}
	entries, err := s.List("")
	if err == nil {
		err = s.checkTop(c, entries)
	}
	if err == nil {
		s.folder, s.release, err = s.BeginStaging(s.id)
	}
	return err
}

func (s *staging) makeRoot(folder string) error {
	made, err := folderops.Make(s.Ctx, s.Store, folder)
	s.made = append(s.made, made...)
	return err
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
	writer, err := s.Store.Create(s.Job.Context(), s.Path(file.staged))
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
	s.Job.StartIO(func() error {
		defer s.closing.Done()
		err := fault.Internal("closing %s was cut short", file.staged)
		defer func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.open, file.number)
			s.files = append(s.files, file)
			s.failure = cmp.Or(s.failure, err)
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
	if s.release != nil {
		defer s.release()
	}
	s.closing.Wait()
	if s.committed {
		return nil
	}
	for _, writer := range s.open {
		writer.Abort()
	}
	var err error
	if _, missing := s.Stat(s.folder); missing == nil && s.folder != "" {
		err = s.RemoveAll(s.folder)
	}
	for _, folder := range slices.Backward(s.made) {
		_ = s.Store.Delete(s.Ctx, folder) // it stays if another job has come to use it
	}
	return err
}

// nameFiles sorts the files, and names them so that a folder's are in order by name. Where partitions are buckets,
// the names say so as Spark's do.
func nameFiles(files []stagedFile, id, extension string, areBuckets bool) {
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
		stem := fmt.Sprintf("part-%0*d-%s-", partitionDigits, file.partition, id)
		if areBuckets {
			stem = fmt.Sprintf("part-%0*d-%s_%05d.", partitionDigits, file.partition, id, file.partition)
		}
		name := fmt.Sprintf("%sc%0*d%s", stem, countDigits, counts[i], extension)
		files[i].name = path.Join(file.folder, name)
	}
}
