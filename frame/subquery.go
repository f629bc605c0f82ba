package frame

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical/derive"
	"github.com/keel/keel/plan"
)

// Scalar makes a subquery of a frame of one column: its only value, or null if it has no rows. More rows fail the
// query. As in any subquery, a name that the frame lacks is looked up in the frame that uses the expression;
// [DataFrame.As] tells the two apart.
func (df DataFrame) Scalar() expr.Expr { return df.subquery("scalar", nil) }

// Exists makes a subquery that tests whether the frame has a row.
func (df DataFrame) Exists() expr.Expr { return df.subquery("exists", nil) }

// Contains makes SQL's "columns IN (subquery)". The columns are those of the frame that uses the expression, one for
// each of df's. As in SQL, its negation holds for no row if df has a null.
func (df DataFrame) Contains(cols ...any) expr.Expr { return df.subquery("in", columns(cols)) }

func (df DataFrame) subquery(use string, row []expr.Expr) expr.Expr {
	node := df.node
	if err := df.check(); err != nil {
		node = derive.Plan(func(plan.Analysis) (plan.Node, error) { return nil, err })
	}
	return expr.Expr{Kind: expr.KindSubquery, Name: use, Args: row, Query: node}
}
