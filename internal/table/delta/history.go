package delta

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// batchNote is the member of a commit's information that has the ID of a feed's batch.
const batchNote = "keelBatchId"

func textFields(names ...string) types.Type {
	text := func(name string) types.Field { return types.Field{Name: name, Type: types.String} }
	return types.Struct(list.Map(names, text)...)
}

// versionsSchema is that of Spark's DESCRIBE HISTORY. All but its first two columns are members of a commit's
// information.
var versionsSchema = types.Schema{
	{Name: "version", Type: types.Long}, {Name: "timestamp", Type: types.Timestamp},
	{Name: "userId", Type: types.String}, {Name: "userName", Type: types.String}, {Name: "operation", Type: types.String},
	{Name: "operationParameters", Type: types.Map(types.String, types.String)},
	{Name: "job", Type: textFields("jobId", "jobName", "jobRunId", "runId", "jobOwnerId", "triggerType")},
	{Name: "notebook", Type: textFields("notebookId")}, {Name: "clusterId", Type: types.String},
	{Name: "readVersion", Type: types.Long}, {Name: "isolationLevel", Type: types.String},
	{Name: "isBlindAppend", Type: types.Boolean},
	{Name: "operationMetrics", Type: types.Map(types.String, types.String)},
	{Name: "userMetadata", Type: types.String}, {Name: "engineInfo", Type: types.String},
}

// Versions implements [logical.History].
func (t *Table) Versions(limit int64) (plan.Node, error) {
	last, err := t.latest()
	if err != nil {
		return nil, err
	}
	timeline := last.Timeline()
	first := timeline.First
	if limit != plan.NoLimit {
		first = max(first, timeline.Last-limit+1)
	}
	commits, err := timeline.Commits(first, timeline.Last, false)
	if err != nil {
		return nil, err
	}
	slices.Reverse(commits)
	rows, err := list.TryMap(commits, func(commit *deltalog.Commit) (plans.Tuple, error) {
		made, err := timeline.TimeOf(commit)
		row := plans.Tuple{types.IntValue(commit.Version), types.IntValue(made.UnixMicro())}
		return append(row, membersOf(commit.Info, versionsSchema[len(row):])...), err
	})
	return plans.Constants(versionsSchema, rows), err
}

func membersOf(info deltalog.CommitInfo, fields []types.Field) []types.Value {
	return list.Map(fields, func(f types.Field) types.Value { return memberOf(info, f) })
}

func memberOf(info deltalog.CommitInfo, f types.Field) types.Value {
	text, ok := info.Text(f.Name)
	if !ok {
		return types.Value{}
	}
	switch f.Type.Kind {
	case types.KindLong:
		if n, ok := info.Number(f.Name); ok {
			return types.IntValue(n)
		}
		return types.Value{}
	case types.KindBoolean:
		return types.BoolValue(text == "true")
	case types.KindStruct:
		return types.NestedValue(membersOf(info.Object(f.Name), f.Type.Fields)...)
	case types.KindMap:
		var items []types.Value
		members := info.Object(f.Name)
		for _, name := range slices.Sorted(maps.Keys(members)) {
			items = append(items, types.TextValue(name), memberOf(members, types.Field{Name: name, Type: types.String}))
		}
		return types.NestedValue(items...)
	}
	return types.TextValue(text)
}

// History returns the versions that the log can still give, the oldest first. The rows of one are -1 if it has a file
// without statistics.
func (t *Table) History() (history []table.Commit, _ error) {
	last, err := t.latest()
	if err != nil {
		return nil, err
	}
	timeline := last.Timeline()
	first := max(timeline.First, timeline.Readable)
	if first > last.Version {
		return nil, nil
	}
	oldest, err := t.log.At(first)
	if err != nil {
		return nil, err
	}
	files, err := oldest.Files()
	if err != nil {
		return nil, err
	}
	count := rowCount{files: map[string]*deltalog.File{}}
	count.apply(&deltalog.Commit{Adds: files})
	const commitsAtOnce = 256
	for ; first <= last.Version; first += commitsAtOnce {
		commits, err := timeline.Commits(first, min(first+commitsAtOnce-1, last.Version), true)
		if err != nil {
			return nil, err
		}
		for _, commit := range commits {
			count.apply(commit)
			entry := entryOf(commit, count)
			if entry.Time, err = timeline.TimeOf(commit); err != nil {
				return nil, err
			}
			history = append(history, entry)
		}
	}
	return history, nil
}

// rowCount follows the files of a table from version to version.
type rowCount struct {
	files           map[string]*deltalog.File
	rows, uncounted int64
}

func (c *rowCount) apply(commit *deltalog.Commit) {
	for _, old := range commit.Removes {
		if key := old.Key(); c.files[key.Path] != nil && c.files[key.Path].Key() == key {
			c.set(key.Path, nil)
		}
	}
	for _, file := range commit.Adds {
		c.set(file.Key().Path, file)
	}
}

func (c *rowCount) set(path string, file *deltalog.File) {
	c.count(c.files[path], -1)
	c.count(file, 1)
	c.files[path] = file
	if file == nil {
		delete(c.files, path)
	}
}

func (c *rowCount) count(file *deltalog.File, sign int64) {
	if file == nil {
		return
	}
	if rows, isKnown := file.LiveRows(); isKnown {
		c.rows += sign * rows
	} else {
		c.uncounted += sign
	}
}

func entryOf(commit *deltalog.Commit, count rowCount) table.Commit {
	operation, _ := commit.Info.Text("operation")
	entry := table.Commit{Operation: strings.ToLower(operation), Rows: count.rows}
	if count.uncounted > 0 {
		entry.Rows = -1
	}
	entry.BatchID, _ = commit.Info.Text(batchNote)
	metrics := commit.Info.Object("operationMetrics")
	metric := func(names ...string) int64 { // Spark's names, and those of delta-rs
		for _, name := range names {
			if text, ok := metrics.Text(name); ok {
				n, _ := strconv.ParseInt(text, 10, 64)
				return n
			}
		}
		return 0
	}
	entry.Result = table.Result{
		Version: commit.Version, Inserted: metric("numTargetRowsInserted", "num_target_rows_inserted"),
		Updated:   metric("numTargetRowsUpdated", "numUpdatedRows", "num_target_rows_updated", "num_updated_rows"),
		Deleted:   metric("numTargetRowsDeleted", "numDeletedRows", "num_target_rows_deleted", "num_deleted_rows"),
		FilesKept: len(count.files) - len(commit.Adds), FilesRewritten: len(commit.Removes), FilesWritten: len(commit.Adds),
	}
	if !slices.Contains([]string{"MERGE", "UPDATE", "DELETE"}, operation) {
		entry.Inserted = metric("numTargetRowsInserted", "numOutputRows", "num_added_rows")
	}
	for _, file := range commit.Adds {
		entry.BytesWritten += file.Size
	}
	return entry
}
