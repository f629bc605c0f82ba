package frame

import (
	"context"
	"errors"
	"fmt"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
)

// DataFrame is a query that has not run. It is immutable, cheap to copy and safe to share between goroutines. Each
// action runs it anew, over the files as they are then.
//
// Where a verb takes a column as an any, that is a name, as [expr.Col] reads it, or an [expr.Expr].
type DataFrame struct {
	engine *Engine
	// node is the plan before analysis. It is nil if err, the first mistake in building the chain, is set.
	node plan.Node
	err  error
	step *step
}

// step is the call that made a frame. Steps are kept to say where a chain went wrong.
type step struct {
	name   string
	number int
	node   plan.Node
	inputs []*step
}

func (s *step) blame(err error) error {
	if s.number == 1 {
		return err
	}
	return fmt.Errorf("step %d, %s: %w", s.number, s.name, err)
}

// source returns the frame that starts a chain.
func (e *Engine) source(name string, node plan.Node) DataFrame {
	return DataFrame{engine: e, node: node, step: &step{name: name, number: 1, node: node}}
}

// failed returns a frame whose actions all give the error.
func (e *Engine) failed(err error) DataFrame { return DataFrame{engine: e, err: err} }

// then returns the frame of a node over df's, and over those of the others. An earlier mistake takes its place.
func (df DataFrame) then(name string, node plan.Node, others ...DataFrame) DataFrame {
	if df.check() != nil {
		return df
	}
	next := &step{name: name, number: df.step.number + 1, node: node, inputs: []*step{df.step}}
	for _, other := range others {
		if err := other.check(); err != nil {
			return df.engine.failed(err)
		}
		if other.engine != df.engine {
			return df.refuse(name, badArgument("the frames belong to different engines"))
		}
		next.inputs = append(next.inputs, other.step)
	}
	return DataFrame{engine: df.engine, node: node, step: next}
}

// refuse is then, for a step whose arguments are wrong.
func (df DataFrame) refuse(name string, err error) DataFrame {
	next := df.then(name, nil)
	if next.check() != nil {
		return next
	}
	return df.engine.failed(next.step.blame(err))
}

func (df DataFrame) check() error {
	if df.engine == nil {
		return errNoEngine
	}
	return df.err
}

// act does work on the frame's optimized plan, as one job.
func (df DataFrame) act(ctx context.Context, name string, work func(job *exec.Job, root plan.Node) error) error {
	return df.inspect(ctx, name, func(job *exec.Job, analyzed plan.Node) error {
		root, err := df.engine.optimize(job, analyzed)
		if err != nil {
			return err
		}
		return work(job, root)
	})
}

// inspect does work on the frame's analyzed plan, as one job.
func (df DataFrame) inspect(
	ctx context.Context, name string, work func(job *exec.Job, analyzed plan.Node) error,
) error {
	if err := df.check(); err != nil {
		return err
	}
	return df.engine.job(ctx, name, func(job *exec.Job) error {
		analyzed, err := df.analyze(job)
		if err != nil {
			return err
		}
		return work(job, analyzed)
	})
}

// analyze checks the frame's plan. An error names the first step that cannot be analyzed.
func (df DataFrame) analyze(job *exec.Job) (plan.Node, error) {
	analyzed, err := df.engine.analyze(job, df.node)
	if _, isMistake := errors.AsType[*fault.Error](err); isMistake {
		err = df.engine.firstMistake(job, df.step, err)
	}
	return analyzed, err
}

// firstMistake bisects the chain that ends in a step that is known to fail.
func (e *Engine) firstMistake(job *exec.Job, last *step, err error) error {
	chain := []*step{last}
	for s := last; len(s.inputs) > 0; s = s.inputs[0] {
		chain = append(chain, s.inputs[0])
	}
	bad, good := 0, len(chain)
	for good-bad > 1 {
		middle := (bad + good) / 2
		if _, earlier := e.analyze(job, chain[middle].node); earlier != nil {
			bad, err = middle, earlier
		} else {
			good = middle
		}
	}
	culprit := chain[bad]
	if join, ok := culprit.node.(plan.Join); ok && join.Lateral {
		return culprit.blame(err) // its right side cannot be analyzed alone
	}
	for i := 1; i < len(culprit.inputs); i++ {
		if _, other := e.analyze(job, culprit.inputs[i].node); other != nil {
			err = fmt.Errorf("in the other frame, %w", e.firstMistake(job, culprit.inputs[i], other))
			break
		}
	}
	return culprit.blame(err)
}

// column reads a verb's argument. Analysis reports one of the wrong Go type.
func column(argument any) expr.Expr {
	switch argument := argument.(type) {
	case string:
		return expr.Col(argument)
	case expr.Expr:
		return argument
	}
	return expr.Expr{Kind: expr.KindInvalid, Name: fmt.Sprintf("a column is a name or an expr.Expr, not %T", argument)}
}

// columns also takes a []string or a []expr.Expr for its items, since Go cannot pass those as ...any.
func columns(arguments []any) []expr.Expr { return list.Map(spread(arguments), column) }

// sortKeys sorts upwards by an argument that gives no direction.
func sortKeys(arguments []any) []expr.SortKey {
	return list.Map(spread(arguments), func(argument any) expr.SortKey {
		if key, ok := argument.(expr.SortKey); ok {
			return key
		}
		return column(argument).Asc()
	})
}

func spread(arguments []any) (all []any) {
	for _, argument := range arguments {
		switch items := argument.(type) {
		case []string:
			all = appendAll(all, items)
		case []expr.Expr:
			all = appendAll(all, items)
		case []expr.SortKey:
			all = appendAll(all, items)
		default:
			all = append(all, argument)
		}
	}
	return all
}

func appendAll[T any](all []any, items []T) []any {
	for _, item := range items {
		all = append(all, item)
	}
	return all
}
