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
	projections, err := list.TryMap(e.Projections, func(exprs []expr.Expr) (exec.Consumer, error) {
		return (&Project{Input: e.Input, Exprs: exprs}).Open(w, next)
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
