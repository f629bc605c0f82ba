package physical

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/exec/window"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// planWhere is plan for the input of a filter. The stream may lack rows that the condition drops.
func (p *planner) planWhere(node plan.Node, condition expr.Expr) (stream, error) {
	if n, ok := node.(plan.Window); ok && !condition.Has(expr.Positional) {
		s, err := p.window(n, scalar.Conjuncts(condition))
		if err != nil {
			return s, err
		}
		return p.planned(n, s), nil
	}
	return p.plan(node)
}

// window computes a window's calls. Its rows are going to be filtered by the conditions.
func (p *planner) window(n plan.Window, conditions []expr.Expr) (stream, error) {
	s, err := p.planWindowRun(n.Input)
	if err != nil {
		return s, err
	}
	return p.windowOver(s, n, conditions)
}

// windowOver is window for an input that is planned already.
func (p *planner) windowOver(s stream, n plan.Window, conditions []expr.Expr) (_ stream, err error) {
	if isFullOfWindows(s) {
		// Sorting again starts a new stage.
		s.order, s.hashed = ordering{}, nil
	}
	wanted := needs{grouped: true, groups: n.PartitionBy, order: n.OrderBy}
	operator := &window.Window{Input: s.columns, PartitionBy: n.PartitionBy, OrderBy: n.OrderBy,
		Calls: list.Map(n.Calls, func(c plan.WindowCall) window.Call {
			return window.Call{Call: c.Call, IgnoreNulls: c.IgnoreNulls, Frame: c.Frame}
		})}
	if leaders := leadersOf(n, conditions); leaders != nil && !p.meets(s, wanted) {
		leaders.Window = operator
		s = s.then("Keep the rows that may have the first "+list.Count(leaders.Count, "rank"), leaders)
	}
	if s, err = p.provide(s, wanted); err != nil {
		return s, err
	}
	s = s.keeping(operator.Input).thenInPlace(n.String(), operator)
	s.columns = slices.Concat(s.columns, list.Map(n.Calls, func(c plan.WindowCall) expr.Column { return c.Column }))
	s.traits |= stateful
	return s, nil
}

// isFullOfWindows reports whether a stage has as many windows as it may. All of them hold their rows at the same time.
func isFullOfWindows(s stream) bool {
	const fewest, most, mostColumns = 4, 12, 1024
	windows, columns := 0, 0
	for n := s.root; len(n.Inputs) > 0; n = n.Inputs[0] {
		step, ok := n.Step.(applyStep)
		if !ok {
			break
		}
		if w, ok := step.Operator.(*window.Window); ok {
			windows, columns = windows+1, columns+len(w.Input)
		}
	}
	return windows >= most || windows >= fewest && columns > mostColumns
}

// leadersOf returns the operator that spares the sort most rows, if a condition keeps only the first few ranks.
func leadersOf(n plan.Window, conditions []expr.Expr) (best *window.Leaders) {
	// Any other call could see the rows that are dropped.
	isRanking := func(c plan.WindowCall) bool {
		return algebra.IsCall(c.Call, "row_number", "rank", "dense_rank")
	}
	if len(n.OrderBy) == 0 || slices.ContainsFunc(n.Calls, func(c plan.WindowCall) bool { return !isRanking(c) }) {
		return nil
	}
	for _, call := range n.Calls {
		for _, condition := range conditions {
			most, ok := upperBound(condition, call.Column)
			if ok && most <= window.MaxLeaders && (best == nil || int(most) < best.Count) {
				best = &window.Leaders{Count: int(max(most, 1)), Dense: call.Call.Name == "dense_rank"}
			}
		}
	}
	return best
}

// upperBound returns the greatest value of an int column for which a comparison with a literal can be true.
func upperBound(condition expr.Expr, column expr.Column) (most int64, ok bool) {
	if condition.Kind != expr.KindCall || len(condition.Args) != 2 {
		return 0, false
	}
	name, left, right := condition.Name, condition.Args[0], condition.Args[1]
	if left.Kind == expr.KindLiteral {
		name, left, right = map[string]string{">": "<", ">=": "<=", "=": "="}[name], right, left
	}
	if left.Kind == expr.KindCall && left.Name == "cast" && left.Type.Kind == types.KindLong {
		left = left.Args[0]
	}
	if !left.SameAs(column.Ref()) || right.Kind != expr.KindLiteral || !right.Type.IsIntegral() || !right.Value.Valid {
		return 0, false
	}
	return max(right.Value.Low, 0) - int64(vector.Bit(name == "<")), name == "<" || name == "<=" || name == "="
}
