package function

import (
	"math"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

func momentAggregates() []Aggregate {
	ofOne := func(doc string, add adder[moments], finish statistic[moments], synonyms ...string) Aggregate {
		return defineAggregate(doc, 1, 1, bindStatistic(add, (*moments).merge, finish), synonyms...)
	}
	ofTwo := func(doc string, finish statistic[comoments]) Aggregate {
		return defineAggregate(doc, 2, 2, bindStatistic(addPairs, (*comoments).merge, finish))
	}
	return []Aggregate{
		ofOne("var_samp(x): the variance of a sample.", addSquares,
			func(m *moments) (float64, error) { return nullIf(m.n == 1, m.m2/(m.n-1)) }, "variance"),
		ofOne("var_pop(x): the variance of a population.", addSquares,
			func(m *moments) (float64, error) { return m.m2 / m.n, nil }),
		ofOne("stddev_samp(x): the standard deviation of a sample.", addSquares,
			func(m *moments) (float64, error) { return nullIf(m.n == 1, math.Sqrt(m.m2/(m.n-1))) }, "stddev", "std"),
		ofOne("stddev_pop(x): the standard deviation of a population.", addSquares,
			func(m *moments) (float64, error) { return math.Sqrt(m.m2 / m.n), nil }),
		ofOne("skewness(x): the skewness of a population.", addPowers,
			func(m *moments) (float64, error) {
				return nullIf(m.m2 == 0, math.Sqrt(m.n)*m.m3/math.Sqrt(m.m2*m.m2*m.m2))
			}),
		ofOne("kurtosis(x): the excess kurtosis of a population.", addPowers,
			func(m *moments) (float64, error) { return nullIf(m.m2 == 0, m.n*m.m4/(m.m2*m.m2)-3) }),
		ofTwo("covar_samp(y, x): the covariance of a sample.",
			func(m *comoments) (float64, error) { return nullIf(m.n == 1, m.xy/(m.n-1)) }),
		ofTwo("covar_pop(y, x): the covariance of a population.",
			func(m *comoments) (float64, error) { return m.xy / m.n, nil }),
		ofTwo("corr(y, x): Pearson's correlation.", (*comoments).correlation),
		ofTwo("regr_slope(y, x): the slope of the least-squares line.",
			func(m *comoments) (float64, error) { return nullIf(m.xx == 0, m.xy/m.xx) }),
		ofTwo("regr_intercept(y, x): the value of the least-squares line where x is 0.",
			func(m *comoments) (float64, error) { return nullIf(m.xx == 0, m.yMean-m.xy/m.xx*m.xMean) }),
		ofTwo("regr_r2(y, x): the share of y's variance that the least-squares line explains.", (*comoments).determination),
		ofTwo("regr_sxx(y, x): the sum of x's squared deviations.", func(m *comoments) (float64, error) { return m.xx, nil }),
		ofTwo("regr_syy(y, x): the sum of y's squared deviations.", func(m *comoments) (float64, error) { return m.yy, nil }),
		ofTwo("regr_sxy(y, x): the sum of the products of the deviations.",
			func(m *comoments) (float64, error) { return m.xy, nil }),
		defineAggregate("regr_count(y, x): the number of rows in which neither is null.", 2, 2,
			func(c Call) (BoundAggregate, error) {
				return counting(c.forAll(types.Double)), c.requireAll(types.Double)
			}),
		defineAggregate("regr_avgy(y, x): the mean of y where x is not null.", 2, 2, bindPairedMean(0)),
		defineAggregate("regr_avgx(y, x): the mean of x where y is not null.", 2, 2, bindPairedMean(1)),
	}
}

func nullIf(undefined bool, value float64) (float64, error) {
	if undefined {
		return 0, errNull
	}
	return value, nil
}

// moments holds a count, a mean, and the sums of the powers of the deviations from it. Updating the deviations, after
// Welford and Pébay, keeps the digits that sums of raw powers would cancel.
type moments struct{ n, mean, m2, m3, m4 float64 }

func addSquares(states []moments, groups []int32, args []vec) {
	values := vector.Values[float64](args[0])[:len(groups)]
	for i, group := range groups {
		m := &states[group]
		m.n++
		delta := values[i] - m.mean
		shift := delta / m.n
		m.mean += shift
		m.m2 += delta * (delta - shift)
	}
}

func addPowers(states []moments, groups []int32, args []vec) {
	values := vector.Values[float64](args[0])[:len(groups)]
	for i, group := range groups {
		m := &states[group]
		m.n++
		delta := values[i] - m.mean
		shift := delta / m.n
		delta2, shift2 := delta*delta, shift*shift
		m.mean += shift
		m.m2 += delta * (delta - shift)
		m.m3 = m.m3 - 3*shift*m.m2 + delta*(delta2-shift2)
		m.m4 = m.m4 - 4*shift*m.m3 - 6*shift2*m.m2 + delta*(delta*delta2-shift*shift2)
	}
}

func (m *moments) merge(other *moments) {
	a, b, delta := m.n, other.n, other.mean-m.mean
	shift := delta / (a + b)
	m.m4 += other.m4 + shift*shift*shift*delta*a*b*(a*a-a*b+b*b) +
		6*shift*shift*(a*a*other.m2+b*b*m.m2) + 4*shift*(a*other.m3-b*m.m3)
	m.m3 += other.m3 + shift*shift*delta*a*b*(a-b) + 3*shift*(a*other.m2-b*m.m2)
	m.m2 += other.m2 + delta*shift*a*b
	m.n, m.mean = a+b, m.mean+shift*b
}

// comoments is the counterpart of moments for pairs.
type comoments struct{ n, yMean, xMean, yy, xx, xy float64 }

func addPairs(states []comoments, groups []int32, args []vec) {
	ys, xs := vector.Values[float64](args[0])[:len(groups)], vector.Values[float64](args[1])[:len(groups)]
	for i, group := range groups {
		m, y, x := &states[group], ys[i], xs[i]
		m.n++
		dy, dx := y-m.yMean, x-m.xMean
		m.yMean += dy / m.n
		m.xMean += dx / m.n
		m.yy += dy * (y - m.yMean)
		m.xx += dx * (x - m.xMean)
		m.xy += dy * (x - m.xMean)
	}
}

func (m *comoments) merge(other *comoments) {
	n, dy, dx := m.n+other.n, other.yMean-m.yMean, other.xMean-m.xMean
	weight := m.n * other.n / n
	m.yy += other.yy + dy*dy*weight
	m.xx += other.xx + dx*dx*weight
	m.xy += other.xy + dy*dx*weight
	m.n, m.yMean, m.xMean = n, m.yMean+dy/n*other.n, m.xMean+dx/n*other.n
}

var errNoCorrelation = nullUnlessANSI("DIVIDE_BY_ZERO",
	"corr is undefined, since one of its arguments is the same in all rows of a group")

func (m *comoments) correlation() (float64, error) {
	if m.n > 1 && m.xx*m.yy == 0 {
		return 0, errNoCorrelation
	}
	return nullIf(m.n == 1, m.xy/math.Sqrt(m.xx*m.yy))
}

func (m *comoments) determination() (float64, error) {
	if m.yy == 0 {
		return nullIf(m.xx == 0, 1)
	}
	return nullIf(m.xx == 0, m.xy*m.xy/(m.xx*m.yy))
}

// adder adds each row of its arguments to the state of that row's group.
type adder[S any] func(states []S, groups []int32, args []vec)

// statistic computes the result of a group that has rows.
type statistic[S any] func(*S) (float64, error)

// bindStatistic suits a state made of doubles, the first of which counts the rows.
func bindStatistic[S moments | comoments](add adder[S], merge func(*S, *S), finish statistic[S]) aggregateBinder {
	state := tupleOf(slices.Repeat([]types.Type{types.Double}, len(doublesOf(make([]S, 1))))...)
	return func(c Call) (BoundAggregate, error) {
		return BoundAggregate{
			Args: c.forAll(types.Double), State: state, Result: types.Double,
			NewPartial: func(scope *memory.Scope) Accumulator {
				return skippingNulls(&momentAdder[S]{perGroup[S]{scope: scope}, add}, 0, len(c.Args))
			},
			NewFinal: func(scope *memory.Scope) Accumulator {
				return readingFields(&momentMerger[S]{perGroup[S]{scope: scope}, merge, finish, c.policy()})
			},
		}, c.requireAll(types.Double)
	}
}

func doublesOf[S moments | comoments](states []S) []float64 {
	return memory.Reinterpret[float64](states)
}

type momentAdder[S moments | comoments] struct {
	perGroup[S]
	add adder[S]
}

func (m *momentAdder[S]) Update(groups []int32, args []vec, n int) error {
	m.add(m.states, RowGroups(groups, n), args)
	return nil
}

func (m *momentAdder[S]) Emit(out vec, from, to int) error {
	out.Reset(to - from)
	for row := range out.Len {
		doubles := doublesOf(m.states[from+row:][:1])
		for i, field := range out.Children {
			vector.Values[float64](field)[row] = doubles[i]
		}
		if doubles[0] == 0 {
			out.OwnNulls()[row] = true
		}
	}
	return nil
}

type momentMerger[S moments | comoments] struct {
	perGroup[S]
	merge  func(*S, *S)
	finish statistic[S]
	policy policy
}

func (m *momentMerger[S]) Update(groups []int32, args []vec, n int) error {
	incoming := make([]S, 1)
	doubles := doublesOf(incoming)
	for row, group := range RowGroups(groups, n) {
		for i, field := range args {
			doubles[i] = vector.Values[float64](field)[row]
		}
		if held := m.states[group:][:1]; doublesOf(held)[0] == 0 {
			held[0] = incoming[0]
		} else {
			m.merge(&held[0], &incoming[0])
		}
	}
	return nil
}

func (m *momentMerger[S]) Emit(out vec, from, to int) error {
	out.Reset(to - from)
	results := vector.Values[float64](out)
	return m.policy.eachRow(out, nil, func(row int) (err error) {
		state := m.states[from+row:][:1]
		if doublesOf(state)[0] == 0 {
			return errNull
		}
		results[row], err = m.finish(&state[0])
		return err
	})
}

func bindPairedMean(index int) aggregateBinder {
	return func(c Call) (BoundAggregate, error) {
		if err := c.requireAll(types.Double); err != nil {
			return BoundAggregate{}, err
		}
		bound, err := bindSum(Call{Name: "avg", Semantics: c.Semantics, Args: c.Args[index : index+1]})
		if err != nil {
			return bound, err
		}
		args := c.forAll(types.Double)
		args[index] = bound.Args[0]
		bound.Args = args
		return bound.reading(index).skipping(0, 2), nil
	}
}
