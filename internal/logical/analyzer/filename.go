package analyzer

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// fileNamer is a dataset that can give each row the name of its file, as one more column.
type fileNamer interface{ WithFileNames() exec.Dataset }

func isFileName(e expr.Expr) bool { return algebra.IsCall(e, "input_file_name") }

// fileName stands for the name until the plan is whole, and nameFiles can reach down to the scan.
func (a *analyzer) fileName(call expr.Expr) expr.Expr {
	if len(call.Args) > 0 {
		a.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s takes no arguments", call.Name)
	}
	a.usesFileNames = true
	call.Type, call.Traits = types.String, expr.Positional // so that it is not taken for a constant
	return call
}

// nameFiles replaces each input_file_name by a column of the scan beneath it.
func (a *analyzer) nameFiles(root plan.Node) plan.Node {
	if !a.usesFileNames {
		return root
	}
	return plan.Rewrite(root, func(node plan.Node) plan.Node {
		if !slices.ContainsFunc(algebra.Exprs(node), func(e expr.Expr) bool { return algebra.Any(e, isFileName) }) {
			return node
		}
		if len(node.Inputs()) != 1 {
			a.report(fault.Unsupported("input_file_name in a join's condition or in VALUES; select it in a subquery"))
			return node
		}
		input, name := a.withFileName(node.Inputs()[0])
		named := algebra.MapExprs(node.WithInputs(input), func(e expr.Expr) expr.Expr {
			return algebra.Replace(e, func(part expr.Expr) (expr.Expr, bool) { return name.Ref(), isFileName(part) })
		})
		return algebra.Only(named, node.Output())
	})
}

// withFileName makes a node also give the name of each row's file.
func (a *analyzer) withFileName(node plan.Node) (plan.Node, expr.Column) {
	name := a.newColumn("input_file_name", types.String)
	switch n := node.(type) {
	case plan.Scan:
		if files, ok := n.Dataset.(fileNamer); ok {
			n.Dataset = files.WithFileNames()
			n.Columns = append(slices.Clip(n.Columns), name)
			n.Fields = append(slices.Clip(n.Fields), len(n.Dataset.Schema())-1)
			return n, name
		}
	case plan.Project:
		n.Input, name = a.withFileName(n.Input)
		n.Exprs = append(slices.Clip(n.Exprs), name.Ref())
		return n, name
	case plan.Generate:
		n.Input, name = a.withFileName(n.Input)
		n.Keep = append(slices.Clip(n.Keep), name)
		return n, name
	case plan.Filter, plan.Compute, plan.Sample, plan.Limit, plan.Sort, plan.Window, plan.Repartition, plan.Coalesce:
		input, name := a.withFileName(n.Inputs()[0])
		return n.WithInputs(input), name
	case plan.Values, plan.Range, plan.Aggregate:
		return algebra.Extend(node, name.Define(expr.Lit(""))), name
	}
	a.report(fault.Unsupported("input_file_name above the step %q; select it directly from a table of plain files", node))
	return node, name
}
