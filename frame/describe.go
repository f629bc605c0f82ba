package frame

import (
	"fmt"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/derive"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Describe sums up the numeric and string columns among those named or, with no names, among all. As in Spark, it
// gives five rows of text, which the column "summary" calls count, mean, stddev, min and max.
func (df DataFrame) Describe(names ...string) DataFrame {
	names = slices.Clone(names)
	return df.then("Describe", derive.Plan(func(analysis plan.Analysis) (plan.Node, error) {
		input, err := analysis.Analyze(df.node)
		if err != nil {
			return nil, err
		}
		chosen, err := choose(derive.InputOf(analysis, input), names)
		return describe(df.node, input.Output(), chosen), err
	}))
}

func describe(input plan.Node, all []expr.Column, chosen func(expr.Column) bool) plan.Node {
	// The columns are renamed by position, since their names may repeat.
	renamed := plan.Alias{Input: input}
	header := []string{"summary"}
	statistics := []string{"count", "mean", "stddev", "min", "max"}
	rows := list.Map(statistics, func(name string) []expr.Expr { return []expr.Expr{expr.Lit(name)} })
	for i, c := range all {
		renamed.Columns = append(renamed.Columns, fmt.Sprint("c", i))
		if !chosen(c) || !c.Type.IsNumeric() && c.Type.Kind != types.KindString {
			continue
		}
		header = append(header, c.Name)
		for row, name := range statistics {
			value := expr.Col(renamed.Columns[i])
			if !c.Type.IsNumeric() && (name == "mean" || name == "stddev") {
				value = value.TryCast(types.Double)
			}
			rows[row] = append(rows[row], expr.Call(name, value).Cast(types.String))
		}
	}
	stack := expr.Call("stack", len(statistics))
	stack.Args = append(stack.Args, slices.Concat(rows...)...)
	totals := plan.Select{Input: renamed, Exprs: []expr.Expr{stack}, Having: new(expr.Lit(true))}
	return plan.Alias{Input: totals, Columns: header}
}
