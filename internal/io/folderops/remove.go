package folderops

import (
	"errors"
	"io/fs"
	"path"
)

// Remove deletes a file, a link or an empty folder. A missing one is no error. Where [Folder.KeepsEmptyFolders], a
// folder that holds anything gives [fs.ErrExist].
func (f Folder) Remove(name string) error { return UnlessMissing(f.Store.Delete(f.Ctx, f.Path(name))) }

// RemoveAll deletes a folder with all that it holds. It does not follow links. It uses [Each].
func (f Folder) RemoveAll(folder string) error {
	if f.KeepsEmptyFolders() {
		// A link to a folder goes here, before it could be listed.
		if err := f.Remove(folder); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	entries, err := f.List(folder)
	if err != nil {
		return err
	}
	var files []string
	for _, entry := range entries {
		if !entry.IsFolder {
			files = append(files, entry.Name)
		} else if err := f.RemoveAll(entry.Name); err != nil {
			return err
		}
	}
	if err := Each(f.Job, files, f.Remove); err != nil {
		return err
	}
	return f.Remove(folder)
}

// RemoveIfEmpty deletes a folder and those above it, up to the first that holds anything. The root stays.
func (f Folder) RemoveIfEmpty(folder string) {
	if !f.KeepsEmptyFolders() {
		return
	}
	for folder != "." && folder != "" && f.Remove(folder) == nil {
		folder = path.Dir(folder)
	}
}
