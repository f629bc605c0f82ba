// Package folderops has the operations on a folder of a store: list, read, write, move, remove and sync. Plain outputs
// and organized tables both build their commits of these.
//
// Each operation uses what the store can do, and makes up for the rest. A move is a rename on a disk, and a copy and a
// delete on S3. Each may be repeated, also by several jobs at once, since any job may finish a dead job's commit.
package folderops

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/io/storage"
)

// Folder is a folder of a store, as one job sees it. Its methods take names relative to the root, which is itself "."
// or "".
type Folder struct {
	Job   *exec.Job
	Store storage.Store
	Root  string
	// Ctx is given to each call to the store.
	Ctx context.Context
}

// At returns a folder whose operations end when the job is cancelled.
func At(job *exec.Job, store storage.Store, root string) Folder {
	return Folder{Job: job, Store: store, Root: root, Ctx: job.Context()}
}

// Uncancelled returns the folder for work that must run to its end once it has begun, such as a commit or a clean-up.
func (f Folder) Uncancelled() Folder {
	f.Ctx = context.WithoutCancel(f.Ctx)
	return f
}

// Path returns the name by which the store knows a file.
func (f Folder) Path(name string) string {
	if name == "" || name == "." {
		return f.Root
	}
	return storage.Join(f.Root, name)
}

// KeepsEmptyFolders reports whether a folder exists apart from its files, as it does on a disk and does not on S3.
func (f Folder) KeepsEmptyFolders() bool {
	_, ok := f.Store.(storage.FolderMaker)
	return ok
}

// UnlessMissing returns nil for an error that says that a file does not exist, and any other error as it is.
func UnlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Stat describes a file or a folder, under its whole path.
func (f Folder) Stat(name string) (storage.Entry, error) { return f.Store.Stat(f.Ctx, f.Path(name)) }

// Exists reports whether there is a file or a folder of that name.
func (f Folder) Exists(name string) (bool, error) {
	_, err := f.Stat(name)
	return err == nil, UnlessMissing(err)
}

// List returns a folder's entries under their relative names, and nothing for a missing folder.
func (f Folder) List(folder string) ([]storage.Entry, error) {
	entries, err := f.Store.List(f.Ctx, f.Path(folder))
	for i := range entries {
		entries[i].Name = path.Join(folder, path.Base(entries[i].Name))
	}
	return entries, UnlessMissing(err)
}

// Sync makes the names in the folders durable. It uses [Each].
func (f Folder) Sync(folders ...string) error {
	return f.sync(folders, func(err error) error { return err })
}

// SyncUpToRoot is [Folder.Sync] of the folders and of all above them. It passes over a folder that is gone, which
// another job may have emptied and deleted.
func (f Folder) SyncUpToRoot(folders ...string) error {
	var all []string
	seen := map[string]bool{}
	for _, folder := range folders {
		for ; !seen[folder]; folder = path.Dir(folder) {
			seen[folder] = true
			all = append(all, folder)
		}
	}
	return f.sync(all, UnlessMissing)
}

// sync passes the outcome for each folder through filter.
func (f Folder) sync(folders []string, filter func(error) error) error {
	renamer, ok := f.Store.(storage.Renamer)
	if !ok {
		return nil // in an object store a name is durable as soon as its file is
	}
	return Each(f.Job, folders, func(folder string) error { return filter(renamer.Sync(f.Ctx, f.Path(folder))) })
}
