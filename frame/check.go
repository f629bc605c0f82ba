package frame

import (
	"context"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/internal/sql/session"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Refusal is a statement of a script that Keel would refuse.
type Refusal struct {
	// Line is where the statement starts, counted from 1.
	Line int
	Err  error
}

// Check analyzes a script without running it, and returns each statement that would be refused. A statement sees the
// settings, tables and views that those before it would leave. Neither the engine, its catalog nor any file changes.
//
// It reads the columns of tables and none of their rows, so it cannot tell what would fail for a value.
func (e *Engine) Check(ctx context.Context, script string, args ...any) ([]Refusal, error) {
	bound, err := bindArguments(args)
	if err != nil {
		return nil, err
	}
	if _, err := e.admit(); err != nil {
		return nil, err
	}
	defer e.running.Done()
	scratch := e.scratch()
	defer scratch.release()
	found, err := scratch.library.session.Check(ctx, script, bound)
	return list.Map(found, func(r session.Refusal) Refusal { return Refusal(r) }), err
}

// scratch returns an engine that starts as this one is, and whose changes last no longer than it does.
func (e *Engine) scratch() *Engine {
	scratch := &Engine{
		scheduler: e.scheduler, runner: e.runner, stores: e.stores.WithScratch(), connectors: e.connectors,
		events: e.events, extensions: e.extensions, life: e.life, config: e.configuration(), initial: e.initial,
	}
	scratch.runner.Connect = nil // a cluster's tasks would write real files
	scratch.library = &library{engine: scratch}
	scratch.library.session = e.library.session.ForChecking(checkingHost{scratch.library})
	return scratch
}

// checkingHost takes every table for empty, and writes to no database.
type checkingHost struct{ *library }

func (h checkingHost) Collect(job *exec.Job, root plan.Node) (types.Schema, [][]types.Value, error) {
	analyzed, err := h.engine.analyze(job, root)
	if err == nil {
		analyzed, err = h.engine.optimize(job, withoutData(analyzed))
	}
	if err != nil {
		return nil, nil, err
	}
	return h.collectPrepared(job, analyzed)
}

func withoutData(analyzed plan.Node) plan.Node {
	switch analyzed.(type) {
	case plan.Scan, plan.Range, cache.Scan:
		return plan.Limit{Input: analyzed}
	}
	return algebra.MapInputs(analyzed, withoutData)
}

func (h checkingHost) WriteDatabase(job *exec.Job, rows plan.Node, _ write.Target) (output.Manifest, error) {
	_, err := h.Analyze(job, rows)
	return output.Manifest{}, err
}
