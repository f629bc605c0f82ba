package organized

import (
	"context"
	"errors"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// dataEntries lists all that an outside reader takes for the table's data, a level of folders at a time.
func (f folder) dataEntries() (files []storage.Entry, _ error) {
	for folders := []string{"."}; len(folders) > 0; {
		listed := make([][]storage.Entry, len(folders))
		err := f.job.IO(len(folders), func(_ context.Context, i int) (err error) {
			listed[i], err = f.dir.List(folders[i])
			return err
		})
		if err != nil {
			return nil, err
		}
		folders = nil
		for _, entry := range slices.Concat(listed...) {
			switch name := path.Base(entry.Name); {
			case name[0] == '.' || name[0] == '_' && !strings.Contains(name, "="):
			case entry.IsFolder:
				folders = append(folders, entry.Name)
			default:
				files = append(files, entry)
			}
		}
	}
	return files, nil
}

var idInName = regexp.MustCompile(`(\d{6,}-[a-z2-7]{12}-[0-9a-z]+)(\.\w+)?\.parquet$`)

// Rebuild makes the map anew from the footers of the data files, as a version from which history starts again. It
// leaves alone a table in which Verify finds nothing wrong. Unless it is to take the files as found, they must be those
// of the last version, as far as can be told.
func (t *Table) Rebuild(asFound bool) (table.Result, error) {
	report, err := t.Verify(table.Check{}, nil)
	switch {
	case err == nil && len(report.Problems) == 0:
		return table.Result{Version: report.Version, FilesKept: report.Files}, nil
	case err != nil && !isMapLost(err):
		return table.Result{}, err
	case err == nil && !asFound: // the map is sound, so it is the files that are wrong
		return table.Result{}, errOtherFiles("%s is %s", t.dir.Path(report.Problems[0].Where), report.Problems[0].Kind)
	}
	return t.change(t.lastNumber, func(base *version) (table.Result, error) {
		entries, err := t.dataEntries()
		if err != nil {
			return table.Result{}, err
		} else if len(entries) == 0 {
			return table.Result{}, fault.New("NOT_AN_ORGANIZED_TABLE", "%s has no data files to rebuild a map from", t.dir.Root)
		}
		files, notes := make([]dataFile, len(entries)), make([]fileNote, len(entries))
		err = t.job.IO(len(entries), func(_ context.Context, i int) (err error) {
			if files[i], notes[i], err = t.describeFile(entries[i]); err != nil {
				return fault.New(classDamaged+".FILE",
					"the map cannot be rebuilt while %s is in the table: %w", t.dir.Path(entries[i].Name), err)
			}
			return nil
		})
		if err != nil {
			return table.Result{}, err
		}
		// Columns are only ever added, so the file with the most has them all.
		widest := slices.MaxFunc(notes, func(a, b fileNote) int { return len(a.Columns) - len(b.Columns) })
		s, err := newShape(types.Schema(widest.Columns), widest.Annotations, widest.Layout)
		if err != nil {
			return table.Result{}, err
		}
		for i, note := range notes {
			if !reflect.DeepEqual(note.Layout, widest.Layout) {
				return table.Result{}, fault.New(classDamaged+".FILE",
					"%s has another layout than other files of the table", t.dir.Path(files[i].Path))
			}
			files[i].extent = note.extent(s)
		}
		switch rows := sumOf(files).Rows; {
		case asFound || base.Number == 0:
		case base.Writer == "":
			return table.Result{}, errOtherFiles("the record of the last version is damaged, so files may be missing")
		case rows != base.Rows:
			return table.Result{}, errOtherFiles(
				"the files hold %d rows and the last version had %d, so some are missing or too many", rows, base.Rows)
		}
		d := t.newDraft(base, s, "rebuild")
		defer d.close()
		d.record.Oldest = d.record.Number
		empty := list.Filter(files, func(f dataFile) bool { return f.Rows == 0 })
		filled := list.Filter(files, func(f dataFile) bool { return f.Rows > 0 })
		if d.root.Shards, err = s.cutShards(filled, d.addShard); err != nil {
			return table.Result{}, err
		}
		return d.commit(s, nil, empty, table.Result{FilesKept: len(files) - len(empty)})
	})
}

func errOtherFiles(format string, args ...any) error {
	return fault.New(classDamaged+".FILE", format+". A rebuild would make that final and drop the history. "+
		"Put the files right, or take them as they are (--as-found)", args...)
}

// Settle returns the number of the last version, once its files are in place. It is 0 if the map is lost.
func (t *Table) Settle() (int64, error) {
	commit, err := t.lastCommit(true)
	if isMapLost(err) {
		return 0, nil
	}
	return commit.Number, err
}

func isMapLost(err error) bool {
	return fault.HasClass(err, classDamaged) || fault.HasClass(err, "NOT_AN_ORGANIZED_TABLE")
}

// lastNumber returns a version that has only its commit, or as much of that as can be read.
func (t *Table) lastNumber() (*version, error) {
	commit, err := t.lastCommit(true)
	if isMapLost(err) {
		commit.Number, err = t.latest()
	}
	return &version{commitRecord: commit, dataMap: newDataMap(t.folder, nil)}, err
}

func (t *Table) describeFile(entry storage.Entry) (dataFile, fileNote, error) {
	match := idInName.FindStringSubmatch(entry.Name)
	if match == nil {
		return dataFile{}, fileNote{}, errors.New("it is not named as a file of an organized table is")
	}
	file := dataFile{ID: match[1], Path: entry.Name, Bytes: entry.Size}
	reader, err := t.openFile(&file)
	if err != nil {
		return file, fileNote{}, err
	}
	return file, reader.note, reader.Close()
}
