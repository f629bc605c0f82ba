package session

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/sqlio"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

func (c command) insertDirectory(s parser.InsertDirectory) error {
	folder, err := c.directoryOf(s)
	if err != nil {
		return err
	}
	to := write.Target{
		Path: folder, Mode: output.Append, Format: s.Format, Options: s.Options,
		PartitionBy: s.PartitionBy, SplitBy: s.SplitBy,
	}
	if s.Overwrite {
		to.Mode = output.Overwrite
	}
	_, err = c.write(c.bind(s.Query), to)
	return err
}

func (c command) directoryOf(s parser.InsertDirectory) (string, error) {
	switch folder := mounts.Plain(s.Path); {
	case !s.Local:
	case mounts.Scheme(folder) != "":
		return "", fault.New("LOCAL_MUST_WITH_SCHEMA_FILE", "a LOCAL DIRECTORY is a path or a file: URL, and not %s:",
			mounts.Scheme(folder))
	case c.job.Settings.DefaultFS != "" && folder != mounts.Standard:
		folder, err := filepath.Abs(folder)
		return mounts.Stored(filepath.ToSlash(folder)), err
	}
	return s.Path, nil
}

func (c command) write(rows plan.Node, to write.Target) (written output.Manifest, _ error) {
	defer func() { c.affect(written.Rows) }()
	if sqlio.Serves(to.Format, []string{to.Path}) {
		if c.intercept != nil {
			return output.Manifest{}, c.intercept(rows)
		}
		return c.session.host.WriteDatabase(c.job, rows, to)
	}
	if written, isVersioned, err := versioned.Write(c.tables(), c.job, rows, to); isVersioned {
		return written, err
	}
	if c.intercept != nil {
		return output.Manifest{}, c.intercept(write.To(rows, to))
	}
	return c.session.host.Write(c.job, write.To(rows, to))
}

// target says how to write a table's rows to a folder of it. What replaces what is the caller's to say, in the mode.
func (c command) target(t table, folder string, partitionBy []parser.Column) write.Target {
	to := write.Target{
		Path: folder, Format: t.Format, PartitionBy: columnNames(partitionBy), Options: map[string]string{}, IsTable: true,
	}
	if compression, ok := t.Properties["parquet.compression"]; ok && t.Format == "parquet" {
		to.Options["compression"] = strings.ToLower(compression)
	}
	if compression, ok := t.Properties["orc.compress"]; ok && t.Format == "orc" {
		to.Options["compression"] = strings.ToLower(compression)
	}
	maps.Copy(to.Options, t.WriteOptions)
	maps.Copy(to.Options, t.Options)
	delete(to.Options, "mergeschema")
	to.Options[catalog.OverwriteMode] = "static"
	if b := t.Buckets; b != nil {
		to.Buckets = &write.Buckets{Count: b.Count, Columns: b.By}
		to.SortBy = list.Map(list.Map(b.SortBy, columnNamed), expr.Expr.Asc)
	}
	return to
}

// insertion is an insert whose table and partition clause have been checked.
type insertion struct {
	parser.Insert
	table table
	// static has the values that the clause gives to the first partition columns. The query gives the others.
	static  []types.Value
	dynamic []parser.Column
	// touched are the partitions that the clause matches, in a statement that may replace them or yield to them.
	touched []partition
	mode    output.Mode
	// isElsewhere says that the clause names one partition, which has a location of its own.
	isElsewhere bool
}

func (c command) insert(s parser.Insert) error {
	if read, ok := c.databaseRead(s.Table); ok && s.ReplaceWhere == nil {
		return c.insertDatabase(s, read)
	} else if ok {
		return errReplaceWhere
	}
	t, err := c.findForInsert(s.Table)
	switch {
	case err != nil:
		return err
	case t.hasVersions():
		return c.insertVersioned(s, t)
	case s.ReplaceWhere != nil:
		return errReplaceWhere
	}
	in, err := c.checkInsert(s, t)
	if err != nil || s.IfNotExists && len(in.touched) > 0 {
		c.affect(0)
		return err
	}
	rows, err := c.conform(in)
	if err != nil {
		return err
	}
	folder, err := c.folderFor(&in)
	if err != nil {
		return err
	}
	to := c.target(t, folder, in.dynamic)
	to.Mode = in.mode
	if t.ID == "" {
		_, err := c.write(rows, to)
		return err
	}
	return c.commitInsert(in, func(beforeCommit func(output.Manifest) error) (output.Manifest, error) {
		to.BeforeCommit = beforeCommit
		return c.write(rows, to)
	})
}

// commitInsert keeps the catalog in step with a write, which calls beforeCommit once its files are staged.
func (c command) commitInsert(
	in insertion, write func(beforeCommit func(output.Manifest) error) (output.Manifest, error),
) error {
	var announced []partition
	written, err := write(func(written output.Manifest) (err error) {
		announced, err = c.beforeCommit(in, c.filledBy(in, written))
		return err
	})
	if err != nil && len(announced) > 0 && !fault.HasClass(err, "COMMIT_INTERRUPTED") {
		err = errors.Join(err, c.dropMissing(in.table, announced))
	}
	if err != nil {
		return err
	}
	return c.register(in, c.filledBy(in, written))
}

