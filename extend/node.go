package extend

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Pipe returns the step of a plan that passes its input through an operator, for a [plan.Analyzable] node to stand for.
func Pipe(input plan.Node, operator Operator) plan.Node {
	return piped{Input: input, Operated: portable.Box{Value: operator}}
}

// PipeWithIndex is Pipe, with all rows of another plan indexed by some of their columns, as [Task.Index].
func PipeWithIndex(input plan.Node, operator Operator, indexed plan.Node, keys []string) plan.Node {
	return piped{Input: input, Operated: portable.Box{Value: operator}, Indexed: indexed, Keys: keys}
}

// Replace is Pipe for a [Rule]: it takes an analyzed input, and gives the columns of the step that it replaces.
func Replace(step, input plan.Node, operator Operator) (plan.Node, error) {
	columns := step.Output()
	return Pipe(input, operator).(piped).resolved(func(schema types.Schema) ([]expr.Column, error) {
		if !slices.EqualFunc(schema, columns, func(f types.Field, c expr.Column) bool { return f.Type.Equal(c.Type) }) {
			return nil, fmt.Errorf("it gives (%s), and the step that it replaces (%s)", schema, plan.SchemaOf(columns))
		}
		return columns, nil
	})
}

var _ = portable.Declare(piped{}, &reading{})

// piped is the node of an operator.
type piped struct {
	Input, Indexed plan.Node
	Operated       portable.Box
	Keys           []string

	// These are set by analysis. Kept are the input's columns that pass through, under the IDs that they had.
	Columns, Kept []expr.Column
	Arrangement   logical.Needs
}

func (p piped) Output() []expr.Column { return p.Columns }
func (p piped) Needs() logical.Needs  { return p.Arrangement }
func (p piped) Passes() []expr.Column { return p.Kept }
func (p piped) String() string        { return "Pipe " + p.Operated.Name() }
func (p piped) name() string          { return "the operator " + p.Operated.Name() }

func (p piped) Inputs() []plan.Node {
	if p.Indexed == nil {
		return []plan.Node{p.Input}
	}
	return []plan.Node{p.Input, p.Indexed}
}

func (p piped) WithInputs(inputs ...plan.Node) plan.Node {
	p.Input = inputs[0]
	if len(inputs) > 1 {
		p.Indexed = inputs[1]
	}
	return p
}

func (p piped) Analyze(analysis plan.Analysis) (plan.Node, error) {
	return p.resolved(func(schema types.Schema) ([]expr.Column, error) {
		return list.Map(schema, func(f types.Field) expr.Column { return analysis.NewColumn(f.Name, f.Type) }), nil
	})
}

func (p piped) resolved(columnsOf func(types.Schema) ([]expr.Column, error)) (plan.Node, error) {
	err := usercode.Guard(p.name(), func() error {
		operator, ok := p.Operated.Value.(Operator)
		if !ok {
			return errors.New("it is nil")
		}
		if narrow, ok := operator.(Narrow); ok {
			read, err := lookUp(p.Input.Output(), narrow.Reads())
			if err != nil {
				return err
			}
			p.Input = plan.Project{Input: p.Input, Exprs: algebra.Refs(read)}
		}
		schema, err := operator.Schema(plan.SchemaOf(p.Input.Output()))
		if err == nil {
			p.Columns, err = columnsOf(schema)
		}
		if err == nil && p.Indexed != nil {
			_, err = indexKeys(p.Indexed.Output(), p.Keys)
		}
		return cmp.Or(err, p.arrange(operator), p.keep(operator))
	})
	return p, err
}

func (p *piped) arrange(operator Operator) error {
	arranged, ok := operator.(Arranged)
	if !ok {
		return nil
	}
	needs := arranged.Needs()
	groups, groupsErr := lookUp(p.Input.Output(), needs.GroupBy)
	sortNames := list.Map(needs.OrderBy, func(key expr.SortKey) string { return key.Expr.DefaultName() })
	sorted, err := lookUp(p.Input.Output(), sortNames)
	if err = cmp.Or(groupsErr, err); err != nil {
		return err
	}
	for _, column := range slices.Concat(groups, sorted) {
		if !coerce.Orderable(column.Type) {
			return fmt.Errorf("rows cannot be grouped or sorted by `%s`, which is of type %s", column.Name, column.Type)
		}
	}
	p.Arrangement = logical.Needs{
		Together:        algebra.Refs(groups),
		Order:           slices.Clone(needs.OrderBy),
		WholePartitions: needs.WholePartitions && len(groups) == 0,
	}
	for i, column := range sorted {
		p.Arrangement.Order[i].Expr = column.Ref()
	}
	return nil
}

func (p *piped) keep(operator Operator) (err error) {
	transparent, ok := operator.(Transparent)
	if !ok {
		return nil
	}
	given, givenErr := lookUp(p.Columns, transparent.Keeps())
	if p.Kept, err = lookUp(p.Input.Output(), transparent.Keeps()); cmp.Or(err, givenErr) != nil {
		return cmp.Or(err, givenErr)
	}
	p.Columns = slices.Clone(p.Columns)
	for i, kept := range p.Kept {
		if !given[i].Type.Equal(kept.Type) {
			return fmt.Errorf("it keeps `%s`, and changes its type", kept.Name)
		}
		p.Columns[scalar.IndexOf(p.Columns, given[i].ID)] = kept
	}
	return nil
}

func lookUp(columns []expr.Column, names []string) ([]expr.Column, error) {
	return list.TryMap(names, func(name string) (expr.Column, error) {
		found := list.Filter(columns, func(c expr.Column) bool { return strings.EqualFold(c.Name, name) })
		if len(found) != 1 {
			return expr.Column{}, fmt.Errorf("it needs one column `%s`, and there are %d among (%s)",
				name, len(found), plan.SchemaOf(columns))
		}
		return found[0], nil
	})
}

func (p piped) Operator(job *exec.Job, scope *memory.Scope, sides []*vector.Batch) (_ exec.Operator, err error) {
	o := &operating{piped: p, schema: arrowconv.ExportSchema(plan.SchemaOf(p.Input.Output()), job.Settings.Zone)}
	if p.Indexed != nil {
		o.index, err = newIndex(job, scope, p.Indexed.Output(), p.Keys, sides[0])
	}
	return o, err
}
