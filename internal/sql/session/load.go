package session

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/commit"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
)

// loadData copies the files in one commit, and only then deletes those that it is to move.
func (c command) loadData(s parser.LoadData) error {
	t, err := c.findTable(s.Table)
	if err == nil {
		err = checkLoadable(t)
	}
	if err != nil {
		return err
	}
	in, err := c.checkInsert(parser.Insert{Table: s.Table, Overwrite: s.Overwrite, Partition: s.Partition}, t)
	if err != nil {
		return err
	}
	if len(in.dynamic) > 0 {
		return fault.New("INVALID_PARTITION_OPERATION.INCOMPLETE_PARTITION",
			"LOAD DATA needs PARTITION (…) with a value for each of %s", quotedList(columnNames(t.partitionColumns())))
	}
	folder, err := c.folderFor(&in)
	if err != nil {
		return err
	} else if c.session.isChecking() { // the files may be delivered only later
		return c.register(in, c.filledBy(in, output.Manifest{}))
	}
	files, err := c.filesToLoad(s, t, folder)
	if err != nil {
		return err
	}
	err = c.commitInsert(in, func(beforeCommit func(output.Manifest) error) (output.Manifest, error) {
		return output.Manifest{}, output.Load(c.job, c.files().Stores, files, folder, in.mode, func() error {
			return beforeCommit(output.Manifest{})
		})
	})
	if err == nil && !s.Local {
		c.deleteLoaded(files)
	}
	return err
}

// checkLoadable refuses a table that promises something of its files.
func checkLoadable(t table) error {
	switch {
	case t.hasVersions():
		return fault.Unsupported("LOAD DATA into %s: write INSERT … SELECT", versioned.Mark(t.Format))
	case t.Buckets != nil || slices.ContainsFunc(t.columns, func(column parser.Column) bool { return column.NotNull }):
		return fault.Unsupported("LOAD DATA into %s, which has buckets or a NOT NULL column: write INSERT … SELECT", t)
	}
	return nil
}

// filesToLoad returns the files that the statement names, if they can be read as the table's.
func (c command) filesToLoad(s parser.LoadData, t table, target string) ([]storage.Entry, error) {
	source, err := c.directoryOf(parser.InsertDirectory{Path: s.Path, Local: s.Local})
	if err != nil {
		return nil, err
	}
	files, err := c.dataFiles(source)
	if err != nil {
		return nil, err
	} else if len(files) == 0 {
		return nil, fault.New("LOAD_DATA_PATH_NOT_EXISTS", "there is no file to load at %s", fault.HidePasswords(s.Path))
	}
	for _, file := range files {
		if c.isWithin(file.Name, c.locate(t.Location)) || c.isWithin(file.Name, target) {
			return nil, fault.New(classTableOperation, "%s lies in the folder of %s already", file.Name, t)
		}
	}
	spec := c.specOf(t)
	spec.Schema = spec.Schema[:len(spec.Schema)-t.PartitionColumns]
	if spec.Files = list.Filter(files, func(file storage.Entry) bool { return file.Size > 0 }); len(spec.Files) == 0 {
		return files, nil
	}
	rows, err := c.files().Open(c.job, spec)
	if err == nil {
		_, _, err = c.collect(plan.Select{Input: plan.Scan{Dataset: rows}, Exprs: []expr.Expr{expr.Call("count", 1)}})
	}
	return files, err
}

// dataFiles returns the files at a path, whose last part may be a pattern, or in the folders that it names. It refuses
// the files of a table that keeps its own account of them, and folders within those folders.
func (c command) dataFiles(source string) (files []storage.Entry, _ error) {
	store, name, err := c.files().Stores.Find(source)
	if err != nil {
		return nil, err
	}
	named, err := c.entriesAt(store, name)
	if err != nil {
		return nil, err
	}
	for _, entry := range named {
		folder, inside := folderops.Parent(entry.Name), []storage.Entry{entry}
		if entry.IsFolder {
			folder = entry.Name
			if inside, err = c.listSettled(store, folder); err != nil {
				return nil, err
			}
		}
		if err := output.CheckTarget(c.job, store, folder); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(inside, func(e storage.Entry) bool { return e.IsFolder }); i >= 0 {
			return nil, fault.New(classTableOperation, "%s is a folder among the files, whose rows would be left out",
				inside[i].Name)
		}
		files = append(files, inside...)
	}
	return files, nil
}

func (c command) entriesAt(store storage.Store, name string) ([]storage.Entry, error) {
	entry, err := store.Stat(c.job.Context(), name)
	switch {
	case err == nil && !entry.IsFolder && !marks.IsData(path.Base(name)):
		return nil, nil
	case !errors.Is(err, fs.ErrNotExist):
		return []storage.Entry{entry}, err
	case strings.ContainsAny(folderops.Parent(name), "*?[{") || strings.Contains(name, "{"):
		return nil, fault.Unsupported("LOAD DATA with {…} in its path, or with a pattern before the path's last part")
	}
	siblings, err := c.listSettled(store, folderops.Parent(name))
	return list.Filter(siblings, func(sibling storage.Entry) bool {
		matches, _ := path.Match(path.Base(name), path.Base(sibling.Name)) // a bad pattern names no file
		return matches
	}), err
}

// listSettled returns the entries of a folder that are data, once no commit to it is under way.
func (c command) listSettled(store storage.Store, folder string) ([]storage.Entry, error) {
	if err := commit.At(c.job, store, folder).Settle(); err != nil {
		return nil, err
	}
	entries, err := store.List(c.job.Context(), folder)
	isData := func(entry storage.Entry) bool { return marks.IsData(path.Base(entry.Name)) }
	return list.Filter(entries, isData), folderops.UnlessMissing(err)
}

// deleteLoaded only warns, since a statement that failed would be run again and load the rows twice. It spares a file
// that has changed since it was listed.
func (c command) deleteLoaded(files []storage.Entry) {
	ctx := context.WithoutCancel(c.job.Context())
	for _, file := range files {
		store, name, err := c.files().Stores.Find(file.Name)
		var now storage.Entry
		if err == nil {
			now, err = store.Stat(ctx, name)
		}
		isSame := now.Size == file.Size && now.Version == file.Version && now.Modified.Unix() == file.Modified.Unix()
		if err == nil && !isSame {
			err = errors.New("it has changed")
		}
		if err == nil {
			err = store.Delete(ctx, name)
		}
		if folderops.UnlessMissing(err) != nil {
			c.job.Warn(file.Name + " is loaded, but also stays where it was: " + err.Error())
		}
	}
}
