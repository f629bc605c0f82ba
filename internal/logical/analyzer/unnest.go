package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// unnested stands for a plan that reads parameters. Its node reads none, and the rows for any values of them are
// those of the node that pass the conditions. For SELECT * FROM u WHERE x = t.a, the node is u and the one condition is
// x = t.a, which the join with t then tests.
//
// Conditions rise through the plan for as long as they can. Where a step needs more, the rows are first joined with
// the domain, which is every value that the parameters take, as in Neumann and Kemper's "Unnesting Arbitrary Queries".
type unnested struct {
	node       plan.Node
	conditions []expr.Expr
}

// missing returns the columns of the node that the conditions read, and that are not among the given ones.
func (u unnested) missing(given []expr.Column) []expr.Column {
	read, isGiven := algebra.Reads(u.conditions...), algebra.SetOf(given)
	return list.Filter(u.node.Output(), func(c expr.Column) bool { return read[c.ID] && !isGiven[c.ID] })
}

func (app application) depends(node plan.Node) bool {
	return len(app.parameters) > 0 &&
		(slices.ContainsFunc(algebra.Exprs(node), app.isParameter.Touches) || slices.ContainsFunc(node.Inputs(), app.depends))
}

func (app application) unnest(node plan.Node) unnested {
	if app.err != nil || !app.depends(node) {
		return unnested{node: node}
	}
	switch n := node.(type) {
	case plan.Filter:
		u := app.unnest(n.Input)
		local, rising := app.separate(scalar.Conjuncts(n.Condition))
		return unnested{algebra.Where(u.node, local...), slices.Concat(u.conditions, rising)}
	case plan.Project:
		u, n := bound(app, n)
		n.Exprs = slices.Concat(n.Exprs, algebra.Refs(u.missing(n.Output())))
		return unnested{n, u.conditions}
	case plan.Expand:
		u, n := bound(app, n)
		return unnested{passingOn(n, u.missing(n.Columns)), u.conditions}
	case plan.Generate:
		u, n := bound(app, n)
		n.Keep = slices.Concat(n.Keep, u.missing(n.Keep))
		return unnested{n, u.conditions}
	case plan.Sort, plan.Repartition, plan.Coalesce:
		return app.unnest(n.Inputs()[0])
	case plan.Aggregate:
		if len(n.Keys) > 0 {
			return app.grouped(n)
		}
		domain, values := app.domain()
		return unnested{app.totals(domain, n, substitution(app.parameters, values)), app.within(values)}
	case plan.Window:
		u, n := bound(app, n)
		u, keys := app.partitioned(u)
		n.Input, n.PartitionBy = u.node, slices.Concat(keys, n.PartitionBy)
		return unnested{n, u.conditions}
	case plan.Limit:
		return app.limited(n)
	case plan.Join:
		return app.joined(n)
	case plan.Union:
		return app.united(n)
	}
	app.report(fault.Unsupported("a subquery that reads the outer query beneath the step %q", node))
	return unnested{node: node}
}

func (app application) separate(conditions []expr.Expr) (local, correlated []expr.Expr) {
	for _, condition := range conditions {
		if app.isParameter.Touches(condition) {
			correlated = append(correlated, condition)
		} else {
			local = append(local, condition)
		}
	}
	return local, correlated
}

// domain returns a plan with one row for each value of the parameters, and its columns.
func (app application) domain() (plan.Node, []expr.Expr) {
	keys := list.Map(app.parameters, func(p expr.Column) expr.Expr {
		if p.Type.Contains(types.KindMap) {
			app.fail("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_REFERENCE_DATA_TYPE",
				"this subquery cannot read %s of the outer query, which is %s", quote(p.Name), p.Type)
		}
		return app.define(p.Name, app.arguments[p.ID])
	})
	return plan.Aggregate{Input: app.source, Keys: keys}, refsOf(keys)
}

// within returns the conditions that pick the rows of one value of a domain.
func (app application) within(values []expr.Expr) []expr.Expr {
	return sameValues(values, algebra.Refs(app.parameters))
}

// overDomain joins the rows with the domain, whose columns it returns.
func (app application) overDomain(u unnested) (unnested, []expr.Expr) {
	domain, values := app.domain()
	on := list.Map(u.conditions, substitution(app.parameters, values).Apply)
	return unnested{plan.Join{Left: u.node, Right: domain, Condition: scalar.Conjunction(on)}, app.within(values)}, values
}

// bind gives the rows a column for each parameter that the expressions read. A column that a condition equates with the
// parameter will do.
func (app application) bind(u unnested, exprs []expr.Expr) (unnested, algebra.Substitution) {
	known := algebra.Substitution{}
	for _, condition := range u.conditions {
		inner, outer, ok := app.equates(condition)
		equatesColumns := ok && inner.Kind == expr.KindColumn && outer.Kind == expr.KindColumn
		if equatesColumns && (!inner.Type.IsFloating() || condition.Name == "<=>") {
			known[outer.ID] = inner
		}
	}
	if !slices.ContainsFunc(list.Map(exprs, known.Apply), app.isParameter.Touches) {
		return u, known
	}
	u, values := app.overDomain(u)
	return u, substitution(app.parameters, values)
}

