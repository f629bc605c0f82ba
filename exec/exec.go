// Package exec runs pipelines on all cores, within the memory budget.
//
// A pipeline pushes batches from a [Source] through [Operator]s into a [Sink]. These three are shared by all workers
// and hold only shared state; each worker opens its own [Reader] and [Consumer]s, which therefore need no locks. Only
// the scheduler starts goroutines.
//
// A batch is borrowed until Push returns, and holds between 1 and Settings.BatchRows rows, which take about
// [vector.BatchBytes] at most unless there is only one. Memory that was taken from [Worker.Memory] is freed when the
// stage ends, whether or not it failed.
//
// Package custom, below this one, puts your own operators in a plan. The names that docs/engine-operators.md and the
// examples show are kept from release to release, and the others here may change.
package exec

import (
	"errors"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec/vector"
)

// Source is where a pipeline's rows come from. It is divided into morsels, such as the row groups of Parquet files,
// which workers read independently.
type Source interface {
	// Morsels returns the partition of each morsel. The morsels of a partition are in the order of its rows.
	Morsels() []int
	// Open is called by each worker before its first morsel of this source.
	Open(w *Worker) (Reader, error)
}

// Reader is one worker's part of a source.
type Reader interface {
	// Read pushes the rows of a morsel, given by its index, and returns the first error that out does.
	Read(morsel int, out Consumer) error
}

// Operator turns rows into other rows as they pass. Several pipelines may share one, and it is told apart by ==,
// so implement it on a pointer.
type Operator interface {
	// Open returns one worker's consumer, which pushes its output to next.
	Open(w *Worker, next Consumer) (Consumer, error)
}

// Sink is where the rows of a stage end.
type Sink interface {
	// Open is called once by each worker, whichever pipelines it goes on to run.
	Open(w *Worker) (Consumer, error)
}

// Consumer is one worker's part of an operator or a sink.
type Consumer interface {
	Push(batch *vector.Batch) error
}

// Flusher is a consumer that acts at the end of each morsel, even an empty one. The scheduler flushes a pipeline's
// consumers from first to last, so a flush may push.
type Flusher interface {
	Flush() error
}

// Finisher is a sink's consumer that acts after its worker's last morsel. It is not called if the stage has failed.
type Finisher interface {
	Finish() error
}

// Renumberer is an operator that changes which partition rows are in, without moving them. The scheduler applies it
// to morsels before they are read, and Open is never called.
type Renumberer interface {
	Operator
	// Renumber returns a partition's new number, or false if its rows are not wanted.
	Renumber(partition int) (int, bool)
}

// Pipeline is a source and the operators that its rows pass through.
type Pipeline struct {
	Source    Source
	Operators []Operator
	// AfterEarlier holds the pipeline back until those before it in the stage have finished.
	AfterEarlier bool
	// Prepare, if set, is called once, before any morsel of this pipeline or a later one is read. It holds no core,
	// so it may call [Job.Compute].
	Prepare func() error
	// Step is the source's place in the stage's Steps.
	Step int
}

// Stage is pipelines that feed one sink. Workers take its morsels in order of partition, and then of pipeline.
type Stage struct {
	// Name says what the stage does, for the event log.
	Name      string
	Pipelines []Pipeline
	Sink      Sink
	// WholePartitions gives all morsels of a partition to one worker, as one task.
	WholePartitions bool
	// Joins describes the stage's joins, for the event log.
	Joins []eventlog.JoinReport
	// Steps is the stage's plan for the event log, with the sink first. StepOf gives each operator's place in it.
	Steps  []eventlog.Step
	StepOf map[Operator]int
	// Measured, if set, is given Steps with the time, memory and spill of each, when the stage has run.
	Measured func([]eventlog.Step)
}

// ErrEnough is returned by a consumer that needs no more rows in this stage, and passed up by those that feed it.
// Morsels that would reach the consumer are then only flushed, and not read. The stage does not fail.
var ErrEnough = errors.New("no more rows are needed")

// PushFunc makes a function a [Consumer].
type PushFunc func(batch *vector.Batch) error

// Push calls f.
func (f PushFunc) Push(batch *vector.Batch) error { return f(batch) }

// ReadFunc makes a function a [Reader].
type ReadFunc func(morsel int, out Consumer) error

// Read calls f.
func (f ReadFunc) Read(morsel int, out Consumer) error { return f(morsel, out) }

// OpenFunc makes a function an [Operator].
func OpenFunc(open func(w *Worker, next Consumer) (Consumer, error)) Operator { return &openFunc{open} }

type openFunc struct {
	open func(*Worker, Consumer) (Consumer, error)
}

func (o *openFunc) Open(w *Worker, next Consumer) (Consumer, error) { return o.open(w, next) }
