package delta

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// rowsPerTask is about how many rows of one partition of the table are written by one task.
const rowsPerTask = 1 << 20

// appending is the task that writes new files. All rows of a partition of its input are of one partition of the table.
type appending struct{ To destination }

var _ = portable.Declare(appending{}, patching{}, compacting{})

func (appending) String() string     { return "Write the table's files" }
func (appending) Gives() types.Field { return plans.OutcomeField }

func (a appending) Start(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	f, err := a.To.open(w, next)
	return &appender{f, w}, err
}

type appender struct {
	*fileWriter
	worker *exec.Worker
}

func (a *appender) Push(batch *vector.Batch) (err error) {
	schema := a.definition.Schema
	if a.partition == nil && batch.Len > 0 {
		if a.partition, err = schema.SpellPartition(plans.TupleAt(list.Pick(batch.Columns, schema.Partitions),
			0)); err != nil {
			return err
		}
	}
	return a.add(a.storedOf(batch))
}

func (a *appender) Flush() error {
	if !a.worker.LastOfPartition {
		return nil
	}
	defer func() { a.partition = nil }()
	return a.endFile()
}

// writeNew writes rows that start with the table's columns as they come, and returns how many there were.
func (d *draft) writeNew(rows plan.Node) (int64, error) {
	if len(d.definition.Schema.Partitions) > 0 {
		rows = d.inTasks(rows, nil)
	}
	sum, err := d.run(rows, appending{d.destination()})
	return sum.Rows, err
}

// inTasks gathers the rows of each partition of the table, and cuts them by ranges of a column. Files that are in the
// order of the columns that merges go by can be skipped by the next merge. With no such column, rows keep their order.
func (d *draft) inTasks(rows plan.Node, by []int) plan.Node {
	schema := d.definition.Schema
	order := list.Map(list.Filter(by, func(at int) bool { return !slices.Contains(schema.Partitions, at) }), plans.Column)
	rows = plans.Select(rows, plans.All, expr.Call("monotonically_increasing_id").As("position"))
	if len(order) == 0 {
		order = append(order, plans.Named("position"))
	}
	partition := list.Map(schema.Partitions, func(at int) expr.Expr { return d.exactly(at, plans.Column(at)) })
	tasks := partitioner.Organized(rowsPerTask, order[0].Asc(), partition...)
	return plan.Sort{Input: plan.Repartition{Input: rows, By: tasks}, Keys: list.Map(order, expr.Expr.Asc),
		WithinPartitions: true}
}
