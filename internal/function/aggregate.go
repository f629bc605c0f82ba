package function

import (
	"bytes"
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

// rowGroups returns the group of each of n rows, also where groups is nil because all are in group 0.
func rowGroups(groups []int32, n int) []int32 {
	switch {
	case groups != nil:
		return groups[:n]
	case n <= len(zeroGroups):
		return zeroGroups[:n]
	}
	return make([]int32, n)
}

// nullSkipper hides from an accumulator the rows in which a checked argument is null, so that its loops need no test.
type nullSkipper struct {
	Accumulator
	from, to int

	nulls        []bool
	rows, groups []int32
	args         []*vector.Vector
}

// skippingNulls checks the arguments from from to to.
func skippingNulls(inner Accumulator, from, to int) Accumulator {
	return &nullSkipper{Accumulator: inner, from: from, to: to}
}

func (s *nullSkipper) Update(groups []int32, args []*vector.Vector, n int) error {
	nulls := s.nullRows(args[s.from:s.to], n)
	if nulls == nil {
		return s.Accumulator.Update(groups, args, n)
	}
	if s.rows = vector.Where(s.rows, nulls, false); len(s.rows) == 0 {
		return nil
	}
	for i, arg := range args {
		if i == len(s.args) {
			s.args = append(s.args, vector.New(arg.Type))
		}
		s.args[i].Gather(arg, s.rows)
		if s.from <= i && i < s.to {
			s.args[i].Nulls = nil
		}
	}
	if groups != nil {
		s.groups = vector.Sized(s.groups, len(s.rows))
		for i, row := range s.rows {
			s.groups[i] = groups[row]
		}
		groups = s.groups
	}
	return s.Accumulator.Update(groups, s.args, len(s.rows))
}

// nullRows marks the rows in which any of the arguments is null. It returns nil if there are none.
func (s *nullSkipper) nullRows(args []*vector.Vector, n int) (nulls []bool) {
	for _, arg := range args {
		switch {
		case bytes.IndexByte(memory.Reinterpret[byte](arg.Nulls), 1) < 0:
		case nulls == nil:
			nulls = arg.Nulls[:n]
		default:
			s.nulls = append(s.nulls[:0], nulls...)
			nulls = s.nulls
			vector.Or(nulls, arg.Nulls)
		}
	}
	return nulls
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
