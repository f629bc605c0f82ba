package usercode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/exec/custom"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

var _ = portable.Declare(Step{})

// Step is the node of a [custom.Step]. It is plain data.
type Step struct {
	From []plan.Node
	Code portable.Box

	// The rest is set by analysis. Offered are the inputs' columns before any were left out.
	Offered []types.Schema
	Kind    Kind
	// Needs has an entry for each input.
	Needs []Needs
	// Kept are those of Columns that come from the first input, under the IDs that they had there.
	Columns, Kept        []expr.Column
	KeepsOrder, RowByRow bool
}

// Kind says which function a [custom.Plan] has.
type Kind uint8

// The kinds of step.
const (
	Operator Kind = iota
	Source
	Sink
)

// Needs is [custom.Needs] over analyzed columns.
type Needs struct {
	GroupBy         []expr.Expr
	OrderBy         []expr.SortKey
	WholePartitions bool
}

// NewStep returns the node that applies a step to some inputs.
func NewStep(step custom.Step, inputs ...plan.Node) Step {
	return Step{From: inputs, Code: portable.Box{Value: step}}
}

// Inputs implements [plan.Node].
func (s Step) Inputs() []plan.Node { return s.From }

// WithInputs implements [plan.Node].
func (s Step) WithInputs(inputs ...plan.Node) plan.Node {
	s.From = slices.Clone(inputs)
	return s
}

// Output implements [plan.Node].
func (s Step) Output() []expr.Column { return s.Columns }

func (s Step) String() string { return "Pipe " + s.Code.Name() }

// Name is that of the user's code, in errors.
func (s Step) Name() string { return "the operator " + s.Code.Name() }

// Passes implements [logical.Permeable].
func (s Step) Passes() []expr.Column {
	if s.RowByRow {
		return s.Kept
	}
	return nil
}

// Analyze implements [plan.Analyzable].
func (s Step) Analyze(analysis plan.Analysis) (plan.Node, error) {
	return s.analyzed(func(schema types.Schema) ([]expr.Column, error) {
		return list.Map(schema, func(f types.Field) expr.Column { return analysis.NewColumn(f.Name, f.Type) }), nil
	})
}

// Replacing is Analyze for a step that gives the columns of another, whose place it takes.
func (s Step) Replacing(columns []expr.Column) (plan.Node, error) {
	return s.analyzed(func(schema types.Schema) ([]expr.Column, error) {
		if !slices.EqualFunc(schema, columns, func(f types.Field, c expr.Column) bool { return f.Type.Equal(c.Type) }) {
			return nil, fmt.Errorf("it gives (%s), and the step that it replaces (%s)", schema, plan.SchemaOf(columns))
		}
		return slices.Clone(columns), nil
	})
}

func (s Step) analyzed(columnsOf func(types.Schema) ([]expr.Column, error)) (plan.Node, error) {
	s.From = slices.Clone(s.From)
	s.Offered = list.Map(s.From, func(input plan.Node) types.Schema { return plan.SchemaOf(input.Output()) })
	err := Guard(s.Name(), func() error {
		declared, err := s.plan()
		if err != nil {
			return err
		}
		if s.Kind, err = kindOf(declared, len(s.From)); err != nil {
			return err
		}
		if s.Columns, err = columnsOf(declared.Output); err != nil {
			return err
		}
		if err := s.arrange(declared.Needs); err != nil {
			return err
		}
		s.KeepsOrder, s.RowByRow = declared.KeepsOrder, declared.RowByRow
		return cmp.Or(s.keep(declared.Keeps), s.checkGroups())
	})
	return s, err
}

func (s Step) plan() (custom.Plan, error) {
	step, ok := s.Code.Value.(custom.Step)
	if !ok {
		return custom.Plan{}, errors.New("it is nil")
	}
	return step.Plan(list.Map(s.Offered, slices.Clone))
}

func kindOf(declared custom.Plan, inputs int) (Kind, error) {
	has := []bool{Operator: declared.Operator != nil, Source: declared.Source != nil, Sink: declared.Sink != nil}
	switch first := slices.Index(has, true); {
	case first < 0 || slices.Contains(has[first+1:], true):
		return 0, errors.New("its plan must have one of Operator, Source and Sink")
	case len(declared.Needs) > inputs:
		return 0, fmt.Errorf("it has needs of %d inputs, and was given %d", len(declared.Needs), inputs)
	case has[Sink] && (inputs > 1 || len(declared.Output) > 0):
		return 0, errors.New("a sink has one input and no output")
	case declared.KeepsOrder && !has[Operator]:
		return 0, errors.New("only an Operator can keep the order of its rows")
	default:
		return Kind(first), nil
	}
}

