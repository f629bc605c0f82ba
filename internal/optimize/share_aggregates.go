package optimize

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/algebra"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/plan"
)

// shareAggregates runs once an aggregate or a limit that a plan repeats exactly, as where it uses a WITH query twice.
// Their rows are few enough to hold without asking the cost. Both uses then also see the same sums of floats, which
// would otherwise depend on the order of adding.
func (o *optimizer) shareAggregates(root plan.Node) plan.Node {
	s := &sharing{shapes: map[string][]*shape{}}
	whole := s.classify(root)
	s.count(whole)
	return s.share(whole)
}

type sharing struct {
	// shapes are keyed by all that can be spelled of them.
	shapes         map[string][]*shape
	known, numbers int
}

// shape is what is the same in parts that give the same rows, whatever their column IDs.
type shape struct {
	id int
	// exprs read the columns of the inputs by position.
	exprs   []expr.Expr
	dataset any

	uses, number int
}

type part struct {
	node plan.Node
	*shape
	inputs []part
}

func (s *sharing) classify(node plan.Node) part {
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
	exprs, columns := algebra.Exprs(p.node), slices.Concat(list.Map(p.node.Inputs(), plan.Node.Output)...)
	var detail any
	switch n := p.node.(type) {
	case plan.Scan:
		if !reflect.ValueOf(n.Dataset).Comparable() {
			return "", false
		}
		p.dataset, detail, exprs, columns = n.Dataset, [][]int{n.Fields, n.Exact}, n.Filters, n.Columns
	case plan.Range:
		detail = []int64{n.Start, n.End, n.Step, int64(n.Partitions)}
	case plan.Values:
		detail, exprs = len(n.Rows), slices.Concat(n.Rows...)
	case plan.Project, plan.Filter, plan.Union:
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
	byPosition := make(algebra.Substitution, len(columns))
	for i, column := range columns {
		byPosition[column.ID] = expr.Expr{Kind: expr.KindColumn, ID: expr.ID(i)}
	}
	p.exprs = list.Map(exprs, byPosition.Apply)
	return fmt.Sprintf("%T %v", p.node, detail), true
}

func directions(keys []expr.SortKey) [][2]bool {
	return list.Map(keys, func(key expr.SortKey) [2]bool { return [2]bool{key.Descending, key.NullsFirst} })
}

func (p part) isWorthHolding() bool {
	switch p.node.(type) {
	case plan.Aggregate, plan.Limit:
		return true
	}
	return false
}

// count leaves out what lies within a part that will not run, and what a Retain sees.
func (s *sharing) count(p part) {
	if _, pins := p.node.(plan.Retain); pins {
		return
	}
	p.uses++
	if p.uses == 1 || !p.isWorthHolding() {
		for _, input := range p.inputs {
			s.count(input)
		}
	}
}

func (s *sharing) share(p part) plan.Node {
	if _, pins := p.node.(plan.Retain); pins || len(p.inputs) == 0 {
		return p.node
	}
	node := p.node.WithInputs(list.Map(p.inputs, s.share)...)
	if p.uses < 2 || !p.isWorthHolding() {
		return node
	}
	if p.number == 0 {
		s.numbers++
		p.number = s.numbers
	}
	return plan.Shared{Input: node, Number: p.number}
}
