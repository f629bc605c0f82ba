package output

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
)

// Load puts copies of some files in a folder of a table, in one commit. Each name ends as the original's does, since
// that tells its compression and its bucket. BeforeCommit is as in a [Request].
func Load(
	job *exec.Job, stores mounts.Stores, files []storage.Entry, folder string, mode Mode, beforeCommit func() error,
) (err error) {
	c := change{mode: mode, emptied: []string{"."}, isTable: true}
	s, err := openStaging(job, stores, folder, c)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	for i, file := range files {
		if err := s.stageCopy(stores, file, i); err != nil {
			return fmt.Errorf("copying %s: %w", file.Name, err)
		}
	}
	if c.files, err = s.finishFiles(); err != nil {
		return err
	}
	if err := beforeCommit(); err != nil {
		return err
	}
	return s.commit(c)
}

func (s *staging) stageCopy(stores mounts.Stores, file storage.Entry, number int) error {
	store, name, err := stores.Find(file.Name)
	if err != nil {
		return err
	}
	reader, err := store.Open(s.Job.Context(), name)
	if err != nil {
		return err
	}
	defer reader.Close()
	writer, staged, err := s.create(&destination{}, 0)
	if err != nil {
		return err
	}
	staged.name = fmt.Sprintf("part-%05d-%s-%s", number, s.id, lastBytes(path.Base(name)))
	// The job is asked between pieces, since a local disk takes no notice of it.
	const piece = 8 << 20
	for content := io.NewSectionReader(reader, 0, file.Size); staged.bytes < file.Size && err == nil; {
		var copied int64
		copied, err = io.CopyN(writer, content, min(piece, file.Size-staged.bytes))
		staged.bytes, err = staged.bytes+copied, cmp.Or(err, s.Job.Context().Err())
	}
	if err != nil {
		return err // closing the staging aborts the writer
	}
	s.finish(writer, staged)
	return nil
}

// lastBytes keeps a name within the limits of file systems, however often its file is copied.
func lastBytes(name string) string {
	const most = 100
	return strings.ToValidUTF8(name[max(len(name)-most, 0):], "")
}
