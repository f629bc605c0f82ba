package organized

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/table"
)

// A commit has three steps, and takes no lock.
//
//  1. The writer stages its files, its part of the map and a journal, in a folder named after the new version.
//  2. It creates that version's record, which only one writer can. From here on the version exists.
//  3. Anyone installs it, by moving what the journal lists, and deletes the journal.
//
// A file never returns to a name that it has left, so step 3 can be repeated, even by many jobs at once or by one that
// is far behind. A version is installed before the next is begun. After that, whatever is still staged for it or for an
// earlier one belongs to a writer that is dead or has lost, and can be deleted.

// journal lists the moves that install a version.
type journal struct {
	Added   []placedFile `json:"added"`
	Removed []placedFile `json:"removed"`
	Map     []string     `json:"map"`
}

type placedFile struct {
	ID   string `json:"id"`
	Path string `json:"path"`
}

func journalName(writer string) string { return stagedName(writer + "-journal") }

// commit makes the version, whose root is complete but for its shape and its files of no rows.
func (d *draft) commit(s *shape, result table.Result) (table.Result, error) {
	added, removed := d.added, d.removed
	d.root.definition = s.definition
	result.FilesWritten = len(added)
	for i := range added {
		result.BytesWritten += added[i].Bytes
	}
	if old := d.base.Placeholder; old != nil {
		removed = append(slices.Clip(removed), *old)
		d.root.Placeholder = nil
	}
	if len(added)+len(removed) > 0 {
		removed = slices.Concat(removed, d.base.Empty)
		d.root.Empty = nil
	}
	files := 0
	for _, shard := range d.root.Shards {
		files += shard.Files
		d.record.Rows += shard.Rows
	}
	if files > mostFiles {
		return table.Result{}, errTooManyFiles(files)
	} else if files == 0 {
		placeholder, err := d.writePlaceholder(s)
		if err != nil {
			return table.Result{}, err
		}
		added = append(slices.Clip(added), *placeholder)
		d.root.Placeholder = placeholder
	}
	moves, err := d.stage(added, removed)
	if err != nil {
		return table.Result{}, err
	}
	result.Version = d.record.Number
	d.record.Time = time.Now().UTC()
	if !d.record.Time.After(d.base.Time) { // times must rise with the numbers, whatever the writers' clocks say
		d.record.Time = d.base.Time.Add(time.Microsecond)
	}
	d.record.Remembers = d.root.Sequences.Ordering != "" || len(d.root.Taken.Runs) > 0 || len(d.root.Offsets) > 0
	d.record.Result = result
	d.record.Result.Rewritten = nil
	if err := d.propose(); err != nil {
		return table.Result{}, err
	}
	f := d.uncancelled()
	if err := f.install(d.record, moves); err != nil {
		return result, fault.New(classCommit+".UNFINISHED",
			"version %d of %s is committed, but not all of its files are in place for other readers. "+
				"The next Keel command on the table finishes that: %w", d.record.Number, f.dir.Root, err)
	}
	return result, nil
}

func errTooManyFiles(files int) error {
	return fault.New("TOO_MANY_TABLE_FILES", "the table would have %d files, and the limit is %d. "+
		"Give it more rows per file, or fewer partitions", files, mostFiles)
}

// stage writes the map and the journal, and makes all that is staged durable.
func (d *draft) stage(added, removed []dataFile) (journal, error) {
	placed := func(f dataFile) placedFile { return placedFile{f.ID, f.Path} }
	moves := journal{Added: list.Map(added, placed), Removed: list.Map(removed, placed)}
	moves.Map = []string{rootID(d.record.Writer)}
	records := map[string]any{stagedName(moves.Map[0]): d.root}
	for id, files := range d.shards {
		moves.Map = append(moves.Map, id)
		records[stagedName(id)] = files
	}
	names := append(list.Map(moves.Map, stagedName), journalName(d.record.Writer))
	moves.Map = append(moves.Map, d.parts...)
	records[journalName(d.record.Writer)] = moves
	write := func(name string) error { return d.writeRecord(name, records[name]) }
	if err := folderops.Each(d.job, names, write); err != nil {
		return moves, err
	}
	return moves, d.dir.SyncUpToRoot(path.Join(stagedFolder, d.record.Writer))
}

