package organized

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// step is the plan node of this package's operators.
type step struct {
	Input   plan.Node
	Work    work
	Columns []expr.Column
}

// work is what a step does, as plain data.
type work interface {
	fmt.Stringer
	// gives is the column that the work makes.
	gives() types.Field
}

// A marker adds its column to each row. A task takes whole partitions, and gives rows of its column alone.
type (
	marker interface {
		newMarker() (markFunc, error)
	}
	markFunc = func(batch *vector.Batch, marks *vector.Vector) error
	task     interface {
		open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error)
	}
)

var _ = portable.Declare(&operator{}, hashing{}, placing{}, routing{}, rewriting{}, inspecting{}, recasting{})

func (s step) Inputs() []plan.Node   { return []plan.Node{s.Input} }
func (s step) Output() []expr.Column { return s.Columns }
func (s step) String() string        { return s.Work.String() }

func (s step) WithInputs(inputs ...plan.Node) plan.Node {
	s.Input = inputs[0]
	return s
}

func (s step) Analyze(analysis plan.Analysis) (plan.Node, error) {
	s.Columns = []expr.Column{analysis.NewColumn(s.Work.gives().Name, s.Work.gives().Type)}
	if _, keepsRows := s.Work.(marker); keepsRows {
		s.Columns = slices.Concat(s.Input.Output(), s.Columns)
	}
	return s, nil
}

// Operator implements [logical.Executable].
func (s step) Operator() (_ exec.Operator, needsWholePartitions bool) {
	_, isTask := s.Work.(task)
	return &operator{s.Work}, isTask
}

type operator struct{ Work work }

func (o *operator) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	if t, ok := o.Work.(task); ok {
		return t.open(w, next)
	}
	mark, err := o.Work.(marker).newMarker()
	marks, marked := vector.New(o.Work.gives().Type), &vector.Batch{}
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

// report gives a task's outcome as one row of JSON.
func report(next exec.Consumer, outcome any) error {
	text, err := json.Marshal(outcome)
	if err != nil {
		return err
	}
	row := vector.FromValues(types.String, types.TextValue(string(text)))
	return next.Push(&vector.Batch{Len: 1, Columns: []*vector.Vector{row}})
}

var outcomeField = types.Field{Name: "outcome", Type: types.String}

// outcomes runs a task, and returns what it reported.
func outcomes[T any](t *Table, input plan.Node, w work) ([]T, error) {
	rows, err := t.collect(step{Input: input, Work: w})
	if err != nil {
		return nil, err
	}
	return list.TryMap(rows, func(row tuple) (outcome T, err error) {
		err = json.Unmarshal([]byte(row[0].Text), &outcome)
		return outcome, err
	})
}

// outcomesOfFiles runs a task that is given the numbers of some files, each in a partition of its own.
func outcomesOfFiles[T any](t *Table, files int, w work) ([]T, error) {
	if files == 0 {
		return nil, nil
	}
	return outcomes[T](t, plan.Range{End: int64(files), Step: 1, Partitions: files}, w)
}

// forEachNumber is the consumer of such a task.
func forEachNumber(do func(number int) error) exec.Consumer {
	return exec.PushFunc(func(batch *vector.Batch) error {
		for _, number := range vector.Values[int64](batch.Columns[0].Flat()) {
			if err := do(int(number)); err != nil {
				return err
			}
		}
		return nil
	})
}

// place is what a task knows of its table.
type place struct {
	Root       string
	Definition definition
}

func (p place) resolve(w *exec.Worker) (folder, *shape, error) {
	store, _, err := dataset.LibraryOf(w.Job).Stores.Find(p.Root)
	if err != nil {
		return folder{}, nil, err
	}
	s, err := p.Definition.shape()
	return folderAt(w.Job, store, p.Root), s, err
}

// hashing marks each row with the hash of its leading columns.
type hashing struct{ Fields types.Schema }

func (hashing) String() string     { return "Hash the rows" }
func (hashing) gives() types.Field { return types.Field{Name: "hash", Type: types.Long} }

func (h hashing) newMarker() (markFunc, error) { //nolint:unparam // other markers can fail
	hasher := newRowHasher(h.Fields)
	return func(batch *vector.Batch, marks *vector.Vector) error {
		copy(vector.Values[uint64](marks), hasher.hash(batch))
		return nil
	}, nil
}

// hashed takes rows that start with the table's columns.
func (s *shape) hashed(rows plan.Node) plan.Node {
	return step{Input: rows, Work: hashing{s.schema[:s.stored]}}
}
