package function

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/types"
)

// wideSums is exactSums for decimals of more than 18 digits, whose partial sums may outgrow any decimal: 9e37 + 9e37
// does, although -9e37 in another task may bring the total back. It adds in 192 bits.
type wideSums struct {
	perGroup[tally[decimal.Total]]
	summation
	final bool
	// narrowed is scratch space for Emit.
	narrowed []tally[decimal.Int128]
}

// wideSummation describes a state that is the three words of the sum and, for a mean, the count.
func wideSummation(arg types.Type, s summation) BoundAggregate {
	fields := []types.Field{
		{Name: "low", Type: types.Long}, {Name: "middle", Type: types.Long}, {Name: "high", Type: types.Long},
	}
	if s.mean {
		fields = append(fields, types.Field{Name: "count", Type: types.Long})
	}
	newSums := func(scope *memory.Scope, final bool) Accumulator {
		sums := &wideSums{perGroup: perGroup[tally[decimal.Total]]{scope: scope}, summation: s, final: final}
		return skippingNulls(sums, 0, 1)
	}
	return BoundAggregate{
		Args: []types.Type{arg}, State: types.Struct(fields...), Result: s.result,
		NewPartial: func(scope *memory.Scope) Accumulator { return newSums(scope, false) },
		NewFinal:   func(scope *memory.Scope) Accumulator { return newSums(scope, true) },
	}
}

// totalWords returns the words of a column of states.
func totalWords(states *vector.Vector) (low, middle, high []int64) {
	fields := states.Children
	return vector.Values[int64](fields[0]), vector.Values[int64](fields[1]), vector.Values[int64](fields[2])
}

func (s *wideSums) Update(groups []int32, args []*vector.Vector, n int) error {
	simd.Prefetch(s.states, groups)
	if s.final {
		s.addStates(RowGroups(groups, n), args[0])
	} else {
		sumDecimals(s.states, groups, vector.Values[decimal.Int128](args[0])[:n])
	}
	return nil
}

func sumDecimals(tallies []tally[decimal.Total], groups []int32, values []decimal.Int128) {
	if groups == nil {
		sum := tallies[0].sum
		for _, value := range values {
			sum = sum.Add(decimal.TotalOf(value))
		}
		tallies[0].sum = sum
		tallies[0].count += int64(len(values))
		return
	}
	for i, group := range groups[:len(values)] {
		t := &tallies[group]
		t.sum = t.sum.Add(decimal.TotalOf(values[i]))
		t.count++
	}
}

func (s *wideSums) addStates(groups []int32, states *vector.Vector) {
	low, middle, high := totalWords(states)
	for i, group := range groups {
		t := &s.states[group]
		t.sum = t.sum.Add(decimal.Total{Low: uint64(low[i]), Middle: uint64(middle[i]), High: uint64(high[i])})
		t.count++
	}
	// addCounts reads a second column, which here is the count after the last word, if the state has one.
	addCounts(s.states, groups, states.Children[2:], len(groups))
}

func (s *wideSums) Emit(out *vector.Vector, from, to int) error {
	if !s.final {
		s.emitStates(out, s.states[from:to])
		return nil
	}
	s.narrowed = vector.Sized(s.narrowed, to-from)
	for i, t := range s.states[from:to] {
		sum, ok := t.sum.Int128()
		if !ok {
			sum = decimal.Pow10(decimal.MaxDigits) // no decimal holds this either
		}
		s.narrowed[i] = tally[decimal.Int128]{sum, t.count}
	}
	return s.emitResults(out, s.narrowed)
}

func (s *wideSums) emitStates(out *vector.Vector, tallies []tally[decimal.Total]) {
	out.Reset(len(tallies))
	low, middle, high := totalWords(out)
	for i, t := range tallies {
		low[i], middle[i], high[i] = int64(t.sum.Low), int64(t.sum.Middle), int64(t.sum.High)
		if t.count == 0 {
			out.OwnNulls()[i] = true
		}
	}
	if s.mean {
		counts := vector.Values[int64](out.Children[3])
		for i := range tallies {
			counts[i] = tallies[i].count
		}
	}
}
