package function

import (
	"cmp"
	"math"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/types"
)

func percentileAggregates() []Aggregate {
	unordered := func(c Call) (BoundAggregate, error) {
		return BoundAggregate{}, fault.New("INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING",
			"%s needs WITHIN GROUP (ORDER BY x)", c.Name)
	}
	return []Aggregate{
		defineAggregate("percentile(x, fraction[, frequency]): the exact percentile, interpolated; "+
			"of an array of fractions, an array.",
			2, 3, bindPercentile),
		defineAggregate("percentile_approx(x, fraction[, accuracy]): the first value at or past the fraction, "+
			"whose rank is off by at most one in accuracy rows, or in 10,000.",
			2, 3, bindApproxPercentile, "approx_percentile"),
		defineAggregate("median(x): the exact median.", 1, 1, func(c Call) (BoundAggregate, error) {
			return percentiles{fractions: fractions{all: []float64{0.5}}}.of(c, 0)
		}),
		defineOrdered("percentile_cont(fraction) WITHIN GROUP (ORDER BY x): the exact percentile, interpolated.",
			bindOrderedPercentile),
		defineOrdered("percentile_disc(fraction) WITHIN GROUP (ORDER BY x): the first value at or past the fraction.",
			bindOrderedPercentile),
		{Names: []string{"percentile_cont", "percentile_disc"}, Bind: unordered},
	}
}

// fractions is the argument that says which percentiles are wanted.
type fractions struct {
	all     []float64
	isArray bool
}

func (c Call) fractions(index int) (fractions, error) {
	f := fractions{isArray: c.Args[index].Type.Kind == types.KindArray}
	value, err := c.setting(index, f.around(types.Double), types.Value{})
	if !f.isArray {
		value.Items = []types.Value{value}
	}
	f.all = list.Map(value.Items, types.Value.Float)
	if slices.ContainsFunc(f.all, func(fraction float64) bool { return !(0 <= fraction && fraction <= 1) }) {
		return f, outOfRange("a percentile's fraction", "between 0 and 1")
	}
	return f, err
}

// around returns the type that holds a value of type t for each fraction.
func (f fractions) around(t types.Type) types.Type {
	if f.isArray {
		return types.Array(t)
	}
	return t
}

// fill sets each row of out to the percentiles of a group. For a group without values, distribution returns nil.
func (f fractions) fill(out vec, distribution func(row int) (func(fraction float64) float64, error)) error {
	values := out
	if f.isArray {
		values = out.Children[0]
		values.Reset(out.Len * len(f.all))
	}
	return orFail.eachRow(out, nil, func(row int) error {
		at, err := distribution(row)
		if at == nil || len(f.all) == 0 {
			return cmp.Or(err, errNull)
		}
		if f.isArray {
			vector.Values[vector.Span](out)[row] = vector.Span{Start: int32(row * len(f.all)), Len: int32(len(f.all))}
		}
		for i, fraction := range f.all {
			setFromDouble(values, row*len(f.all)+i, at(fraction))
		}
		return nil
	})
}

// doubleAt reads a number, date, timestamp or interval as a double.
func doubleAt(v vec, row int) float64 {
	switch v.Layout() {
	case vector.Int8:
		return float64(vector.Values[int8](v)[row])
	case vector.Int16:
		return float64(vector.Values[int16](v)[row])
	case vector.Int32:
		return float64(vector.Values[int32](v)[row])
	case vector.Int64:
		if v.Type.Kind == types.KindDecimal {
			return decimal.FromInt64(vector.Values[int64](v)[row]).Float64(v.Type.Scale)
		}
		return float64(vector.Values[int64](v)[row])
	case vector.Int128:
		return vector.Values[decimal.Int128](v)[row].Float64(v.Type.Scale)
	case vector.Float32:
		return float64(vector.Values[float32](v)[row])
	}
	return vector.Values[float64](v)[row]
}

// setFromDouble is the inverse of doubleAt, for a value within the range of those that it gave.
func setFromDouble(v vec, row int, value float64) {
	whole := decimal.FromInt64(math.MaxInt64)
	if v.Type.Kind == types.KindDecimal {
		var ok bool
		// The nearest double to the greatest value of a type can be beyond it.
		if whole, ok = decimal.FromFloat(value, v.Type.Scale); !ok || !whole.Fits(v.Type.Precision) {
			whole = decimal.Pow10(v.Type.Precision).Sub(decimal.FromInt64(1))
			if value < 0 {
				whole = whole.Neg()
			}
		}
	} else if value < math.MaxInt64 {
		whole = decimal.FromInt64(int64(value))
	}
	switch v.Layout() {
	case vector.Int8:
		vector.Values[int8](v)[row] = int8(whole.Low)
	case vector.Int16:
		vector.Values[int16](v)[row] = int16(whole.Low)
	case vector.Int32:
		vector.Values[int32](v)[row] = int32(whole.Low)
	case vector.Int64:
		vector.Values[int64](v)[row] = whole.Int64()
	case vector.Int128:
		vector.Values[decimal.Int128](v)[row] = whole
	case vector.Float32:
		vector.Values[float32](v)[row] = float32(value)
	default:
		vector.Values[float64](v)[row] = value
	}
}

