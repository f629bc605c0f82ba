package plans

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Step is the plan node of the operators that tables bring.
type Step struct {
	Input   plan.Node
	Work    Work
	Columns []expr.Column
}

// Work is what a step does, as plain data.
type Work interface {
	fmt.Stringer
	// Gives is the column that the work makes.
	Gives() types.Field
}

// A marker is work that adds its column to each row.
type marker interface {
	NewMarker() (MarkFunc, error)
}

// MarkFunc fills in a marker's column for a batch.
type MarkFunc = func(batch *vector.Batch, marks *vector.Vector) error

// A task is work that takes whole partitions, and gives rows of its column alone.
type task interface {
	Start(w *exec.Worker, next exec.Consumer) (exec.Consumer, error)
}

var _ = portable.Declare(&operator{}, Hashing{}, placing{})

func (s Step) String() string { return s.Work.String() }

// Inputs implements [plan.Node].
func (s Step) Inputs() []plan.Node { return []plan.Node{s.Input} }

// Output implements [plan.Node].
func (s Step) Output() []expr.Column { return s.Columns }

// WithInputs implements [plan.Node].
func (s Step) WithInputs(inputs ...plan.Node) plan.Node {
	s.Input = inputs[0]
	return s
}

// Analyze gives the step its columns.
func (s Step) Analyze(analysis plan.Analysis) (plan.Node, error) {
	s.Columns = []expr.Column{analysis.NewColumn(s.Work.Gives().Name, s.Work.Gives().Type)}
	if _, keepsRows := s.Work.(marker); keepsRows {
		s.Columns = slices.Concat(s.Input.Output(), s.Columns)
	}
	return s, nil
}

// Operator implements [logical.Executable].
func (s Step) Operator() (_ exec.Operator, needsWholePartitions bool) {
	_, isTask := s.Work.(task)
	return &operator{s.Work}, isTask
}

type operator struct{ Work Work }

func (o *operator) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	if t, ok := o.Work.(task); ok {
		return t.Start(w, next)
	}
	mark, err := o.Work.(marker).NewMarker()
	marks, marked := vector.New(o.Work.Gives().Type), &vector.Batch{}
	return exec.PushFunc(func(batch *vector.Batch) error {
		marks.Reset(batch.Len)
		if err := mark(batch, marks); err != nil {
			return err
		}
		marked.Columns = append(append(marked.Columns[:0], batch.Columns...), marks)
		marked.Len = batch.Len
		return next.Push(marked)
	}), err
}

// Report gives a task's outcome as one row of JSON.
func Report(next exec.Consumer, outcome any) error {
	text, err := json.Marshal(outcome)
	if err != nil {
		return err
	}
	row := vector.FromValues(types.String, types.TextValue(string(text)))
	return next.Push(&vector.Batch{Len: 1, Columns: []*vector.Vector{row}})
}

// OutcomeField is the column of a task that calls [Report].
var OutcomeField = types.Field{Name: "outcome", Type: types.String}

// Outcomes runs a task, and returns what it reported. With an error, that is what it reported before.
func Outcomes[T any](r Runner, input plan.Node, w Work) ([]T, error) {
	rows, failure := r.Collect(Step{Input: input, Work: w})
	outcomes, err := list.TryMap(rows, func(row Tuple) (outcome T, err error) {
		err = json.Unmarshal([]byte(row[0].Text), &outcome)
		return outcome, err
	})
	return outcomes, cmp.Or(failure, err)
}

// OutcomesOfFiles runs a task that is given the numbers of some files, each in a partition of its own.
func OutcomesOfFiles[T any](r Runner, files int, w Work) ([]T, error) {
	if files == 0 {
		return nil, nil
	}
	return Outcomes[T](r, plan.Range{End: int64(files), Step: 1, Partitions: files}, w)
}

// ForEachNumber is the consumer of such a task.
func ForEachNumber(do func(number int) error) exec.Consumer {
	return exec.PushFunc(func(batch *vector.Batch) error {
		for _, number := range vector.Values[int64](batch.Columns[0].Flat()) {
			if err := do(int(number)); err != nil {
				return err
			}
		}
		return nil
	})
}
