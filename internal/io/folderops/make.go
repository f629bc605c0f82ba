package folderops

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/io/storage"
)

// Make makes a folder and those above it, durably, and returns the ones that it made, outermost first, even with an
// error. It makes none on a store that has no empty folders.
func Make(ctx context.Context, store storage.Store, folder string) (made []string, _ error) {
	entry, err := store.Stat(ctx, folder)
	if err == nil && !entry.IsFolder {
		return nil, fault.New("PATH_ALREADY_EXISTS", "%s is a file, and a write makes a folder of files", folder)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	maker, ok := store.(storage.FolderMaker)
	if !ok {
		return nil, nil
	}
	parent := Parent(folder)
	if parent != folder {
		if made, err = Make(ctx, store, parent); err != nil {
			return made, err
		}
	}
	if err = maker.MakeFolder(ctx, folder); errors.Is(err, fs.ErrExist) {
		return made, nil
	} else if err != nil {
		return made, err
	}
	if renamer, ok := store.(storage.Renamer); ok {
		err = renamer.Sync(ctx, parent)
	}
	return append(made, folder), err
}

// Parent is [path.Dir] that leaves a URL's double slash alone.
func Parent(name string) string {
	parent, _ := path.Split(strings.TrimRight(name, "/"))
	return cmp.Or(parent, ".")
}
