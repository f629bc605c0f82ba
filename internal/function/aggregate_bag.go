package function

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel/hashtable"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/types"
)

// A bag is an accumulator that keeps its rows: all groups share one log, through which each group's entries are
// chained. It emits an array of structs for each group, which is also the state of the aggregates built on it.

// Bag describes an aggregate whose state is an array of entries, for operators that cannot hold them all.
type Bag struct {
	Columns []types.Type
	Finish  bagFinisher
	// Swelling bounds the memory that the final step takes for each byte of states.
	Swelling int64
	// Lossy marks a partial step that may sum up a group's rows in fewer entries.
	Lossy bool

	// FinishLarge, if set, finishes a group that does not fit in memory. It may ask for the entries sorted, by the columns
	// from FirstKey on.
	FinishLarge largeFinisher
	FirstKey    int
	Orders      []sortkey.Order

	// Where entries are a value and its weight, a few of them may decide the result.
	// Ranks, if set, appends the ranks of those values among so many rows, counted from 0 and ascending.
	Ranks func(ranks []int64, rows int64) []int64
	// Top, if set, is how many of the most frequent values they are. Of equally frequent ones the first in order count.
	Top int
}

// bagSwelling allows for a hash table of the values while it grows.
const bagSwelling = 12

// chain is a group's latest entry in the log, and its number of entries.
type chain struct{ last, length int32 }

type chains struct {
	perGroup[chain]
	// previous holds, for each entry, the one before it in its group.
	previous []int32
	// entries and fields hold what was last emitted.
	entries []int32
	fields  []columnBuffer
}

// link adds the log's new entries to their groups.
func (c *chains) link(groups []int32) (err error) {
	first := len(c.previous)
	if c.previous, err = memory.Resize(c.scope, c.previous, first+len(groups)); err != nil {
		return err
	}
	for i, group := range groups {
		state := &c.states[group]
		c.previous[first+i] = state.last
		*state = chain{int32(first + i), state.length + 1}
	}
	return nil
}

// emit makes out the arrays of the groups' entries, in order of arrival, with a field for each column of the log.
func (c *chains) emit(out vec, from, to int, log ...vec) (err error) {
	out.Reset(to - from)
	spans := vector.Values[vector.Span](out)
	total := int32(0)
	for i, state := range c.states[from:to] {
		spans[i] = vector.Span{Start: total, Len: state.length}
		total += state.length
	}
	if c.entries, err = memory.Scratch(c.scope, c.entries, int(total)); err != nil {
		return err
	}
	for first := 0; first < len(spans); first += abreast {
		c.walk(c.states[from+first:min(from+first+abreast, to)], spans[first:])
	}
	records := out.Children[0]
	records.WrapBytes(nil, len(c.entries), nil)
	if c.fields == nil {
		c.fields = make([]columnBuffer, len(records.Children))
	}
	for i, column := range log {
		if err := c.fields[i].gather(c.scope, records.Children[i], column, c.entries); err != nil {
			return err
		}
	}
	return nil
}

// columnBuffer holds a vector's values within the budget, as a bag's arrays are too long for Go's heap.
type columnBuffer struct {
	words []uint64
	texts []string
}

// reset makes v, which is not nested, n values for the caller to fill.
func (b *columnBuffer) reset(scope *memory.Scope, v vec, n int) (err error) {
	if v.Layout() == vector.String {
		if b.texts, err = memory.Resize(scope, b.texts, n); err == nil {
			vector.Wrap(v, b.texts, nil)
		}
	} else if b.words, err = memory.Scratch(scope, b.words, (n*v.Layout().Width()+7)/8); err == nil {
		v.WrapBytes(memory.Reinterpret[byte](b.words), n, nil)
	}
	return err
}

func (b *columnBuffer) gather(scope *memory.Scope, dst, src vec, rows []int32) error {
	if len(rows) <= vector.BatchRows || src.Nulls != nil || src.Layout() > vector.String {
		dst.Gather(src, rows)
		return nil
	}
	err := b.reset(scope, dst, len(rows))
	if err == nil {
		vector.GatherValues(dst, src, rows)
	}
	return err
}

// abreast is how many chains are walked at once, so that their cache misses overlap.
const abreast = 16

// walk lists the entries of a few groups in their spans.
func (c *chains) walk(states []chain, spans []vector.Span) {
	var walks [abreast]chain
	for left := walks[:copy(walks[:], states)]; len(left) > 0; {
		for i := range left {
			if w := &left[i]; w.length > 0 {
				w.length--
				c.entries[spans[i].Start+w.length] = w.last
				w.last = c.previous[w.last]
			}
		}
		for len(left) > 0 && left[0].length == 0 {
			left, spans = left[1:], spans[1:]
		}
		for len(left) > 0 && left[len(left)-1].length == 0 {
			left = left[:len(left)-1]
		}
	}
}

// rowBag keeps every row.
type rowBag struct {
	chains
	log *vector.BatchBuilder
}

func (b *rowBag) Update(groups []int32, args []vec, n int) error {
	if err := b.log.Append(&vector.Batch{Columns: args, Len: n}); err != nil {
		return err
	}
	return b.link(RowGroups(groups, n))
}

func (b *rowBag) Emit(out vec, from, to int) error {
	return b.emit(out, from, to, b.log.Batch().Columns...)
}

// countedBag keeps each distinct value of its first argument once, with the total of its rows' weights. The weights
// are a second argument, or else 1.
type countedBag struct {
	chains
	table           *hashtable.Groups
	totals          []int64
	groups, weights vec
}

