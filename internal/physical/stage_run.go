package physical

import (
	"cmp"
	"slices"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/internal/base/memory"
)

// localRunner runs stages in this process, on all of its cores.
type localRunner struct {
	Runner
	job *exec.Job
}

func (l localRunner) run(s *stage) (_ *outcome, err error) {
	if l.job.Settings.SerializeStages {
		if s, err = reread(s); err != nil {
			return nil, err
		}
	}
	return l.runPart(s, nil)
}

func (localRunner) fetch(rows shuffle.Rows) (*shuffle.Store, error) {
	return rows.(*shuffle.Store), nil
}
func (localRunner) hasLost(shuffle.Rows) bool { return false }

// runPart runs a task's part of a stage, or all of it if the task is nil.
func (l localRunner) runPart(s *stage, t *taskRun) (*outcome, error) {
	r := &stageRun{localRunner: l, stage: s, task: t, outcome: newOutcome(), numbers: map[*node]int{}}
	for number, n := range s.Root.all() {
		r.numbers[n] = number
	}
	err := s.Sink.run(r, func(to exec.Sink) (err error) {
		r.outcome.SinkCost, err = r.execute(s.Name, s.Root, s.WholePartitions, func([]exec.Pipeline) exec.Sink { return to })
		return err
	})
	return r.outcome, err
}

// stageRun is one run of a stage in this process.
type stageRun struct {
	localRunner
	*stage
	task    *taskRun
	outcome *outcome
	numbers map[*node]int

	// The rest is set anew by each call of execute.
	*execution
}

// execution is steps on their way to the scheduler.
type execution struct {
	// memory is freed, and the temporary stores are closed, when they have run.
	memory    *memory.Scope
	temporary []*shuffle.Store
	// readOnce are the stores whose memory is freed as they are read.
	readOnce []*shuffle.Store
	// rereading is set while a join opens inputs whose morsels it reads as it likes.
	rereading bool
	// chained is that of the [join.Pairing] that is being opened, and of those within it.
	chained int
	listing
	stepOf map[exec.Operator]int
	meters meters
	scopes map[*node]*memory.Scope
}

// execute runs the steps from root down into a sink, and returns what the sink cost. A step may call it while it is
// being opened, for a stage within the stage.
func (r *stageRun) execute(
	name string, root *node, wholePartitions bool, newSink func([]exec.Pipeline) exec.Sink,
) (sinkCost measure, err error) {
	outer := r.execution
	r.execution = &execution{memory: r.job.Memory.Child("a stage"), listing: listSteps(name, root, false),
		stepOf: map[exec.Operator]int{}, scopes: map[*node]*memory.Scope{}}
	defer func() {
		for _, store := range r.temporary {
			store.Close()
		}
		r.memory.Close()
		r.execution = outer
	}()
	pipelines, err := r.open(root)
	if err != nil {
		return sinkCost, err
	}
	for _, store := range r.readOnce {
		store.ReadOnce()
	}
	scheduled := exec.Stage{Name: name, Pipelines: pipelines, Sink: newSink(pipelines), WholePartitions: wholePartitions,
		Joins: r.joins, Steps: r.steps, StepOf: r.stepOf}
	if r.Measures {
		scheduled.Measured = func(steps []eventlog.Step) { sinkCost = r.noteCosts(steps) }
	}
	err = r.job.Run(scheduled)
	return sinkCost, err
}

func (r *stageRun) open(n *node) ([]exec.Pipeline, error) {
	pipelines, err := n.Step.open(r, n)
	if err != nil {
		return nil, err
	}
	if n.Claims != nil {
		pipelines = appendOperators(pipelines, n.Claims.newChecker(n.shown().Label, r))
	}
	if r.Measures && n.Label != "" {
		pipelines = r.meters.watch(n, pipelines)
	}
	step := r.places[n]
	for i := range pipelines {
		pipelines[i].Step = cmp.Or(pipelines[i].Step, step)
		for _, o := range pipelines[i].Operators {
			r.stepOf[o] = cmp.Or(r.stepOf[o], step)
		}
	}
	return pipelines, nil
}

// openAsSource opens a stream that is not [stateful], for a join that reads each morsel any number of times.
func (r *stageRun) openAsSource(n *node) (exec.Source, error) {
	defer func(before bool) { r.rereading = before }(r.rereading)
	r.rereading = true
	pipelines, err := r.open(n)
	if err != nil {
		return nil, err
	}
	return exec.Flatten(pipelines[0]), nil
}

// mayFree reports whether nothing reads an input after this run.
func (r *stageRun) mayFree(in *input) bool { return in.Owned && !r.RunsAgain }

// consume returns the store of an input of which the step reads each row once.
func (r *stageRun) consume(in *input) *shuffle.Store {
	if r.mayFree(in) && !r.rereading {
		r.readOnce = append(r.readOnce, in.store())
	}
	return in.store()
}

func appendOperators(pipelines []exec.Pipeline, operators ...exec.Operator) []exec.Pipeline {
	for i := range pipelines {
		pipelines[i].Operators = slices.Concat(pipelines[i].Operators, operators)
	}
	return pipelines
}

// applyStep passes rows through an operator that is plain data.
type applyStep struct{ Operator exec.Operator }

func (a applyStep) open(r *stageRun, n *node) ([]exec.Pipeline, error) {
	pipelines, err := r.open(n.Inputs[0])
	return appendOperators(pipelines, a.Operator), err
}

func (a applyStep) shares(n *node, c Capacity) []share {
	shares := n.Inputs[0].shares(c)
	if renumberer, ok := a.Operator.(exec.Renumberer); ok {
		return renumber(shares, renumberer)
	}
	return shares
}

// listing is a stage's plan, for the event log.
type listing struct {
	steps []eventlog.Step
	joins []eventlog.JoinReport
	// places has each node's place in steps. One that is not shown counts as part of the next one below it that is.
	places map[*node]int
}

// listSteps lists the sink and the steps below it. Those of stages within the stage are left out, unless nested is set.
func listSteps(sink string, root *node, nested bool) listing {
	l := listing{steps: []eventlog.Step{{Label: sink}}, places: map[*node]int{}}
	var add func(n *node, depth int)
	add = func(n *node, depth int) {
		l.places[n] = len(l.steps)
		if n.Label != "" || len(n.Inputs) == 0 {
			depth++
			label := cmp.Or(n.String(), "Read the rows of an earlier stage")
			l.steps = append(l.steps, eventlog.Step{Label: label, Depth: depth})
		}
		if _, isStage := n.Step.(sortInPlaceStep); nested || !isStage {
			for _, below := range n.Inputs {
				add(below, depth)
			}
		}
		if n.Join != nil {
			l.joins = append(l.joins, *n.Join)
		}
	}
	add(root, 0)
	return l
}
