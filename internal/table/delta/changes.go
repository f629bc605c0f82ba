package delta

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Changes implements [logical.History], with the change data feed. As in Spark, its columns are those of the last
// version or, under column mapping, of the range's last.
func (t *Table) Changes(start logical.Moment, end *logical.Moment) (plan.Node, error) {
	newest, err := t.latest()
	if err != nil {
		return nil, err
	}
	first, last, err := rangeOf(newest, start, end)
	if err != nil {
		return nil, err
	}
	final, timeline := newest, newest.Timeline()
	if newest.Schema.Mapping != deltalog.NoMapping {
		if final, err = snapshotAt(newest, logical.Moment{Version: last}); err != nil {
			return nil, err
		}
	}
	initial, err := snapshotAt(newest, logical.Moment{Version: first})
	if err != nil {
		return nil, err
	}
	commits, err := timeline.Commits(first, last, true)
	if err != nil {
		return nil, err
	}
	if err := checkFeed(initial, commits, final); err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%s, versions %d to %d", t.Location(), first, last)
	recorded := &changedRows{version: final, name: "change files of delta " + name, isRecorded: true}
	derived := &changedRows{version: final, name: "added and removed files of delta " + name}
	for _, commit := range commits {
		made, err := timeline.TimeOf(commit)
		if err != nil {
			return nil, err
		}
		stamp := []types.Value{types.IntValue(commit.Version), types.IntValue(made.UnixMicro())}
		for _, file := range commit.ChangeFiles {
			recorded.files = append(recorded.files, changedFile{file: file, values: stamp})
		}
		if len(commit.ChangeFiles) == 0 && !isIdleMerge(commit.Info) {
			if err := derived.derive(commit, stamp); err != nil {
				return nil, err
			}
		}
	}
	return plan.Union{Parts: []plan.Node{plan.Scan{Dataset: recorded}, plan.Scan{Dataset: derived}}}, nil
}

// rangeOf returns the first and the last version of a range.
func rangeOf(newest *deltalog.Snapshot, start logical.Moment, end *logical.Moment) (first, last int64, err error) {
	first, last = start.Version, newest.Version
	if start.ByTime {
		if err := checkNotAfter(newest, start); err != nil {
			return 0, 0, err
		}
		if first, err = newest.Timeline().NewestAt(start.Time.Truncate(timeStep).Add(-1)); err != nil {
			return 0, 0, err
		}
		first++
		if oldest := newest.Timeline().First; first == oldest && oldest > 0 {
			// Commits that have expired may lie between the time and the oldest one that is left.
			if _, err := newestAt(newest, start); err != nil {
				return 0, 0, err
			}
		}
	}
	switch {
	case end == nil:
	case end.ByTime:
		if err = checkNotAfter(newest, *end); err == nil {
			last, err = newestAt(newest, *end)
		}
	default:
		last = min(end.Version, last)
	}
	if err == nil && first > newest.Version {
		err = fault.New("DELTA_CDC_START_VERSION_AFTER_LATEST",
			"the changes of %s cannot start at version %d, since its last is %d", newest.Log.Dir.Root, first, newest.Version)
	} else if err == nil && first > last {
		err = fault.New("DELTA_INVALID_CDC_RANGE",
			"the changes cannot start at version %d and end before that, at version %d", first, last)
	}
	return first, last, err
}

// checkFeed refuses a range in which the feed was ever off, or whose files the final columns cannot be read from.
func checkFeed(initial *deltalog.Snapshot, commits []*deltalog.Commit, final *deltalog.Snapshot) (err error) {
	root, d := final.Log.Dir.Root, initial.Definition
	for i, commit := range commits {
		if i > 0 && commit.Protocol == nil && commit.Metadata == nil {
			continue
		}
		d, err = deltalog.NewDefinition(*cmp.Or(commit.Protocol, &d.Protocol), *cmp.Or(commit.Metadata, &d.Metadata))
		switch {
		case err != nil:
			return err
		case !d.ChangeDataFeed():
			return fault.New("DELTA_MISSING_CHANGE_DATA", "%s recorded no changes for version %d. The table property "+
				"delta.enableChangeDataFeed must be true in all versions of the range", root, commit.Version)
		case !isReadableAs(d.Schema, final.Schema):
			return fault.New("DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_SCHEMA_CHANGE",
				"the changes of version %d of %s cannot be read with the columns of version %d. "+
					"Start after the last version that dropped, renamed or replaced a column",
				commit.Version, root, final.Version)
		}
	}
	return checkReplaced(initial, commits[0], final)
}

// checkReplaced is for a range that starts with a change of the columns, whose removed files have the earlier ones.
func checkReplaced(initial *deltalog.Snapshot, first *deltalog.Commit, final *deltalog.Snapshot) error {
	if first.Metadata == nil || len(first.Removes) == 0 || len(first.ChangeFiles) > 0 || first.Version == 0 {
		return nil
	}
	before, err := initial.Log.At(first.Version - 1)
	if err == nil && !isReadableAs(before.Schema, final.Schema) {
		return fault.New("DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_SCHEMA_CHANGE",
			"version %d of %s deleted rows that had other "+
				"columns. Start the range after it", first.Version, final.Log.Dir.Root)
	}
	return err
}

func isReadableAs(old, final *deltalog.Schema) bool {
	partitions := func(s *deltalog.Schema) []string { return types.Schema(list.Pick(s.Physical(), s.Partitions)).Names() }
	return slices.Equal(partitions(old), partitions(final)) && areKept(old.Columns, final.Columns)
}

