package delta

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/table"
)

// VacuumOptions says which files a vacuum deletes.
type VacuumOptions = table.Vacuum

// Vacuum deletes the files under the table that no version within the retention needs, and that are older than that.
// It makes no commit. Only a listing leads it to a file: the log can keep one, and never doom one.
func (t *Table) Vacuum(how VacuumOptions) (table.Vacuumed, error) {
	before, err := t.latest()
	if err != nil {
		return table.Vacuumed{}, err
	}
	retention, err := retentionOf(before, how)
	if err != nil {
		return table.Vacuumed{}, err
	}
	cutoff := time.Now().Add(-retention)
	found, err := t.listData(before.Schema)
	if err != nil {
		return table.Vacuumed{}, err
	}
	// The log is read after the listing, so that it has what was committed or restored meanwhile.
	last, err := t.latest()
	if err != nil {
		return table.Vacuumed{}, err
	}
	if _, err := retentionOf(last, how); err != nil {
		return table.Vacuumed{}, err
	}
	needed, oldest, err := neededSince(last, cutoff)
	if err != nil {
		return table.Vacuumed{}, err
	}
	doomed := list.Filter(found, func(e storage.Entry) bool {
		return !isHidden(e.Name) && !e.Modified.IsZero() && !e.Modified.After(cutoff) && !needed.has(e.Name)
	})
	freed := table.Vacuumed{Oldest: oldest, Files: len(doomed)}
	for _, entry := range doomed {
		freed.Bytes += entry.Size
		if how.List != nil {
			how.List(entry.Name)
		}
	}
	if how.DryRun {
		return freed, nil
	}
	if err := t.deleteListed(doomed, found); err != nil {
		return freed, err
	}
	return freed, t.vacuumMemory(oldest, last, cutoff)
}

func retentionOf(s *deltalog.Snapshot, how VacuumOptions) (time.Duration, error) {
	if err := s.CheckWritable(); err != nil {
		return 0, err
	}
	least, err := s.FileRetention()
	switch retention := *cmp.Or(how.Retain, &least); {
	case err != nil:
		return 0, err
	case retention < 0:
		return 0, fault.New("INVALID_PARAMETER_VALUE", "the retention cannot be negative")
	case retention < least && !how.Force:
		return 0, fault.New("DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT", "the retention of %g hours is below the %g hours of "+
			"%s, and could delete files that a reader or a writer is at work on. If none is, force the vacuum, or lower "+
			"the table property delta.deletedFileRetentionDuration", retention.Hours(), least.Hours(), s.Log.Dir.Root)
	default:
		return retention, nil
	}
}

func isHidden(name string) bool { return strings.ContainsAny(path.Base(name)[:1], "._") }

// listData returns the files of the folders that hold data. It passes over links, and over other tables.
func (t *Table) listData(schema *deltalog.Schema) (files []storage.Entry, _ error) {
	dir := t.log.Dir
	partitions := list.Map(schema.Partitions, func(at int) string { return schema.Columns[at].Physical })
	holdsData := func(folder string) bool {
		column, _, isPartition := hive.ParseFolder(path.Base(folder))
		// Tools that show the table as an Iceberg table too keep their records in "metadata".
		return !isHidden(folder) && folder != "metadata" || folder == deltalog.ChangeFolder ||
			isPartition && slices.Contains(partitions, column)
	}
	for folders := []string{""}; len(folders) > 0; {
		listed := make([][]storage.Entry, len(folders))
		err := t.job.IO(len(folders), func(_ context.Context, i int) error {
			entries, err := dir.List(folders[i])
			if err != nil || folders[i] != "" && slices.ContainsFunc(entries, marksTable) {
				return err
			}
			listed[i] = list.Filter(entries, func(e storage.Entry) bool { return !t.isLink(e.Name) })
			return nil
		})
		if err != nil {
			return nil, err
		}
		folders = nil
		for _, entry := range slices.Concat(listed...) {
			if !entry.IsFolder {
				files = append(files, entry)
			} else if holdsData(entry.Name) {
				folders = append(folders, entry.Name)
			}
		}
	}
	return files, nil
}

// marksTable goes by the name alone, so that no failure of the store can make another table look like data.
func marksTable(entry storage.Entry) bool {
	return entry.IsFolder &&
		slices.Contains([]string{deltalog.LogFolder, "_keel", "metadata", ".hoodie", marks.StreamLog}, path.Base(entry.Name))
}

