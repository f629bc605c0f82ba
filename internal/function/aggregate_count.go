package function

import (
	"bytes"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/types"
)

func countAggregates() []Aggregate {
	return []Aggregate{
		{Names: []string{"count"}, Bind: bindCount, Doc: "count(x, ...): the number of rows in which no argument is null."},
	}
}

func bindCount(call Call) (BoundAggregate, error) {
	return counting(call.argTypes()), nil
}

func counting(args []types.Type) BoundAggregate {
	return BoundAggregate{
		Args: args, State: types.Long, Result: types.Long,
		NewPartial: func(scope *memory.Scope) Accumulator {
			return &rowCounter{counts: counts{perGroup[int64]{scope: scope}}}
		},
		NewFinal: func(scope *memory.Scope) Accumulator { return &counts{perGroup[int64]{scope: scope}} },
	}
}

// counts adds up counts.
type counts struct{ perGroup[int64] }

func (c *counts) Update(groups []int32, args []*vector.Vector, n int) error {
	values, totals := vector.Values[int64](args[0])[:n], c.states
	for i, group := range RowGroups(groups, n) {
		totals[group] += values[i]
	}
	return nil
}

func (c *counts) Emit(out *vector.Vector, from, to int) error {
	out.Reset(to - from)
	copy(vector.Values[int64](out), c.states[from:to])
	return nil
}

type rowCounter struct {
	counts
	filter NullFilter
}

func (c *rowCounter) Update(groups []int32, args []*vector.Vector, n int) error {
	totals := c.states
	simd.Prefetch(totals, groups)
	switch nulls := c.filter.NullRows(args, n); {
	case groups == nil:
		totals[0] += int64(n - bytes.Count(memory.Reinterpret[byte](nulls), []byte{1}))
	case nulls == nil:
		for _, group := range groups[:n] {
			totals[group]++
		}
	default:
		for i, group := range groups[:len(nulls)] {
			totals[group] += int64(1 - vector.Bit(nulls[i]))
		}
	}
	return nil
}
