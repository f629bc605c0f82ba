package output

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/io/storage"
)

// organizedMark is the record of an organized table's first version, which is never deleted.
const organizedMark = "_keel/versions/00000000000000000001"

// IsOrganized reports whether a path is the folder of an organized table.
func IsOrganized(ctx context.Context, store storage.Store, folder string) (bool, error) {
	_, err := store.Stat(ctx, storage.Join(folder, organizedMark))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	}
	return err == nil, err
}

// RefuseOrganized fails if the folder is, or lies within, an organized table, whose map a plain write would make untrue.
func RefuseOrganized(ctx context.Context, store storage.Store, folder string) error {
	if err := refuseTable(ctx, store, folder); err != nil {
		return err
	}
	for _, above := range foldersAbove(store, folder) {
		// A folder further up may well be closed to this user.
		if found, _ := IsOrganized(ctx, store, above); found {
			return errOrganized(above)
		}
	}
	return nil
}

func refuseTable(ctx context.Context, store storage.Store, folder string) error {
	found, err := IsOrganized(ctx, store, folder)
	if found {
		return errOrganized(folder)
	}
	return err
}

func errOrganized(folder string) error {
	return fault.New("ORGANIZED_TABLE_WRITE", "%s is an organized table, and this would change its files without its map. "+
		"Append to the table as a whole, merge into it, or organize it again with overwrite", folder)
}

func foldersAbove(store storage.Store, folder string) (folders []string) {
	scheme, rest, isURL := strings.Cut(folder, "://")
	if isURL {
		for rest = path.Dir(path.Clean(rest)); rest != "." && rest != "/"; rest = path.Dir(rest) {
			folders = append(folders, scheme+"://"+rest)
		}
		return folders
	}
	_, isLocal := store.(storage.Local)
	if whole, err := filepath.Abs(folder); err == nil && isLocal {
		folder = whole
	}
	for folder = filepath.Clean(folder); ; folder = filepath.Dir(folder) {
		if isLocal {
			if linked, err := filepath.EvalSymlinks(folder); err == nil {
				folder = linked
			}
		}
		if folders = append(folders, filepath.ToSlash(folder)); filepath.Dir(folder) == folder {
			return folders
		}
	}
}

// refuseTablesBelow fails if any of the files would land in an organized table that lies below the target.
func (t *target) refuseTablesBelow(files []stagedFile) error {
	var folders []string
	seen := map[string]bool{"": true, ".": true}
	for _, file := range files {
		for folder := file.folder; !seen[folder]; folder = path.Dir(folder) {
			seen[folder], folders = true, append(folders, folder)
		}
	}
	return each(t.job, folders, func(folder string) error { return refuseTable(t.ctx, t.store, t.path(folder)) })
}

// refuseRemovingTables fails if an organized table is among the removals, or at any depth below one.
func (t *target) refuseRemovingTables(removals []removal) error {
	folders := list.Filter(removals, func(r removal) bool { return r.IsFolder })
	return each(t.job, folders, func(r removal) error { return t.refuseTableWithin(string(r.Name)) })
}

func (t *target) refuseTableWithin(folder string) error {
	if _, isLocal := t.store.(storage.Local); isLocal {
		// Removing a link leaves what it points to.
		if info, err := os.Lstat(t.path(folder)); err != nil || !info.IsDir() {
			return unlessMissing(err)
		}
	}
	if path.Base(folder) == "_keel" {
		table := t.path(path.Dir(folder))
		if found, err := IsOrganized(t.ctx, t.store, table); err != nil {
			return err
		} else if found {
			return fault.New("ORGANIZED_TABLE_WRITE", "%s is an organized table, and overwriting %s would delete it. "+
				"Write elsewhere, or first move or delete the table", table, t.root)
		}
	}
	entries, err := t.list(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsFolder {
			if err := t.refuseTableWithin(entry.Name); err != nil {
				return err
			}
		}
	}
	return t.job.Context().Err()
}
