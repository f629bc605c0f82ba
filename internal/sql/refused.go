package sql

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// The rules of this file refuse syntax for which plans have no form.

func (p *parser) refusedExpr(feature string) expr.Expr {
	p.refuse("%s", feature)
	return expr.Expr{}
}

func (p *parser) inSubquery(expr.Origin, expr.Expr) expr.Expr {
	return p.refusedExpr("IN with a subquery")
}
func (p *parser) scalarSubquery() expr.Expr { return p.refusedExpr("scalar subqueries") }
func (p *parser) exists() expr.Expr         { return p.refusedExpr("EXISTS") }
func (p *parser) lambda() expr.Expr         { return p.refusedExpr("lambda functions") }
func (p *parser) interval() expr.Expr       { return p.refusedExpr("intervals") }
func (p *parser) intervalType() types.Type  { return p.refusedExpr("intervals").Type }
func (p *parser) atInterval() bool          { return p.at("INTERVAL") && !p.endsItem(1) }

func (p *parser) timeLiteral(t types.Type, text string) (expr.Expr, bool) {
	return expr.Lit(text).Cast(t), true
}

func (p *parser) callClauses(e expr.Expr) expr.Expr {
	p.refuseAny("WITHIN GROUP", "FILTER (", "IGNORE NULLS", "RESPECT NULLS", "OVER")
	return e
}

func (p *parser) with() func(plan.Node) plan.Node {
	p.refuse("WITH")
	return func(node plan.Node) plan.Node { return node }
}

func (p *parser) except(left, _ plan.Node, _ bool) plan.Node {
	p.refuse("EXCEPT")
	return left
}

func (p *parser) intersect(left, _ plan.Node, _ bool) plan.Node {
	p.refuse("INTERSECT")
	return left
}

func (p *parser) lateralViews(node plan.Node) plan.Node {
	p.refuseAny("LATERAL VIEW")
	return node
}

func (p *parser) pivots(node plan.Node) plan.Node {
	p.refuseAny("PIVOT", "UNPIVOT")
	return node
}

func (p *parser) sampled(node plan.Node) plan.Node {
	p.refuseAny("TABLESAMPLE")
	return node
}

func (p *parser) windowClause(s plan.Select) plan.Node {
	p.refuseAny("WINDOW")
	return s
}

func (p *parser) joinOf(join plan.Join, lateral bool) plan.Node {
	if lateral {
		p.refuse("LATERAL")
	}
	return join
}

func (p *parser) tableValued(e expr.Expr) plan.Node {
	p.failAt(e.Origin, "UNRESOLVABLE_TABLE_VALUED_FUNCTION", "there is no table function called `%s`", e.Name)
	return plan.Values{}
}

func (p *parser) groupBy(s *plan.Select) {
	p.refuseAny("ROLLUP", "CUBE", "GROUPING SETS")
	if s.GroupByAll = p.accept("ALL"); !s.GroupByAll {
		s.GroupBy = p.exprs()
	}
	p.refuseAny("WITH ROLLUP", "WITH CUBE", "GROUPING SETS")
}