// areKept reports whether columns were only added or widened.
func areKept(old, final []deltalog.Column) bool {
	return !slices.ContainsFunc(old, func(from deltalog.Column) bool {
		return !slices.ContainsFunc(final, func(to deltalog.Column) bool {
			if !strings.EqualFold(from.Name, to.Name) || !strings.EqualFold(from.Physical, to.Physical) {
				return false
			} else if from.Type.IsNested() {
				return from.Type.Kind == to.Type.Kind && areKept(from.Children, to.Children)
			}
			return from.Type.Equal(to.Type) || from.Type.Kind == types.KindVoid || deltalog.CanWiden(from.Type, to.Type)
		})
	})
}

// isIdleMerge recognizes a merge of Spark's that rewrote files, and wrote no change files since it changed no row.
func isIdleMerge(info deltalog.CommitInfo) bool {
	operation, _ := info.Text("operation")
	metrics := info.Object("operationMetrics")
	kinds := []string{"Inserted", "Updated", "Deleted"}
	return operation == "MERGE" && !slices.ContainsFunc(kinds, func(kind string) bool {
		count, _ := metrics.Text("numTargetRows" + kind)
		return count != "0"
	})
}

// changedRows is a part of the change data feed.
type changedRows struct {
	// version has the columns.
	version *deltalog.Snapshot
	name    string
	// isRecorded is set for change files, which hold the type of each change. For data files it is a constant.
	isRecorded bool
	files      []changedFile
}

type changedFile struct {
	file *deltalog.File
	// values are those of the feed's columns that are constant.
	values []types.Value
	// hidden, if set, takes the place of the file's deletion vector.
	hidden dataset.Deletions
}

// derive adds the changes of a commit that has no change files. A file that only got another deletion vector has
// changed in the rows in which the vectors differ.
func (c *changedRows) derive(commit *deltalog.Commit, stamp []types.Value) error {
	inserted := append([]types.Value{types.TextValue("insert")}, stamp...)
	deleted := append([]types.Value{types.TextValue("delete")}, stamp...)
	added := map[string]*deltalog.File{}
	for _, file := range commit.Adds {
		if file.DataChange {
			added[file.Key().Path] = file
		}
	}
	for _, old := range commit.Removes {
		again := added[old.Key().Path]
		switch {
		case !old.DataChange:
		case again != nil:
			delete(added, old.Key().Path)
			if err := c.deriveFromVectors(&old.File, again, deleted, inserted); err != nil {
				return err
			}
		case old.Size == 0 || len(old.PartitionValues) == 0 && len(c.version.Schema.Partitions) > 0 && !old.Extended:
			return fault.New("DELTA_REMOVE_FILE_CDC_MISSING_EXTENDED_METADATA", "version %d of %s does not tell the size or "+
				"the partition of the file %s, which it removed", commit.Version, c.version.Log.Dir.Root, old.Path)
		default:
			c.files = append(c.files, changedFile{file: &old.File, values: deleted})
		}
	}
	for _, file := range commit.Adds {
		if added[file.Key().Path] == file {
			c.files = append(c.files, changedFile{file: file, values: inserted})
		}
	}
	return nil
}

func (c *changedRows) deriveFromVectors(old, file *deltalog.File, deleted, inserted []types.Value) error {
	if old.Key() == file.Key() {
		return nil
	}
	const mostRows = 1 << 36
	rows, isKnown := file.Rows()
	if !isKnown {
		rows, isKnown = old.Rows()
	}
	if !isKnown || rows > mostRows {
		return fault.New("DELTA_DELETION_VECTOR_MISSING_NUM_RECORDS",
			"the file %s of %s has a deletion vector, but no count of its rows", file.Path, c.version.Log.Dir.Root)
	}
	before, err := deletionsOf(c.version.Log, old)
	if err != nil {
		return err
	}
	after, err := deletionsOf(c.version.Log, file)
	if after.Vector != nil {
		c.files = append(c.files, changedFile{file, deleted, allButNewlyDeleted{before, after, rows}})
	}
	if before.Vector != nil {
		c.files = append(c.files, changedFile{file, inserted, allButNewlyDeleted{after, before, rows}})
	}
	return err
}

var feedColumns = types.Schema{
	{Name: deltalog.ChangeTypeColumn, Type: types.String}, {Name: deltalog.CommitVersionColumn, Type: types.Long},
	{Name: deltalog.CommitTimestampColumn, Type: types.Timestamp},
}

func (c *changedRows) Schema() types.Schema {
	return append(c.version.Schema.Logical(), feedColumns...)
}

func (c *changedRows) String() string { return c.name }

func (c *changedRows) Scan(job *exec.Job, request plan.ScanRequest) (exec.Scan, error) {
	listing := newListing(c.version, nil, feedColumns)
	if c.isRecorded {
		listing = newListing(c.version, feedColumns[:1], feedColumns[1:])
		listing.Mapping.By = evolve.ByName // the type of the change has no ID
	}
	// Statistics are of no use here: they may leave out the very rows that were deleted.
	for _, changed := range c.files {
		listed, err := listFile(job, c.version, changed.file)
		if err != nil {
			return exec.Scan{}, err
		}
		listed.Values = append(listed.Values, changed.values...)
		if changed.hidden != nil {
			listed.Deleted = changed.hidden
		}
		listing.Files = append(listing.Files, listed)
	}
	return dataset.LibraryOf(job).ScanListing(job, listing, request)
}
