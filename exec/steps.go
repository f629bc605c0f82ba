package exec

import (
	"time"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec/vector"
)

// stepClock charges one worker's time and spill to the step that it is in. The nil clock measures nothing.
type stepClock struct {
	job     *Job
	report  *eventlog.TaskReport
	steps   []eventlog.Step
	stepOf  map[Operator]int
	busy    []time.Duration
	current int
	// since is the time, from the job's start, up to which all is charged.
	since time.Duration
}

// start begins a task in a step, and charges no one for the time since the last.
func (c *stepClock) start(step int) {
	if c != nil {
		c.current, c.since = step, time.Since(c.job.started)
	}
}

// enter moves on to a step, to which the current one gives some rows, and returns the step to go back to.
func (c *stepClock) enter(step, rows int) (left int) {
	if c == nil || step == c.current {
		return step
	}
	left = c.current
	c.charge()
	c.steps[left].Rows += int64(rows)
	c.current = step
	return left
}

func (c *stepClock) charge() {
	if c == nil {
		return
	}
	now := time.Since(c.job.started)
	c.busy[c.current] += now - c.since
	c.since = now
	if c.job.unreportedSpill.Load() != 0 {
		spilled := c.job.unreportedSpill.Swap(0)
		c.steps[c.current].SpilledBytes += spilled
		c.report.SpilledBytes += spilled
	}
}

// within returns a consumer whose time is charged to a step.
func (c *stepClock) within(step func() int, consumer Consumer) Consumer {
	if c == nil {
		return consumer
	}
	return PushFunc(func(batch *vector.Batch) error {
		defer c.enter(c.enter(step(), batch.Len), 0)
		return consumer.Push(batch)
	})
}

// noteMemory keeps the most that each step of a pipeline has held at the end of a morsel.
func (c *stepClock) noteMemory(running *chain, pipeline Pipeline) {
	sink := running.views[len(running.views)-1]
	held := map[int]int64{0: sink.Memory.Total() - running.memory.Total()}
	held[pipeline.Step] += running.views[0].Memory.Total()
	for i, operator := range pipeline.Operators {
		held[c.stepOf[operator]] += running.views[i+1].Memory.Total()
	}
	for step, bytes := range held {
		c.steps[step].MemoryBytes = max(c.steps[step].MemoryBytes, bytes)
	}
}

func (r *stageRun) newClock(report *eventlog.TaskReport) *stepClock {
	if !r.job.scheduler.MeasureSteps && r.Measured == nil || len(r.Steps) == 0 {
		return nil
	}
	return &stepClock{job: r.job, report: report, stepOf: r.StepOf,
		steps: make([]eventlog.Step, len(r.Steps)), busy: make([]time.Duration, len(r.Steps))}
}

// addUp adds a worker's counts to the stage's.
func (r *stageRun) addUp(c *stepClock) {
	if c == nil {
		return
	}
	r.preparing.Lock()
	defer r.preparing.Unlock()
	for i, step := range c.steps {
		total := &r.measured[i]
		total.Rows, total.SpilledBytes = total.Rows+step.Rows, total.SpilledBytes+step.SpilledBytes
		total.MemoryBytes += step.MemoryBytes
		total.BusyMicros += c.busy[i].Microseconds()
	}
}
