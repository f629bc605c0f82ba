package organized

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/inmemory"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// The plans of this package call a table's columns c0, c1 and so on, so that no name of theirs can clash with these.
var (
	// An edit is the table's columns and then these three. A row with a file removes the row at that address, and one
	// that adds gives its columns to a new row. An update does both.
	fileNumber = named("file")
	rowNumber  = named("row")
	adds       = named("adds")

	rowHash = named("hash")
	all     = expr.Expr{Kind: expr.KindStar}
)

func named(path ...string) expr.Expr { return expr.Expr{Kind: expr.KindName, Path: path} }

func columnName(at int) string { return "c" + strconv.Itoa(at) }

func column(at int) expr.Expr { return named(columnName(at)) }

func (c columnSet) columns() []expr.Expr { return list.Map(c.at, column) }

// leading returns the set of a schema's first n columns.
func leading(schema types.Schema, n int) columnSet {
	c := columnSet{fields: schema[:n]}
	for at := range n {
		c.at = append(c.at, at)
	}
	return c
}

func (s *shape) columns() []expr.Expr { return leading(s.schema, len(s.schema)).columns() }

func null(t types.Type) expr.Expr { return expr.Lit(nil).Cast(t) }

func literal(t types.Type, value types.Value) expr.Expr { return expr.Expr{Type: t, Value: value} }

func selecting(input plan.Node, exprs ...expr.Expr) plan.Node {
	return plan.Select{Input: input, Exprs: exprs}
}

func where(input plan.Node, condition expr.Expr) plan.Node {
	return plan.Filter{Input: input, Condition: condition}
}

func grouping(input plan.Node, keys []expr.Expr, aggregates ...expr.Expr) plan.Node {
	return plan.Select{Input: input, Exprs: slices.Concat(keys, aggregates), GroupBy: keys}
}

// joining matches rows in the columns, which both sides have and the result has once.
func joining(left, right plan.Node, how plan.JoinType, columns ...expr.Expr) plan.Node {
	using := list.Map(columns, func(e expr.Expr) string { return e.Path[0] })
	return plan.Join{Left: left, Right: right, Type: how, Using: using}
}

func anyOf(columns []expr.Expr, test func(expr.Expr) expr.Expr) expr.Expr {
	condition := expr.Lit(false)
	for _, column := range columns {
		condition = condition.Or(test(column))
	}
	return condition
}

func constants(schema types.Schema, rows []tuple) plan.Node {
	return plan.Scan{Dataset: inmemory.FromRows(schema, rows)}
}

// counting are the aggregates that [tallyOf] reads, over rows that were hashed.
var counting = []expr.Expr{expr.Count("*"), expr.Sum(rowHash.Cast(types.Decimal(20, 0)))}

// tallyOf reads the last two values of a row. The low half of a wide sum is the sum that wraps around.
func tallyOf(row tuple) tally { return tally{row[len(row)-2].Low, checksum(row[len(row)-1].Low)} }

func (t *Table) schemaOf(node plan.Node) (types.Schema, error) {
	analyzed, err := t.engine.Analyze(t.job, node)
	if err != nil {
		return nil, err
	}
	return plan.SchemaOf(analyzed.Output()), nil
}

// collect returns the rows of a plan that has few, in any order.
func (t *Table) collect(node plan.Node) ([]tuple, error) {
	root, err := t.engine.Analyze(t.job, node)
	if err == nil {
		root, err = physical.NewOptimizer(t.job).Optimize(t.job.Context(), root)
	}
	if err != nil {
		return nil, err
	}
	sink := &collector{}
	err = t.engine.Runner.Run(t.job, root, sink)
	return sink.rows, err
}

type collector struct {
	mu   sync.Mutex
	rows []tuple
}

func (c *collector) Open(*exec.Worker) (exec.Consumer, error) { return c, nil }

func (c *collector) Push(batch *vector.Batch) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for row := range batch.Len {
		c.rows = append(c.rows, tupleAt(batch.Columns, row))
	}
	return nil
}

// hold runs a plan, and returns one that gives the same rows as often as it is read, until the job ends.
func (t *Table) hold(node plan.Node) (held plan.Node, rows int64, err error) {
	if t.isExplained() {
		return node, 0, nil
	}
	held = t.kept(node)
	counted, err := t.aggregate(held, expr.Count("*"))
	if err != nil {
		return nil, 0, err
	}
	return held, counted[0].Low, nil
}

// kept is hold for a plan that runs when it is first read.
func (t *Table) kept(node plan.Node) plan.Node {
	kept := t.engine.Caches.New(node)
	t.job.Defer(kept.Drop)
	return kept
}

// aggregate returns the one row of some aggregates over all rows.
func (t *Table) aggregate(rows plan.Node, aggregates ...expr.Expr) (tuple, error) {
	found, err := t.collect(grouping(rows, nil, aggregates...))
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

const sampleKeys = 5

// refuseKeys fails if a plan that has the key's columns has a row. The message gets some of the keys.
func (t *Table) refuseKeys(s *shape, rows plan.Node, class, message string) error {
	keys, err := t.collect(plan.Limit{Count: sampleKeys + 1, Input: plan.Select{
		Input: rows, Exprs: s.key.columns(), Distinct: true, OrderBy: list.Map(s.key.columns(), expr.Expr.Asc),
	}})
	if err != nil || len(keys) == 0 {
		return err
	}
	slices.SortFunc(keys, s.key.compare)
	spelled := list.Map(keys, s.key.spell)
	if len(keys) > sampleKeys {
		spelled[sampleKeys] = "and more"
	}
	return fault.New(class, "%s: %s. Nothing was changed", message, strings.Join(spelled, "; "))
}

func (t *Table) refuseNullKeys(s *shape, rows plan.Node) error {
	nulls := where(rows, anyOf(s.key.columns(), expr.Expr.IsNull))
	return t.refuseKeys(s, nulls, "NULL_TABLE_KEY", "a key is never null, and these are")
}

// refuseNulls fails if a row has null in a column that is NOT NULL.
func (t *Table) refuseNulls(s *shape, rows plan.Node) error {
	for i, column := range s.set(s.Layout.NotNull).columns() {
		message := "the column `" + s.Layout.NotNull[i] + "` is NOT NULL, and these keys would have null there"
		if err := t.refuseKeys(s, where(rows, column.IsNull()), "NOT_NULL_ASSERT_VIOLATION", message); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) refuseRepeatedKeys(s *shape, rows plan.Node) error {
	counts := grouping(rows, s.key.columns(), expr.Count("*").As("rows"))
	repeated := where(counts, named("rows").Gt(1))
	return t.refuseKeys(s, repeated, classDuplicate, "a key is in a table once, and these would repeat")
}

const classDuplicate = "DUPLICATE_TABLE_KEY"
