package algebra

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
)

// Classify returns a plan's tree of parts, in which parts that give the same rows have the same shape.
func Classify(root plan.Node) Part {
	return (&classifier{shapes: map[string][]*Shape{}}).classify(root)
}

type classifier struct {
	// shapes are keyed by all that can be spelled of them.
	shapes map[string][]*Shape
	known  int
}

// Shape is what is the same in parts that give the same rows, whatever their column IDs.
type Shape struct {
	// ID is greater than that of any shape within this one.
	ID int
	// exprs read the columns of the inputs by position.
	exprs   []expr.Expr
	dataset any
}

// Part is a step of a plan, with all that feeds it.
type Part struct {
	Node plan.Node
	*Shape
	Inputs []Part
}

func (s *classifier) classify(node plan.Node) Part {
	p := Part{Node: node, Inputs: list.Map(node.Inputs(), s.classify)}
	s.known++
	p.Shape = &Shape{ID: s.known}
	text, ok := p.describe()
	if !ok {
		return p
	}
	for _, input := range p.Inputs {
		text += " " + strconv.Itoa(input.ID)
	}
	if i := slices.IndexFunc(s.shapes[text], func(other *Shape) bool {
		return other.dataset == p.dataset && slices.EqualFunc(other.exprs, p.exprs, expr.Expr.SameAs)
	}); i >= 0 {
		p.Shape = s.shapes[text][i]
	} else {
		s.shapes[text] = append(s.shapes[text], p.Shape)
	}
	return p
}

// describe fills in the part's shape, and spells the rest of its step. It is false for a step that is like no other.
func (p Part) describe() (text string, ok bool) {
	exprs := Exprs(p.Node)
	columns := func() []expr.Column { return slices.Concat(list.Map(p.Node.Inputs(), plan.Node.Output)...) }
	var detail any
	switch n := p.Node.(type) {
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
	case plan.Reuse:
		detail = []any{n.Number, list.Map(n.Exprs, func(alias expr.Expr) expr.ID { return alias.Unaliased().ID })}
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
		detail, exprs = n.Outer, append(exprs, Refs(n.Keep)...)
	case plan.Window:
		detail = []any{len(n.PartitionBy), directions(n.OrderBy), list.Map(n.Calls, func(c plan.WindowCall) []any {
			return []any{c.Call.Name, len(c.Call.Args), c.IgnoreNulls, c.Frame.Range, c.Frame.Start.Kind, c.Frame.End.Kind}
		})}
	default:
		return "", false
	}
	if len(exprs) > 0 {
		p.exprs = list.Map(exprs, ByPosition(columns()))
	}
	return fmt.Sprintf("%T %v", p.Node, detail), true
}

// ByPosition returns a function that rewrites an expression over the columns to have their positions for IDs.
func ByPosition(columns []expr.Column) func(expr.Expr) expr.Expr {
	places := make(map[expr.ID]expr.ID, len(columns))
	for i, column := range columns {
		places[column.ID] = expr.ID(i)
	}
	renumber := func(e expr.Expr) expr.Expr {
		if e.Kind == expr.KindColumn {
			e.ID = places[e.ID]
		}
		return e
	}
	return func(e expr.Expr) expr.Expr { return e.Rewrite(renumber) }
}

func directions(keys []expr.SortKey) [][2]bool {
	return list.Map(keys, func(key expr.SortKey) [2]bool { return [2]bool{key.Descending, key.NullsFirst} })
}
