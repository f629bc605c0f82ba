package window

import (
	"cmp"
	"slices"

	"github.com/keel/keel/exec/sort/mergesort"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/types"
)

// A percentile or a mode needs all values of its frame, and to fold each frame anew would be quadratic. So a stretch of
// rows, twice as long as the frame that opens it, is sorted by value once, which gives each row a key. A tally of the
// keys then follows the frame as rows enter and leave it, and names the few values that decide the result. The stretch
// is kept twice, by value and by position, in buffers that spill.

// leastStretch spreads the cost of starting a stretch over enough rows.
const leastStretch, forcedStretch = 2 << 10, 20

// The columns of the entries by value, and of those by position.
const (
	valueColumn, keyColumn = 0, 0
	weightColumn           = 1
	positionColumn         = 2
)

var keyedTypes = []types.Type{types.Long, types.Long, types.Long}

// tally keeps count of the entries of a frame, by their keys.
type tally interface {
	// index gives keys to the next entries in the order of their values, and returns the entries to keep.
	index(entries *vector.Batch, keys []int64) (*vector.Batch, error)
	// start makes the tally that of an empty frame, once all entries have keys.
	start() error
	// add counts an entry, or with a negative weight takes it back.
	add(key, weight int64) error
	// choose appends the entries that decide the frame's result.
	choose(picks []pick) []pick
	// locate returns the row of the entries by value that a pick stands for. It leaves the cursor at that row.
	locate(byValue *cursor, p pick, frame span) (int64, error)
}

// pick is an entry that a tally has chosen, and the weight that it is to have.
type pick struct {
	key, rank, weight int64
	// frame is the number of the step's frame, and place the pick's own.
	frame, place int32
}

// orderedFold gives the results of a percentile or a mode over frames that overlap.
type orderedFold struct {
	*aggregate
	newTally func(rows int64) tally

	// The stretch ends before the row end.
	end                 int64
	tally               tally
	tallyScope          *memory.Scope
	byValue, byPosition *rowBuffer
	values              *cursor
	entering, leaving   entryCursor

	picks         []pick
	spans         []vector.Span
	rows, places  []int32
	picked        *vector.Builder
	keyed, chosen *vector.Batch
}

// entryCursor is at the first of the entries by position that an end of the frame has not passed.
type entryCursor struct {
	*cursor
	row int64
}

func (c *consumer) newOrderedFold(a *aggregate) *orderedFold {
	scope := c.worker.Memory.Child("a window's aggregate")
	o := &orderedFold{
		aggregate: a, tallyScope: scope.Child("a window's counts of values"),
		byValue: c.newBuffer(append(slices.Clone(a.Bag.Columns), types.Long)), byPosition: c.newBuffer(keyedTypes),
		picked: vector.NewBuilder(scope, a.Bag.Columns[valueColumn]),
		keyed:  vector.NewBatch(keyedTypes), chosen: vector.NewBatch(a.Bag.Columns),
	}
	o.newTally = func(rows int64) tally { return newRankTally(o.tallyScope, a.Bag.Ranks, rows) }
	if a.Bag.Ranks == nil {
		o.newTally = func(int64) tally { return newModeTally(o.tallyScope, a.Bag.Top, o.byValue.columnTypes) }
	}
	o.values = o.byValue.newCursor()
	o.entering.cursor, o.leaving.cursor = o.byPosition.newCursor(), o.byPosition.newCursor()
	return o
}

func (o *orderedFold) restart() { o.end = 0 }

// fold appends the results of the frames.
func (o *orderedFold) fold(frames []span) error {
	for len(frames) > 0 {
		if frames[0].to > o.end || o.end == 0 {
			if err := o.startStretch(frames[0]); err != nil {
				return err
			}
		}
		n := slices.IndexFunc(frames, func(f span) bool { return f.to > o.end })
		if n < 0 {
			n = len(frames)
		}
		if err := o.foldInStretch(frames[:n]); err != nil {
			return err
		}
		frames = frames[n:]
	}
	return nil
}