// propose creates the version's record, unless another writer has.
func (d *draft) propose() error {
	if err := d.dir.Ctx.Err(); err != nil {
		return err
	}
	f := d.uncancelled()
	name, content := versionName(d.record.Number), encodeRecord(d.record)
	d.proposed = true
	refusal := f.dir.WriteIfAbsent(name, content)
	if refusal == nil {
		return nil
	}
	// A store may report a failure, or even a conflict, for a request that took effect.
	switch stored, err := f.dir.Read(name); {
	case err == nil && bytes.Equal(stored, content):
		return nil
	case err == nil:
		d.proposed = false
		return errOvertaken
	}
	return fault.New(classCommit+".UNKNOWN", "version %d of %s may or may not have been committed; keel history tells. %w",
		d.record.Number, f.dir.Root, refusal)
}

// finishInterrupted installs a version, unless that was done.
func (f folder) finishInterrupted(commit commitRecord) error {
	name := journalName(commit.Writer)
	content, err := f.dir.Read(name)
	if err != nil {
		return folderops.UnlessMissing(err)
	}
	var moves journal
	if err := f.decodeRecord(name, content, &moves); err != nil {
		return err
	}
	return f.install(commit, moves)
}

func (f folder) install(commit commitRecord, moves journal) error {
	// No file may move before the record that explains it is sure to outlast a power cut.
	if err := f.dir.SyncUpToRoot(versionsFolder); err != nil {
		return err
	}
	if err := f.moveAll(commit, moves); err != nil {
		if pending, statErr := f.dir.Exists(journalName(commit.Writer)); !pending && statErr == nil {
			return nil // another job has finished
		}
		return err
	}
	folderOf := func(file placedFile) string { return path.Dir(file.Path) }
	left := slices.Compact(slices.Sorted(slices.Values(list.Map(moves.Removed, folderOf))))
	changed := slices.Concat(list.Map(moves.Added, folderOf), left, []string{mapFolder, retainedFolder})
	if err := f.dir.SyncUpToRoot(changed...); err != nil {
		return err
	}
	for _, name := range left {
		f.dir.RemoveIfEmpty(name)
	}
	if err := f.dir.Remove(journalName(commit.Writer)); err != nil {
		return err
	}
	_ = f.clearStaged(commit.Number) // what is left harms nothing, and the next commit tries again
	return nil
}

func (f folder) moveAll(commit commitRecord, moves journal) error {
	if err := f.noteBatch(commit); err != nil {
		return err
	}
	placeMap := func(id string) error { return f.move(stagedName(id), path.Join(mapFolder, id)) }
	if err := folderops.Each(f.job, moves.Map, placeMap); err != nil {
		return err
	}
	err := folderops.Each(f.job, moves.Added, func(file placedFile) error {
		if err := f.move(stagedName(file.ID), file.Path); err != nil {
			return err
		}
		if err := f.retireIfReplaced(file); err != nil {
			return err
		}
		// The old files stay in sight unless all that replace them are there.
		_, err := f.dir.Stat(file.Path)
		return err
	})
	if err != nil {
		return err
	}
	return folderops.Each(f.job, moves.Removed, f.retire)
}

// move does nothing if the file is gone, since another job has then moved it, and perhaps moved it on.
func (f folder) move(from, to string) error {
	_, err := f.dir.Move(from, to)
	return err
}

// retire moves a file out of other readers' sight. Earlier versions still read it.
func (f folder) retire(file placedFile) error { return f.move(file.Path, retainedName(file.ID)) }

// retireIfReplaced is for stores that move by copying. A slow copy may land after other jobs have installed the file
// and then a version that replaces it, and other programs would read its rows beside the new ones.
func (f folder) retireIfReplaced(file placedFile) error {
	if _, renames := f.dir.Store.(storage.Renamer); renames {
		return nil
	}
	isReplaced, err := f.dir.Exists(retainedName(file.ID))
	if err != nil || !isReplaced {
		return err
	}
	return f.retire(file)
}

// clearStaged deletes what was staged for versions up to one that is installed.
func (f folder) clearStaged(installed int64) error {
	entries, err := f.dir.List(stagedFolder)
	for _, entry := range entries {
		if number, ok := versionOf(path.Base(entry.Name)); ok && number <= installed {
			err = errors.Join(err, f.dir.RemoveAll(entry.Name))
		}
	}
	return err
}

func unlessExists(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
