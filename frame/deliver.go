package frame

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/inmemory"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// converter copies a batch of flat columns out of the engine. All workers call it at once.
type converter[T any] func(*vector.Batch) (T, error)

// conversion makes the converter for a result, once its columns are known.
type conversion[T any] func(job *exec.Job, schema types.Schema) (converter[T], error)

func (convert converter[T]) apply(batch *vector.Batch) (T, *vector.Batch, error) {
	flat := &vector.Batch{Columns: list.Map(batch.Columns, (*vector.Vector).Flat), Len: batch.Len}
	item, err := convert(flat)
	return item, flat, err
}

// gather runs an optimized plan, and returns all that convert makes of its batches, in order.
func gather[T any](job *exec.Job, runner logical.Runner, root plan.Node, convert converter[T]) (all []T, err error) {
	sink := &gatherer[T]{convert: convert, byMorsel: map[int][]T{}}
	if err := runner.Run(job, root, sink); err != nil {
		return nil, err
	}
	for _, morsel := range slices.Sorted(maps.Keys(sink.byMorsel)) {
		all = append(all, sink.byMorsel[morsel]...)
	}
	return all, nil
}

type gatherer[T any] struct {
	convert  converter[T]
	mu       sync.Mutex
	byMorsel map[int][]T
}

func (g *gatherer[T]) Open(w *exec.Worker) (exec.Consumer, error) {
	return exec.PushFunc(func(batch *vector.Batch) error {
		item, _, err := g.convert.apply(batch)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.byMorsel[w.Morsel] = append(g.byMorsel[w.Morsel], item)
		return err
	}), nil
}

// readAhead bounds the bytes of a stream that all workers together hold while they wait for their turns.
const readAhead = 16 << 20

// stream yields what the conversion makes of the frame's batches, in order, and then an error if there is one.
// The job runs beside the loop, a bounded distance ahead, and has ended when the loop does.
func stream[T any](ctx context.Context, df DataFrame, name string, start conversion[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		// The job's own check could not tell who started its goroutine's parent.
		if df.check() == nil && df.engine.scheduler.IsWorker(ctx) {
			yield(none, errNestedAction)
			return
		}
		ctx, cancel := context.WithCancel(ctx)
		items := make(chan T, 4)
		var outcome error
		go func() {
			defer close(items)
			outcome = df.act(ctx, name, func(job *exec.Job, root plan.Node) error {
				convert, err := start(job, plan.SchemaOf(root.Output()))
				if err != nil {
					return err
				}
				return df.engine.runner.Run(job, root, &streamer[T]{convert: convert, items: items})
			})
		}()
		defer func() {
			cancel()
			for range items { //nolint:revive // waits for the job to end
			}
		}()
		for item := range items {
			if !yield(item, nil) {
				return
			}
		}
		if outcome != nil {
			yield(none, outcome)
		}
	}
}

type streamer[T any] struct {
	convert converter[T]
	items   chan<- T
	turns   exec.Turns
}

func (s *streamer[T]) Open(w *exec.Worker) (exec.Consumer, error) {
	return &streamWorker[T]{streamer: s, w: w}, nil
}

type streamWorker[T any] struct {
	*streamer[T]
	w         *exec.Worker
	held      []T
	heldBytes int64
}

func (s *streamWorker[T]) Push(batch *vector.Batch) error {
	item, flat, err := s.convert.apply(batch)
	if err != nil {
		return err
	}
	// A converted batch has a cost of its own, however few its rows.
	const perColumn = 512
	s.held = append(s.held, item)
	s.heldBytes += inmemory.SizeOf(flat.Columns) + perColumn*int64(1+len(flat.Columns))
	if s.heldBytes < readAhead/int64(s.w.Job.Threads()) && !s.turns.Mine(s.w) {
		return nil
	}
	return s.send()
}

func (s *streamWorker[T]) Flush() error {
	if err := s.send(); err != nil {
		return err
	}
	return s.turns.Pass(s.w)
}

func (s *streamWorker[T]) send() error {
	if err := s.turns.Wait(s.w); err != nil {
		return err
	}
	for _, item := range s.held {
		if err := s.sendOne(item); err != nil {
			return err
		}
	}
	clear(s.held)
	s.held, s.heldBytes = s.held[:0], 0
	return nil
}

func (s *streamWorker[T]) sendOne(item T) error {
	select {
	case s.items <- item:
		return nil
	default:
	}
	return s.w.AwaitCaller(func() error {
		select {
		case s.items <- item:
			return nil
		case <-s.w.Context().Done():
			return s.w.Err()
		}
	})
}
