package frame_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/frame"
)

func answers(ctx context.Context, e *frame.Engine, query string, want int64) error {
	got, err := frame.First[int64](ctx, e.SQL(query))
	if err == nil && got != want {
		return fmt.Errorf("%s gave %d, want %d", query, got, want)
	}
	return err
}

func failsWith(err error, class string) error {
	if known, ok := errors.AsType[*frame.Error](err); !ok || known.Class != class {
		return errors.Join(fmt.Errorf("no error of class %s", class), err)
	}
	return nil
}

// chores are what a service's callers do with n rows. Each returns an error if it did not end as it should.
var chores = []func(ctx context.Context, e *frame.Engine, n int64) error{
	func(ctx context.Context, e *frame.Engine, n int64) error {
		query := "SELECT count(s) FROM range(%d) FULL JOIN (SELECT id, string(id) s FROM range(%[1]d)) USING (id)"
		return answers(ctx, e, fmt.Sprintf(query, n), n)
	},
	func(ctx context.Context, e *frame.Engine, n int64) error {
		return answers(ctx, e, fmt.Sprintf("SELECT count(DISTINCT 'key' || id DIV 2) FROM range(%d)", 2*n), n)
	},
	func(ctx context.Context, e *frame.Engine, n int64) error {
		query := "SELECT max(id + n) FROM (SELECT id, row_number() OVER (ORDER BY id DESC) n FROM range(%d))"
		return answers(ctx, e, fmt.Sprintf(query, n), n)
	},
	func(ctx context.Context, e *frame.Engine, n int64) error {
		return answers(ctx, e, fmt.Sprintf("SELECT count(*) FROM stored WHERE id < %d", n), min(n, storedRows))
	},
	func(ctx context.Context, e *frame.Engine, n int64) error {
		query := fmt.Sprintf("SELECT count(DISTINCT 1 / (id - %d)) FROM range(%d)", n-1, n)
		return failsWith(answers(ctx, e, query, 0), "DIVIDE_BY_ZERO")
	},
	func(ctx context.Context, e *frame.Engine, n int64) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var last error
		// The result is far more than a stream reads ahead, so the query is still running when it is cancelled.
		long := e.Range(0, 1<<25).Join(e.Range(0, min(n, 10_000)), frame.Using("id"), frame.LeftJoin, frame.Broadcast)
		for _, last = range long.Batches(ctx) {
			cancel()
		}
		if !errors.Is(last, context.Canceled) {
			return errors.Join(errors.New("a cancelled query was not stopped"), last)
		}
		return nil
	},
	func(ctx context.Context, e *frame.Engine, n int64) error {
		for id, err := range frame.Rows[int64](ctx, e.SQL(fmt.Sprintf("SELECT id FROM range(%d) ORDER BY id DESC", n))) {
			// The loop is left early, after it has asked for another result.
			return errors.Join(err, answers(ctx, e, fmt.Sprintf("SELECT %dL + 1", id), n))
		}
		return errors.New("a sort gave no rows")
	},
}

const storedRows = 5000

func startService(t *testing.T, options ...frame.Option) *frame.Engine {
	e := succeed(frame.NewEngine(append(options, frame.WithThreads(2), frame.WithMemoryLimit(128<<20))...))(t)
	t.Cleanup(func() { _ = e.Close() })
	folder := t.TempDir()
	succeed(e.Range(0, storedRows).Write(t.Context(), folder))(t)
	if err := e.ReadParquet(folder).CreateOrReplaceTempView("stored"); err != nil {
		t.Fatal(err)
	}
	return e
}

// serve has 32 goroutines do so many chores in all.
func serve(t *testing.T, e *frame.Engine, count, rows int64) {
	var next atomic.Int64
	var callers sync.WaitGroup
	for range 32 {
		callers.Go(func() {
			for i := next.Add(1); i <= count && !t.Failed(); i = next.Add(1) {
				if err := chores[i%int64(len(chores))](t.Context(), e, rows+i%100); err != nil {
					t.Errorf("chore %d: %v", i%int64(len(chores)), err)
				}
			}
		})
	}
	callers.Wait()
}

func TestConcurrentQueriesShareOneBudget(t *testing.T) {
	if testing.Short() {
		t.Skip("each query takes a third of the budget")
	}
	serve(t, startService(t), 64, 600_000)
}

func TestAServiceLeaksNothing(t *testing.T) {
	var budgetInUse atomic.Int64
	spills := t.TempDir()
	e := startService(t, frame.WithSetting("keel.spill.folder", spills), frame.WithSetting("keel.test.forceSpill", "true"),
		frame.WithEventHandler(func(event eventlog.Event) {
			if event.TaskReport != nil {
				budgetInUse.Store(event.MemoryBytes)
			}
		}))
	type holdings struct{ budget, descriptors, spills int64 }
	held := func() (_ holdings, heap uint64) {
		rowsAs[int64](t, e.RangeBy(0, 1, 1, 1))
		// Descriptors are counted before a collection can close any. Systems without this folder have none to count.
		descriptors, _ := os.ReadDir("/proc/self/fd")
		runtime.GC()
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		files := succeed(os.ReadDir(spills))(t)
		return holdings{budgetInUse.Load(), int64(len(descriptors)), int64(len(files))}, stats.HeapAlloc
	}
	serve(t, e, 100, 10)
	before, heapBefore := held()
	goroutines := goleak.IgnoreCurrent()
	count := int64(3500)
	if testing.Short() {
		count = 300
	}
	serve(t, e, count, 10)
	after, heapAfter := held()
	requireSame(t, "what the engine holds", after, before)
	// That is 100 bytes for each chore of a full run.
	if heapAfter > heapBefore+350_000 {
		t.Errorf("the heap grew from %d to %d bytes", heapBefore, heapAfter)
	}
	goleak.VerifyNone(t, goroutines)
}

// With this budget only one job has a share, and its reader never pauses for long.
func TestASteadyReaderStarvesNoOne(t *testing.T) {
	e, other := startWatched(t, "keel.memory=32MiB"), make(chan error, 1)
	for id, err := range frame.Rows[int64](t.Context(), e.Range(0, 1<<40)) {
		switch {
		case err != nil:
			t.Fatal(err)
		case id == 0:
			go func() { other <- e.Exec(t.Context(), "SELECT 1") }()
		case id == 5<<20:
			t.Fatal("the other query has not run")
		case len(other) > 0:
			requireSame(t, "the other query's error", <-other, nil)
			return
		case id%1024 == 0:
			time.Sleep(5 * time.Millisecond)
		}
	}
}
