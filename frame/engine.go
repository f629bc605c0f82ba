package frame

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/internal/physical/usercode"
)

// Engine runs queries. Many goroutines may use one at once, and their queries share its cores and its memory budget.
type Engine struct {
	scheduler *exec.Scheduler
	runner    physical.Runner
	// detach is set if the engine has a cluster.
	detach     func() error
	stores     mounts.Stores
	connectors connectors
	library    *library
	caches     cache.Set
	events     *eventBus
	extensions usercode.Set

	// life is cancelled by Close.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	close   func() error

	mu       sync.Mutex
	config   configuration
	initial  configuration
	cleanups []func()
}

// NewEngine starts an engine, which the caller must close.
func NewEngine(options ...Option) (*Engine, error) {
	s := setup{stores: mounts.Stores{}, connectors: connectors{}, events: &eventBus{}}
	for _, option := range options {
		option(&s)
	}
	e := &Engine{stores: s.stores, connectors: s.connectors, events: s.events, extensions: s.extensions}
	e.config = configuration{Settings: settings.Default(), connectors: s.connectors}
	var warnings []string
	for _, s := range s.settings {
		warning, err := e.config.set(s.key, s.value)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, warning)
	}
	e.initial = e.config
	if e.stores[mounts.Standard] == nil {
		pipes := &mounts.Pipes{Folder: e.config.SpillFolder}
		e.stores[mounts.Standard] = pipes
		e.onClose(pipes.Close)
	}
	e.scheduler = exec.NewScheduler(e.config.Threads, e.config.MemoryLimit)
	if err := e.extensions.Register(e.scheduler.Functions); err != nil {
		return nil, err
	}
	if len(e.events.handlers) > 0 {
		e.scheduler.OnEvent, e.scheduler.MeasureSteps = e.events.publish, e.events.logged
	}
	for _, warning := range warnings {
		e.warn(warning)
	}
	if err := e.attach(s.cluster); err != nil {
		return nil, err
	}
	e.library = newLibrary(e, s.catalog)
	if closer, ok := s.catalog.(io.Closer); ok {
		e.onClose(func() { _ = closer.Close() }) // each change was made, or failed, with its statement
	}
	if s.ownProcess {
		e.onClose(e.scheduler.Memory.BoundGoHeap())
	}
	e.life, e.end = context.WithCancel(context.Background())
	e.close = sync.OnceValue(e.shutDown)
	return e, nil
}

// Close stops the actions that are under way, waits for them, and frees all that the engine holds. Results that were
// already returned stay valid. Closing twice is harmless.
func (e *Engine) Close() error { return e.close() }

func (e *Engine) shutDown() error {
	e.mu.Lock()
	e.end()
	e.mu.Unlock()
	e.running.Wait()
	e.release()
	e.scheduler.Memory.Trim()
	if e.detach != nil {
		return errors.Join(e.detach(), e.events.err())
	}
	return e.events.err()
}

// release frees what the engine's jobs have left.
func (e *Engine) release() {
	for _, cleanup := range slices.Backward(e.cleanups) {
		cleanup()
	}
	e.caches.Close()
}

// onClose has cleanup called when the engine closes, after its last job. Call it from a job, or from NewEngine.
func (e *Engine) onClose(cleanup func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.cleanups = append(e.cleanups, cleanup)
}

// job does work as one job, under the settings of this moment. A panic in work fails only the job.
func (e *Engine) job(ctx context.Context, name string, work func(*exec.Job) error) (err error) {
	if e.scheduler.IsWorker(ctx) {
		return errNestedAction
	}
	config, err := e.admit()
	if err != nil {
		return err
	}
	defer e.running.Done()
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.life, cancel)()

	ctx = e.filesUnder(config).Within(ctx)
	job := e.scheduler.Start(exec.WithSecrets(ctx, e.library.session.Secrets()), name, config)
	if len(e.extensions) > 0 {
		job.ExpectGarbage()
	}
	err = job.Start(func() error { return work(job) })()
	if errors.Is(err, context.Canceled) && e.life.Err() != nil {
		err = ErrClosed
	}
	job.End(err)
	return err
}

func (e *Engine) admit() (settings.Settings, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.life.Err() != nil {
		return settings.Settings{}, ErrClosed
	}
	e.running.Add(1)
	return e.config.Settings, nil
}

// warn reports something that belongs to no job, unless the message is empty.
func (e *Engine) warn(message string) {
	if message != "" {
		e.scheduler.Warn(message)
	}
}
