package function

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

func extremeAggregates() []Aggregate {
	return []Aggregate{
		{Names: []string{"min"}, Bind: bindExtreme, Doc: "min(x): the least value."},
		{Names: []string{"max"}, Bind: bindExtreme, Doc: "max(x): the greatest value."},
	}
}

func bindExtreme(call Call) (BoundAggregate, error) {
	if err := call.checkCount(1, 1); err != nil {
		return BoundAggregate{}, err
	}
	return extremeOf(call.Args[0].Type, call.Name == "max"), requireOrder(call, call.Args[0].Type)
}

func extremeOf(t types.Type, greatest bool) BoundAggregate {
	return selfMerging(t, func(scope *memory.Scope) Accumulator { return newExtremes(scope, t, greatest) })
}

// selfMerging describes an aggregate that skips nulls, and whose results can be aggregated again as its arguments are.
func selfMerging(t types.Type, newAccumulator func(*memory.Scope) Accumulator) BoundAggregate {
	step := func(scope *memory.Scope) Accumulator { return skippingNulls(newAccumulator(scope), 0, 1) }
	return BoundAggregate{Args: []types.Type{t}, State: t, Result: t, NewPartial: step, NewFinal: step}
}

func newExtremes(scope *memory.Scope, t types.Type, greatest bool) Accumulator {
	switch vector.LayoutOf(t) {
	case vector.Bool, vector.Int8:
		return integerExtremes[int8](scope, greatest)
	case vector.Int16:
		return integerExtremes[int16](scope, greatest)
	case vector.Int32:
		return integerExtremes[int32](scope, greatest)
	case vector.Int64:
		return integerExtremes[int64](scope, greatest)
	case vector.Float32:
		return floatExtremes[float32](scope, greatest)
	case vector.Float64:
		return floatExtremes[float64](scope, greatest)
	case vector.Int128:
		return wideExtremes(scope, greatest)
	}
	return newPicker(scope, []types.Type{t}, byLastColumn(greatest, false))
}

// running is a value so far, if there has been any.
type running[T any] struct {
	value T
	seen  bool
}

// reduction keeps one value of the argument's type for each group, which a loop of its choice updates.
type reduction[T any] struct {
	perGroup[running[T]]
	reduce func(states []running[T], groups []int32, values []T)
}

func newReduction[T any](scope *memory.Scope, reduce func([]running[T], []int32, []T)) Accumulator {
	return &reduction[T]{perGroup[running[T]]{scope: scope}, reduce}
}

func (r *reduction[T]) Update(groups []int32, args []*vector.Vector, n int) error {
	if n > 0 {
		r.reduce(r.states, groups, vector.Values[T](args[0])[:n])
	}
	return nil
}

func (r *reduction[T]) Emit(out *vector.Vector, from, to int) error {
	out.Reset(to - from)
	values := vector.Values[T](out)
	for i, state := range r.states[from:to] {
		values[i] = state.value
		if !state.seen {
			out.OwnNulls()[i] = true
		}
	}
	return nil
}

func integerExtremes[T int8 | int16 | int32 | int64](scope *memory.Scope, greatest bool) Accumulator {
	// Flipping all bits reverses the order, so that one loop serves both ends.
	flip := -T(vector.Bit(greatest))
	return newReduction(scope, func(states []running[T], groups []int32, values []T) {
		if groups == nil {
			least := values[0] ^ flip
			for _, value := range values {
				least = min(least, value^flip)
			}
			groups, values = zeroGroups[:1], []T{least ^ flip}
		}
		for i, group := range groups[:len(values)] {
			state, value := &states[group], values[i]
			held := state.value
			if !state.seen {
				held = value
			}
			*state = running[T]{min(held^flip, value^flip) ^ flip, true}
		}
	})
}

func floatExtremes[T float32 | float64](scope *memory.Scope, greatest bool) Accumulator {
	return newReduction(scope, func(states []running[T], groups []int32, values []T) {
		for i, group := range RowGroups(groups, len(values)) {
			state := &states[group]
			low, high := values[i], state.value
			if greatest {
				low, high = high, low
			}
			// NaN is greatest: it fails the first comparison as high, and the second as low.
			if !state.seen || !(low >= high) && low == low { //nolint:gocritic // the tests are for NaN
				*state = running[T]{values[i], true}
			}
		}
	})
}

func wideExtremes(scope *memory.Scope, greatest bool) Accumulator {
	return newReduction(scope, func(states []running[decimal.Int128], groups []int32, values []decimal.Int128) {
		for i, group := range RowGroups(groups, len(values)) {
			if state := &states[group]; !state.seen || state.value.Less(values[i]) == greatest {
				*state = running[decimal.Int128]{values[i], true}
			}
		}
	})
}
