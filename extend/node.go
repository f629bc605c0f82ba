package extend

import (
	"errors"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/custom"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Pipe returns the step of a plan that passes its input through an operator, for a [plan.Analyzable] node to stand for.
func Pipe(input plan.Node, operator Operator) plan.Node { return Apply(asStep(operator), input) }

// PipeWithIndex is Pipe, with all rows of another plan indexed by some of their columns, as [Task.Index].
func PipeWithIndex(input plan.Node, operator Operator, indexed plan.Node, keys []string) plan.Node {
	return Apply(piped{Operator: portable.Box{Value: operator}, Keys: keys}, input, indexed)
}

// Apply is [Pipe] for a step over the engine's own batches.
func Apply(step custom.Step, input plan.Node, others ...plan.Node) plan.Node {
	return usercode.NewStep(step, slices.Concat([]plan.Node{input}, others)...)
}

// Replace is Pipe for a [Rule]: it takes an analyzed input, and gives the columns of the step that it replaces.
func Replace(step, input plan.Node, operator Operator) (plan.Node, error) {
	return usercode.NewStep(asStep(operator), input).Replacing(step.Output())
}

func asStep(operator Operator) custom.Step { return piped{Operator: portable.Box{Value: operator}} }

var _ = portable.Declare(piped{}, &reading{})

// piped makes a [custom.Step] of an [Operator]. A second input is indexed by the keys.
type piped struct {
	Operator portable.Box
	Keys     []string
}

func (p piped) String() string { return p.Operator.Name() }

func (p piped) Plan(inputs []types.Schema) (_ custom.Plan, err error) {
	operator, ok := p.Operator.Value.(Operator)
	if !ok {
		return custom.Plan{}, errors.New("it is nil")
	}
	o := operating{operator: operator, name: "the operator " + p.String(), input: inputs[0]}
	if err := o.declare(); err != nil {
		return custom.Plan{}, err
	}
	var keys []int
	if len(inputs) > 1 {
		if keys, err = indexKeys(inputs[1], p.Keys); err != nil {
			return custom.Plan{}, err
		}
	}
	declared := custom.Plan{Output: o.output, Needs: []custom.Needs{o.needs}}
	if transparent, ok := operator.(Transparent); ok {
		declared.Keeps, declared.RowByRow = transparent.Keeps(), true
	}
	declared.Operator = func(run custom.Run) (_ exec.Operator, err error) {
		if len(inputs) > 1 {
			o.index, err = newIndex(run, inputs[1], keys)
		}
		return &o, err
	}
	return declared, nil
}

// operating is what all workers share of one run of an operator.
type operating struct {
	operator      Operator
	name          string
	input, output types.Schema
	needs         custom.Needs
	// groupKeys are positions in input.
	groupKeys []int
	export    arrowconv.ExportOptions
	index     *Index
}

// declare asks the operator what it has opted in to, and for its columns.
func (o *operating) declare() (err error) {
	if narrow, ok := o.operator.(Narrow); ok {
		o.needs.Columns = append([]string{}, narrow.Reads()...)
		read, err := custom.Positions(o.input, o.needs.Columns...)
		if err != nil {
			return err
		}
		o.input = list.Pick(o.input, read)
	}
	if arranged, ok := o.operator.(Arranged); ok {
		asked := arranged.Needs()
		o.needs.GroupBy, o.needs.OrderBy = asked.GroupBy, asked.OrderBy
		o.needs.WholePartitions = asked.WholePartitions && len(asked.GroupBy) == 0
		if o.groupKeys, err = custom.Positions(o.input, asked.GroupBy...); err != nil {
			return err
		}
	}
	if encoded, ok := o.operator.(Encoded); ok {
		if o.export.Dictionaries, err = custom.Positions(o.input, encoded.Dictionaries()...); err != nil {
			return err
		}
	}
	borrower, ok := o.operator.(Borrower)
	o.export.Lend, o.needs.Encoded = ok && borrower.Borrows(), true
	o.output, err = o.operator.Schema(slices.Clone(o.input))
	return err
}
