// Package operator holds the sources and operators that need no store. Their exported fields are plain data.
//
// This package is the engine's own, and its names may change in any release.
package operator

import (
	"sync/atomic"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/function/scalar"
)

// Project computes a column for each of Exprs.
type Project struct {
	Input []expr.Column
	Exprs []expr.Expr
	// Chained lets each expression read the aliases before it.
	Chained bool
}

// Open implements [exec.Operator].
func (p *Project) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	return p.open(w.Env(), &w.Position, next)
}

func (p *Project) open(env exec.Env, position *exec.Position, next exec.Consumer) (exec.Consumer, error) {
	compile := exec.Env.CompileAll
	if p.Chained {
		compile = exec.Env.CompileChain
	}
	projection, err := compile(env, p.Exprs, p.Input, position)
	push := func(_, out *vector.Batch) error { return next.Push(out) }
	return exec.PushFunc(func(batch *vector.Batch) error { return projection.Each(batch, push) }), err
}

// Filter keeps the rows for which Condition is true.
type Filter struct {
	Input     []expr.Column
	Condition expr.Expr
}

// Open implements [exec.Operator].
func (f *Filter) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	predicate, err := w.Env().CompilePredicate(f.Condition, f.Input, &w.Position)
	kept := vector.NewBatch(scalar.TypesOf(f.Input))
	return exec.PushFunc(func(batch *vector.Batch) error {
		rows, err := predicate.Select(batch)
		if err != nil || len(rows) == 0 {
			return err
		}
		if len(rows) == batch.Len {
			return next.Push(batch)
		}
		kept.Select(batch, rows)
		return next.Push(kept)
	}), err
}

// Meter counts the rows that pass.
type Meter struct{ Rows atomic.Int64 }

// Open implements [exec.Operator].
func (m *Meter) Open(_ *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	return exec.PushFunc(func(batch *vector.Batch) error {
		m.Rows.Add(int64(batch.Len))
		return next.Push(batch)
	}), nil
}
