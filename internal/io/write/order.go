package write

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// order returns the keys that bring each output's rows together, and then sort them.
func (o Target) order(
	env scalar.Env, folders output.Template, keyed Keyed, folderKeys []int,
) (order []expr.SortKey, err error) {
	columns := keyed.Node.Output()
	for i, column := range list.Pick(columns, folderKeys) {
		key := column.Ref()
		switch {
		case key.Type.IsFloating(): // 0.0 and -0.0 are equal, and have different folders
			key, err = env.Cast(key, types.String)
		case (key.Type.Kind == types.KindString || key.Type.Kind == types.KindBinary) && folders.OnlyInHiveFolders(i):
			key, err = blankAsNull(env, key)
		}
		if err != nil {
			return nil, err
		}
		order = append(order, key.Asc())
	}
	for i, key := range o.SortBy {
		key.Expr = columns[keyed.Positions[len(folderKeys)+i]].Ref()
		if !coerce.Orderable(key.Expr.Type) {
			return nil, fault.New("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE",
				"rows cannot be sorted by %s, which is of type %s", o.SortBy[i].Expr, key.Expr.Type)
		}
		order = append(order, key)
	}
	return order, nil
}

// blankAsNull makes null of the texts that share null's Hive folder.
func blankAsNull(env scalar.Env, key expr.Expr) (expr.Expr, error) {
	text := func(text string) expr.Expr {
		return expr.Expr{Kind: expr.KindLiteral, Type: key.Type, Value: types.Value{Valid: true, Text: text}}
	}
	return env.Call("if", algebra.Test("in", key, text(""), text(hive.Null)), algebra.Null(key.Type), key)
}

// isSorted reports whether the user gave the rows of an analyzed plan an order.
func isSorted(node plan.Node) bool {
	switch node.(type) {
	case plan.Sort:
		return true
	case plan.Project, plan.Compute, plan.Filter, plan.Limit, plan.Coalesce, plan.Retain, plan.Sample:
		return isSorted(node.Inputs()[0])
	}
	return false
}
