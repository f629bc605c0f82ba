package folderops

import (
	"errors"
	"io"
	"math"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/io/storage"
)

// Open opens a file that may move from each of the names to the next. See [OpenMoving].
func (f Folder) Open(names ...string) (storage.Reader, error) {
	return OpenMoving(f.Ctx, f.Store, list.Map(names, f.Path))
}

// Read returns the content of a small file, which may move from each of the names to the next.
func (f Folder) Read(names ...string) ([]byte, error) {
	file, err := f.Open(names...)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// A read is a round trip to an object store, so the first one asks for more than most such files hold.
	content := make([]byte, 256<<10)
	n, err := file.ReadAt(content, 0)
	if errors.Is(err, io.EOF) {
		return content[:n], nil
	} else if err != nil {
		return nil, err
	}
	rest, err := io.ReadAll(io.NewSectionReader(file, int64(n), math.MaxInt64-int64(n)))
	return append(content, rest...), err
}

// Write stores a small file, in the place of any of that name. Its content is then durable, and its name is once its
// folder has been synced.
func (f Folder) Write(name string, content []byte) error {
	return f.create(name, func(file io.Writer) error {
		if len(content) == 0 {
			return nil
		}
		_, err := file.Write(content)
		return err
	})
}

// WriteIfAbsent stores a small file whole and durably, or fails with [io/fs.ErrExist]. Of several jobs that try,
// exactly one succeeds.
func (f Folder) WriteIfAbsent(name string, content []byte) error {
	return f.Store.CreateIfAbsent(f.Ctx, f.Path(name), content)
}

// create leaves no file if fill fails.
func (f Folder) create(name string, fill func(io.Writer) error) error {
	file, err := f.Store.Create(f.Ctx, f.Path(name))
	if err != nil {
		return err
	}
	if err := fill(file); err != nil {
		file.Abort()
		return err
	}
	return file.Close()
}