// bound unnests the one input of a step, and returns the step over that with no parameter in its expressions.
func bound[N plan.Node](app application, n N) (unnested, N) {
	u, values := app.bind(app.unnest(n.Inputs()[0]), algebra.Exprs(n))
	n, _ = algebra.MapExprs(n.WithInputs(u.node), values.Apply).(N)
	return u, n
}

// equates returns the sides of an equality between a value of the rows and one of the parameters.
func (app application) equates(condition expr.Expr) (inner, outer expr.Expr, ok bool) {
	if !algebra.IsCall(condition, "=", "<=>") {
		return inner, outer, false
	}
	inner, outer = condition.Args[0], condition.Args[1]
	if app.isParameter.Touches(inner) {
		inner, outer = outer, inner
	}
	return inner, outer, !app.isParameter.Touches(inner) && app.isParameter.Covers(outer)
}

// partitioned returns the rows with new key columns, such that any value of the parameters picks all rows of one
// value of the keys, or none. The conditions then read nothing else.
func (app application) partitioned(u unnested) (_ unnested, keys []expr.Expr) {
	isSimple := func(condition expr.Expr) bool {
		_, _, ok := app.equates(condition)
		return ok || app.isParameter.Covers(condition)
	}
	if slices.ContainsFunc(u.conditions, func(c expr.Expr) bool { return !isSimple(c) }) {
		u, _ = app.overDomain(u)
	}
	conditions := list.Map(u.conditions, func(condition expr.Expr) expr.Expr {
		inner, outer, ok := app.equates(condition)
		if !ok {
			return condition
		}
		keys = append(keys, app.define(shortName(inner), inner))
		return algebra.Test(condition.Name, keys[len(keys)-1].Column().Ref(), outer)
	})
	return unnested{algebra.Extend(u.node, keys...), conditions}, refsOf(keys)
}

// grouped aggregates apart the rows of each value of the parameters.
func (app application) grouped(n plan.Aggregate) unnested {
	u, n := bound(app, n)
	u, keys := app.partitioned(u)
	n.Input, n.Keys = u.node, slices.Concat(keys, n.Keys)
	return unnested{n, u.conditions}
}

// limited numbers the rows of each value of the parameters, and keeps those within the limit.
func (app application) limited(n plan.Limit) unnested {
	order := orderOf(n.Input)
	u, keys := app.partitioned(app.unnest(reach(n.Input, algebra.KeyExprs(order)...)))
	node, number := app.numbered(u.node, keys, order)
	var bounds []expr.Expr
	if n.Count != plan.NoLimit {
		bounds = append(bounds, app.call("<=", number, expr.Lit(int(n.Offset+n.Count))))
	}
	if n.Offset > 0 {
		bounds = append(bounds, app.call(">", number, expr.Lit(int(n.Offset))))
	}
	return unnested{algebra.Where(node, bounds...), u.conditions}
}

func orderOf(node plan.Node) []expr.SortKey {
	switch n := node.(type) {
	case plan.Sort:
		return n.Keys
	case plan.Project, plan.Filter:
		return orderOf(n.Inputs()[0])
	}
	return nil
}

func (app application) joined(n plan.Join) unnested {
	left, right := app.unnest(n.Left), app.unnest(n.Right)
	on, correlated := app.separate(algebra.Conditions(n.Condition))
	var rising []expr.Expr
	switch n.Type {
	case plan.InnerJoin:
		rising = slices.Concat(left.conditions, right.conditions, correlated)
	case plan.FullJoin:
		return app.fullyJoined(n, left, right)
	default:
		// The side whose rows are all kept carries the parameters, and the other's conditions say which rows match.
		kept, other := &left, &right
		if n.Type == plan.RightJoin {
			kept, other = other, kept
		}
		var values algebra.Substitution
		correlated = slices.Concat(other.conditions, correlated)
		*kept, values = app.bind(*kept, correlated)
		on = append(list.Map(correlated, values.Apply), on...)
		rising = kept.conditions
	}
	n.Left, n.Right = left.node, right.node
	n.Condition = scalar.Conjunction(on)
	return unnested{n, rising}
}

func (app application) fullyJoined(n plan.Join, left, right unnested) unnested {
	left, leftValues := app.overDomain(left)
	right, rightValues := app.overDomain(right)
	on := list.Map(algebra.Conditions(n.Condition), substitution(app.parameters, leftValues).Apply)
	n.Left, n.Right = left.node, right.node
	n.Condition = scalar.Conjunction(append(sameValues(leftValues, rightValues), on...))
	either := make([]expr.Expr, len(leftValues))
	for i, value := range leftValues {
		either[i] = app.define(value.Name, app.call("coalesce", value, rightValues[i]))
	}
	return unnested{algebra.Extend(n, either...), app.within(refsOf(either))}
}

func (app application) united(n plan.Union) unnested {
	added := app.renewed(app.parameters)
	n.Columns = slices.Concat(n.Columns, added)
	return unnested{algebra.MapInputs(n, func(part plan.Node) plan.Node {
		u, values := app.overDomain(app.unnest(part))
		return plan.Project{Input: u.node, Exprs: slices.Concat(algebra.Refs(part.Output()), values)}
	}), app.within(algebra.Refs(added))}
}