func bindPercentile(c Call) (BoundAggregate, error) {
	wanted, err := c.fractions(1)
	if err != nil {
		return BoundAggregate{}, err
	}
	bound, err := percentiles{fractions: wanted}.of(c, 0)
	bound.Args = c.given(bound.Args[0], wanted.around(types.Double), types.Long)
	if len(c.Args) == 2 {
		return bound.reading(0), err
	}
	if t := c.Args[2].Type; !t.IsIntegral() && t.Kind != types.KindVoid {
		return bound, c.unexpected(2, "integer")
	}
	return bound.skipping(1, 2).reading(0, 2), err
}

func bindOrderedPercentile(c Call, orders []sortkey.Order) (BoundAggregate, error) {
	if err := c.soleOrder(orders, 1); err != nil {
		return BoundAggregate{}, err
	}
	wanted, fractionErr := c.fractions(0)
	bound, err := percentiles{wanted, c.Name == "percentile_disc", orders[0].Descending}.of(c, 1)
	bound.Args = []types.Type{wanted.around(types.Double), bound.Args[0]}
	return bound.reading(1), cmp.Or(fractionErr, err)
}

// percentiles describes a call for exact percentiles.
type percentiles struct {
	fractions
	discrete, descending bool
}

// of describes the aggregate of one argument's values.
func (p percentiles) of(c Call, index int) (BoundAggregate, error) {
	t, err := summand(c, index)
	result := types.Double
	switch t.Kind {
	case types.KindYearMonthInterval:
		result = types.YearMonthInterval
	case types.KindDayTimeInterval:
		result = types.DayTimeInterval
	}
	return p.describe(result, t), err
}

// describe returns the aggregate that keeps values of type t.
func (p percentiles) describe(result, t types.Type) BoundAggregate {
	bound := weighingValues(p.around(result), p.finish, t)
	bound.GroupBytes = len(p.all) * vector.LayoutOf(result).Width()
	bound.Bag.Ranks, bound.Bag.FinishLarge = p.ranks, bound.Bag.finishByRanks
	return bound
}

func (p percentiles) finish(out vec, spans []vector.Span, columns []vec) error {
	weights := vector.Values[int64](columns[1])
	var d distribution
	at := func(fraction float64) float64 { return p.at(&d, fraction) }
	return p.fill(out, func(row int) (func(float64) float64, error) {
		d.reset(int(spans[row].Len))
		for i := spans[row].Start; i < spans[row].Start+spans[row].Len; i++ {
			d.add(doubleAt(columns[0], int(i)), weights[i])
			if weights[i] < 0 || d.rows < 0 {
				return nil, badFrequency(weights[i])
			}
		}
		if d.rows == 0 {
			return nil, nil
		}
		return at, nil
	})
}

// straddle returns where a fraction of the rows lies, and the two rows between which that is. They may be the same.
func (p percentiles) straddle(rows int64, fraction float64) (position, below, above float64) {
	position = (float64(rows) - 1) * fraction
	if p.discrete {
		position = math.Ceil(fraction*float64(rows)) - 1
	}
	return position, math.Floor(position), math.Ceil(position)
}

// rankOf returns how many rows come before a row in ascending order.
func (p percentiles) rankOf(row float64, rows int64) int64 {
	rank := rows - 1
	if row < float64(rank) {
		rank = int64(max(row, 0))
	}
	if p.descending {
		return rows - 1 - rank
	}
	return rank
}

// ranks appends those that at asks for.
func (p percentiles) ranks(ranks []int64, rows int64) []int64 {
	if rows == 0 {
		return ranks
	}
	first := len(ranks)
	for _, fraction := range p.all {
		_, below, above := p.straddle(rows, fraction)
		ranks = append(ranks, p.rankOf(below, rows), p.rankOf(above, rows))
	}
	slices.Sort(ranks[first:])
	return ranks[:first+len(slices.Compact(ranks[first:]))]
}

func (p percentiles) at(d *distribution, fraction float64) float64 {
	position, below, above := p.straddle(d.rows, fraction)
	low := d.valueAt(p.rankOf(below, d.rows))
	if below == above {
		return low
	}
	high := d.valueAt(p.rankOf(above, d.rows))
	if low == high {
		return low
	}
	return (above-position)*low + (position-below)*high
}
