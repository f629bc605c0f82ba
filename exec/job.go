package exec

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/function"
)

// concurrentIO bounds the blocking calls that one engine has under way, and so its open files.
const concurrentIO = 16

// Scheduler holds what all jobs of an engine share: its cores, its memory budget and its event log.
type Scheduler struct {
	Memory    *Pool
	Functions *Functions
	// OnEvent, if set, is told what jobs do. It is called from many goroutines.
	OnEvent func(eventlog.Event)
	// MeasureSteps has the rows, time and spill of each step counted.
	MeasureSteps bool

	cores     chan int // the numbers of the idle cores
	io        chan struct{}
	jobs      atomic.Int64
	admission *admission
	// coreReleased is when a core last fell idle, in Unix nanoseconds.
	coreReleased atomic.Int64
	// onDisk is the bytes in all spill files.
	onDisk  atomic.Int64
	workers goroutineSet

	// See [Job.ExpectGarbage].
	ballasting sync.Once
	ballast    []byte
}

// NewScheduler returns a scheduler that computes on at most the given number of threads at a time.
func NewScheduler(threads int, memoryLimit int64) *Scheduler {
	s := &Scheduler{
		Memory:    memory.NewPool(memoryLimit),
		Functions: function.NewRegistry(),
		cores:     make(chan int, threads),
		io:        make(chan struct{}, concurrentIO),
		admission: newAdmission(threads, memoryLimit),
	}
	for core := range threads {
		s.cores <- core
	}
	return s
}

// Job is one action on a frame, or one SQL statement: the stages that it runs, one after another, and their memory.
type Job struct {
	Settings  Settings
	Functions *Functions
	// Memory holds what outlives a stage, and is freed when the job ends.
	Memory *Scope
	// Task is the number of the cluster's task that the job is, if it is one.
	Task int

	// semantics is a copy, since a cached plan points to it after the job has ended.
	semantics *settings.Semantics
	ctx       context.Context
	cancel    context.CancelFunc
	scheduler *Scheduler
	id        int64
	budget    int64
	stages    atomic.Int64
	started   time.Time
	pending   sync.WaitGroup
	// Any goroutine may have to spill, so the next task to finish reports the bytes.
	spilled, unreportedSpill atomic.Int64

	mu       sync.Mutex
	cleanups []func()
	// readerBytes is the most that a reader of any of the job's scans holds.
	readerBytes int64

	secretsMu sync.Mutex
	secrets   censor
}

type titleKey struct{}

type title struct {
	name   string
	labels map[string]string
}

// Named returns a context whose jobs have a name and labels in the event log.
func Named(ctx context.Context, name string, labels map[string]string) context.Context {
	return context.WithValue(ctx, titleKey{}, title{name, maps.Clone(labels)})
}

// isStalled reports whether some core is idle, and no task has ended for a while. It says so once in that while.
func (s *Scheduler) isStalled(while time.Duration) bool {
	since, now := s.coreReleased.Load(), time.Now().UnixNano()
	return len(s.cores) > 0 && time.Duration(now-since) >= while && s.coreReleased.CompareAndSwap(since, now)
}

// Start begins a job, which the caller must end. It waits while other jobs have all shares of the budget.
func (s *Scheduler) Start(ctx context.Context, name string, config Settings) *Job {
	semantics := config.Semantics
	j := &Job{
		Settings:  config,
		semantics: &semantics,
		Functions: s.Functions,
		Memory:    s.Memory.NewScope("the job"),
		scheduler: s,
		budget:    s.admission.enter(ctx, s.isStalled),
		id:        s.jobs.Add(1),
		started:   time.Now(),
	}
	j.ctx, j.cancel = context.WithCancel(j.Settings.Within(ctx))
	j.Conceal(secretsOf(ctx)...)
	given, _ := ctx.Value(titleKey{}).(title)
	j.emit(eventlog.Event{
		Event: "job_start", Name: cmp.Or(given.name, name), Labels: given.labels, StartMicros: j.started.UnixMicro(),
		Grant: &eventlog.Grant{Threads: cap(s.cores), MemoryLimitBytes: j.budget},
	})
	return j
}

// Context returns the job's context, which is cancelled when it ends.
func (j *Job) Context() context.Context { return j.ctx }

// Env returns what the job's expressions are typed and evaluated in.
func (j *Job) Env() Env {
	return Env{Functions: j.Functions, Semantics: j.semantics, Now: j.started, Memory: j.Memory}
}

// Threads returns the most workers that a stage has.
func (j *Job) Threads() int { return cap(j.scheduler.cores) }

// ExpectReaders says that each worker of a scan may hold so many bytes, which cannot spill.
func (j *Job) ExpectReaders(bytes int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.readerBytes = max(j.readerBytes, bytes)
}

// workers returns how many a stage may have: so few that their readers leave most of the budget to the operators.
func (j *Job) workers() int {
	const readersShare = 3
	j.mu.Lock()
	defer j.mu.Unlock()
	return int(min(max(j.budget/readersShare/max(j.readerBytes, 1), 1), int64(j.Threads())))
}

// Resources is what one process has for a stage.
type Resources struct {
	Budget  int64
	Threads int
}

// Resources returns the job's budget and threads.
func (j *Job) Resources() Resources { return Resources{Budget: j.budget, Threads: j.Threads()} }

// Budget returns the bytes by which the job's operators size their tables and buffers.
func (j *Job) Budget() int64 { return j.budget }

// Defer has cleanup called when the job ends, before its memory is freed. The last one given is called first.
func (j *Job) Defer(cleanup func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.cleanups = append(j.cleanups, cleanup)
}

// Warn tells the user of something that does not stop the job.
func (j *Job) Warn(message string) {
	j.emit(eventlog.Event{Event: "warning", Message: message, StartMicros: time.Now().UnixMicro()})
}

// End stops what the job still has under way, frees all that it holds, and records its outcome.
func (j *Job) End(outcome error) {
	j.cancel()
	j.pending.Wait()
	for i := len(j.cleanups) - 1; i >= 0; i-- {
		j.cleanups[i]()
	}
	j.Memory.Close()
	j.scheduler.admission.leave(j.budget)
	j.emit(eventlog.Event{Event: "job_end", Message: j.errorText(outcome),
		StartMicros: j.started.UnixMicro(), EndMicros: time.Now().UnixMicro()})
}
