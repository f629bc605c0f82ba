package physical

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/memory"
	"github.com/keel/keel/internal/operator"
)

// node is a step of a stage, with the steps that feed it. Its exported fields are the stage as plain data.
type node struct {
	Step   step
	Inputs []*node

	// label is the step's line in an explanation. A step that has none is not shown.
	label string
	// earlier are the last steps of the stages that made what this step reads.
	earlier []*node
	meter   *operator.Meter
}

// step makes pipelines. It is called anew for each run of its stage, so the operators that it makes may keep state.
type step interface {
	pipelines(s *stage, inputs []*node) ([]exec.Pipeline, error)
}

// stage is one run of a tree of steps.
type stage struct {
	*planner
	// memory is freed when the run ends.
	memory *memory.Scope

	// steps is the plan for the event log, and depth that of the last step that is being opened.
	steps  []eventlog.Step
	stepOf map[exec.Operator]int
	depth  int
}

func (s *stage) open(n *node) ([]exec.Pipeline, error) {
	// A step that is not shown counts as part of the next one below it that is.
	step := len(s.steps)
	if n.label != "" || len(n.Inputs) == 0 {
		s.depth++
		defer func() { s.depth-- }()
		s.steps = append(s.steps, eventlog.Step{Label: cmp.Or(n.label, "Read the rows of an earlier stage"), Depth: s.depth})
	}
	pipelines, err := n.Step.pipelines(s, n.Inputs)
	if s.metered {
		n.meter = &operator.Meter{}
		pipelines = appendOperators(pipelines, n.meter)
	}
	for i := range pipelines {
		pipelines[i].Step = cmp.Or(pipelines[i].Step, step)
		for _, o := range pipelines[i].Operators {
			s.stepOf[o] = cmp.Or(s.stepOf[o], step)
		}
	}
	return pipelines, err
}

func appendOperators(pipelines []exec.Pipeline, operators ...exec.Operator) []exec.Pipeline {
	for i := range pipelines {
		pipelines[i].Operators = slices.Concat(pipelines[i].Operators, operators)
	}
	return pipelines
}

// run ends a stream with a sink, runs it, and closes the stores that it read.
func (p *planner) run(name string, s stream, sink exec.Sink) error {
	for _, store := range s.stores {
		if store.once {
			store.ReadOnce()
		}
	}
	err := p.peek(name, s, sink)
	for _, store := range s.stores {
		store.Close()
	}
	return err
}

// peek is like run, and leaves the stream fit to run again.
func (p *planner) peek(name string, s stream, sink exec.Sink) (err error) {
	if p.dry {
		return nil
	}
	root := s.root
	if p.job.Settings.SerializeStages && !p.metered {
		if root, err = reread(root); err != nil {
			return err
		}
	}
	run := &stage{planner: p, memory: p.job.Memory.Child("a stage"), steps: []eventlog.Step{{Label: name}}, stepOf: map[exec.Operator]int{}}
	defer run.memory.Close()
	pipelines, err := run.open(root)
	if err != nil {
		return err
	}
	return p.job.Run(exec.Stage{Name: name, Pipelines: pipelines, Sink: sink, Joins: s.joins, Steps: run.steps, StepOf: run.stepOf,
		WholePartitions: s.traits&sequential != 0})
}

// handle stands, in a step, for something that lives in the process that runs it.
type handle[T any] int

func hold[T any](p *planner, value T) handle[T] {
	p.held = append(p.held, value)
	return handle[T](len(p.held) - 1)
}

func (h handle[T]) in(s *stage) T { return s.held[h].(T) }

// applyStep passes rows through an operator that is plain data.
type applyStep struct{ Operator exec.Operator }

func (a applyStep) pipelines(s *stage, inputs []*node) ([]exec.Pipeline, error) {
	pipelines, err := s.open(inputs[0])
	return appendOperators(pipelines, a.Operator), err
}

// sourceStep reads a source that is plain data.
type sourceStep struct{ Source exec.Source }

func (r sourceStep) pipelines(*stage, []*node) ([]exec.Pipeline, error) {
	return []exec.Pipeline{{Source: r.Source}}, nil
}

// heldStep reads a source that is not.
type heldStep struct{ Source handle[exec.Source] }

func (h heldStep) pipelines(s *stage, _ []*node) ([]exec.Pipeline, error) {
	return []exec.Pipeline{{Source: h.Source.in(s)}}, nil
}

func (n *node) String() string {
	if n.meter == nil {
		return n.label
	}
	return fmt.Sprintf("%s; gave %s", n.label, list.Count(n.meter.Rows.Load(), "row"))
}

func (n *node) shown() *node {
	for n.label == "" {
		n = slices.Concat(n.Inputs, n.earlier)[0]
	}
	return n
}

func (n *node) draw() string {
	return list.Tree(n.shown(), func(n *node) []*node {
		return list.Map(slices.Concat(n.Inputs, n.earlier), (*node).shown)
	})
}

func describeSpill(bytes int64) string {
	if bytes == 0 {
		return "Nothing was spilled.\n"
	}
	return memory.FormatBytes(bytes) + " was spilled.\n"
}
