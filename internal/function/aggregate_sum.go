package function

import (
	"fmt"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/types"
)

func sumAggregates() []Aggregate {
	return []Aggregate{
		{Names: []string{"sum"}, Bind: bindSum, Doc: "sum(x): the total of numbers or intervals."},
		{Names: []string{"try_sum"}, Bind: bindSum, Doc: "try_sum(x): sum, with null in place of an overflow."},
		{Names: []string{"avg", "mean"}, Bind: bindSum, Doc: "avg(x): the mean of numbers or intervals."},
		{Names: []string{"try_avg"}, Bind: bindSum, Doc: "try_avg(x): avg, with null in place of an overflow."},
	}
}

// summation describes a call of sum or avg.
type summation struct {
	name   string
	mean   bool
	policy policy
	// total is the type that the sum must fit.
	total, result types.Type
}

func bindSum(call Call) (BoundAggregate, error) {
	if err := call.checkCount(1, 1); err != nil {
		return BoundAggregate{}, err
	}
	arg, err := summand(call, 0)
	s := summation{
		name: call.Name, mean: !strings.HasSuffix(call.Name, "sum"), policy: call.policy(),
		total: arg, result: arg,
	}
	switch {
	case arg.IsFloating() || arg.IsIntegral() && s.mean:
		return floatSummation(arg, s.mean), nil
	case arg.IsIntegral():
		s.total, s.result = types.Long, types.Long
	case arg.IsInterval() && s.mean:
		s.total = types.Type{Kind: arg.Kind} // with all units, since the mean of whole days has hours
		s.result = s.total
	case arg.Kind == types.KindDecimal:
		s.total.Precision = min(arg.Precision+10, types.MaxPrecision)
		s.result = s.total
		if s.mean {
			s.result = types.Decimal(min(arg.Precision+4, types.MaxPrecision), min(arg.Scale+4, types.MaxPrecision))
		}
	}
	if arg.Kind == types.KindDecimal && arg.Precision > decimal.MaxInt64Digits {
		return wideSummation(arg, s), err
	}
	newSums := func(scope *memory.Scope, final bool) Accumulator {
		sums := &exactSums{perGroup[tally[decimal.Int128]]{scope: scope}, s, final}
		if !final && !s.mean && vector.LayoutOf(arg) <= vector.Int32 {
			return &smallSums{perGroup: perGroup[int64]{scope: scope}, carried: sums}
		}
		return sums
	}
	return sumSteps(arg, types.Decimal(types.MaxPrecision, 0), s.result, s.mean, newSums), err
}

func floatSummation(arg types.Type, mean bool) BoundAggregate {
	return sumSteps(arg, types.Double, types.Double, mean, func(scope *memory.Scope, final bool) Accumulator {
		return &floatSums{perGroup[tally[float64]]{scope: scope}, mean, final}
	})
}

// sumSteps describes a state that is the sum or, for a mean, the sum and the count. It is null for no rows.
func sumSteps(
	arg, sum, result types.Type, mean bool, newSums func(scope *memory.Scope, final bool) Accumulator,
) BoundAggregate {
	bound := BoundAggregate{
		Args: []types.Type{arg}, State: sum, Result: result,
		NewPartial: func(scope *memory.Scope) Accumulator { return skippingNulls(newSums(scope, false), 0, 1) },
		NewFinal:   func(scope *memory.Scope) Accumulator { return skippingNulls(newSums(scope, true), 0, 1) },
	}
	if mean {
		bound.State = types.Struct(types.Field{Name: "sum", Type: sum}, types.Field{Name: "count", Type: types.Long})
		bound.NewFinal = func(scope *memory.Scope) Accumulator { return readingFields(newSums(scope, true)) }
	}
	return bound
}

type tally[T any] struct {
	sum   T
	count int64
}

// addCounts corrects the counts for rows that are states, each of which has been counted as one.
func addCounts[T any](tallies []tally[T], groups []int32, args []*vector.Vector, n int) {
	if len(args) == 1 {
		return
	}
	counts := vector.Values[int64](args[1])[:n]
	for i, group := range RowGroups(groups, n) {
		tallies[group].count += counts[i] - 1
	}
}

func emitTallies[T any](out *vector.Vector, tallies []tally[T]) {
	out.Reset(len(tallies))
	sums := out
	if out.Layout() == vector.Struct {
		sums = out.Children[0]
		counts := vector.Values[int64](out.Children[1])
		for i := range tallies {
			counts[i] = tallies[i].count
		}
	}
	values := vector.Values[T](sums)
	for i := range tallies {
		values[i] = tallies[i].sum
		if tallies[i].count == 0 {
			out.OwnNulls()[i] = true
		}
	}
}

type floatSums struct {
	perGroup[tally[float64]]
	mean, final bool
}

func (s *floatSums) Update(groups []int32, args []*vector.Vector, n int) error {
	simd.Prefetch(s.states, groups)
	switch v := args[0]; v.Layout() {
	case vector.Int8:
		sumAsFloats(s.states, groups, vector.Values[int8](v)[:n])
	case vector.Int16:
		sumAsFloats(s.states, groups, vector.Values[int16](v)[:n])
	case vector.Int32:
		sumAsFloats(s.states, groups, vector.Values[int32](v)[:n])
	case vector.Int64:
		sumAsFloats(s.states, groups, vector.Values[int64](v)[:n])
	case vector.Float32:
		sumAsFloats(s.states, groups, vector.Values[float32](v)[:n])
	default:
		sumAsFloats(s.states, groups, vector.Values[float64](v)[:n])
	}
	addCounts(s.states, groups, args, n)
	return nil
}

