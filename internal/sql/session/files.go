package session

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/io/storage"
)

func (c command) files() dataset.Library { return dataset.LibraryOf(c.job) }

func (c command) warehouse() string { return cmp.Or(c.job.Settings.Warehouse, ".") }

func isAbsolute(location string) bool {
	return mounts.Scheme(location) != "" || filepath.IsAbs(location)
}

// absolute makes a LOCATION mean the same from any working directory, and under any default file system. One in a store
// that this program lacks is kept for a program that has it.
func (c command) absolute(location string) (string, error) {
	stores := c.files().Stores
	if scheme := mounts.Scheme(mounts.Plain(location)); scheme != "" && stores[scheme] == nil {
		return strings.TrimSuffix(location, "/"), nil
	}
	return stores.Absolute(location)
}

// locate returns the path of a location as the catalog stores it, where one without a scheme is local.
func (c command) locate(location string) string {
	switch {
	case !isAbsolute(location):
		return storage.Join(c.warehouse(), location)
	case c.job.Settings.DefaultFS != "":
		return mounts.Stored(location)
	}
	return location
}

// sameFolder takes paths as a user gives them, or as locate does.
func (c command) sameFolder(a, b string) bool {
	a, errA := c.absolute(a)
	b, errB := c.absolute(b)
	return errA == nil && errB == nil && a == b
}

func (c command) exists(location string) (bool, error) {
	store, name, err := c.files().Stores.Find(location)
	if err == nil {
		_, err = store.Stat(c.job.Context(), name)
	}
	return err == nil, unless(errors.Is(err, fs.ErrNotExist), err)
}

// list returns nothing for a folder that is missing.
func (c command) list(folder string) (entries []storage.Entry, err error) {
	store, name, err := c.files().Stores.Find(folder)
	if err == nil {
		entries, err = store.List(c.job.Context(), name)
	}
	return entries, unless(errors.Is(err, fs.ErrNotExist), err)
}

func (c command) deleteFolder(folder string) error {
	store, name, err := c.files().Stores.Find(folder)
	if err != nil {
		return err
	}
	return output.Remove(c.job, store, name)
}

// makeFolder makes the folders above it too. It does nothing on a store that has no empty folders.
func (c command) makeFolder(folder string) error {
	store, name, err := c.files().Stores.Find(folder)
	if _, keepsFolders := store.(storage.FolderMaker); keepsFolders {
		_, err = folderops.Make(c.job.Context(), store, name)
	}
	return err
}

// deleteIfEmpty is only tidiness, so it cannot fail.
func (c command) deleteIfEmpty(folder string) {
	if store, name, err := c.files().Stores.Find(folder); err == nil {
		_ = store.Delete(c.job.Context(), name)
	}
}

// overlap reports whether one folder is the other or lies within it. In doubt it says so.
func (c command) overlap(a, b string) bool {
	a, errA := c.absolute(a)
	b, errB := c.absolute(b)
	return errA != nil || errB != nil || strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}

// isWithin reports whether a path is a folder, or lies below it. In doubt it says so.
func (c command) isWithin(name, folder string) bool {
	name, errName := c.absolute(name)
	folder, errFolder := c.absolute(folder)
	return errName != nil || errFolder != nil || strings.HasPrefix(name+"/", folder+"/")
}

// folders implements [warehouse.Folders].
type folders struct{ c command }

func (f folders) Absolute(location string) (string, error) { return f.c.absolute(f.c.locate(location)) }
func (f folders) Overlap(a, b string) bool                 { return f.c.overlap(f.c.locate(a), f.c.locate(b)) }
func (f folders) Exists(location string) (bool, error)     { return f.c.exists(f.c.locate(location)) }
func (f folders) Delete(location string) error             { return f.c.deleteFolder(f.c.locate(location)) }
func (f folders) DeleteIfEmpty(location string)            { f.c.deleteIfEmpty(f.c.locate(location)) }

func (f folders) DeletePartition(tableLocation, key string) error {
	err := f.Delete(storage.Join(tableLocation, key))
	for above := path.Dir(key); above != "."; above = path.Dir(above) {
		f.DeleteIfEmpty(storage.Join(tableLocation, above))
	}
	return err
}
