package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// application is a correlated subquery or a lateral join: a query that is to be answered for each row of another. It
// is decorrelated into joins, and never run row by row.
type application struct {
	*analyzer
	root        plan.Node
	parameters  []expr.Column
	isParameter algebra.Set
	// arguments gives the value of each parameter, over the outer rows. Source has at least those rows.
	arguments algebra.Substitution
	source    plan.Node
	// hint is the query's, for its join with the outer rows.
	hint *waitingHint
}

func (a *analyzer) newApplication(source, root plan.Node, parameters []expr.Column, arguments []expr.Expr) application {
	return application{a, root, parameters, algebra.SetOf(parameters), substitution(parameters, arguments), source, nil}
}

// applyLateral pairs each outer row with the rows that the query gives for it and that pass the conditions.
func (a *analyzer) applyLateral(outer plan.Node, app application, joinType plan.JoinType, on []expr.Expr) plan.Node {
	switch {
	case a.err != nil:
		return outer
	case joinType == plan.InnerJoin || len(on) == 0 && hasOneRow(app.root):
		outer = app.onto(outer, app.root)
		if len(on) == 0 {
			return outer
		}
		return a.where(outer, *scalar.Conjunction(on))
	case len(on) == 0:
		if generating, ok := outerGenerator(app.root); ok {
			return app.onto(outer, generating)
		}
	}
	return app.join(outer, app.root, joinType, on)
}

// outerGenerator returns a plan that gives a row of nulls where the node, a call of a generator, gives none.
func outerGenerator(node plan.Node) (plan.Node, bool) {
	switch n := node.(type) {
	case plan.Generate:
		n.Outer = true
		return n, len(n.Keep) == 0 && hasOneRow(n.Input)
	case plan.Project:
		input, ok := outerGenerator(n.Input)
		given := algebra.SetOf(n.Input.Output())
		return n.WithInputs(input), ok && !slices.ContainsFunc(n.Exprs, func(e expr.Expr) bool {
			if e = e.Unaliased(); algebra.IsCall(e, "getfield") {
				e = e.Args[0]
			}
			return e.Kind != expr.KindColumn || !given[e.ID]
		})
	}
	return node, false
}

// onto pairs each outer row with the rows that the node gives for it, as an inner join does. The steps at the top that
// see one row at a time simply go on top of the outer rows.
func (app application) onto(outer, node plan.Node) plan.Node {
	if values, ok := node.(plan.Values); ok && len(values.Rows) == 1 && len(values.Columns) == 0 {
		return outer
	}
	if !app.depends(node) {
		return plan.Join{Left: outer, Right: node}
	}
	kept := outer.Output()
	switch n := algebra.MapExprs(node, app.arguments.Apply).(type) {
	case plan.Project:
		return plan.Project{Input: app.onto(outer, n.Input), Exprs: slices.Concat(algebra.Refs(kept), n.Exprs)}
	case plan.Filter:
		return n.WithInputs(app.onto(outer, n.Input))
	case plan.Sort:
		return app.onto(outer, n.Input)
	case plan.Generate:
		n.Keep = slices.Concat(kept, n.Keep)
		return n.WithInputs(app.onto(outer, n.Input))
	case plan.Expand:
		return passingOn(n, kept).WithInputs(app.onto(outer, n.Input))
	case plan.Limit:
		if hasOneRow(n) {
			return app.onto(outer, n.Input)
		}
	}
	if n, ok := node.(plan.Aggregate); ok && len(n.Keys) == 0 {
		return app.totals(outer, n, app.arguments)
	}
	return app.join(outer, node, plan.InnerJoin, nil)
}

func passingOn(n plan.Expand, columns []expr.Column) plan.Expand {
	n.Columns = slices.Concat(columns, n.Columns)
	passed := algebra.Refs(columns)
	n.Projections = list.Map(n.Projections, func(exprs []expr.Expr) []expr.Expr { return slices.Concat(passed, exprs) })
	return n
}

func (app application) join(outer, node plan.Node, joinType plan.JoinType, on []expr.Expr) plan.Node {
	u := app.unnest(node)
	correlated := list.Map(u.conditions, app.arguments.Apply)
	return app.joinOn(app.hintedJoin(outer, u.node, joinType), slices.Concat(correlated, on))
}

func (app application) hintedJoin(outer, node plan.Node, joinType plan.JoinType) plan.Join {
	return plan.Join{Left: outer, Right: node, Type: joinType, Hint: app.joinHint(plan.JoinHint{}, nil, app.hint)}
}

// totals adds the results of an aggregate without keys to the outer rows. A row that finds no group still has its
// result, such as a count of 0.
func (app application) totals(outer plan.Node, n plan.Aggregate, arguments algebra.Substitution) plan.Node {
	results := algebra.Refs(outer.Output())
	n.Aggregates = list.Map(n.Aggregates, func(definition expr.Expr) expr.Expr {
		found := app.define(definition.Name, definition.Unaliased())
		results = append(results, definition.Column().Define(app.orEmpty(found.Column().Ref(), definition.Unaliased())))
		return found
	})
	u := app.grouped(n)
	join := app.hintedJoin(outer, u.node, plan.LeftJoin)
	join.Condition = scalar.Conjunction(list.Map(u.conditions, arguments.Apply))
	return plan.Project{Exprs: results, Input: join}
}
