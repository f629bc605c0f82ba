package parser

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/plan"
)

func (p *parser) pivots(node plan.Node) plan.Node {
	for ; ; p.deepen() {
		switch {
		case p.accept("PIVOT"):
			node = p.pivot(node)
		case p.accept("UNPIVOT"):
			node = p.aliased(p.unpivot(node))
		default:
			return node
		}
	}
}

func (p *parser) pivot(input plan.Node) plan.Node {
	p.expect("(")
	pivot := plan.Pivot{Input: input, GroupByRest: true, Aggregates: commaList(p, p.namedExpr)}
	p.expect("FOR")
	pivot.For = p.columns()
	p.expect("IN")
	pivot.Values = parenList(p, p.namedExpr)
	p.expect(")")
	return pivot
}

// columns reads one column, or several in parentheses.
func (p *parser) columns() []expr.Expr {
	if p.at("(") {
		return parenList(p, p.column)
	}
	return []expr.Expr{p.column()}
}

func (p *parser) unpivot(input plan.Node) plan.Node {
	unpivot := plan.Unpivot{Input: input, KeepRest: true, IncludeNulls: p.accept("INCLUDE", "NULLS")}
	if !unpivot.IncludeNulls {
		p.accept("EXCLUDE", "NULLS")
	}
	p.expect("(")
	unpivot.ValueColumns = p.identifiers()
	p.expect("FOR")
	unpivot.NameColumn = p.identifier()
	p.expect("IN")
	unpivot.Groups = parenList(p, func() plan.UnpivotGroup {
		group := plan.UnpivotGroup{Values: p.columns()}
		if p.accept("AS") || p.peek(0).isName() {
			group.Label = p.identifier()
		}
		return group
	})
	p.expect(")")
	return unpivot
}
