package folderops

import (
	"errors"
	"io/fs"

	"github.com/keel/keel/io/storage"
)

// Move gives a file another name. If the file is gone, as it is when another job has made the same move, moved is false
// and there is no error.
func (f Folder) Move(from, to string) (moved bool, err error) {
	// Another job that finishes an earlier commit may delete the new name's folder as it is made.
	for range 3 {
		// Looking first also keeps a rename from making the folder for a file that is gone.
		var entry storage.Entry
		if entry, err = f.Stat(from); err != nil {
			return false, UnlessMissing(err)
		}
		if err = f.moveOnce(entry, from, to); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err == nil {
		return true, nil
	}
	// A copy fails, in whatever way the store has, if another job finishes the same move under it.
	if _, gone := f.Stat(from); errors.Is(gone, fs.ErrNotExist) {
		return false, nil
	}
	return false, err
}

// moveOnce takes the cheapest way that the store has: a rename, a copy within the store, or a copy through this
// process.
func (f Folder) moveOnce(entry storage.Entry, from, to string) error {
	if renamer, ok := f.Store.(storage.Renamer); ok {
		return renamer.Rename(f.Ctx, f.Path(from), f.Path(to))
	}
	err := errors.ErrUnsupported
	if copier, ok := f.Store.(storage.Copier); ok {
		err = copier.Copy(f.Ctx, entry, f.Path(to))
	}
	if errors.Is(err, errors.ErrUnsupported) {
		err = f.copyThrough(to, entry.Size, from)
	}
	if err != nil {
		return err
	}
	return f.Store.Delete(f.Ctx, f.Path(from))
}
