package algebra

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/plan"
)

// Deferred stands for a plan that is made anew by each analysis.
type Deferred func(*exec.Job) (plan.Node, error)

// Inputs implements [plan.Node].
func (Deferred) Inputs() []plan.Node { return nil }

// WithInputs implements [plan.Node].
func (d Deferred) WithInputs(...plan.Node) plan.Node { return d }

// Output implements [plan.Node].
func (Deferred) Output() []expr.Column { return nil }

func (Deferred) String() string { return "Command" }

// Analyze implements [plan.Analyzable].
func (d Deferred) Analyze(analysis plan.Analysis) (plan.Node, error) {
	node, err := d(logical.JobOf(analysis))
	if err != nil {
		return nil, err
	}
	return analysis.Analyze(node)
}
