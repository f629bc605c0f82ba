package session

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/sqlio"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/sql/catalog"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

func (c command) insertDirectory(s parser.InsertDirectory) error {
	to := write.Target{
		Path: s.Path, Mode: output.Append, Format: s.Format, Options: s.Options,
		PartitionBy: s.PartitionBy, SplitBy: s.SplitBy,
	}
	if s.Overwrite {
		to.Mode = output.Overwrite
	}
	_, err := c.write(c.bind(s.Query), to)
	return err
}

func (c command) write(rows plan.Node, to write.Target) (written output.Manifest, _ error) {
	defer func() { c.affect(written.Rows) }()
	if sqlio.Serves(to.Format, []string{to.Path}) {
		if c.intercept != nil {
			return output.Manifest{}, c.intercept(rows)
		}
		return c.session.host.WriteDatabase(c.job, rows, to)
	}
	if written, isOrganized, err := c.tables().Write(c.job, rows, to); isOrganized {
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
	// touched are the partitions that the clause matches.
	touched []partition
	mode    output.Mode
}

func (c command) insert(s parser.Insert) error {
	if read, ok := c.databaseRead(s.Table); ok {
		return c.insertDatabase(s, read)
	}
	in, err := c.checkInsert(s)
	if err != nil || s.IfNotExists && len(in.touched) > 0 {
		c.affect(0)
		return err
	}
	t := in.table
	rows, err := c.conform(in)
	if err != nil {
		return err
	}
	if t.Format == organizedFormat {
		return c.insertOrganized(in, rows)
	}
	folder := c.locate(t.Location)
	if len(in.static) > 0 {
		folder = c.folderOf(t, c.keyOf(t, in.static))
	}
	to := c.target(t, folder, in.dynamic)
	to.Mode = in.mode
	var announced []string
	// IF NOT EXISTS must not find the partition of an attempt that was killed before it committed.
	if t.PartitionColumns > 0 && t.ID != "" && !in.IfNotExists {
		to.BeforeCommit = func(written output.Manifest) (err error) {
			announced, err = c.announce(t, c.writtenPartitions(t, in.static, written))
			return err
		}
	}
	written, err := c.write(c.guardRelocated(in, rows), to)
	if err != nil && len(announced) > 0 && !fault.HasClass(err, "COMMIT_INTERRUPTED") {
		err = errors.Join(err, c.dropMissing(t, announced))
	}
	if err != nil || t.PartitionColumns == 0 || t.ID == "" {
		return err
	}
	return c.register(in, c.writtenPartitions(t, in.static, written))
}

func (c command) checkInsert(s parser.Insert) (in insertion, err error) {
	if view := c.state.views[temporaryKey(s.Table)]; view != nil && view.files != nil {
		in.table, err = c.define(storedName{"session", s.Table[0]}, *view.files)
		if err == nil {
			in.table.ID = "" // no catalog holds it
		}
	} else if in.table, err = c.findTable(s.Table); err != nil {
		if path, notOrganized := c.organizedPath(s.Table); notOrganized == nil {
			entry := &catalog.Table{Format: organizedFormat}
			entry.Location, err = absolute(path)
			in.table = c.withOwnColumns(table{storedName: storedName{"session", s.Table[len(s.Table)-1]}, Table: entry})
		}
	}
	if err != nil {
		return in, err
	}
	if in.table.Format == organizedFormat {
		if in.table, err = c.withOwnPartitions(in.table); err != nil {
			return in, err
		}
	}
	selected, err := c.selectionOf(in.table, s.Partition)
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
	all, err := c.partitionsOf(in.table)
	in.touched = list.Filter(all, selected.matches)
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

// guardRelocated fails a row that would be appended to the usual folder of a partition that lies elsewhere, where no
// query would find it.
func (c command) guardRelocated(in insertion, rows plan.Node) plan.Node {
	var cases []expr.Expr
	for _, p := range in.touched {
		if in.Overwrite || len(in.dynamic) == 0 || in.table.Partitions[p.key] == "" || p.key != c.keyOf(in.table, p.values) {
			continue
		}
		belongs := expr.Lit(true)
		for i, column := range in.dynamic {
			belongs = belongs.And(columnNamed(column.Name).EqNullSafe(literal(column.Type, p.values[len(in.static)+i])))
		}
		message := "the partition " + p.key + " has a LOCATION of its own: " +
			"insert into it with all its values in PARTITION (…)"
		cases = append(cases, belongs, assignment.Raise("UNSUPPORTED_FEATURE.TABLE_OPERATION", expr.Lit(message)))
	}
	if cases == nil {
		return rows
	}
	guard := expr.Expr{Kind: expr.KindCall, Name: "case", Args: append(cases, expr.Lit(true))}
	return plan.Filter{Input: rows, Condition: guard}
}

// announce adds the new partitions to the catalog before the write commits, and returns their keys. They are empty
// until then, so readers see all rows of the write at once.
func (c command) announce(t table, filled []partition) (added []string, err error) {
	err = c.updatePartitions(t, func(current table) error {
		added = nil
		for _, p := range filled {
			if _, known := current.Partitions[p.key]; !known {
				current.Partitions[p.key] = ""
				added = append(added, p.key)
			}
		}
		return nil
	})
	return added, err
}

// dropMissing removes those of some partitions that have no folder.
func (c command) dropMissing(t table, keys []string) error {
	gone, err := c.missing(t, keys)
	if err != nil {
		return err
	}
	return c.updatePartitions(t, func(current table) error {
		for _, key := range gone {
			delete(current.Partitions, key)
		}
		return nil
	})
}

// register adds to the catalog the partitions that an insert filled, and removes those that it replaced.
func (c command) register(in insertion, filled []partition) error {
	t := in.table
	if len(in.dynamic) == 0 {
		filled = []partition{{c.keyOf(t, in.static), in.static}}
	}
	isFilled := make(map[string]bool, len(filled))
	for _, p := range filled {
		isFilled[p.key] = true
	}
	replaced := list.Filter(in.touched, func(p partition) bool {
		if isFilled[p.key] {
			return false
		}
		return in.mode == output.Overwrite || in.mode == output.OverwriteLeaves && isFilled[c.keyOf(t, p.values)]
	})
	err := c.updatePartitions(t, func(current table) error {
		for _, p := range replaced {
			delete(current.Partitions, p.key)
		}
		for _, p := range filled {
			if _, known := current.Partitions[p.key]; !known || in.Overwrite && len(in.dynamic) > 0 {
				current.Partitions[p.key] = ""
			}
		}
		return nil
	})
	if err != nil {
		return fault.New("COMMIT_INTERRUPTED",
			"the files are written, and MSCK REPAIR TABLE %s SYNC PARTITIONS will enter them: %w", t, err)
	}
	// The write removed the others, but not a folder that spells the same values in another way.
	return c.deletePartitionData(t, list.Filter(replaced, func(p partition) bool { return p.key != c.keyOf(t, p.values) }))
}
