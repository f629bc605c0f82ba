package folderops

import (
	"context"
	"errors"
	"io/fs"

	"github.com/keel/keel/io/storage"
)

// OpenMoving opens a file that is under one of the names, and may be moved on to a later one at any time, even while
// it is being read.
func OpenMoving(ctx context.Context, store storage.Store, names []string) (storage.Reader, error) {
	r := &movingReader{ctx: ctx, store: store, names: names}
	if err := r.advance(); err != nil {
		return nil, err
	}
	return r, nil
}

// movingReader is for one goroutine.
type movingReader struct {
	storage.Reader
	ctx   context.Context
	store storage.Store
	// names are those not yet tried.
	names []string
}

func (r *movingReader) advance() error {
	for {
		next, err := r.store.Open(r.ctx, r.names[0])
		r.names = r.names[1:]
		if err == nil {
			if r.Reader != nil {
				_ = r.Close() // it was only read
			}
			r.Reader = next
		}
		if !errors.Is(err, fs.ErrNotExist) || len(r.names) == 0 {
			return err
		}
	}
}

// ReadAt follows the file in an object store, where an open file is only a name.
func (r *movingReader) ReadAt(p []byte, offset int64) (int, error) {
	for {
		n, err := r.Reader.ReadAt(p, offset)
		if !errors.Is(err, fs.ErrNotExist) || len(r.names) == 0 {
			return n, err
		}
		if err := r.advance(); err != nil {
			return 0, err
		}
	}
}
