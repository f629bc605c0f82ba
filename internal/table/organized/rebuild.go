package organized

import (
	"context"
	"path"
	"reflect"
	"regexp"
	"slices"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/table"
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
			switch {
			case path.Base(entry.Name) == ownFolder && entry.Name != ownFolder:
				return nil, fault.New(classNotAdoptable, "%s holds another organized table, %s", f.dir.Root, path.Dir(entry.Name))
			case !marks.IsData(path.Base(entry.Name)):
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
	return t.change(t.lastNumber, func(base *version) (table.Result, error) { return t.rebuild(base, asFound) })
}

func (t *Table) rebuild(base *version, asFound bool) (table.Result, error) {
	d := t.newDraft(base, "rebuild")
	defer d.Close()
	d.record.Oldest = d.record.Number
	s, files, err := t.describeFolder(d)
	if err != nil {
		return table.Result{}, err
	}
	switch rows := sumOf(files).Rows; {
	case asFound || base.Number == 0:
	case base.Writer == "":
		return table.Result{}, errOtherFiles("the record of the last version is damaged, so files may be missing")
	case rows != base.Rows:
		return table.Result{}, errOtherFiles(
			"the files hold %d rows and the last version had %d, so some are missing or too many", rows, base.Rows)
	}
	if base.Remembers {
		var areSound bool
		d.root.Memories, areSound = t.memoriesOf(base.commitRecord)
		if !areSound && !asFound {
			return table.Result{}, errOtherFiles("the sequences or the feed files that the table remembers are lost, with any " +
				"offsets, so late and repeated changes would be applied")
		}
	}
	d.removed = list.Filter(files, func(f dataFile) bool { return f.Rows == 0 })
	files = list.Filter(files, func(f dataFile) bool { return f.Rows > 0 })
	// A footer does not say whether its file is loose. If the keys are sound, overlapping files can be.
	s.sortFiles(files)
	for first, end := range s.chains(len(files), func(i int) *dataFile { return &files[i] }) {
		if end-first > 1 {
			loosened(files[first:end])
		}
	}
	if d.root.Shards, err = s.cutShards(files, d.addShard); err != nil {
		return table.Result{}, err
	}
	if v := d.soFar(s); v.hasLooseFiles() {
		if err := t.refuseBadRows(v); err != nil {
			return table.Result{}, fault.New(classDamaged+".OVERLAP", "the ranges of the files overlap, and %w", err)
		}
	}
	return d.commit(s, table.Result{FilesKept: len(files)})
}

// memoriesOf returns a version's, unless a part of them is lost.
func (t *Table) memoriesOf(commit commitRecord) (_ merge.Memories, areSound bool) {
	v, err := t.load(commit)
	if err != nil {
		return merge.Memories{}, false
	}
	if problems, err := t.inspectLedgers(v.Memories); err != nil || len(problems) > 0 {
		return merge.Memories{}, false
	}
	return v.Memories, true
}

// describeFolder returns the entries of all data files, and the shape that their footers give.
func (t *Table) describeFolder(d *draft) (*shape, []dataFile, error) {
	entries, err := t.dataEntries()
	if err != nil {
		return nil, nil, err
	}
	files, notes := make([]dataFile, len(entries)), make([]*fileNote, len(entries))
	err = t.job.IO(len(entries), func(_ context.Context, i int) (err error) {
		if files[i], notes[i], err = t.describeFile(entries[i]); err != nil {
			return fault.New(classDamaged+".FILE",
				"the map cannot be rebuilt while %s is in the table: %w", t.dir.Path(entries[i].Name), err)
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	own := list.Filter(notes, func(note *fileNote) bool { return note != nil })
	if len(own) == 0 {
		return nil, nil, fault.New("NOT_AN_ORGANIZED_TABLE", "%s has no file that Keel wrote, to rebuild a map from. "+
			"With no folder _keel in it, keel adopt makes a table of other files", t.dir.Root)
	}
	// Only an added column leaves files as they are, so the file with the most columns has them all.
	widest := slices.MaxFunc(own, func(a, b *fileNote) int { return len(a.Columns) - len(b.Columns) })
	s, err := widest.shape()
	if err != nil {
		return nil, nil, err
	}
	var described []dataFile
	var foreign []storage.Entry
	for i, note := range notes {
		switch {
		case note == nil:
			foreign = append(foreign, entries[i])
		case !reflect.DeepEqual(note.Layout, widest.Layout):
			return nil, nil, fault.New(classDamaged+".FILE",
				"%s has another layout than other files of the table", t.dir.Path(files[i].Path))
		default:
			files[i].extent = note.extent(s)
			described = append(described, files[i])
		}
	}
	if len(foreign) == 0 {
		return s, described, nil
	}
	adopted, err := t.survey(d, s, foreign)
	return s, append(described, adopted...), err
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

// describeFile returns no note for a file that another program wrote.
func (t *Table) describeFile(entry storage.Entry) (dataFile, *fileNote, error) {
	match := idInName.FindStringSubmatch(entry.Name)
	if match == nil {
		return dataFile{}, nil, nil
	}
	file := dataFile{ID: match[1], Path: entry.Name, Bytes: entry.Size, Foreign: true}
	reader, err := t.openFile(&file)
	if err != nil {
		return file, nil, err
	}
	defer reader.Close()
	if reader.Metadata(noteKey) == "" { // a restore gives an adopted file such a name
		return file, nil, nil
	}
	file.Foreign = false
	return file, &reader.note, reader.readNote()
}
