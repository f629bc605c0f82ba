package analyzer

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/algebra"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/plan"
)

type commonTable struct{}
type generator struct{ plan.Generate }
type correlation struct {
	scope       *scope
	outer       *correlation
	isParameter algebra.Set
	parameters  []expr.Column
	arguments   []expr.Expr
}

var windowFunctions map[string]func()

func (a *analyzer) refuse(what string) relation {
	a.report(fault.Unsupported("%s", what))
	return relation{node: plan.Values{}}
}
func (a *analyzer) refuseValue(what string) expr.Expr     { a.refuse(what); return expr.Expr{} }
func (a *analyzer) commonTable([]string) (relation, bool) { return relation{}, false }
func (a *analyzer) with(plan.With) relation               { return a.refuse("WITH") }
func (a *analyzer) pivot(plan.Pivot) relation             { return a.refuse("PIVOT") }
func (a *analyzer) unpivot(plan.Unpivot) relation         { return a.refuse("UNPIVOT") }
func (a *analyzer) lateralView(plan.LateralView) relation { return a.refuse("LATERAL VIEW") }
func (a *analyzer) tableFunction(call expr.Expr) relation {
	if call.Name == "range" {
		return a.rangeCall(call)
	}
	return a.refuse(call.Name)
}
func (a *analyzer) correlated(n plan.Node, _ *scope) (relation, *correlation) {
	return a.relation(n), &correlation{}
}
func (a *analyzer) capture(_ *correlation, e expr.Expr) expr.Expr            { return e }
func (a *analyzer) isOuter(expr.ID) bool                                     { return false }
func (a *analyzer) outerAggregate(e expr.Expr) expr.Expr                     { return e }
func (a *analyzer) subquery(expr.Expr, *scope) expr.Expr                     { return a.refuseValue("subqueries") }
func (a *analyzer) window(expr.Expr, *scope) expr.Expr                       { return a.refuseValue("windows") }
func (a *analyzer) higherOrder(expr.Expr, *scope) expr.Expr                  { return a.refuseValue("lambdas") }
func (a *analyzer) routine(string) *plan.Routine                             { return nil }
func (a *analyzer) scalarRoutine(expr.Expr, *plan.Routine, *scope) expr.Expr { return expr.Expr{} }
func (a *analyzer) lowerSubqueries(n plan.Node, e []expr.Expr) (plan.Node, []expr.Expr) {
	return n, append([]expr.Expr(nil), e...)
}
func (a *analyzer) lowerWindows(n plan.Node, e []expr.Expr) (plan.Node, []expr.Expr)        { return n, e }
func (a *analyzer) where(n plan.Node, e expr.Expr) plan.Node                                { return algebra.Where(n, e) }
func (a *analyzer) newApplication(_, n plan.Node, _ []expr.Column, _ []expr.Expr) plan.Node { return n }
func (a *analyzer) applyLateral(n, _ plan.Node, _ plan.JoinType, _ []expr.Expr) plan.Node   { return n }
func (a *analyzer) numbered(n plan.Node, _ []expr.Expr, _ []expr.SortKey) (plan.Node, expr.Expr) {
	return n, a.refuseValue("ALL")
}
func (a *analyzer) generatedResults(expr.Expr, *selection, *scope) []result { return nil }
func (a *analyzer) generate(n plan.Node, _ generator) plan.Node             { return n }
func isGenerator(expr.Expr) bool                                            { return false }
func isLambda(e expr.Expr) bool                                             { return e.Kind == expr.KindLambda }
