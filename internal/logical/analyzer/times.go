package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// timeWindows repeats each row for each span that a SELECT's call of window puts it in, and makes the call a column.
func (a *analyzer) timeWindows(input relation, n plan.Select) (relation, plan.Select) {
	var calls []expr.Expr
	asColumn := func(e expr.Expr) expr.Expr {
		return algebra.Replace(e, func(node expr.Expr) (expr.Expr, bool) {
			if !algebra.IsCall(node, "window") {
				return node, false
			}
			calls = append(calls, node)
			return expr.Col("window"), true
		})
	}
	holdsWindow := func(e expr.Expr) bool {
		return algebra.Any(e, func(node expr.Expr) bool { return algebra.IsCall(node, "window") })
	}
	if !slices.ContainsFunc(n.Exprs, holdsWindow) && !slices.ContainsFunc(n.GroupBy, holdsWindow) {
		return input, n
	}
	n.Exprs, n.GroupBy = list.Map(n.Exprs, asColumn), list.Map(n.GroupBy, asColumn)
	spans := list.Map(calls, func(call expr.Expr) expr.Expr {
		call.Name = "time windows"
		return a.resolve(call, over(input.names))
	})
	if slices.ContainsFunc(spans, func(other expr.Expr) bool { return !other.SameAs(spans[0]) }) {
		a.failAt(calls[1].Origin, "MULTIPLE_TIME_WINDOWS", "a SELECT can divide time in only one way")
	}
	if a.err != nil {
		return input, n
	}
	window := a.newColumn("window", spans[0].Type.Fields[0].Type)
	g := plan.Generate{Collection: spans[0], Position: a.newColumn("pos", types.Int), Items: []expr.Column{window}}
	input.node = a.generate(input.node, generator{Generate: g})
	input.names = append(slices.Clip(input.names), attribute{Column: window, unlisted: true})
	return input, n
}

// movesByCalendar reports whether a call adds or subtracts a make_interval, whose months and days no type holds.
func movesByCalendar(e expr.Expr) bool {
	return algebra.IsCall(e, "+", "-") && len(e.Args) == 2 &&
		algebra.IsCall(e.Args[1], "make_interval") && len(e.Args[1].Args) <= 7
}

// moveByCalendar applies the months of such an interval, then its days, and then its time.
func (a *analyzer) moveByCalendar(e expr.Expr, s *scope) expr.Expr {
	a.refuseClauses(e.Args[1])
	fields := slices.Repeat([]expr.Expr{expr.Lit(0)}, 7)
	copy(fields, a.resolveAll(e.Args[1].Args, s))
	start := a.resolve(e.Args[0], s)
	result := start.Type
	if !result.IsDatetime() {
		start, result = a.cast(start, types.Timestamp), types.String
	}
	hasTime := slices.ContainsFunc(fields[4:], func(field expr.Expr) bool { return !field.SameAs(expr.Lit(0)) })
	if result.Kind == types.KindDate && hasTime {
		a.fail("INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION",
			"hours, minutes and seconds cannot be added to a date; cast it to a timestamp")
	}
	days := a.call("+", a.call("*", fields[2], expr.Lit(7)), fields[3])
	moved := a.call(e.Name, start, a.call("make_ym_interval", fields[:2]...))
	moved = a.call(e.Name, moved, a.call("make_dt_interval", days))
	// Added as an interval, each 24 hours of the time would count as a day of the calendar.
	microsecond := expr.Expr{Type: types.DayTimeInterval, Value: types.IntValue(1)}
	elapsed := a.call("div", a.call("make_dt_interval", expr.Lit(0), fields[4], fields[5], fields[6]), microsecond)
	moved = a.call("timestampadd", expr.Lit("MICROSECOND"), a.call(e.Name, expr.Lit(0), elapsed), moved)
	return a.cast(moved, result)
}
