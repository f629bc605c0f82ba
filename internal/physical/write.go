package physical

import (
	"maps"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/formats"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Write runs a plan that ends in a write, and returns what that made.
func (r Runner) Write(job *exec.Job, root plan.Node) (output.Manifest, error) {
	p, _, err := r.plan(job, root, running)
	if err != nil {
		return output.Manifest{}, err
	}
	return p.written, nil
}

// write returns a stream that is only for drawing, since the write has run.
func (p *planner) write(n write.Resolved) (s stream, err error) {
	if p.isDry() {
		s, err = p.arrangeForWrite(n)
		return s.through(n.String(), wholeStep{}), err
	}
	// The target is checked first, so that a write which is refused has run no stage.
	p.written, err = n.Run(p.job, func(pending output.Pending) (err error) {
		if s, err = p.arrangeForWrite(n); err != nil {
			return err
		}
		if n.IsLocal() {
			return pending.Stage(func(to exec.Sink) error { return p.deliver(s, to) })
		}
		result, err := p.run("write", s, writeSink{Task: pending.Task(), pending: &pending})
		if err != nil {
			return err
		}
		for _, task := range slices.Sorted(maps.Keys(result.Files)) {
			if err := pending.Adopt(result.Files[task]); err != nil {
				return err
			}
		}
		return nil
	})
	return s, err
}

// arrangeForWrite plans the input of a write, in its buckets and its order.
func (p *planner) arrangeForWrite(n write.Resolved) (stream, error) {
	input, wanted := n.Input, needs{order: n.Order, origin: n.Input}
	switch {
	case n.Buckets != nil:
		input = plan.Repartition{Input: input, By: *n.Buckets}
	case n.Order != nil && p.isDistributed():
		wanted.overall = true // one partition would be one task. Ranges keep the order, and each starts a file.
	case n.Order != nil:
		input = plan.Coalesce{Input: input, Count: 1}
	}
	wanted.label = plan.Sort{Keys: n.Order, WithinPartitions: !wanted.overall}.String()
	s, err := p.plan(input)
	if err == nil {
		s, err = p.provide(s, wanted)
	}
	if err != nil {
		return s, err
	}
	s = s.keeping(n.Input.Output())
	switch {
	case !p.isDistributed():
	case len(n.FolderKeys) > 0 && n.Order == nil:
		return p.gatherOutputs(s, n.FolderKeys)
	case !s.adaptive || s.coalesced:
		// Each partition is one file, so one task must have it, and in one wave.
		if s.traits&interleaved != 0 {
			s, err = p.without(s, lateRows)
		}
		return p.inWholePartitions(s), err
	}
	return s, nil
}

// gatherOutputs brings the rows of each folder to one task of a cluster, unless they are too many for one. Otherwise
// every task would write a small file in every folder.
func (p *planner) gatherOutputs(s stream, keys []int) (stream, error) {
	rows, err := p.fill("gather the outputs", s, exchangeSink{Partitions: p.hashPartitions(), Hashed: keys})
	if err != nil {
		return s, err
	}
	total := rows.rows.Total().Bytes
	// A folder is cut only if it is well over a task's share.
	groups := evenGroups(rows.rows.Sizes(), 3*total/int64(2*p.capacity.tasksFor(total))+1)
	s = reading("Exchange by "+list.Join(list.Pick(s.columns, keys)), piecesStep{groups}, rows, s)
	return p.countedBySize(s, max(len(groups), 1), "as many as the rows need"), nil
}

// writeSink stages the files of a write.
type writeSink struct {
	Task output.Task
	// pending is the planner's. Another process stages files of its own, and reports them.
	pending *output.Pending
}

func (w writeSink) run(r *stageRun, feed output.Feed) (err error) {
	if w.pending != nil {
		return w.pending.Stage(feed)
	}
	newFormat := func(stored types.Schema) (output.Format, error) {
		return formats.NewWriter(r.job, w.Task.Format, w.Task.Options, stored)
	}
	r.outcome.Files[r.job.Task], err = w.Task.Stage(r.job, plan.SchemaOf(r.Columns), feed, newFormat)
	return err
}

// Described is a step that is only drawn. It heads the explanation of a change that runs as several plans.
type Described struct {
	Label   string
	Details []string
	Input   plan.Node
}

// Inputs implements [plan.Node].
func (d Described) Inputs() []plan.Node { return []plan.Node{d.Input} }

// WithInputs implements [plan.Node].
func (d Described) WithInputs(inputs ...plan.Node) plan.Node {
	d.Input = inputs[0]
	return d
}

// Output implements [plan.Node].
func (Described) Output() []expr.Column { return nil }

func (d Described) String() string { return d.Label }

// Analyze implements [plan.Analyzable].
func (d Described) Analyze(plan.Analysis) (plan.Node, error) { return d, nil }

func (p *planner) described(n Described) (stream, error) {
	s, err := p.plan(n.Input)
	if err != nil {
		return s, err
	}
	s = s.through(n.Label, wholeStep{})
	s.root.Details = n.Details
	return s, nil
}
