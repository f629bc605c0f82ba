package analyzer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// windowFunction describes a function that needs a window.
type windowFunction struct {
	leastArgs, mostArgs int
	// result is Void for a function that gives its first argument, from some row.
	result types.Type
}

var windowFunctions = map[string]*windowFunction{
	"row_number": {result: types.Int}, "rank": {result: types.Int}, "dense_rank": {result: types.Int},
	"percent_rank": {result: types.Double}, "cume_dist": {result: types.Double}, "ntile": {0, 1, types.Int},
	"lag": {leastArgs: 1, mostArgs: 3}, "lead": {leastArgs: 1, mostArgs: 3}, "nth_value": {leastArgs: 2, mostArgs: 2},
}

// windowUse is the Query of a resolved call over a window, whose Args are those of the call, the keys of the
// partitions and the sort keys.
type windowUse struct {
	plan.WindowCall
	partitionKeys int
	order         []expr.SortKey
}

// String spells all that the Args do not.
func (w windowUse) String() string {
	directions := algebra.MapKeys(w.order, func(expr.Expr) expr.Expr { return expr.Expr{} })
	return fmt.Sprint(len(w.Call.Args), w.IgnoreNulls, w.Frame, w.partitionKeys, directions)
}

func (a *analyzer) window(e expr.Expr, s *scope) expr.Expr {
	spec := *e.Clauses.Over
	if spec.Name != "" {
		named, ok := s.windows[strings.ToLower(spec.Name)]
		if !ok || named.Name != "" {
			a.fail("MISSING_WINDOW_SPECIFICATION", "the WINDOW clause has no window called %s", quote(spec.Name))
		}
		spec = named
	}
	use := windowUse{WindowCall: a.windowCall(e, spec, s), partitionKeys: len(spec.PartitionBy)}
	partitionBy := a.resolveAll(spec.PartitionBy, s)
	use.order = algebra.MapKeys(spec.OrderBy, func(key expr.Expr) expr.Expr { return a.resolve(key, s) })
	for _, key := range slices.Concat(partitionBy, algebra.KeyExprs(use.order)) {
		a.requireOrder(key, "a window")
	}
	use.Frame = a.frame(spec, use.order)
	if a.err != nil {
		return expr.Expr{}
	}
	return expr.Expr{
		Kind: expr.KindWindow, Name: use.Call.Name, Type: use.Call.Type, Origin: e.Origin,
		Query: use, Value: types.TextValue(use.String()),
		Args: slices.Concat(use.Call.Args, partitionBy, algebra.KeyExprs(use.order)),
	}
}

func (a *analyzer) windowCall(e expr.Expr, spec expr.Window, s *scope) plan.WindowCall {
	f := windowFunctions[e.Name]
	_, isAggregate := a.env.Functions.Aggregate(e.Name)
	switch {
	case f != nil:
		return a.windowFunction(e, f, spec, s)
	case e.Distinct:
		a.fail("DISTINCT_WINDOW_FUNCTION_UNSUPPORTED",
			"an aggregate over a window cannot have DISTINCT; size(collect_set(x) OVER …) counts different values")
	case len(spec.OrderBy) > 0 && spec.Frame == nil && sortsItsRows(e) && !a.env.IsStored:
		a.fail("INVALID_WINDOW_SPEC_FOR_AGGREGATION_FUNC", "%s sorts its own rows, and the window's ORDER BY would hide "+
			"the later ones from it. Leave that out, or spell the frame with ROWS or RANGE", e.Name)
	case isAggregate || len(e.Clauses.WithinGroup) > 0:
		return plan.WindowCall{Call: a.aggregateOver(e, s)}
	default:
		e.Clauses = nil
		a.resolve(e, s)
		a.fail("UNSUPPORTED_EXPR_FOR_WINDOW", "%s is neither an aggregate nor a window function, so it does not take OVER",
			e.Name)
	}
	return plan.WindowCall{}
}

func sortsItsRows(call expr.Expr) bool {
	return call.Name == "median" || call.Name != "mode" && len(call.Clauses.WithinGroup) > 0
}

func (a *analyzer) windowFunction(e expr.Expr, f *windowFunction, spec expr.Window, s *scope) plan.WindowCall {
	clauses, picks := *e.Clauses, f.result.Kind == types.KindVoid
	switch {
	case len(e.Args) < f.leastArgs || len(e.Args) > f.mostArgs && !strings.HasSuffix(e.Name, "rank"):
		a.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s takes from %d to %d arguments, not %d",
			e.Name, f.leastArgs, f.mostArgs, len(e.Args))
	case e.Distinct || clauses.Filter != nil || clauses.WithinGroup != nil || clauses.IgnoreNulls && !picks:
		a.fail("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
			"%s does not take this DISTINCT, FILTER, WITHIN GROUP or IGNORE NULLS", e.Name)
	case len(spec.OrderBy) == 0:
		a.fail("WINDOW_FUNCTION_FRAME_NOT_ORDERED", "%s needs a window that has an ORDER BY", e.Name)
	case spec.Frame != nil && e.Name != "nth_value" && (picks || !isRunning(*spec.Frame, e.Name == "cume_dist")):
		a.fail("WINDOW_FUNCTION_AND_FRAME_MISMATCH", "%s does not take the frame %s", e.Name, spec.Frame)
	}
	args := a.resolveAll(e.Args, s)
	if a.err != nil {
		return plan.WindowCall{}
	}
	call := expr.Expr{Kind: expr.KindCall, Name: e.Name, Type: f.result}
	switch e.Name {
	case "ntile":
		call.Args = []expr.Expr{a.windowCount(e.Name, args, 0, 1)}
	case "nth_value":
		call.Type, call.Args = args[0].Type, []expr.Expr{args[0], a.windowCount(e.Name, args, 1, 1)}
	case "lag", "lead":
		fallback := algebra.Null(args[0].Type)
		call.Type = args[0].Type
		if len(args) == 3 {
			fallback = args[2]
			if call.Type.Kind == types.KindVoid {
				call.Type = fallback.Type
			}
			if !a.env.Rules().Implicit(fallback.Type, call.Type) || hasFinerUnits(fallback.Type, call.Type) {
				a.fail("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "the default of %s is %s, and its value is %s",
					e.Name, fallback.Type, call.Type)
			}
		}
		value := a.cast(args[0], call.Type)
		offset := a.windowCount(e.Name, args, 1, -1<<31)
		call.Args = []expr.Expr{value, offset, a.cast(fallback, call.Type)}
	}
	return plan.WindowCall{Call: call, IgnoreNulls: clauses.IgnoreNulls}
}

