package optimizer

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// classify returns a plan's tree of parts, in which parts that give the same rows have the same shape.
func classify(root plan.Node) part {
	return (&classifier{shapes: map[string][]*shape{}}).classify(root)
}

type classifier struct {
	// shapes are keyed by all that can be spelled of them.
	shapes map[string][]*shape
	known  int
}

// shape is what is the same in parts that give the same rows, whatever their column IDs.
type shape struct {
	// id is greater than that of any shape within this one.
	id int
	// exprs read the columns of the inputs by position.
	exprs   []expr.Expr
	dataset any
}

// part is a step of a plan, with all that feeds it.
type part struct {
	node plan.Node
	*shape
	inputs []part
}

func (s *classifier) classify(node plan.Node) part {
	p := part{node: node, inputs: list.Map(node.Inputs(), s.classify)}
	s.known++
	p.shape = &shape{id: s.known}
	text, ok := p.describe()
	if !ok {
		return p
	}
	for _, input := range p.inputs {
		text += " " + strconv.Itoa(input.id)
	}
	if i := slices.IndexFunc(s.shapes[text], func(other *shape) bool {
		return other.dataset == p.dataset && slices.EqualFunc(other.exprs, p.exprs, expr.Expr.SameAs)
	}); i >= 0 {
		p.shape = s.shapes[text][i]
	} else {
		s.shapes[text] = append(s.shapes[text], p.shape)
	}
	return p
}

// describe fills in the part's shape, and spells the rest of its step. It is false for a step that is like no other.
func (p part) describe() (text string, ok bool) {
	exprs := algebra.Exprs(p.node)
	columns := func() []expr.Column { return slices.Concat(list.Map(p.node.Inputs(), plan.Node.Output)...) }
	var detail any
	switch n := p.node.(type) {
	case plan.Scan:
		if !reflect.ValueOf(n.Dataset).Comparable() {
			return "", false
		}
		p.dataset, detail = n.Dataset, [][]int{n.Fields, n.Exact}
		exprs, columns = n.Filters, n.Output
	case plan.Range:
		detail = []int64{n.Start, n.End, n.Step, int64(n.Partitions)}
	case plan.Values:
		detail, exprs = []any{len(n.Rows), plan.SchemaOf(n.Columns)}, slices.Concat(n.Rows...)
	case plan.Project, plan.Filter, plan.Union:
	case plan.Shared:
		detail = n.Number
	case plan.Aggregate:
		detail = len(n.Keys)
	case plan.Expand:
		detail = len(n.Projections)
	case plan.Limit:
		detail = []int64{n.Count, n.Offset}
	case plan.Sort:
		detail = []any{n.WithinPartitions, directions(n.Keys)}
	case plan.Join:
		detail = []any{n.Type, n.Hint, list.Map(n.Keys, func(key plan.JoinKey) bool { return key.NullSafe })}
	case plan.Generate:
		detail, exprs = n.Outer, append(exprs, algebra.Refs(n.Keep)...)
	case plan.Window:
		detail = []any{len(n.PartitionBy), directions(n.OrderBy), list.Map(n.Calls, func(c plan.WindowCall) []any {
			return []any{c.Call.Name, len(c.Call.Args), c.IgnoreNulls, c.Frame.Range, c.Frame.Start.Kind, c.Frame.End.Kind}
		})}
	default:
		return "", false
	}
	if len(exprs) > 0 {
		p.exprs = list.Map(exprs, byPosition(columns()))
	}
	return fmt.Sprintf("%T %v", p.node, detail), true
}

// byPosition returns a function that rewrites an expression over the columns to have their positions for IDs.
func byPosition(columns []expr.Column) func(expr.Expr) expr.Expr {
	places := make(map[expr.ID]expr.ID, len(columns))
	for i, column := range columns {
		places[column.ID] = expr.ID(i)
	}
	renumber := func(e expr.Expr) expr.Expr {
		if isColumn(e) {
			e.ID = places[e.ID]
		}
		return e
	}
	return func(e expr.Expr) expr.Expr { return e.Rewrite(renumber) }
}

func directions(keys []expr.SortKey) [][2]bool {
	return list.Map(keys, func(key expr.SortKey) [2]bool { return [2]bool{key.Descending, key.NullsFirst} })
}