// isLink is true also of what cannot be looked at.
func (t *Table) isLink(name string) bool {
	local, isLocal := mounts.LocalPath(t.log.Dir.Store, t.log.Dir.Path(name))
	if !isLocal {
		return false
	}
	info, err := os.Lstat(local)
	return err != nil || info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0
}

// neededFiles has names in lower case, since some disks ignore it.
type neededFiles struct {
	log deltalog.Log
	// resolved is the table's folder without links, if it is on this machine.
	resolved string
	// relative has paths within the table. A file that the log may reach in another way is kept by its last name.
	relative, lastNames map[string]bool
}

func (n *neededFiles) has(name string) bool {
	name = strings.ToLower(name)
	return n.relative[name] || n.lastNames[path.Base(name)]
}

func (n *neededFiles) keep(file *deltalog.File) error {
	paths, err := pathsOf(file)
	for _, logged := range paths {
		for _, spelling := range []string{logged, deltalog.DecodePath(logged)} {
			if clean := strings.ToLower(path.Clean(spelling)); deltalog.IsRelative(logged) && !strings.HasPrefix(clean, "../") {
				n.relative[clean] = true
			} else {
				n.lastNames[path.Base(clean)] = true
			}
		}
		n.keepTarget(logged)
	}
	return err
}

// keepTarget keeps what a path leads to by way of links.
func (n *neededFiles) keepTarget(logged string) {
	name, err := n.log.Locate(logged)
	local, isLocal := mounts.LocalPath(n.log.Dir.Store, name)
	if err != nil || !isLocal {
		return
	}
	if within, err := filepath.Rel(n.resolved, mounts.Resolved(local)); err == nil {
		n.relative[strings.ToLower(filepath.ToSlash(within))] = true
	}
}

// neededSince returns the files of all versions that were the newest at some time after the cutoff, and the first of
// those versions.
func neededSince(last *deltalog.Snapshot, cutoff time.Time) (needed *neededFiles, oldest int64, err error) {
	needed = &neededFiles{log: last.Log, relative: map[string]bool{}, lastNames: map[string]bool{}}
	if local, isLocal := mounts.LocalPath(last.Log.Dir.Store, last.Log.Dir.Root); isLocal {
		needed.resolved = mounts.Resolved(local)
	}
	files, err := last.Files()
	if err != nil {
		return nil, 0, err
	}
	tombstones, err := last.Tombstones()
	if err != nil {
		return nil, 0, err
	}
	// A checkpoint forgets tombstones by the retention that the table had then, which may have been shorter.
	timeline := last.Timeline()
	if oldest, err = timeline.NewestAt(cutoff); err != nil {
		return nil, 0, err
	}
	commits, err := timeline.Commits(oldest+1, timeline.Last, true)
	if err != nil {
		return nil, 0, err
	}
	files = slices.Clip(files)
	for _, commit := range commits {
		for _, tombstone := range commit.Removes { // whatever time they give, if any
			files = append(files, &tombstone.File)
		}
	}
	for _, tombstone := range tombstones {
		if tombstone.DeletionTimestamp > cutoff.UnixMilli() {
			files = append(files, &tombstone.File)
		}
	}
	for _, file := range files {
		if err := needed.keep(file); err != nil {
			return nil, 0, err
		}
	}
	return needed, max(oldest, timeline.Readable), nil
}

// deleteListed also deletes the checksums that Hadoop keeps beside the files, and the folders that become empty.
func (t *Table) deleteListed(doomed, found []storage.Entry) error {
	dir := t.log.Dir
	names, folders := make(map[string]bool, len(doomed)), map[string]bool{}
	for _, entry := range doomed {
		folder := path.Dir(entry.Name)
		names[entry.Name], names[path.Join(folder, "."+path.Base(entry.Name)+".crc")], folders[folder] = true, true, true
	}
	doomed = list.Filter(found, func(e storage.Entry) bool { return names[e.Name] })
	err := folderops.Each(t.job, doomed, func(e storage.Entry) error { return dir.Remove(e.Name) })
	for folder := range folders {
		dir.RemoveIfEmpty(folder)
	}
	return err
}
