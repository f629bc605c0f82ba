package folderops

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/keel/keel/io/storage"
)

// Copy copies a file of a known size, which may move from each of the names in from to the next. The bytes stay within
// a store that can copy.
func (f Folder) Copy(to string, size int64, from ...string) error {
	err := errors.ErrUnsupported
	if copier, ok := f.Store.(storage.Copier); ok {
		for _, name := range from {
			if err = f.copyWithin(copier, to, size, name); !errors.Is(err, fs.ErrNotExist) {
				break
			}
		}
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return f.copyThrough(to, size, from...)
	}
	return err
}

func (f Folder) copyWithin(copier storage.Copier, to string, size int64, from string) error {
	entry, err := f.Stat(from)
	if err != nil {
		return err
	}
	if entry.Size != size {
		return fmt.Errorf("%s has %d bytes, and should have %d", entry.Name, entry.Size, size)
	}
	if err = copier.Copy(f.Ctx, entry, f.Path(to)); err == nil {
		return nil
	}
	// A copy fails, in whatever way the store has, if its file moves on under it.
	if _, gone := f.Stat(from); errors.Is(gone, fs.ErrNotExist) {
		return gone
	}
	return err
}

// copyThrough reads the file and writes it anew.
func (f Folder) copyThrough(to string, size int64, from ...string) error {
	source, err := f.Open(from...)
	if err != nil {
		return err
	}
	defer source.Close()
	return f.create(to, func(file io.Writer) error {
		buffer := make([]byte, min(size+1, 1<<20))
		n, err := io.CopyBuffer(file, io.NewSectionReader(source, 0, size), buffer)
		if err == nil && n < size {
			return io.ErrUnexpectedEOF
		}
		return err
	})
}