// hasFinerUnits reports whether a cast from one interval type to another would cut off a value's end.
func hasFinerUnits(from, to types.Type) bool {
	if !from.IsInterval() || !to.IsInterval() {
		return false
	}
	_, fromLast := from.Units()
	_, toLast := to.Units()
	return fromLast > toLast
}

func isRunning(frame expr.Frame, isRange bool) bool {
	return frame.Range == isRange && frame.Start.Kind == expr.UnboundedPreceding && frame.End.Kind == expr.CurrentRow
}

// windowCount returns an argument that is a constant int, and 1 by default.
func (a *analyzer) windowCount(function string, args []expr.Expr, index int, least int64) expr.Expr {
	if index >= len(args) {
		return expr.Lit(1)
	}
	if !a.env.Rules().Implicit(args[index].Type, types.Int) {
		a.fail("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "%s counts by an int, and %s is %s",
			function, args[index].DefaultName(), args[index].Type)
	}
	count := a.evaluate(a.cast(args[index], types.Int), "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", "the count of "+function)
	if !count.Value.Valid || count.Value.Low < least {
		a.fail("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "%s cannot count %s", function, count)
	}
	return count
}

// lowerWindows puts a step over the node for each window of the expressions, and makes those read its columns.
func (a *analyzer) lowerWindows(node plan.Node, exprs []expr.Expr) (plan.Node, []expr.Expr) {
	holdsWindow := func(e expr.Expr) bool { return algebra.Holds(e, expr.KindWindow) }
	for a.err == nil && slices.ContainsFunc(exprs, holdsWindow) {
		var innermost []expr.Expr
		exprs = list.Map(exprs, func(e expr.Expr) expr.Expr {
			return algebra.Replace(e, func(e expr.Expr) (expr.Expr, bool) {
				if e.Kind != expr.KindWindow || slices.ContainsFunc(e.Args, holdsWindow) {
					return e, false
				}
				return a.share(&innermost, e), true
			})
		})
		node = a.windowed(node, innermost)
	}
	return node, exprs
}

// windowed computes the definitions, in one step for all that have the same partitions and order.
func (a *analyzer) windowed(node plan.Node, definitions []expr.Expr) plan.Node {
	var inputs []expr.Expr
	column := func(e expr.Expr) expr.Expr {
		if e.Kind == expr.KindColumn && !a.isOuter(e.ID) {
			return e
		}
		return a.share(&inputs, e)
	}
	var steps []plan.Window
	for _, definition := range definitions {
		e := definition.Unaliased()
		use, _ := e.Query.(windowUse)
		call, keys := use.WindowCall, e.Args[len(use.Call.Args):]
		call.Column = definition.Column()
		call.Call.Args = list.Map(e.Args[:len(use.Call.Args)], func(arg expr.Expr) expr.Expr {
			if arg = a.env.Fold(arg); arg.Kind == expr.KindLiteral {
				return arg
			}
			return column(arg)
		})
		order := withExprs(use.order, keys[use.partitionKeys:])
		if hasRangeOffset(call.Frame) {
			order[0].Expr = a.withRoom(order[0].Expr)
			call.Frame.Start = a.rangeTarget(call.Frame.Start, order[0], column)
			call.Frame.End = a.rangeTarget(call.Frame.End, order[0], column)
		}
		step := plan.Window{PartitionBy: list.Map(keys[:use.partitionKeys], column), OrderBy: algebra.MapKeys(order, column)}
		i := slices.IndexFunc(steps, func(other plan.Window) bool {
			return slices.EqualFunc(other.PartitionBy, step.PartitionBy, expr.Expr.SameAs) &&
				slices.EqualFunc(other.OrderBy, step.OrderBy, sameKey)
		})
		if i < 0 {
			i = len(steps)
			steps = append(steps, step)
		}
		steps[i].Calls = append(steps[i].Calls, call)
	}
	node = algebra.Extend(node, inputs...)
	for _, step := range steps {
		node = step.WithInputs(node)
	}
	return node
}

func sameKey(a, b expr.SortKey) bool {
	return a.Descending == b.Descending && a.NullsFirst == b.NullsFirst && a.Expr.SameAs(b.Expr)
}

// numbered numbers the rows of each value of the columns, from 1.
func (a *analyzer) numbered(node plan.Node, partitionBy []expr.Expr, order []expr.SortKey) (plan.Node, expr.Expr) {
	call := plan.WindowCall{
		Column: a.newColumn("row_number", types.Int),
		Call:   expr.Expr{Kind: expr.KindCall, Name: "row_number", Type: types.Int},
		Frame:  expr.Frame{End: expr.Bound{Kind: expr.CurrentRow}},
	}
	step := plan.Window{Input: node, PartitionBy: partitionBy, OrderBy: order, Calls: []plan.WindowCall{call}}
	return step, call.Column.Ref()
}
