package window

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/types"
)

// aggregate evaluates any aggregate function over frames. Rows that share a frame share its result.
type aggregate struct {
	function.BoundAggregate
	frame
	args []argument
	// scope holds the accumulators of one step.
	scope  *memory.Scope
	folder folder
	// ordered, if set, takes the place of folder for frames that are not short.
	ordered     *orderedFold
	overlapping bool
	entries     *cursor
	steps       *stepper

	// last is the frame of the last row of the step before, and the last of results is its result.
	last            span
	results, spare  *vector.Builder
	frames          []span
	codes, sequence []int32

	gatherer
	columns              []*vector.Vector
	states, emitted, out *vector.Vector
}

// folder is a way to fold frames.
type folder interface {
	// restart is called for each new buffer.
	restart()
	// fold gives a final accumulator the states of the frames, whose groups count up from 0. It may change them.
	fold(final function.Accumulator, frames []span) error
}

func (c *consumer) newAggregate(call Call) (evaluator, error) {
	job := c.worker.Job
	bound, err := job.Env().BindAggregate(call.Call)
	if err != nil {
		return nil, err
	}
	scope := c.worker.Memory.Child("a window's aggregate")
	a := &aggregate{
		BoundAggregate: bound, frame: c.newFrame(call.Frame), args: list.Map(call.Call.Args, c.argument),
		scope: scope.Child("a window's aggregate"), overlapping: overlap(call.Frame),
		entries: c.buffer.newCursor(), steps: c.steps,
		results: vector.NewBuilder(scope, bound.Result), spare: vector.NewBuilder(scope, bound.Result),
		columns: list.Map(call.Call.Args, func(arg expr.Expr) *vector.Vector { return vector.New(arg.Type) }),
		states:  vector.New(bound.State), emitted: vector.New(bound.Result), out: vector.New(bound.Result),
	}
	c.steps.rowBytes += bound.GroupBytes
	if running, ok := function.AsRunning(bound.NewPartial(scope)); ok && call.Frame.Start.Kind == expr.UnboundedPreceding {
		a.folder = &runningFold{aggregate: a, partial: running, rows: c.buffer.newCursor()}
		return a.evaluate, nil
	}
	a.folder = c.newTree(a)
	if bag := bound.Bag; a.overlapping && bag != nil && (bag.Ranks != nil || bag.Top > 0) {
		a.ordered = c.newOrderedFold(a)
		c.steps.rowBytes += pickBytes * (bound.GroupBytes/4 + min(bag.Top, vector.BatchBytes/pickBytes))
	} else if a.overlapping && slices.ContainsFunc(growing, bound.State.Contains) {
		c.steps.paced = true
	}
	return a.evaluate, nil
}

const (
	// Frames of up to shortFrame rows are quicker to fold one by one than to keep in order.
	shortFrame = 8
	// pickBytes is what an orderedFold takes for each value that it picks.
	pickBytes = 64
)

// widestValue returns the most bytes that the arguments take in a row of the buffer, beyond a few words.
func (a *aggregate) widestValue() (bytes int) {
	for _, arg := range a.args {
		bytes += a.steps.widestOf(arg)
	}
	return bytes
}

// growing are the kinds of which a state may grow with its frame.
var growing = []types.Kind{types.KindArray, types.KindMap, types.KindBinary}

// overlap reports whether frames that differ can share rows.
func overlap(f expr.Frame) bool {
	whole := f.Start.Kind == expr.UnboundedPreceding && f.End.Kind == expr.UnboundedFollowing
	return !whole && (f.Start.Kind != expr.CurrentRow || f.End.Kind != expr.CurrentRow)
}

func (a *aggregate) evaluate(s *step) (*vector.Vector, error) {
	starts, ends, err := a.locate(s)
	if err != nil {
		return nil, err
	}
	if s.first == 0 {
		a.last = span{from: -1}
		a.folder.restart()
		if a.ordered != nil {
			a.ordered.restart()
		}
	}
	reused := a.last.from == starts[0] && a.last.to == max(starts[0], ends[0])
	a.listFrames(starts, ends, reused)
	if len(a.frames) == 0 {
		vector.Fill(a.codes, int32(a.results.Len()-1))
	} else if err := a.compute(s, reused); err != nil {
		return nil, err
	}
	a.out.SetDictionary(a.results.Vector(), a.codes, nil)
	return a.out, nil
}

