package algebra

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/plan"
)

// MapExprs returns the step with what f makes of each expression over its inputs. The columns that the step gives
// stay as they are: f sees their values without aliases.
func MapExprs(node plan.Node, f func(expr.Expr) expr.Expr) plan.Node {
	define := func(e expr.Expr) expr.Expr { return e.Column().Define(f(e.Unaliased())) }
	switch n := node.(type) {
	case plan.Project:
		n.Exprs = list.Map(n.Exprs, define)
		return n
	case plan.Compute:
		n.Exprs = list.Map(n.Exprs, define)
		return n
	case plan.Filter:
		n.Condition = f(n.Condition)
		return n
	case plan.Aggregate:
		n.Keys, n.Aggregates = list.Map(n.Keys, define), list.Map(n.Aggregates, define)
		return n
	case plan.Sort:
		n.Keys = MapKeys(n.Keys, f)
		return n
	case plan.Repartition:
		n.By.Keys = MapKeys(n.By.Keys, f)
		return n
	case plan.Join:
		n.Keys = list.Map(n.Keys, func(key plan.JoinKey) plan.JoinKey {
			return plan.JoinKey{Left: f(key.Left), Right: f(key.Right), NullSafe: key.NullSafe}
		})
		if n.Condition != nil {
			n.Condition = new(f(*n.Condition))
		}
		return n
	case plan.Expand:
		n.Projections = list.Map(n.Projections, func(exprs []expr.Expr) []expr.Expr { return list.Map(exprs, f) })
		return n
	case plan.Generate:
		n.Collection = f(n.Collection)
		return n
	case plan.Window:
		n.PartitionBy, n.OrderBy = list.Map(n.PartitionBy, f), MapKeys(n.OrderBy, f)
		n.Calls = list.Map(n.Calls, func(c plan.WindowCall) plan.WindowCall {
			c.Call.Args = list.Map(c.Call.Args, f)
			c.Frame.Start.Offset, c.Frame.End.Offset = f(c.Frame.Start.Offset), f(c.Frame.End.Offset)
			return c
		})
		return n
	}
	return node
}

// Exprs returns the expressions that [MapExprs] visits.
func Exprs(node plan.Node) (exprs []expr.Expr) {
	// The commonest steps are read without the copy that mapping makes.
	switch n := node.(type) {
	case plan.Project:
		return list.Map(n.Exprs, expr.Expr.Unaliased)
	case plan.Filter:
		return []expr.Expr{n.Condition}
	case plan.Expand:
		return slices.Concat(n.Projections...)
	}
	MapExprs(node, func(e expr.Expr) expr.Expr {
		exprs = append(exprs, e)
		return expr.Expr{}
	})
	return exprs
}

// MapInputs returns the step over what f makes of each input.
func MapInputs(node plan.Node, f func(plan.Node) plan.Node) plan.Node {
	if inputs := node.Inputs(); len(inputs) > 0 {
		return node.WithInputs(list.Map(inputs, f)...)
	}
	return node
}

// Only returns a plan that gives just these columns of the node.
func Only(node plan.Node, columns []expr.Column) plan.Node {
	if SameColumns(node.Output(), columns) {
		return node
	}
	return plan.Project{Input: node, Exprs: Refs(columns)}
}

// Extend returns a plan that gives the node's columns, and then those that the aliases define.
func Extend(node plan.Node, aliases ...expr.Expr) plan.Node {
	if len(aliases) == 0 {
		return node
	}
	return plan.Project{Input: node, Exprs: append(Refs(node.Output()), aliases...)}
}

// Where returns a plan that gives the rows of the node that pass all conditions, which are tried in order.
func Where(node plan.Node, conditions ...expr.Expr) plan.Node {
	if len(conditions) == 0 {
		return node
	}
	return plan.Filter{Input: node, Condition: *scalar.Conjunction(conditions)}
}

// Conditions returns the conjuncts of a condition that may be absent.
func Conditions(condition *expr.Expr) []expr.Expr {
	if condition == nil {
		return nil
	}
	return scalar.Conjuncts(*condition)
}

// Empty returns a plan with the columns and no rows.
func Empty(columns []expr.Column) plan.Node { return plan.Values{Columns: columns} }

// Walk visits each step of a plan, parents first.
func Walk(node plan.Node, visit func(plan.Node)) {
	visit(node)
	for _, input := range node.Inputs() {
		Walk(input, visit)
	}
}
