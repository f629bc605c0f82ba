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

// correlation is what a subquery reads of the query around it. Within the subquery, each such value is a parameter:
// a column that no step gives.
type correlation struct {
	scope *scope
	outer *correlation

	parameters  []expr.Column
	arguments   []expr.Expr
	isParameter algebra.Set
}

// correlated analyzes a query that may read the names of a scope.
func (a *analyzer) correlated(query plan.Node, s *scope) (relation, *correlation) {
	defer a.restore(a.context)
	c := &correlation{scope: s, outer: a.outer, isParameter: algebra.Set{}}
	a.outer, a.hints = c, nil
	a.nest(query)
	r := a.relation(query)
	if len(c.parameters) > 0 {
		used := algebra.Set{}
		algebra.Walk(r.node, func(node plan.Node) { used.Add(algebra.Exprs(node)...) })
		for i := len(c.parameters) - 1; i >= 0; i-- {
			if !used.Has(c.parameters[i]) {
				c.parameters, c.arguments = slices.Delete(c.parameters, i, i+1), slices.Delete(c.arguments, i, i+1)
			}
		}
	}
	return r, c
}

// capture returns what stands for a value of the outer query within the subquery.
func (a *analyzer) capture(c *correlation, value expr.Expr) expr.Expr {
	if value.Kind == expr.KindLiteral {
		return value
	}
	i := slices.IndexFunc(c.arguments, value.SameAs)
	if i < 0 {
		parameter := a.newColumn(shortName(value), value.Type)
		i = len(c.parameters)
		c.parameters, c.arguments = append(c.parameters, parameter), append(c.arguments, value)
		c.isParameter[parameter.ID] = true
	}
	return c.parameters[i].Ref()
}

func (a *analyzer) isOuter(id expr.ID) bool { return a.outer != nil && a.outer.isParameter[id] }

// outerAggregate hands an aggregate that reads only outer columns to the outer query.
func (a *analyzer) outerAggregate(call expr.Expr) expr.Expr {
	call = substitution(a.outer.parameters, a.outer.arguments).Apply(call)
	// A parameter may itself stand for an aggregate of the outer query.
	for _, arg := range call.Args {
		a.refuseAggregatesWithin(call, arg)
	}
	return a.capture(a.outer, call)
}

// outerLookup hands a look-up in an outer map to the outer query, since rows cannot be joined on a map itself.
func (a *analyzer) outerLookup(call expr.Expr) expr.Expr {
	isLookup := algebra.IsCall(call, "getitem") && call.Args[0].Type.Kind == types.KindMap
	if !isLookup || call.Args[0].Kind != expr.KindColumn || !a.isOuter(call.Args[0].ID) ||
		call.Args[1].Kind != expr.KindLiteral {
		return call
	}
	return a.capture(a.outer, substitution(a.outer.parameters, a.outer.arguments).Apply(call))
}

func substitution(columns []expr.Column, values []expr.Expr) algebra.Substitution {
	s := make(algebra.Substitution, len(columns))
	for i, column := range columns {
		s[column.ID] = values[i]
	}
	return s
}

// query is the Query of a resolved subquery, whose Args are the values of its parameters.
type query struct {
	plan.Node
	parameters []expr.Column
	// matches compare the row that IN looks for, which is among the parameters, with each column.
	matches []expr.Expr
	hint    *waitingHint
}

func (a *analyzer) subquery(e expr.Expr, s *scope) expr.Expr {
	root, ok := e.Query.(plan.Node)
	if !ok {
		a.fail("INVALID_EXPRESSION", "a subquery has no plan")
		return expr.Expr{}
	}
	row := a.resolveAll(e.Args, s)
	r, c := a.correlated(root, s)
	q, columns := query{Node: r.exact(), parameters: c.parameters, hint: r.hint}, r.columns()
	e.Args, e.Type = c.arguments, types.Boolean
	switch {
	case a.err != nil:
	case e.Name == "scalar" && len(columns) != 1:
		a.fail("INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN",
			"a subquery that stands for a value must give one column, not %d", len(columns))
	case e.Name == "scalar":
		e.Type = columns[0].Type
	case e.Name == "in" && len(row) != len(columns):
		a.fail("DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH", "IN looks for %s, and its subquery gives %s",
			list.Count(len(row), "value"), list.Count(len(columns), "column"))
	case e.Name == "in":
		for i, value := range row {
			parameter := a.newColumn(shortName(value), value.Type)
			q.parameters, e.Args = append(q.parameters, parameter), append(e.Args, value)
			q.matches = append(q.matches, a.inMatch(parameter.Ref(), columns[i].Ref()))
		}
		if value := a.env.Fold(row[0]); len(row) == 1 && value.Kind == expr.KindLiteral && !value.Value.Valid {
			return a.nullIn(a.use(e, q))
		}
	}
	return a.use(e, q)
}