func (o *orderedFold) startStretch(first span) error {
	source := o.entries.buffer
	least := int64(leastStretch)
	if source.worker.Job.Settings.ForceSpill {
		least = forcedStretch
	}
	o.end = min(first.to+(first.to-first.from)+least, source.len)
	o.byValue.reset()
	o.byPosition.reset()
	o.tallyScope.Reset()
	o.tally, o.entering.row, o.leaving.row = o.newTally(o.end-first.from), 0, 0

	byValue := mergesort.New(source.worker, o.byValue.columnTypes, valueColumn, o.Bag.Orders)
	defer byValue.Close()
	byPosition := mergesort.New(source.worker, keyedTypes, positionColumn, make([]sortkey.Order, 1))
	defer byPosition.Close()
	if err := o.readEntries(span{from: first.from, to: o.end}, true, byValue.Push); err != nil {
		return err
	}
	err := byValue.Read(func(entries *vector.Batch) error {
		keys := o.keyed.Columns[keyColumn]
		keys.Reset(entries.Len)
		kept, err := o.tally.index(entries, vector.Values[int64](keys))
		if err == nil && kept.Len > 0 {
			err = o.byValue.append(kept)
		}
		if err != nil {
			return err
		}
		o.keyed.Len = entries.Len
		copy(o.keyed.Columns[weightColumn:], entries.Columns[weightColumn:])
		return byPosition.Push(o.keyed)
	})
	if err == nil {
		err = byPosition.Read(o.byPosition.append)
	}
	if err != nil {
		return err
	}
	return cmp.Or(o.byValue.seal(), o.byPosition.seal(), o.tally.start())
}

func (o *orderedFold) foldInStretch(frames []span) error {
	o.picks, o.spans = o.picks[:0], o.spans[:0]
	for i, f := range frames {
		if err := o.entering.pass(f.to, o.tally, 1); err != nil {
			return err
		}
		if err := o.leaving.pass(f.from, o.tally, -1); err != nil {
			return err
		}
		first := len(o.picks)
		o.picks = o.tally.choose(o.picks)
		for place := first; place < len(o.picks); place++ {
			o.picks[place].frame, o.picks[place].place = int32(i), int32(place)
		}
		o.spans = append(o.spans, vector.Span{Start: int32(first), Len: int32(len(o.picks) - first)})
	}
	if err := o.fetch(frames); err != nil {
		return err
	}
	o.emitted.Reset(len(frames))
	if err := o.Bag.Finish(o.emitted, o.spans, o.chosen.Columns); err != nil {
		return err
	}
	return o.results.Append(o.emitted)
}

// pass counts the entries before a position, each with its weight times the sign.
func (c *entryCursor) pass(position int64, t tally, sign int64) error {
	for c.row < c.buffer.len {
		if err := c.seek(c.row); err != nil {
			return err
		}
		keys, weights, positions := longs(c.batch, keyColumn), longs(c.batch, weightColumn), longs(c.batch, positionColumn)
		for i := c.row - c.first; i < int64(len(keys)); i++ {
			if positions[i] >= position {
				return nil
			}
			if err := t.add(keys[i], sign*weights[i]); err != nil {
				return err
			}
			c.row++
		}
	}
	return nil
}

func longs(batch *vector.Batch, column int) []int64 {
	return vector.Values[int64](batch.Columns[column])
}

// fetch makes chosen the values and weights of the picks.
func (o *orderedFold) fetch(frames []span) error {
	if o.byValue.store != nil {
		// Each block is then read once.
		slices.SortFunc(o.picks, func(a, b pick) int { return cmp.Compare(a.key, b.key) })
	}
	o.chosen.Columns[weightColumn].Reset(len(o.picks))
	weights := longs(o.chosen, weightColumn)
	o.picked.Reset()
	o.places, o.rows = vector.Sized(o.places, len(o.picks)), o.rows[:0]
	for i, p := range o.picks {
		row, err := o.tally.locate(o.values, p, frames[p.frame])
		if err != nil {
			return err
		}
		weights[p.place], o.places[p.place] = p.weight, int32(i)
		// Rows of a store must be copied before the cursor moves on.
		o.rows = append(o.rows, int32(row-o.values.first))
		if o.byValue.store != nil || i == len(o.picks)-1 {
			if err := o.picked.AppendRows(o.values.batch.Columns[valueColumn], o.rows); err != nil {
				return err
			}
			o.rows = o.rows[:0]
		}
	}
	o.chosen.Columns[valueColumn].Gather(o.picked.Vector(), o.places)
	return nil
}