// arrange narrows each input, and finds the columns that it is grouped and sorted by.
func (s *Step) arrange(all []custom.Needs) (err error) {
	s.Needs = make([]Needs, len(s.From))
	for i, needs := range all {
		for _, key := range needs.OrderBy {
			if !isPlainColumn(key.Expr, s.Offered[i]) {
				return fmt.Errorf("it is sorted by %s, which is not a plain column. Make it one with WithColumn", key.Expr)
			}
		}
		if needs.Columns != nil {
			read, err := lookUp(s.From[i].Output(), needs.Columns)
			if err != nil {
				return err
			}
			s.From[i] = plan.Project{Input: s.From[i], Exprs: algebra.Refs(read)}
		}
		if s.Needs[i], err = resolve(needs, s.From[i].Output()); err != nil {
			return err
		}
	}
	return nil
}

// isPlainColumn tells a column, perhaps after its table's name, from a struct's field and from what is computed.
func isPlainColumn(key expr.Expr, among types.Schema) bool {
	if key.Kind != expr.KindName || len(key.Path) == 0 {
		return key.Kind == expr.KindColumn
	}
	return !slices.ContainsFunc(among, func(column types.Field) bool {
		return slices.ContainsFunc(key.Path[:len(key.Path)-1], func(part string) bool {
			return strings.EqualFold(part, column.Name)
		})
	})
}

func resolve(needs custom.Needs, columns []expr.Column) (Needs, error) {
	groups, groupsErr := lookUp(columns, needs.GroupBy)
	sortNames := list.Map(needs.OrderBy, func(key expr.SortKey) string { return key.Expr.DefaultName() })
	sorted, err := lookUp(columns, sortNames)
	if err = cmp.Or(groupsErr, err); err != nil {
		return Needs{}, err
	}
	for _, column := range slices.Concat(groups, sorted) {
		if !coerce.Orderable(column.Type) {
			return Needs{}, fmt.Errorf("rows cannot be grouped or sorted by `%s`, which is of type %s", column.Name, column.Type)
		}
	}
	order := slices.Clone(needs.OrderBy)
	for i, column := range sorted {
		order[i].Expr = column.Ref()
	}
	return Needs{algebra.Refs(groups), order, needs.WholePartitions}, nil
}

// checkGroups refuses further inputs whose groups could not meet those of the first.
func (s Step) checkGroups() error {
	for _, needs := range s.Needs[1:] {
		sameType := func(a, b expr.Expr) bool { return a.Type.Equal(b.Type) }
		switch first := s.Needs[0].GroupBy; {
		case len(needs.GroupBy) == 0:
		case s.Kind != Source:
			return errors.New("only a Source can have a second input in groups; an Operator gets it whole")
		case !slices.EqualFunc(first, needs.GroupBy, sameType):
			schemaOf := func(keys []expr.Expr) types.Schema { return plan.SchemaOf(list.Map(keys, expr.Expr.Column)) }
			return fmt.Errorf("its inputs are grouped by (%s) and by (%s), which must have the same types",
				schemaOf(first), schemaOf(needs.GroupBy))
		}
	}
	return nil
}

func (s *Step) keep(names []string) (err error) {
	given, givenErr := lookUp(s.Columns, names)
	s.Kept, err = lookUp(s.From[0].Output(), names)
	if err = cmp.Or(err, givenErr); err != nil {
		return err
	}
	positions := list.Map(given, func(c expr.Column) int { return scalar.IndexOf(s.Columns, c.ID) })
	for i, kept := range s.Kept {
		if !given[i].Type.Equal(kept.Type) {
			return fmt.Errorf("it keeps `%s`, and changes its type", kept.Name)
		}
		s.Columns[positions[i]] = kept
	}
	return nil
}

// lookUp returns the column of each name.
func lookUp(columns []expr.Column, names []string) ([]expr.Column, error) {
	positions, err := custom.Positions(plan.SchemaOf(columns), names...)
	return list.Pick(columns, positions), err
}
