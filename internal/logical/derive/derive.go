// Package derive has the steps of a plan that are worked out during analysis, from what is known only then.
package derive

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/plan"
)

// step is replaced by the analyzed node that build makes of its analyzed inputs.
type step struct {
	name   string
	inputs []plan.Node
	build  func(plan.Analysis, []plan.Node) (plan.Node, error)
}

func (s step) Inputs() []plan.Node { return s.inputs }
func (step) Output() []expr.Column { return nil }
func (s step) String() string      { return s.name }

func (s step) WithInputs(inputs ...plan.Node) plan.Node {
	s.inputs = inputs
	return s
}

func (s step) Analyze(analysis plan.Analysis) (plan.Node, error) { return s.build(analysis, s.inputs) }

// Plan stands for a plan, not yet analyzed, that each analysis makes anew.
func Plan(build func(plan.Analysis) (plan.Node, error)) plan.Node {
	return step{name: "Deferred", build: func(analysis plan.Analysis, _ []plan.Node) (plan.Node, error) {
		node, err := build(analysis)
		if err != nil {
			return nil, err
		}
		return analysis.Analyze(node)
	}}
}

// Input is the analyzed input of a step, and the settings by which names are matched with its columns.
type Input struct {
	Columns []expr.Column
	*settings.Semantics
}

// InputOf describes an analyzed node.
func InputOf(analysis plan.Analysis, node plan.Node) Input {
	return Input{node.Output(), logical.JobOf(analysis).Env().Semantics}
}

// Project is a projection that depends on what columns its input turns out to have. Each result is an alias, or one of
// those columns.
func Project(input plan.Node, results func(Input) ([]expr.Expr, error)) plan.Node {
	return step{"Project", []plan.Node{input}, func(analysis plan.Analysis, inputs []plan.Node) (plan.Node, error) {
		exprs, err := results(InputOf(analysis, inputs[0]))
		if err != nil {
			return nil, err
		}
		exprs, err = list.TryMap(exprs, func(result expr.Expr) (expr.Expr, error) {
			if result.Kind == expr.KindColumn {
				return result, nil
			}
			value, err := analysis.Resolve(result.Unaliased())
			return analysis.NewColumn(result.Name, value.Type).Define(value), err
		})
		return plan.Project{Input: inputs[0], Exprs: exprs}, err
	}}
}

// Filter is a filter whose condition depends on what columns its input turns out to have.
func Filter(input plan.Node, condition func(Input) (expr.Expr, error)) plan.Node {
	return step{"Filter", []plan.Node{input}, func(analysis plan.Analysis, inputs []plan.Node) (plan.Node, error) {
		e, err := condition(InputOf(analysis, inputs[0]))
		if err == nil {
			e, err = analysis.Resolve(e)
		}
		return plan.Filter{Input: inputs[0], Condition: e}, err
	}}
}
