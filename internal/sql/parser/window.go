package parser

import (
	"maps"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/plan"
)

// windowClause reads an optional WINDOW clause into the SELECT.
func (p *parser) windowClause(s plan.Select) plan.Select {
	if !p.accept("WINDOW") {
		return s
	}
	windows := map[string]expr.Window{}
	maps.Copy(windows, s.Windows)
	for more := true; more; more = p.accept(",") {
		origin, name := p.origin(), strings.ToLower(p.identifier())
		if _, exists := windows[name]; exists {
			p.failAt(origin, "INVALID_SQL_SYNTAX.REPETITIVE_WINDOW_DEFINITION", "the window %s is defined twice",
				QuoteName(name))
		}
		p.expect("AS")
		window := p.window()
		if earlier, ok := windows[strings.ToLower(window.Name)]; ok {
			window = earlier
		}
		windows[name] = window
	}
	s.Windows = windows
	return s
}

func (p *parser) window() (window expr.Window) {
	if !p.accept("(") {
		return expr.Window{Name: p.identifier()}
	}
	switch {
	case p.peek(0).isName() && p.peek(1).is(")"):
		window.Name = p.identifier()
	case p.accept("CLUSTER", "BY"):
		window.PartitionBy = p.exprs()
	default:
		if p.accept("PARTITION", "BY") || p.accept("DISTRIBUTE", "BY") {
			window.PartitionBy = p.exprs()
		}
		if p.accept("ORDER", "BY") || p.accept("SORT", "BY") {
			window.OrderBy = p.sortKeys()
		}
	}
	if p.atAny("ROWS", "RANGE") {
		window.Frame = p.frame()
	}
	p.refuseAny("GROUPS", "EXCLUDE")
	p.expect(")")
	return window
}

func (p *parser) frame() *expr.Frame {
	frame := &expr.Frame{Range: p.take().is("RANGE"), End: expr.Bound{Kind: expr.CurrentRow}}
	between := p.accept("BETWEEN")
	frame.Start = p.bound()
	if between {
		p.expect("AND")
		frame.End = p.bound()
	}
	return frame
}

func (p *parser) bound() expr.Bound {
	switch {
	case p.accept("UNBOUNDED", "PRECEDING"):
		return expr.Bound{Kind: expr.UnboundedPreceding}
	case p.accept("UNBOUNDED", "FOLLOWING"):
		return expr.Bound{Kind: expr.UnboundedFollowing}
	case p.accept("CURRENT", "ROW"):
		return expr.Bound{Kind: expr.CurrentRow}
	}
	bound := expr.Bound{Kind: expr.Following, Offset: p.expr()}
	if p.expectAny("PRECEDING", "FOLLOWING") == "PRECEDING" {
		bound.Kind = expr.Preceding
	}
	return bound
}