// listFrames lists the frames that have no result yet, and gives each row the place of its result.
func (a *aggregate) listFrames(starts, ends []int64, reused bool) {
	a.codes = vector.Sized(a.codes, len(starts))
	a.frames = a.frames[:0]
	last, offset := a.last, int32(vector.Bit(reused))
	for i, start := range starts {
		if end := max(start, ends[i]); start != last.from || end != last.to {
			last = span{from: start, to: end, group: int32(len(a.frames))}
			a.frames = append(a.frames, last)
		}
		a.codes[i] = int32(len(a.frames)) - 1 + offset
	}
	a.last = last
}

func (a *aggregate) compute(s *step, reused bool) error {
	defer a.scope.Reset()
	a.results, a.spare = a.spare, a.results
	a.results.Reset()
	if reused {
		if err := a.results.AppendRows(a.spare.Vector(), []int32{int32(a.spare.Len() - 1)}); err != nil {
			return err
		}
	}
	longest := int64(0)
	for i := 0; a.Bag != nil && i < len(a.frames); i++ {
		longest = max(longest, a.frames[i].to-a.frames[i].from)
	}
	switch {
	case a.ordered != nil && longest > shortFrame:
		return a.ordered.fold(a.frames)
	case !a.overlapping && a.isLarge(longest):
		for _, f := range a.frames {
			if err := a.foldLarge(f); err != nil {
				return err
			}
		}
		return nil
	}
	final := a.NewFinal(a.scope)
	n := len(a.frames)
	if err := final.Grow(n); err != nil {
		return err
	}
	if err := a.folder.fold(final, a.frames); err != nil {
		return err
	}
	if err := final.Emit(a.emitted, 0, n); err != nil {
		return err
	}
	s.heldBytes += a.scope.Total()
	return a.results.Append(a.emitted)
}

// update folds the rows of the spans into their groups of a partial accumulator.
func (a *aggregate) update(partial function.Accumulator, c *cursor, spans []span) error {
	return a.gather(c, spans, func(rows, groups []int32) error {
		return partial.Update(groups, a.arguments(c, rows), len(rows))
	})
}

// arguments returns those of some rows of the cursor's batch.
func (a *aggregate) arguments(c *cursor, rows []int32) []*vector.Vector {
	for i, arg := range a.args {
		a.columns[i].Gather(arg.of(c.batch).Flat(), rows)
	}
	return a.columns
}

// firstGroups returns the numbers below n.
func (a *aggregate) firstGroups(n int) []int32 {
	if len(a.sequence) < n {
		a.sequence = vector.Sequence(a.sequence, 0, n)
	}
	return a.sequence[:n]
}

// forward folds n groups of a partial accumulator, from the given one on, into the first n of a final one.
func (a *aggregate) forward(final, partial function.Accumulator, from, n int) error {
	if err := partial.Emit(a.states, from, from+n); err != nil {
		return err
	}
	return final.Update(a.firstGroups(n), []*vector.Vector{a.states}, n)
}

// runningFold folds frames that start where their partitions do: each is the one before it, and some more rows.
type runningFold struct {
	*aggregate
	// Group 0 of partial holds the state of previous, which is the last frame folded.
	partial   function.Running
	previous  span
	rows      *cursor
	added     []span
	continues []bool
}

func (r *runningFold) restart() { r.previous = span{from: -1} }

func (r *runningFold) fold(final function.Accumulator, frames []span) error {
	if err := r.partial.Grow(len(frames) + 1); err != nil {
		return err
	}
	r.continues = append(r.continues[:0], false)
	r.added = r.added[:0]
	for _, f := range frames {
		added := span{from: f.from, to: f.to, group: f.group + 1}
		continues := f.from == r.previous.from
		if continues {
			added.from = r.previous.to
		}
		r.continues = append(r.continues, continues)
		r.previous = f
		if added.from < added.to {
			r.added = append(r.added, added)
		}
	}
	if err := r.update(r.partial, r.rows, r.added); err != nil {
		return err
	}
	r.partial.Accumulate(r.continues)
	defer r.partial.Restart(len(frames))
	return r.forward(final, r.partial, 1, len(frames))
}