func (b *countedBag) Update(groups []int32, args []vec, n int) error {
	vector.Wrap(b.groups, RowGroups(groups, n), nil)
	entries, err := b.table.Assign([]vec{b.groups, args[0]}, n)
	if err != nil {
		return err
	}
	if b.totals, err = memory.Resize(b.scope, b.totals, b.table.Len()); err != nil {
		return err
	}
	if len(args) == 1 {
		for _, entry := range entries {
			b.totals[entry]++
		}
	} else {
		for i, weight := range vector.Values[int64](args[1])[:n] {
			if b.totals[entries[i]] += weight; weight < 0 || b.totals[entries[i]] < 0 {
				return badFrequency(weight)
			}
		}
	}
	return b.link(vector.Values[int32](b.table.Keys().Columns[0])[len(b.previous):])
}

func badFrequency(weight int64) error {
	if weight < 0 {
		return fault.New("NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION", "a frequency must not be negative, and one is %d", weight)
	}
	return fault.New("ARITHMETIC_OVERFLOW", "the frequencies add up to more than a bigint holds")
}

func (b *countedBag) Emit(out vec, from, to int) error {
	vector.Wrap(b.weights, b.totals, nil)
	return b.emit(out, from, to, b.table.Keys().Columns[1], b.weights)
}

// bagFinisher makes out the results of groups from their arrays, of which it is given the spans and the columns.
// Out has been reset, and may take over the columns.
type bagFinisher func(out vec, spans []vector.Span, columns []vec) error

// keepingRows describes an aggregate over all rows of its columns in which the first is not null.
func keepingRows(result types.Type, finish bagFinisher, columns ...types.Type) BoundAggregate {
	return bagged(result, finish, columns, func(scope *memory.Scope) Accumulator {
		return newRowBag(scope, columns)
	})
}

func newRowBag(scope *memory.Scope, columns []types.Type) *rowBag {
	return &rowBag{chains{perGroup: perGroup[chain]{scope: scope}}, vector.NewBatchBuilder(scope, columns)}
}

// countingValues describes an aggregate over the distinct values of type t and their counts.
func countingValues(result types.Type, finish bagFinisher, t types.Type) BoundAggregate {
	bound := weighed(result, finish, t, func(scope *memory.Scope) Accumulator { return newCountedBag(scope, t) })
	bound.Bag.FinishLarge = bound.Bag.finishDistinct
	return bound
}

// countingTop is countingValues for a result that only so many of the most frequent values decide.
func countingTop(result types.Type, finish bagFinisher, t types.Type, top int, greatestFirst bool) BoundAggregate {
	bound := countingValues(result, finish, t)
	bound.Bag.Top, bound.Bag.Orders, bound.Bag.FinishLarge = top, byValue(greatestFirst), bound.Bag.finishByCounts
	return bound
}

func newCountedBag(scope *memory.Scope, t types.Type) *countedBag {
	return &countedBag{
		chains: chains{perGroup: perGroup[chain]{scope: scope}},
		table:  hashtable.NewGroups(scope, []types.Type{types.Int, t}, false),
		groups: vector.New(types.Int), weights: vector.New(types.Long),
	}
}

func weighed(
	result types.Type, finish bagFinisher, t types.Type, newBag func(*memory.Scope) Accumulator,
) BoundAggregate {
	bound := bagged(result, finish, []types.Type{t, types.Long}, newBag)
	bound.Args = bound.Args[:1]
	bound.Bag.Orders = byValue(false)
	return bound
}

func bagged(
	result types.Type, finish bagFinisher, columns []types.Type, newBag func(*memory.Scope) Accumulator,
) BoundAggregate {
	state := types.Array(tupleOf(columns...))
	return BoundAggregate{
		Args: columns, State: state, Result: result,
		Bag:        &Bag{Columns: columns, Finish: finish, Swelling: bagSwelling},
		NewPartial: func(scope *memory.Scope) Accumulator { return skippingNulls(newBag(scope), 0, 1) },
		NewFinal: func(scope *memory.Scope) Accumulator {
			return newBagMerger(newBag(scope), finish, columns)
		},
	}
}

func newBagMerger(bag Accumulator, finish bagFinisher, columns []types.Type) *bagMerger {
	entry := tupleOf(columns...)
	return &bagMerger{Accumulator: bag, finish: finish, arrays: vector.New(types.Array(entry)), piece: vector.New(entry)}
}

// bagMerger is the final step: it adds the entries of each partial state to a bag of its own.
type bagMerger struct {
	Accumulator
	finish        bagFinisher
	arrays, piece vec
	rows, groups  []int32
}

func (m *bagMerger) Update(groups []int32, args []vec, n int) error {
	arrays := args[0]
	for row, group := range RowGroups(groups, n) {
		span := spanAt(arrays, row)
		for entry := range span.Len {
			m.rows = append(m.rows, span.Start+entry)
			m.groups = append(m.groups, group)
			if len(m.rows) == vector.BatchRows {
				if err := m.pour(arrays); err != nil {
					return err
				}
			}
		}
	}
	return m.pour(arrays)
}

func (m *bagMerger) pour(arrays vec) error {
	m.piece.Gather(arrays.Children[0], m.rows)
	groups := m.groups
	m.rows, m.groups = m.rows[:0], m.groups[:0]
	if len(groups) == 0 {
		return nil
	}
	return m.Accumulator.Update(groups, m.piece.Children, len(groups))
}

func (m *bagMerger) Emit(out vec, from, to int) error {
	if err := m.Accumulator.Emit(m.arrays, from, to); err != nil {
		return err
	}
	out.Reset(to - from)
	return m.finish(out, vector.Values[vector.Span](m.arrays), m.arrays.Children[0].Children)
}

// spanAt returns the span of a list, which is empty for a null.
func spanAt(lists vec, row int) vector.Span {
	if lists.IsNull(row) {
		return vector.Span{}
	}
	return vector.Values[vector.Span](lists)[row]
}
