package session

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/plan"
	tables "github.com/keel/keel/table"
)

// rowChanger returns how to run a statement that changes rows where they lie, and nil for any other.
func rowChanger(statement parser.Statement) func(command) (Result, error) {
	switch s := statement.(type) {
	case parser.Merge:
		return changing(s.Target, func(t versioned.Writable) (tables.Result, error) {
			return t.Merge(s.Alias, s.Source, s.On, s.Clauses)
		})
	case parser.Update:
		return changing(s.Target, func(t versioned.Writable) (tables.Result, error) {
			return t.Update(s.Alias, s.Where, s.Values)
		})
	case parser.Delete:
		return changing(s.Target, func(t versioned.Writable) (tables.Result, error) { return t.Delete(s.Alias, s.Where) })
	}
	return nil
}

func changing(
	target parser.Target, change func(versioned.Writable) (tables.Result, error),
) func(command) (Result, error) {
	return func(c command) (Result, error) {
		t, err := c.findForChanging(target.Table)
		if err != nil {
			return Result{}, err
		}
		r, err := change(t)
		if c.intercept != nil {
			return Result{}, err
		}
		c.changed(target.Table)
		c.changedAt(t.Location())
		names := []string{"version", "inserted", "updated", "deleted", "files_kept", "files_rewritten", "bytes_written"}
		result := countsResult(names,
			r.Version, r.Inserted, r.Updated, r.Deleted, int64(r.FilesKept), int64(r.FilesRewritten), r.BytesWritten)
		result.Affected = new(r.Inserted + r.Updated + r.Deleted)
		return result, err
	}
}

// findForChanging finds the table that a name stands for as a whole, also through views.
func (c command) findForChanging(name []string) (_ versioned.Writable, err error) {
	var files versioned.Table
	t, notFound := c.findEntry(name)
	if notFound == nil && t.hasVersions() && t.Refusal == "" && c.state.views[c.viewKey(name)] == nil {
		files, err = c.filesOf(t)
	} else {
		files, err = c.findBehind(name)
	}
	if err != nil {
		return nil, err
	} else if files == nil {
		return nil, fault.New(classTableOperation, "only the rows of an organized table or a Delta table can be changed, "+
			"and %s is none. keel organize, or CREATE TABLE … USING organized or delta, makes one", parser.QuoteName(name...))
	}
	return versioned.ForChanging(files)
}

func (c command) truncateVersioned(t writableTable) error {
	defer c.changedAt(t.Location())
	own, err := t.Definition()
	if err == nil {
		_, err = t.Replace(valuesResult(own.Schema, nil).Rows)
	}
	return err
}

func (c command) insertVersioned(s parser.Insert, t table) error {
	found, err := c.filesOf(t)
	if err != nil {
		return err
	}
	files, err := versioned.ForChanging(found)
	if err != nil {
		return err
	} else if s.IfNotExists {
		return fault.Unsupported("IF NOT EXISTS for a partition of %s", versioned.Mark(t.Format))
	}
	in, err := c.checkVersionedInsert(s, t, files)
	if err != nil {
		return err
	}
	rows, err := c.conform(in)
	if err != nil {
		return err
	}
	within := expr.Lit(true)
	for i, value := range in.static {
		column := in.table.partitionColumns()[i]
		rows = plan.WithColumn{Input: rows, Name: column.Name, Expr: literal(column.Type, value)}
		within = within.And(columnNamed(column.Name).EqNullSafe(literal(column.Type, value)))
	}
	var result tables.Result
	switch {
	case s.ReplaceWhere != nil:
		result, err = files.ReplaceWhere(rows, *s.ReplaceWhere)
	case in.mode == output.Append:
		result, err = files.Insert(rows)
	case in.mode == output.Overwrite && len(in.static) == 0:
		result, err = files.Replace(rows)
	default:
		result, err = files.ReplacePartitions(rows, within, in.mode == output.OverwriteLeaves)
	}
	c.affect(result.Inserted)
	if c.intercept == nil {
		c.changedAt(files.Location())
	}
	return err
}

// checkVersionedInsert checks an insert as one into a table whose partition columns come last, and of them first those
// that the statement gives values. Rows are stored by name, so only the query's columns go by the table's own order.
func (c command) checkVersionedInsert(s parser.Insert, t table, files versioned.Table) (insertion, error) {
	own, err := files.Definition()
	if err != nil {
		return insertion{}, err
	}
	isStatic := func(name string) bool {
		return slices.ContainsFunc(s.Partition, func(given parser.PartitionValue) bool {
			return given.Value != nil && strings.EqualFold(given.Column, name)
		})
	}
	isDynamic := func(name string) bool { return !isStatic(name) }
	if s.Columns == nil && !s.ByName {
		s.Columns = list.Filter(columnNames(t.columns), isDynamic)
	}
	partitionBy := slices.Concat(list.Filter(own.PartitionBy, isStatic), list.Filter(own.PartitionBy, isDynamic))
	entry := *t.Table
	entry.PartitionColumns = len(partitionBy)
	t.Table, t.partitionedBy = &entry, nil
	if t.columns, err = c.partitionsLast(t.columns, partitionBy); err != nil {
		return insertion{}, err
	}
	return c.checkInsert(s, t)
}
