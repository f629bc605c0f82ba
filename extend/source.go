package extend

import (
	"context"
	"fmt"
	"iter"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Source is rows that come from somewhere that Keel does not know. It may also be a [fmt.Stringer].
type Source interface {
	Schema() types.Schema
	// Partitions returns how many parts there are to read. Each is one task.
	Partitions(ctx context.Context, request Request) (int, error)
	// Read emits the rows of the task's partition. Its records need the wanted columns, by name, and may have others.
	// It must give the same rows if it is called again.
	Read(task *Task, request Request) error
}

// Request says what a query wants of a source.
type Request struct {
	Columns types.Schema
	// Filters let the source skip rows for which one is not true. It need not: the query checks them again. A column in
	// them has its Name, a literal its Value, and a call the Name of an operator or function, such as ">=", and Args.
	Filters []expr.Expr
}

// Scan returns the step of a plan that reads a source.
func Scan(source Source) plan.Node {
	return algebra.Deferred(func(*exec.Job) (plan.Node, error) {
		d := &sourced{Source: portable.Box{Value: source}}
		return plan.Scan{Dataset: d}, usercode.Guard(d.String(), func() error {
			d.schema = source.Schema()
			return nil
		})
	})
}

type sourced struct {
	Source portable.Box
	schema types.Schema
}

func (d *sourced) Schema() types.Schema { return d.schema }
func (d *sourced) String() string       { return "the source " + d.Source.Name() }

// A source's size is unknown until it has run, so it is taken to be this large for each partition.
const assumedRows, assumedRowBytes = 1 << 20, 64

func (d *sourced) Scan(job *exec.Job, request plan.ScanRequest) (exec.Scan, error) {
	r := &reading{Source: d.Source, Request: Request{list.Pick(d.schema, request.Fields), request.Filters}}
	err := usercode.Guard(d.String(), func() (err error) {
		r.Count, err = portable.As[Source](d.Source).Partitions(job.Context(), r.Request)
		if r.Count < 0 || r.Count > settings.MaxPartitions {
			return fmt.Errorf("it has %d partitions, and may have up to %d", r.Count, settings.MaxPartitions)
		}
		return err
	})
	rows := int64(r.Count) * assumedRows
	return exec.Scan{
		Source: r, Partitions: r.Count, Rule: "as the source says", Rows: rows, Bytes: rows * assumedRowBytes,
	}, err
}

// reading is a planned reading of a source, as plain data.
type reading struct {
	Source  portable.Box
	Request Request
	Count   int
}

// Ship implements [exec.Shipper].
func (r *reading) Ship() (receiver string, data []byte, err error) { return portable.Ship(r) }

func (r *reading) Morsels() []int {
	partitions := make([]int, r.Count)
	for i := range partitions {
		partitions[i] = i
	}
	return partitions
}

func (r *reading) Open(w *exec.Worker) (exec.Reader, error) {
	name := "the source " + r.Source.Name()
	task := newTask(w, name, r.Request.Columns, nil)
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		task.next, task.byName = out, true
		return task.perform(name, func() error {
			task.Partition = morsel
			return portable.As[Source](r.Source).Read(task, r.Request)
		})
	}), nil
}

// Sink stores rows somewhere that Keel does not know, all or none of them. It may also be a [fmt.Stringer], [Arranged]
// or [Narrow].
type Sink interface {
	// Write stages the rows of one partition or group where no reader sees them, and returns what Commit needs to know.
	// On a cluster it may be called twice for the same rows, and only one call's receipt is used.
	Write(task *Task, rows iter.Seq[arrow.Record]) (receipt []byte, err error)
	// Commit makes the rows of the receipts visible. It is called once, if every Write succeeded.
	Commit(ctx context.Context, receipts [][]byte) error
	// Abort clears away all that was staged. It is called once, if the query or Commit failed.
	Abort(ctx context.Context) error
}