// folderFor returns the folder below which all rows of an insert go.
func (c command) folderFor(in *insertion) (string, error) {
	if len(in.static) == 0 {
		return c.locate(in.table.Location), nil
	}
	target := partition{key: c.keyOf(in.table, in.static)}
	if len(in.dynamic) > 0 {
		return c.folderOf(in.table, target), nil
	}
	known, err := c.placed(in.table, []partition{target})
	if err != nil || len(known) == 0 {
		return c.folderOf(in.table, target), err
	}
	in.isElsewhere = known[0].location != ""
	if in.isElsewhere || !in.Overwrite {
		err = refusalAmong(in.table, known)
	}
	return c.folderOf(in.table, known[0]), err
}

// filledBy returns the partitions that an insert wrote to. One that the statement names counts even without rows.
func (c command) filledBy(in insertion, written output.Manifest) []partition {
	if len(in.dynamic) == 0 && len(in.static) > 0 {
		return []partition{{key: c.keyOf(in.table, in.static), values: in.static}}
	}
	return c.writtenPartitions(in.table, in.static, written)
}

var errReplaceWhere = fault.Unsupported("REPLACE WHERE for any table but a Delta table")

func (c command) findForInsert(name []string) (table, error) {
	view := c.state.views[c.viewKey(name)]
	if view != nil && view.files != nil && !versioned.IsFormat(view.files.Format) {
		t, err := c.define(storedName{"session", name[0]}, *view.files)
		if err == nil {
			t.ID = "" // no catalog holds it
		}
		return t, err
	}
	t, notFound := c.findTable(name)
	if notFound == nil {
		return t, nil
	}
	files, err := c.findBehind(name)
	if files == nil && !c.namesPath(name) {
		return t, notFound
	} else if files == nil {
		return t, cmp.Or(err, notFound)
	}
	return c.tableFor(storedName{"session", name[len(name)-1]}, files)
}

func (c command) checkInsert(s parser.Insert, t table) (in insertion, err error) {
	in.table = t
	cast := assignment.Cast
	if s.Overwrite { // which removes what the clause names
		cast = assignment.CheckedCast
	}
	selected, err := c.selectionBy(cast, in.table, s.Partition)
	if err != nil {
		return in, err
	}
	in.Insert = s
	in.static = selected.leading()
	in.mode = output.Append
	in.dynamic = in.table.partitionColumns()[len(in.static):]
	if slices.ContainsFunc(selected[len(in.static):], func(value *types.Value) bool { return value != nil }) {
		return in, fault.New("INVALID_PARTITION_OPERATION.STATIC_AFTER_DYNAMIC",
			"%s needs a value, since a partition column after it has one", parser.QuoteName(in.dynamic[0].Name))
	}
	for i, value := range in.static {
		if column := in.table.partitionColumns()[i]; column.NotNull && !value.Valid {
			return in, fault.New(classNull, "%s", nullMessage(column))
		}
	}
	if s.IfNotExists && len(in.dynamic) > 0 {
		return in, fault.New("INVALID_PARTITION_OPERATION.INCOMPLETE_PARTITION",
			"IF NOT EXISTS needs a value for each partition column")
	}
	if b := in.table.Buckets; b != nil && b.ByHive {
		return in, fault.Unsupported("writing to %s, whose buckets are by Hive's hash", in.table)
	}
	if !s.Overwrite && !s.IfNotExists {
		return in, nil
	}
	if !t.hasVersions() {
		in.touched, err = c.selected(in.table, selected)
	}
	if err == nil && s.Overwrite {
		in.mode, err = c.overwriteMode(in)
	}
	return in, err
}

// overwriteMode says whether an overwrite also replaces the partitions that get no rows.
func (c command) overwriteMode(in insertion) (output.Mode, error) {
	config := c.job.Settings
	if mode, ok := in.table.Options[catalog.OverwriteMode]; ok {
		if err := config.Set(settings.OverwriteModeKey, mode); err != nil {
			return 0, err
		}
	}
	switch onlyWritten := config.DynamicOverwrite || in.OnlyWritten; {
	case len(in.dynamic) == 0:
	case onlyWritten:
		return output.OverwriteLeaves, nil
	case in.table.MayBeHive && !config.OverwriteModeIsSet && len(in.touched) > 0:
		return 0, fault.New("UNSUPPORTED_OVERWRITE.TABLE",
			"the catalog does not say whether %s was made with STORED AS, which keeps the partitions that get no rows, "+
				"or with USING, which deletes them. Set %s to dynamic to keep them, or to static",
			in.table, settings.OverwriteModeKey)
	}
	return output.Overwrite, nil
}
