package frame

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
)

// Select computes the columns, and drops all others. "*" stands for all of the frame's. If the columns are
// aggregates, the result is one row.
func (df DataFrame) Select(cols ...any) DataFrame {
	return df.then("Select", plan.Select{Input: df.node, Exprs: columns(cols)})
}

// SelectExpr is Select for expressions in SQL, such as "price * 1.2 AS gross".
func (df DataFrame) SelectExpr(exprs ...string) DataFrame {
	if df.check() != nil {
		return df
	}
	parsed, err := list.TryMap(exprs, df.engine.library.session.ParseExpr)
	if err != nil {
		return df.refuse("SelectExpr", err)
	}
	return df.then("SelectExpr", plan.Select{Input: df.node, Exprs: parsed})
}

// WithColumn adds a column, or replaces the one of that name.
func (df DataFrame) WithColumn(name string, value expr.Expr) DataFrame {
	return df.then("WithColumn", plan.WithColumn{Input: df.node, Name: name, Expr: value})
}

// WithColumnRenamed renames a column. As in Spark, it does nothing if there is no such column.
func (df DataFrame) WithColumnRenamed(from, to string) DataFrame {
	return df.then("WithColumnRenamed", plan.Rename{Input: df.node, From: from, To: to})
}

// Drop removes columns. As in Spark, a name that matches none is ignored.
func (df DataFrame) Drop(cols ...any) DataFrame {
	return df.then("Drop", plan.Drop{Input: df.node, Columns: columns(cols)})
}

// ToDF renames all columns, in order.
func (df DataFrame) ToDF(names ...string) DataFrame {
	return df.then("ToDF", plan.Alias{Input: df.node, Columns: slices.Clone(names)})
}

// As names the frame, so that "name.column" tells its columns from those of another side of a join.
func (df DataFrame) As(name string) DataFrame {
	return df.then("As", plan.Alias{Input: df.node, Name: name})
}
