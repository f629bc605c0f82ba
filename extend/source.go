package extend

import (
	"context"
	"iter"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Source is rows that come from somewhere that Keel does not know. It may also be a [fmt.Stringer] or [Sized].
type Source interface {
	Schema() types.Schema
	// Partitions returns how many parts there are to read. Each is one task.
	Partitions(ctx context.Context, request Request) (int, error)
	// Read emits the rows of the task's partition. Its records need the wanted columns, by name, and may have others.
	// It must give the same rows if it is called again.
	Read(task *Task, request Request) error
}

// Sized is a source that can estimate what it gives. One that cannot is taken to be too large to broadcast.
type Sized interface {
	// Size returns the rows, and the bytes of the wanted columns. Either is 0 if it is not known.
	Size(request Request) (rows, bytes int64)
}

// Request says what a query wants of a source.
type Request struct {
	Columns types.Schema
	// Filters let the source skip rows for which one is not true. It need not: the query checks them again. A column in
	// them has its Name, a literal its Value, and a call the Name of an operator or function, such as ">=", and Args.
	Filters []expr.Expr
}

// Scan returns the step of a plan that reads a source.
func Scan(source Source) plan.Node { return usercode.Scan(Dataset(source)) }

// Dataset returns a source in the engine's own form.
func Dataset(source Source) exec.Dataset { return sourced{portable.Box{Value: source}} }

// sourced makes an [exec.Dataset] of a source.
type sourced struct{ portable.Box }

func (d sourced) String() string       { return d.Name() }
func (d sourced) Schema() types.Schema { return d.Value.(Source).Schema() }

func (d sourced) Scan(job *exec.Job, request plan.ScanRequest) (_ exec.Scan, err error) {
	r := &reading{Source: d.Box, Request: Request{list.Pick(d.Schema(), request.Fields), request.Filters}}
	r.Count, err = d.Value.(Source).Partitions(job.Context(), r.Request)
	scan := exec.Scan{Source: r, Partitions: r.Count}
	if sized, ok := d.Value.(Sized); ok && err == nil {
		scan.Rows, scan.Bytes = sized.Size(r.Request)
	}
	return scan, err
}

// reading is a planned reading of a source, as plain data.
type reading struct {
	Source  portable.Box
	Request Request
	Count   int
}

func (r *reading) Morsels() []int {
	partitions := make([]int, r.Count)
	for i := range partitions {
		partitions[i] = i
	}
	return partitions
}

func (r *reading) Open(w *exec.Worker) (exec.Reader, error) {
	task := newTask(w, "the source "+r.Source.Name(), r.Request.Columns, nil)
	task.byName = true
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		task.out.next, task.stopped = out, nil
		err := task.perform(func() error {
			task.Partition = morsel
			return portable.As[Source](r.Source).Read(task, r.Request)
		})
		if err != nil {
			return err
		}
		return task.out.flush()
	}), nil
}

// Sink stores rows somewhere that Keel does not know, all or none of them. It may also be a [fmt.Stringer], [Arranged],
// [Narrow], a [Borrower] or [Encoded].
type Sink interface {
	// Write stages the rows of one partition or group where no reader sees them, and returns what Commit needs to know.
	// On a cluster it may be called twice for the same rows, and only one call's receipt is used.
	Write(task *Task, rows iter.Seq[arrow.Record]) (receipt []byte, err error)
	// Commit makes the rows of the receipts visible. It is called once, if every Write succeeded.
	Commit(ctx context.Context, receipts [][]byte) error
	// Abort clears away all that was staged. It is called once, if the query or Commit failed.
	Abort(ctx context.Context) error
}
