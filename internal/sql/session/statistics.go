package session

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/sql/parser"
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
		} else if err == nil && t.View == nil {
			err = c.measure(t, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// areCurrent reports whether a table has statistics that are still true of its files.
func areCurrent(statistics *catalog.Statistics, files *dataset.Dataset) bool {
	if statistics == nil {
		return false
	}
	digest, bytes := fingerprint(files)
	return digest == statistics.Fingerprint || statistics.Fingerprint == "" && bytes == statistics.Bytes
}

// fingerprint leaves out the folders above the files, so that a warehouse can be moved.
func fingerprint(files *dataset.Dataset) (digest string, bytes int64) {
	hash := sha256.New()
	for _, file := range files.Files() {
		_, _ = fmt.Fprintln(hash, path.Base(file.Name), file.Size, file.Modified.UnixNano())
		bytes += file.Size
	}
	return hex.EncodeToString(hash.Sum(nil)[:16]), bytes
}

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
		_, rows, err := c.collect(plan.Select{Input: scan, Exprs: []expr.Expr{expr.Count("*")}})
		if err != nil {
			return err
		}
		measured.Rows = &rows[0][0].Low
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

func measurable(t table, s parser.Analyze) ([]parser.Column, error) {
	if s.AllColumns {
		return list.Filter(t.columns, func(column parser.Column) bool { return !column.Type.IsNested() }), nil
	}
	names := columnNames(t.columns)
	return list.TryMap(s.Columns, func(name string) (parser.Column, error) {
		position := spelling.IndexOf(names, name)
		if position < 0 {
			return parser.Column{}, fault.New("COLUMN_NOT_FOUND", "%s has no column %s, only %s",
				t, parser.QuoteName(name), quotedList(names))
		}
		if column := t.columns[position]; column.Type.IsNested() {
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

func (c command) summarizeStatistics(t table) (string, error) {
	summary := fmt.Sprintf("%d bytes", t.Statistics.Bytes)
	if rows := t.Statistics.Rows; rows != nil {
		summary += fmt.Sprintf(", %d rows", *rows)
	}
	if t.Statistics.Fingerprint == "" {
		return summary, nil // another program's, on a table that may be too large to list
	}
	files, err := c.open(t)
	if err != nil {
		return "", err
	}
	if !areCurrent(t.Statistics, files) {
		summary += " (stale: the files have changed)"
	}
	return summary, nil
}

// measuredFiles is the files of a table, with statistics that are still true of them. It implements
// [logical.Measured].
type measuredFiles struct {
	*dataset.Dataset
	statistics logical.Statistics
}

func (m measuredFiles) Statistics() logical.Statistics { return m.statistics }

func (c command) withStatistics(t table, files *dataset.Dataset) exec.Dataset {
	if !areCurrent(t.Statistics, files) || t.Statistics.Rows == nil {
		return files
	}
	return &measuredFiles{files, c.countsOf(t)}
}

// countsOf takes a table whose rows were counted.
func (c command) countsOf(t table) logical.Statistics {
	statistics := logical.Statistics{Rows: *t.Statistics.Rows, Columns: map[int]logical.ColumnStatistics{}}
	for field, column := range t.columns {
		stored, ok := t.Statistics.Columns[strings.ToLower(column.Name)]
		if !ok {
			continue
		}
		parse := func(text *string) (value types.Value) {
			if text != nil {
				value, _ = hive.ParseValue(*text, column.Type, c.job.Settings.Zone) // a null is a value that is not known
			}
			return value
		}
		statistics.Columns[field] = logical.ColumnStatistics{
			Distinct: stored.Distinct, Nulls: stored.Nulls, Min: parse(stored.Min), Max: parse(stored.Max),
			Heavy: list.Map(stored.Heavy, func(key catalog.HeavyKey) logical.HeavyValue {
				return logical.HeavyValue{Value: parse(&key.Value), Rows: key.Rows}
			}),
		}
	}
	return statistics
}

func (c command) forgetStatistics(t table, keys []string) error {
	if t.ID == "" {
		return nil
	}
	return c.withTable(t, func(stored catalog.Catalog) error {
		return stored.ForgetStatistics(c.job.Context(), t.Table, keys)
	})
}