func sumAsFloats[T numeric](tallies []tally[float64], groups []int32, values []T) {
	if groups == nil {
		// One chain of additions, in row order, rounds exactly as Spark does.
		sum := tallies[0].sum
		for _, value := range values {
			sum += float64(value)
		}
		tallies[0] = tally[float64]{sum, tallies[0].count + int64(len(values))}
		return
	}
	for i, group := range groups[:len(values)] {
		t := &tallies[group]
		t.sum += float64(values[i])
		t.count++
	}
}

func (s *floatSums) Emit(out *vector.Vector, from, to int) error {
	if !s.final || !s.mean {
		emitTallies(out, s.states[from:to])
		return nil
	}
	emitPerGroup(out, s.states[from:to], func(t *tally[float64]) (float64, bool) {
		return t.sum / float64(t.count), t.count > 0
	})
	return nil
}

// exactSums adds values of up to 64 bits in 128. Fewer than 2^63 of them come to less than 10^38, so each partial sum
// is a valid decimal(38,0). Only the total is checked, so whether a sum overflows does not depend on how its rows are
// ordered or cut into tasks.
type exactSums struct {
	perGroup[tally[decimal.Int128]]
	summation
	final bool
}

func (s *exactSums) Update(groups []int32, args []*vector.Vector, n int) error {
	simd.Prefetch(s.states, groups)
	switch v := args[0]; v.Layout() {
	case vector.Int8:
		sumIntegers(s.states, groups, vector.Values[int8](v)[:n])
	case vector.Int16:
		sumIntegers(s.states, groups, vector.Values[int16](v)[:n])
	case vector.Int32:
		sumIntegers(s.states, groups, vector.Values[int32](v)[:n])
	case vector.Int64:
		sumIntegers(s.states, groups, vector.Values[int64](v)[:n])
	default:
		sumPartialSums(s.states, RowGroups(groups, n), vector.Values[decimal.Int128](v))
	}
	addCounts(s.states, groups, args, n)
	return nil
}

func sumIntegers[T int8 | int16 | int32 | int64](tallies []tally[decimal.Int128], groups []int32, values []T) {
	if groups == nil {
		low, high := simd.Sum(values)
		t := &tallies[0]
		t.sum = t.sum.Add(decimal.Int128{Low: low, High: high})
		t.count += int64(len(values))
		return
	}
	for i, group := range groups[:len(values)] {
		t := &tallies[group]
		t.sum = t.sum.Add(decimal.FromInt64(int64(values[i])))
		t.count++
	}
}

func sumPartialSums(tallies []tally[decimal.Int128], groups []int32, sums []decimal.Int128) {
	sums = sums[:len(groups)]
	for i, group := range groups {
		t := &tallies[group]
		t.sum = t.sum.Add(sums[i])
		t.count++
	}
}

func (s *exactSums) Emit(out *vector.Vector, from, to int) error {
	tallies := s.states[from:to]
	if !s.final {
		emitTallies(out, tallies)
		return nil
	}
	return s.emitResults(out, tallies)
}

// emitResults checks the totals, and gives them or their means.
func (s *summation) emitResults(out *vector.Vector, tallies []tally[decimal.Int128]) error {
	switch out.Layout() {
	case vector.Int32:
		return emitTotals(s, out, tallies, func(n decimal.Int128) int32 { return int32(n.Low) })
	case vector.Int64:
		return emitTotals(s, out, tallies, decimal.Int128.Int64)
	}
	return emitTotals(s, out, tallies, func(n decimal.Int128) decimal.Int128 { return n })
}

func emitTotals[T any](s *summation, out *vector.Vector, tallies []tally[int128], narrow func(int128) T) error {
	out.Reset(len(tallies))
	values := vector.Values[T](out)
	for i, t := range tallies {
		value, ok := t.sum, t.count > 0 && holds(&s.total, t.sum)
		if ok && s.mean {
			value, ok = decimal.Divide(t.sum, decimal.FromInt64(t.count), s.result.Scale-s.total.Scale, decimal.HalfUp)
			ok = ok && holds(&s.result, value)
		}
		values[i] = narrow(value)
		if t.count == 0 {
			out.OwnNulls()[i] = true
		} else if !ok {
			if err := s.policy.reject(out, nil, i, s.overflow(t.sum)); err != nil {
				return err
			}
		}
	}
	return nil
}

// holds reports whether n is within the range of a decimal, bigint or interval type.
func holds(t *types.Type, n decimal.Int128) bool {
	switch t.Kind {
	case types.KindDecimal:
		return n.Fits(t.Precision)
	case types.KindYearMonthInterval:
		return n == decimal.FromInt64(int64(int32(n.Low)))
	}
	return n.IsInt64()
}

func (s *summation) overflow(sum decimal.Int128) error {
	lenient := "try_sum"
	if s.mean {
		lenient = "try_avg"
	}
	spell := func(t types.Type) string {
		return fmt.Sprintf("%s overflows %s. Cast its argument to a wider type, or use %s to get null instead",
			s.name, t, lenient)
	}
	switch {
	case s.total.IsInterval():
		return &problem{"INTERVAL_ARITHMETIC_OVERFLOW.WITH_SUGGESTION", spell(s.total)}
	case holds(&s.total, sum):
		return nullUnlessANSI(errDecimalRange.class, spell(s.result))
	case s.total.IsIntegral():
		return wrapsUnlessANSI(errOverflow.class, spell(s.total))
	}
	return nullUnlessANSI(errOverflow.class, spell(s.total))
}
