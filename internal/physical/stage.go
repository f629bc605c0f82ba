package physical

import (
	"maps"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/shuffle/placement"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/types"
)

// stage is a tree of steps that feed one sink. Its exported fields are plain data, and are all that a task on a cluster
// is sent. A stage gives the same rows each time that it runs.
type stage struct {
	Name    string
	Root    *node
	Columns []expr.Column
	Sink    sink
	// WholePartitions gives all morsels of a partition to one worker.
	WholePartitions bool
	// RunsAgain keeps the rows that the stage reads, which are otherwise freed as it goes.
	RunsAgain bool
	Measures  bool
}

// node is a step of a stage, with the steps that feed it.
type node struct {
	Step   step
	Inputs []*node
	// Reads are the rows of earlier stages that the step reads.
	Reads []*input

	// Label and Details describe the step. One that has no label is not shown.
	Label   string
	Details []string
	Join    *eventlog.JoinReport
	// Claims are checked under the build tag "invariants".
	Claims *claims

	// source is that of a sourceStep, in the process that planned it.
	source exec.Source
	// earlier are the last steps of the stages that made what this step reads.
	earlier  []*node
	estimate *int64
	measured measure
}

// step is what a node does. It is plain data.
type step interface {
	// open makes pipelines. It is called anew for each run, so the operators that it makes may keep state.
	open(r *stageRun, n *node) ([]exec.Pipeline, error)
	// shares cuts the step's work into what different processes can do, in the order of its rows.
	shares(n *node, c Capacity) []share
}

// input is rows that an earlier stage left, as one step reads them.
type input struct {
	Types      []types.Type
	Partitions int
	// Owned is set if no other step reads the rows.
	Owned bool

	// rows is a store, in the process that runs the step.
	rows shuffle.Rows
	// pieces is set in a task, whose store has only some pieces, and says where each lies.
	pieces map[shuffle.Piece]shuffle.Slice
	// filling is what it cost to route and store the rows.
	filling measure
}

func newInput(rows shuffle.Rows, owned bool) *input {
	return &input{Types: rows.Types(), Partitions: len(rows.Sizes()), Owned: owned, rows: rows}
}

func (in *input) store() *shuffle.Store { return in.rows.(*shuffle.Store) }

func (in *input) sliceOf(piece shuffle.Piece) shuffle.Slice {
	if in.pieces != nil {
		return in.pieces[piece]
	}
	return in.store().SliceOf(piece)
}

// all lists a stage's nodes, parents first. A node's place in the list names it between processes.
func (n *node) all() (nodes []*node) {
	var add func(*node)
	add = func(n *node) {
		nodes = append(nodes, n)
		for _, below := range n.Inputs {
			add(below)
		}
	}
	add(n)
	return nodes
}

// inputs lists what the stage reads. An input's place in the list names it between processes.
func (s *stage) inputs() (all []*input) {
	for _, n := range s.Root.all() {
		all = append(all, n.Reads...)
	}
	return all
}

// outcome is what a run of a stage, or of one of its tasks, found. Each kind of sink sets its own field.
type outcome struct {
	Counts  map[int]int64
	Heavy   join.HeavyKeys
	Samples []placement.Sample
	// Files has those of each task that staged its own.
	Files map[int][]output.Staged

	// Marks has those of each join, and Measured the cost of each step, by the number of its node.
	Marks    map[int]join.Marks
	Measured map[int]measure
	SinkCost measure

	// rows are those that an exchangeSink left.
	rows shuffle.Rows
}

func newOutcome() *outcome {
	return &outcome{Counts: map[int]int64{}, Files: map[int][]output.Staged{},
		Marks: map[int]join.Marks{}, Measured: map[int]measure{}}
}

// emptyOutcome is that of a stage that is only explained.
func (s *stage) emptyOutcome(job *exec.Job) *outcome {
	empty := newOutcome()
	if to, ok := s.Sink.(exchangeSink); ok {
		store := shuffle.New(job, to.types(s.Columns), to.Partitions, shuffle.Options{})
		store.Seal()
		empty.rows = store
	}
	return empty
}

// add takes in the outcome of a task.
func (o *outcome) add(task *outcome) {
	for partition, rows := range task.Counts {
		o.Counts[partition] += rows
	}
	o.Heavy.Merge(task.Heavy)
	o.Samples = append(o.Samples, task.Samples...)
	maps.Copy(o.Files, task.Files)
	for number, marks := range task.Marks {
		if o.Marks[number] == nil {
			o.Marks[number] = join.Marks{}
		}
		o.Marks[number].Merge(marks)
	}
	for number, cost := range task.Measured {
		o.Measured[number] = o.Measured[number].beside(cost)
	}
	o.SinkCost = o.SinkCost.beside(task.SinkCost)
}
