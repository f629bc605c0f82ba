package aggregate

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/kernel/hashtable"
)

const (
	largestPartialTable = 64 << 20
	// A table of at most fewGroups is emptied after each morsel. That costs little, and makes sums of floats the same
	// whichever worker took which morsel.
	fewGroups = 4 << 10
	// At trialGroups, a table that has merged almost no rows is given up.
	trialGroups = 128 << 10
	// Where equal keys come together, a table is emptied at clusteredGroups. Fewer may well come round again in the
	// next file.
	clusteredGroups = 200 << 10
	// A table that was given up is tried again after this many rows, in case the data has changed.
	retryRows = 8 << 20
)

// Partial returns the sink of the first stage. It folds rows into states, and writes those to the store by the router.
func (s Spec) Partial(store *shuffle.Store, newRouter func(*exec.Worker) (shuffle.Router, error)) exec.Sink {
	return partialSink{Spec: s, store: store, next: store.Sink(newRouter)}
}

type partialSink struct {
	Spec
	store *shuffle.Store
	next  exec.Sink
}

func (s partialSink) Open(w *exec.Worker) (exec.Consumer, error) {
	calls, err := s.bind(w.Job)
	if err != nil {
		return nil, err
	}
	p := &partial{
		ordered:    slices.ContainsFunc(calls, func(c function.BoundAggregate) bool { return c.Ordered }),
		growing:    slices.ContainsFunc(calls, func(c function.BoundAggregate) bool { return c.Bag != nil }),
		summarizes: slices.ContainsFunc(calls, func(c function.BoundAggregate) bool { return c.Bag != nil && c.Bag.Lossy }),
		limit:      min(w.Job.Budget()/int64(8*w.Job.Threads()), largestPartialTable),
		table: newTable(w, typesOf(s.Keys), s.store.Types(),
			calls, func(c function.BoundAggregate) newAccumulator { return c.NewPartial }),
	}
	p.direct = hashtable.NewDirect(w.Memory.Child("an aggregate's table"), p.keyTypes, p.limit/2)
	if w.Job.Settings.ForceSpill {
		p.limit = 0
	}
	exprs := slices.Clone(s.Keys)
	for _, call := range s.Calls {
		exprs = append(exprs, call.Unaliased().Args...)
		p.argEnds = append(p.argEnds, len(exprs))
	}
	if p.values, err = w.Env().CompileAll(exprs, s.Input, &w.Position); err != nil {
		return nil, err
	}
	next, err := s.next.Open(w)
	p.next, _ = next.(stateWriter)
	return p, err
}

type stateWriter interface {
	exec.Consumer
	exec.Flusher
	exec.Finisher
}

type partial struct {
	*table
	// values computes the keys, and then the arguments of each call, which end at argEnds.
	values           *scalar.Projection
	argEnds          []int
	next             stateWriter
	ordered, growing bool
	// summarizes is set if a result depends on which rows share a state. No morsel may then affect the next.
	summarizes bool
	limit      int64

	// folded counts the rows in the table. passing counts the rows that are still to bypass it, each as its own state.
	folded, passing int
	ownGroups       []int32
	pieces          vector.Cutter
}

func (p *partial) Push(batch *vector.Batch) error {
	step := p.step
	if p.groups == nil {
		step = rowsOf(p.job, callBytes*len(p.argEnds))
	}
	for from := 0; from < batch.Len; from += step {
		if err := p.values.Each(p.pieces.Piece(batch, from, min(from+step, batch.Len)), p.fold); err != nil {
			return err
		}
	}
	return nil
}

func (p *partial) fold(_, values *vector.Batch) error {
	if p.passing > 0 {
		return p.pass(values)
	}
	before := p.len
	groups, err := p.assign(values.Columns[:len(p.keyTypes)], values.Len)
	if err != nil {
		return err
	}
	if err := p.update(groups, values); err != nil {
		return err
	}
	p.folded += values.Len
	merging := float64(p.folded) / float64(p.len) // rows per group
	full := p.scope.Total() > p.limit
	futile := before < trialGroups && p.len >= trialGroups && merging < 1.02 || full && p.len > fewGroups && merging < 1.3
	if futile {
		p.passing = retryRows
	}
	if futile || full || p.keepsRows() || p.len > clusteredGroups && merging > 1.5 && areRecent(groups, before) {
		return p.empty()
	}
	return nil
}

// areRecent reports whether a fair batch has only groups that are new, or that the batch before it may have made.
func areRecent(groups []int32, known int) bool {
	if len(groups) < vector.BatchRows/4 {
		return false
	}
	oldest, _ := simd.Extremes(groups)
	return int(oldest) >= known-len(groups)
}

// keepsRows reports whether the states grow with every row, as a median's do. Keeping those saves nothing, and they are
// far quicker to put in order while they fit the cache.
func (p *partial) keepsRows() bool {
	const cacheBytes, bytesPerRow, rowsPerGroup = 2 << 20, 8, 32
	return p.growing && p.folded > rowsPerGroup*p.len && p.scope.Held() > max(cacheBytes, bytesPerRow*int64(p.folded))
}

func (p *partial) update(groups []int32, values *vector.Batch) error {
	from := len(p.keyTypes)
	for i, accumulator := range p.accumulators {
		args := vector.Batch{Columns: values.Columns[from:p.argEnds[i]]}
		if err := accumulator.Update(groups, args.Flatten(), values.Len); err != nil {
			return err
		}
		from = p.argEnds[i]
	}
	return nil
}

// pass makes each row a group of its own.
func (p *partial) pass(values *vector.Batch) error {
	p.passing -= values.Len
	p.ownGroups = vector.Sequence(p.ownGroups, 0, values.Len)
	if err := p.grow(values.Len); err != nil {
		return err
	}
	if err := p.update(p.ownGroups, values); err != nil {
		return err
	}
	defer p.resetAccumulators()
	return p.write(values.Flatten()[:len(p.keyTypes)])
}

func (p *partial) empty() error {
	if p.folded == 0 {
		return nil
	}
	p.folded = 0
	defer p.reset()
	return p.write(p.keys())
}

// write gives the states to the store. Those of a small table need no measuring.
func (p *partial) write(keys []*vector.Vector) error {
	if p.scope.Total() <= vector.BatchBytes/2 {
		return p.emit(keys, nil, p.next.Push)
	}
	return p.emit(keys, p.out.Columns, p.next.Push)
}

func (p *partial) Flush() error {
	if p.summarizes {
		p.passing = 0
	}
	if p.ordered || p.summarizes || p.len <= fewGroups {
		if err := p.empty(); err != nil {
			return err
		}
	}
	return p.next.Flush()
}

func (p *partial) Finish() error {
	if err := p.empty(); err != nil {
		return err
	}
	return p.next.Finish()
}
