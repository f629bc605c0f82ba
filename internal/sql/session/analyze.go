package session

import (
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

const (
	// A heavy key holds at least one row in heavyShare, and heavyFactor times the rows of the average key.
	heavyShare, heavyFactor = 100, 4
	maxHeavyKeys            = 16
)

func (c command) analyze(s parser.Analyze) error {
	if s.Table != nil {
		t, err := c.findTable(s.Table)
		if err != nil {
			return err
		} else if t.measuresItself() {
			return fault.Unsupported("ANALYZE TABLE for %s, whose log has its statistics", versioned.Mark(t.Format))
		}
		// As in Spark, columns are measured over the whole table.
		if s.Partition != nil && s.Columns == nil && !s.AllColumns {
			return c.measurePartitions(t, s)
		}
		return c.measure(t, s)
	}
	name := c.databaseName(s.Database)
	names, err := c.tableNames(name, false)
	if err != nil {
		return err
	}
	for _, key := range names {
		t, err := c.findStored([]string{name, key})
		if err == nil && t.Refusal != "" {
			c.job.Warn(t.String() + " is left out, since it is " + t.Refusal)
		} else if err == nil && t.View == nil && !t.measuresItself() {
			err = c.measure(t, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t table) measuresItself() bool { return t.hasVersions() && t.Format != versioned.Organized }

func (c command) measure(t table, s parser.Analyze) error {
	columns, err := measurable(t, s)
	if err != nil {
		return err
	}
	files, err := c.open(t)
	if err != nil {
		return err
	}
	scan := plan.Scan{Dataset: files}
	measured := &catalog.Statistics{Measured: time.Now().UTC()}
	measured.Fingerprint, measured.Bytes = fingerprint(files)
	if old := t.Statistics; areCurrent(old, files) {
		measured.Rows, measured.Columns = old.Rows, old.Columns
	}
	if !s.NoScan {
		if measured.Rows, err = c.countRows(files); err != nil {
			return err
		}
	}
	for _, column := range columns {
		statistics, err := c.measureColumn(scan, column, *measured.Rows)
		if err != nil {
			return err
		}
		measured.Columns = with(measured.Columns, strings.ToLower(column.Name), statistics)
	}
	return c.updateTable(t, func(entry *catalog.Table) error {
		entry.Statistics = measured
		return nil
	})
}

func (c command) measurePartitions(t table, s parser.Analyze) error {
	partitions, err := c.matching(t, s.Partition)
	if err != nil {
		return err
	}
	isOpen := func(given parser.PartitionValue) bool { return given.Value == nil }
	if len(partitions) == 0 && !slices.ContainsFunc(s.Partition, isOpen) {
		return errNoPartition(t)
	}
	if c.session.outside == nil { // a warehouse keeps only those of whole tables
		return c.measure(t, s)
	}
	change := catalog.PartitionChange{Measured: map[string]catalog.Statistics{}}
	for _, p := range partitions {
		files, err := newPartitioned(c, t).open(c.job, []partition{p})
		if err != nil {
			return err
		}
		var measured catalog.Statistics
		_, measured.Bytes = fingerprint(files)
		if !s.NoScan {
			if measured.Rows, err = c.countRows(files); err != nil {
				return err
			}
		}
		change.Measured[p.key] = measured
	}
	return c.changePartitions(t, change)
}

func (c command) countRows(files *dataset.Dataset) (*int64, error) {
	_, rows, err := c.collect(plan.Select{Input: plan.Scan{Dataset: files}, Exprs: []expr.Expr{expr.Count("*")}})
	if err != nil {
		return nil, err
	}
	return &rows[0][0].Low, nil
}

func hasStatistics(column parser.Column) bool {
	return !column.Type.IsNested() && coerce.Orderable(column.Type)
}

func measurable(t table, s parser.Analyze) ([]parser.Column, error) {
	if s.AllColumns {
		return list.Filter(t.columns, hasStatistics), nil
	}
	names := columnNames(t.columns)
	return list.TryMap(s.Columns, func(name string) (parser.Column, error) {
		position := spelling.IndexOf(names, name)
		if position < 0 {
			return parser.Column{}, fault.New("COLUMN_NOT_FOUND", "%s has no column %s, only %s",
				t, parser.QuoteName(name), quotedList(names))
		}
		if column := t.columns[position]; !hasStatistics(column) {
			return column, fault.New("UNSUPPORTED_FEATURE.ANALYZE_UNSUPPORTED_COLUMN_TYPE",
				"%s is of type %s, which has no statistics", parser.QuoteName(name), column.Type)
		}
		return t.columns[position], nil
	})
}

// measureColumn counts the rows of each value, which makes all figures exact.
func (c command) measureColumn(
	scan plan.Node, column parser.Column, tableRows int64,
) (catalog.ColumnStatistics, error) {
	var s catalog.ColumnStatistics
	value, rows, source := columnNamed("value"), columnNamed("rows"), columnNamed(column.Name)
	counts := plan.Select{
		Input:   plan.Filter{Input: scan, Condition: source.IsNotNull()},
		Exprs:   []expr.Expr{source.As("value"), expr.Count("*").As("rows")},
		GroupBy: []expr.Expr{source},
	}
	isText := column.Type.Kind == types.KindString || column.Type.Kind == types.KindBinary
	length := expr.Lit(vector.LayoutOf(column.Type).Width())
	if isText {
		length = expr.Call("length", value)
	}
	_, found, err := c.collect(plan.Select{Input: counts, Exprs: []expr.Expr{
		expr.Count("*"), expr.Sum(rows), expr.Sum(rows.Mul(length)), expr.Max(length), expr.Max(rows),
		expr.Min(value).Cast(types.String), expr.Max(value).Cast(types.String),
	}})
	if err != nil {
		return s, err
	}
	row := found[0]
	distinct, present, bytes, longest, commonest := row[0].Low, row[1].Low, row[2].Low, row[3].Low, row[4].Low
	least, most := row[5].Text, row[6].Text
	s.Nulls = tableRows - present
	if present == 0 {
		return s, nil
	}
	s.Distinct = distinct
	s.AverageLength, s.MaxLength = (bytes+present-1)/present, longest
	if !isText {
		s.Min, s.Max = &least, &most
	}
	threshold := max(present/heavyShare, heavyFactor*present/distinct)
	if commonest < threshold || column.Type.Kind == types.KindBinary {
		return s, nil
	}
	_, found, err = c.collect(plan.Slice{Count: new(expr.Lit(maxHeavyKeys)), Input: plan.Select{
		Input:   plan.Filter{Input: counts, Condition: rows.Ge(threshold)},
		Exprs:   []expr.Expr{value.Cast(types.String).As("value"), rows},
		OrderBy: []expr.SortKey{rows.Desc(), value.Asc()},
	}})
	s.Heavy = list.Map(found, func(row []types.Value) catalog.HeavyKey {
		return catalog.HeavyKey{Value: row[0].Text, Rows: row[1].Low}
	})
	return s, err
}
