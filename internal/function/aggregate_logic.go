package function

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

func logicAggregates() []Aggregate {
	return []Aggregate{
		defineAggregate("count_if(condition): the number of rows for which the condition is true.", 1, 1, bindCountIf),
		defineAggregate("bool_and(x): whether all values are true.", 1, 1, bindQuantifier(false), "every"),
		defineAggregate("bool_or(x): whether any value is true.", 1, 1, bindQuantifier(true), "any", "some"),
		defineAggregate("bit_and(x): the bits that are set in all of the integers.", 1, 1, bindBitAggregate),
		defineAggregate("bit_or(x): the bits that are set in any of the integers.", 1, 1, bindBitAggregate),
		defineAggregate("bit_xor(x): the bits that are set in an odd number of the integers.", 1, 1, bindBitAggregate),
	}
}

// requireAll checks that every argument converts to the type by an implicit cast.
func (c Call) requireAll(t types.Type) error {
	for i, arg := range c.Args {
		if !c.rules().Implicit(arg.Type, t) {
			return c.unexpected(i, t.String())
		}
	}
	return nil
}

func bindCountIf(c Call) (BoundAggregate, error) {
	return counting([]types.Type{types.Boolean}).markingFalse(), c.requireAll(types.Boolean)
}

func bindQuantifier(anyIsEnough bool) aggregateBinder {
	return func(c Call) (BoundAggregate, error) {
		return extremeOf(types.Boolean, anyIsEnough), c.requireAll(types.Boolean)
	}
}

func bindBitAggregate(c Call) (BoundAggregate, error) {
	t := c.Args[0].Type
	if t.Kind == types.KindVoid {
		t = types.Int
	}
	if !t.IsIntegral() {
		return BoundAggregate{}, c.unexpected(0, "integer")
	}
	newBits := byInteger(t, newBitReduction[int8], newBitReduction[int16], newBitReduction[int32], newBitReduction[int64])
	return selfMerging(t, func(scope *memory.Scope) Accumulator { return newBits(scope, c.Name) }), nil
}

func newBitReduction[T integer](scope *memory.Scope, name string) Accumulator {
	// a|b is a^b with the common bits put back, and a&b is the common bits alone.
	differing, common := -T(vector.Bit(name != "bit_and")), -T(vector.Bit(name != "bit_xor"))
	return newReduction(scope, func(states []running[T], groups []int32, values []T) {
		for i, group := range RowGroups(groups, len(values)) {
			state, value := &states[group], values[i]
			if state.seen {
				value = (state.value^value)&differing | state.value&value&common
			}
			*state = running[T]{value, true}
		}
	})
}
