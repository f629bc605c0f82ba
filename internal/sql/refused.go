package sql

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/types"
)

// The rules of this file refuse syntax for which plans have no form.

func (p *parser) refusedExpr(feature string) expr.Expr {
	p.refuse("%s", feature)
	return expr.Expr{}
}

func (p *parser) interval() expr.Expr      { return p.refusedExpr("intervals") }
func (p *parser) intervalType() types.Type { return p.refusedExpr("intervals").Type }
func (p *parser) atInterval() bool         { return p.at("INTERVAL") && !p.endsItem(1) }

func (p *parser) timeLiteral(t types.Type, text string) (expr.Expr, bool) {
	return expr.Lit(text).Cast(t), true
}
