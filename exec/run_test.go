package exec_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/testing/exectest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func startJob(t *testing.T, threads int) *exec.Job {
	config := settings.Default()
	config.Threads = threads
	return exectest.Start(t, config)
}

func stageOf(source exec.Source, sink exec.Sink) exec.Stage {
	return exec.Stage{Pipelines: []exec.Pipeline{{Source: source}}, Sink: sink}
}

// oneRowEach gives each morsel a single row.
func oneRowEach(morsels int) exec.Source {
	read := func(_ int, out exec.Consumer) error { return out.Push(&vector.Batch{Len: 1}) }
	return exectest.Generated{Count: morsels, Read: read}
}

var endless = exectest.Generated{Count: 8, Read: func(_ int, out exec.Consumer) (err error) {
	for err == nil {
		err = out.Push(&vector.Batch{Len: 1})
	}
	return err
}}

var discard = exectest.Sink(func(*exec.Worker, *vector.Batch) error { return nil })

func TestEachMorselIsReadOnceAndAllCoresWork(t *testing.T) {
	const threads, morsels = 4, 100
	var reads [morsels]atomic.Int32
	var together sync.WaitGroup
	together.Add(threads)
	exectest.Run(t, startJob(t, threads), exectest.Sink(func(w *exec.Worker, _ *vector.Batch) error {
		reads[w.Morsel].Add(1)
		if w.Morsel < threads {
			together.Done()
			together.Wait()
		}
		return nil
	}), oneRowEach(morsels))
	for morsel := range reads {
		if n := reads[morsel].Load(); n != 1 {
			t.Errorf("morsel %d was read %d times", morsel, n)
		}
	}
}

func TestJobsShareTheCores(t *testing.T) {
	const threads = 3
	scheduler := exec.NewScheduler(threads, 1<<20)
	var busy atomic.Int32
	sink := exectest.Sink(func(*exec.Worker, *vector.Batch) error {
		defer busy.Add(-1)
		if busy.Add(1) > threads {
			return errors.New("more workers compute than there are cores")
		}
		return nil
	})
	var jobs sync.WaitGroup
	for range 8 {
		jobs.Go(func() {
			job := scheduler.Start(t.Context(), "", settings.Default())
			err := job.Run(stageOf(oneRowEach(500), sink))
			job.End(err)
			if err != nil {
				t.Error(err)
			}
		})
	}
	jobs.Wait()
}

func TestTheFirstErrorStopsTheOtherWorkersAndFreesTheirMemory(t *testing.T) {
	broken, job := errors.New("broken"), startJob(t, 4)
	err := job.Run(stageOf(endless, exectest.Sink(func(w *exec.Worker, _ *vector.Batch) error {
		if w.Memory.Held() == 0 {
			if _, err := memory.Alloc[byte](w.Memory, 1<<16); err != nil {
				return err
			}
		}
		if w.Morsel == 3 {
			return broken
		}
		return nil
	})))
	if held := job.Memory.Total(); !errors.Is(err, broken) || held != 0 {
		t.Errorf("got the error %v, with %d bytes held", err, held)
	}
}

func TestCancellingStopsAnEndlessStage(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	job := exec.NewScheduler(2, 1<<20).Start(ctx, "", settings.Default())
	err := job.Run(stageOf(endless, exectest.Sink(func(*exec.Worker, *vector.Batch) error {
		cancel()
		return nil
	})))
	job.End(err)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got the error %v", err)
	}
}

func TestAPanicFailsOnlyItsStage(t *testing.T) {
	job := startJob(t, 1)
	err := job.Run(stageOf(endless, exectest.Sink(func(*exec.Worker, *vector.Batch) error { panic("a bug") })))
	if !fault.HasClass(err, "INTERNAL_ERROR") || !strings.Contains(err.Error(), "a bug") {
		t.Errorf("got the error %v", err)
	}
	exectest.Run(t, job, discard, oneRowEach(3)) // the only core was given back
}

func TestASatisfiedSinkEndsTheReading(t *testing.T) {
	pushes := 0
	exectest.Run(t, startJob(t, 1), exectest.Sink(func(*exec.Worker, *vector.Batch) error {
		pushes++
		return exec.ErrEnough
	}), endless)
	if pushes != 1 {
		t.Errorf("the sink got %d batches", pushes)
	}
}

// inTurn notes the morsels in the order in which they get their turns.
type inTurn struct {
	turns exec.Turns
	order []int
}

type turnTaker struct {
	*inTurn
	worker *exec.Worker
}

func (s *inTurn) Open(w *exec.Worker) (exec.Consumer, error) { return turnTaker{s, w}, nil }
func (t turnTaker) Flush() error                             { return t.turns.Pass(t.worker) }

func (t turnTaker) Push(*vector.Batch) error {
	if err := t.turns.Wait(t.worker); err != nil {
		return err
	}
	t.order = append(t.order, t.worker.Morsel)
	return nil
}

func TestTurnsComeInTheOrderOfMorsels(t *testing.T) {
	sink := &inTurn{}
	exectest.Run(t, startJob(t, 4), sink, oneRowEach(500))
	if len(sink.order) != 500 || !slices.IsSorted(sink.order) {
		t.Errorf("the order was %v", sink.order)
	}
}

func TestEventsAccountForEveryRow(t *testing.T) {
	var kinds []string
	var rowsIn, rowsOut int64
	scheduler := exec.NewScheduler(1, 1<<20)
	scheduler.OnEvent = func(event eventlog.Event) {
		kinds = append(kinds, event.Event)
		if event.TaskReport != nil {
			rowsIn += event.RowsIn
			rowsOut += event.RowsOut
		}
	}
	job := scheduler.Start(t.Context(), "", settings.Default())
	job.End(job.Run(stageOf(oneRowEach(2), discard)))
	want := []string{"job_start", "stage_start", "task", "task", "stage_end", "job_end"}
	if !slices.Equal(kinds, want) || rowsIn != 2 || rowsOut != 2 {
		t.Errorf("got the events %v, with %d rows in and %d out", kinds, rowsIn, rowsOut)
	}
}