// use makes e a use of the query. It gets an ID of its own, so that no other subquery is taken for the same.
func (a *analyzer) use(e expr.Expr, q query) expr.Expr {
	if a.err != nil {
		return expr.Expr{}
	}
	e.Query, e.ID = q, a.newColumn("", e.Type).ID
	return e
}

func isSubquery(e expr.Expr, use string) bool { return e.Kind == expr.KindSubquery && e.Name == use }

func queryOf(subquery expr.Expr) query {
	q, _ := subquery.Query.(query)
	return q
}

// where filters by a resolved condition. Its tests of EXISTS and IN become semi and anti joins.
func (a *analyzer) where(node plan.Node, condition expr.Expr) plan.Node {
	if !algebra.Holds(condition, expr.KindSubquery) {
		return algebra.Where(node, condition)
	}
	// The plain conditions go first, unless one that can fail or is random would overtake a subquery.
	var plain, rest []expr.Expr
	for _, c := range scalar.Conjuncts(a.withoutIn(condition)) {
		mustWait := len(rest) > 0 && c.Has(expr.Fallible|expr.Positional) && !joinsInputs(c, node)
		if mustWait || algebra.Holds(c, expr.KindSubquery) {
			rest = append(rest, c)
		} else {
			plain = append(plain, c)
		}
	}
	node = algebra.Where(node, plain...)
	l := &lowering{analyzer: a, source: node, node: node}
	for _, c := range rest {
		switch {
		case a.err != nil:
		case isSubquery(c, "exists"):
			l.keep(c, plan.SemiJoin)
		case algebra.IsCall(c, "not") && isSubquery(c.Args[0], "exists"):
			l.keep(c.Args[0], plan.AntiJoin)
		default:
			c = l.lower(c)
			l.node = algebra.Where(l.node, c)
		}
	}
	return l.node
}

// joinsInputs reports whether a condition may be the key of a join beneath it.
func joinsInputs(c expr.Expr, node plan.Node) bool {
	_, isJoin := node.(plan.Join)
	return isJoin && algebra.IsCall(c, "=") && len(algebra.Reads(c.Args[0])) > 0 && len(algebra.Reads(c.Args[1])) > 0
}

// lowerSubqueries joins the node with the subqueries of the expressions, and makes those read the joins' columns.
func (a *analyzer) lowerSubqueries(node plan.Node, exprs []expr.Expr) (plan.Node, []expr.Expr) {
	l := &lowering{analyzer: a, source: node, node: node}
	exprs = list.Map(exprs, func(e expr.Expr) expr.Expr {
		if !algebra.Holds(e, expr.KindSubquery) {
			return e
		}
		return l.lower(a.withoutIn(e))
	})
	return l.node, exprs
}

// lowering adds subqueries to a node, one after another.
type lowering struct {
	*analyzer
	// source is the node before any were added.
	source, node plan.Node
	values       map[expr.ID]expr.Expr
}

func (l *lowering) lower(e expr.Expr) expr.Expr {
	return algebra.Replace(e, func(e expr.Expr) (expr.Expr, bool) {
		if e.Kind != expr.KindSubquery {
			return e, false
		}
		if _, done := l.values[e.ID]; !done && l.err == nil {
			value := l.value(e)
			if l.values == nil {
				l.values = map[expr.ID]expr.Expr{}
			}
			l.values[e.ID] = value
		}
		return l.values[e.ID], true
	})
}

