package function

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
)

func builtinAggregates() []Aggregate {
	return slices.Concat(
		countAggregates(),
		sumAggregates(),
		extremeAggregates(),
		pickAggregates(),
		logicAggregates(),
		momentAggregates(),
		collectAggregates(),
		percentileAggregates(),
		sketchAggregates(),
		variantAggregates(),
	)
}

// perGroup holds a state of fixed size, without pointers, for each group. A new group's state is zero.
type perGroup[S any] struct {
	scope  *memory.Scope
	states []S
}

// Grow implements [Accumulator].
func (c *perGroup[S]) Grow(n int) (err error) {
	c.states, err = memory.Resize(c.scope, c.states, max(n, len(c.states)))
	return err
}

// emitPerGroup makes out what finish gives for each state, and null where that is false.
func emitPerGroup[S, T any](out *vector.Vector, states []S, finish func(*S) (T, bool)) {
	out.Reset(len(states))
	values := vector.Values[T](out)
	for i := range states {
		var valid bool
		if values[i], valid = finish(&states[i]); !valid {
			out.OwnNulls()[i] = true
		}
	}
}

var zeroGroups [vector.BatchRows]int32

// RowGroups returns the group of each of n rows, also where groups is nil because all are in group 0.
func RowGroups(groups []int32, n int) []int32 {
	switch {
	case groups != nil:
		return groups[:n]
	case n <= len(zeroGroups):
		return zeroGroups[:n]
	}
	return make([]int32, n)
}

// fieldReader gives an accumulator the fields of a struct as its arguments.
type fieldReader struct{ Accumulator }

// readingFields suits a state that is a struct, and null for a group without rows.
func readingFields(inner Accumulator) Accumulator { return skippingNulls(fieldReader{inner}, 0, 1) }

func (r fieldReader) Update(groups []int32, args []*vector.Vector, n int) error {
	return r.Accumulator.Update(groups, args[0].Children, n)
}

// reading has the partial step see only the arguments at the given positions, in that order.
func (b BoundAggregate) reading(positions ...int) BoundAggregate {
	newPartial := b.NewPartial
	b.NewPartial = func(scope *memory.Scope) Accumulator { return someArguments{newPartial(scope), positions} }
	return b
}

type someArguments struct {
	Accumulator
	positions []int
}

func (s someArguments) Update(groups []int32, args []*vector.Vector, n int) error {
	return s.Accumulator.Update(groups, list.Pick(args, s.positions), n)
}

// skipping has the partial step ignore the rows in which any argument from from to to is null.
func (b BoundAggregate) skipping(from, to int) BoundAggregate {
	newPartial := b.NewPartial
	b.NewPartial = func(scope *memory.Scope) Accumulator { return skippingNulls(newPartial(scope), from, to) }
	return b
}
