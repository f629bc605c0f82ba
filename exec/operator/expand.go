package operator

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
)

// Expand gives each batch once for each of Projections, as grouping sets need: ROLLUP(a, b) has three.
type Expand struct {
	Input       []expr.Column
	Projections [][]expr.Expr
}

// Open implements [exec.Operator].
func (e *Expand) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	if len(e.Projections) > manyProjections {
		next = sharingConstants(next)
	}
	// Each keeps the buffers of its values.
	env := w.Env()
	env.Room = max(env.Room/len(e.Projections), min(env.Room, 64<<10))
	projections, err := list.TryMap(e.Projections, func(exprs []expr.Expr) (exec.Consumer, error) {
		return (&Project{Input: e.Input, Exprs: exprs}).open(env, &w.Position, next)
	})
	return exec.PushFunc(func(batch *vector.Batch) error {
		for _, projection := range projections {
			if err := projection.Push(batch); err != nil {
				return err
			}
		}
		return nil
	}), err
}

// manyProjections is more than grouping sets usually have. A profile of a table has one for each column.
const manyProjections = 32

// sharingConstants passes constant columns on in one vector for each position. A constant keeps its flat form, and
// those of all projections would add up to many batches.
func sharingConstants(next exec.Consumer) exec.Consumer {
	var shared *vector.Batch
	var out vector.Batch
	return exec.PushFunc(func(batch *vector.Batch) error {
		if shared == nil {
			shared = vector.NewBatch(vector.TypesOf(batch.Columns))
		}
		out.Columns, out.Len = append(out.Columns[:0], batch.Columns...), batch.Len
		for i, column := range batch.Columns {
			if column.Encoding == vector.Constant && column.Nulls == nil {
				shared.Columns[i].SetConstant(column.Base, batch.Len)
				out.Columns[i] = shared.Columns[i]
			}
		}
		return next.Push(&out)
	})
}