// application gives a subquery's parameters their values.
func (l *lowering) application(subquery expr.Expr, root plan.Node) application {
	defer l.leave(l.at(subquery.Origin))
	arguments := list.Map(subquery.Args, l.lower)
	if slices.ContainsFunc(arguments, func(e expr.Expr) bool { return algebra.Holds(e, expr.KindVariable) && isFree(e) }) {
		l.report(fault.Unsupported("a subquery that reads the parameter of a lambda"))
	}
	l.node, arguments = l.lowerWindows(l.node, arguments)
	if slices.ContainsFunc(arguments, func(e expr.Expr) bool { return e.Has(expr.Positional) }) {
		l.node, arguments = l.materialize(l.node, arguments, true)
	}
	source, given := l.source, algebra.SetOf(l.source.Output())
	added := algebra.SetOf(list.Filter(l.node.Output(), func(c expr.Column) bool { return !given.Has(c) }))
	if slices.ContainsFunc(arguments, added.Touches) {
		source = l.node
	}
	app := l.newApplication(source, root, queryOf(subquery).parameters, arguments)
	app.hint = queryOf(subquery).hint
	return app
}

// isFree reports whether e reads the parameter of a lambda around it.
func isFree(e expr.Expr) bool {
	own := algebra.Set{}
	return algebra.Any(e, func(node expr.Expr) bool {
		if node.Kind == expr.KindLambda {
			for _, parameter := range node.Args[1:] {
				own[parameter.ID] = true
			}
		}
		return node.Kind == expr.KindVariable && !own[node.ID]
	})
}

// keep keeps the rows for which an EXISTS is true or, with an anti join, false.
func (l *lowering) keep(exists expr.Expr, joinType plan.JoinType) {
	app := l.application(exists, anyRow(queryOf(exists)))
	l.node = app.join(l.node, app.root, joinType, nil)
}

// anyRow returns a plan that has a row if the query does.
func anyRow(q query) plan.Node {
	for node := q.Node; ; {
		switch n := node.(type) {
		case plan.Project, plan.Sort:
			node = n.Inputs()[0]
			continue
		case plan.Limit:
			if n.Count != 0 && n.Offset == 0 {
				node = n.Input
				continue
			}
		}
		if len(q.parameters) == 0 {
			return plan.Limit{Input: node, Count: 1}
		}
		return node
	}
}

// value adds a subquery to the node, and returns its value.
func (l *lowering) value(subquery expr.Expr) expr.Expr {
	q := queryOf(subquery)
	root, rows := q.Node, l.define("rows", l.call("count"))
	var value expr.Expr
	switch {
	case subquery.Name == "exists":
		root = plan.Aggregate{Input: anyRow(q), Aggregates: []expr.Expr{rows}}
		value = l.call(">", rows.Column().Ref(), expr.Lit(int64(0)))
	case hasAtMostOneRow(root):
		value = root.Output()[0].Ref()
	default:
		first := l.define("value", l.call("first", root.Output()[0].Ref()))
		root = plan.Aggregate{Input: root, Aggregates: []expr.Expr{first, rows}}
		value = l.call("case", l.call("at most one row", rows.Column().Ref()), first.Column().Ref())
	}
	app := l.application(subquery, root)
	l.node = l.applyLateral(l.node, app, plan.LeftJoin, nil)
	return value
}

func hasOneRow(node plan.Node) bool {
	switch n := node.(type) {
	case plan.Project, plan.Sort:
		return hasOneRow(n.Inputs()[0])
	case plan.Limit:
		return n.Count != 0 && n.Offset == 0 && hasOneRow(n.Input)
	case plan.Aggregate:
		return len(n.Keys) == 0
	case plan.Values:
		return len(n.Rows) == 1
	}
	return false
}

func hasAtMostOneRow(node plan.Node) bool {
	switch n := node.(type) {
	case plan.Project, plan.Sort, plan.Filter:
		return hasAtMostOneRow(n.Inputs()[0])
	case plan.Limit:
		return n.Count == 0 || n.Count == 1 || hasAtMostOneRow(n.Input)
	}
	return hasOneRow(node)
}
