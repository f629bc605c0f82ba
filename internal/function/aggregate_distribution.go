package function

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

// weighingValues is like countingValues, but a value may come more than once.
func weighingValues(result types.Type, finish bagFinisher, t types.Type) BoundAggregate {
	return weighed(result, finish, t, func(scope *memory.Scope) Accumulator {
		rows := unitBag{newRowBag(scope, []types.Type{t})}
		return &thriftyBag{Accumulator: rows, rows: &rows}
	})
}

// unitBag keeps values that each weigh 1, without their weights.
type unitBag struct{ *rowBag }

func (b unitBag) Emit(out vec, from, to int) error {
	if err := b.rowBag.Emit(out, from, to); err != nil {
		return err
	}
	weights := out.Children[0].Children[1]
	err := b.fields[1].reset(b.scope, weights, len(b.entries))
	if err == nil {
		vector.Fill(vector.Values[int64](weights), 1)
	}
	return err
}

// longGroup is the number of entries from which finding a group's repeated values is worth a hash table.
const longGroup = 16 << 10

// thriftyBag is a unitBag until some group is long or a weight is not 1, and then a countedBag.
type thriftyBag struct {
	Accumulator
	// rows is nil once values are counted.
	rows *unitBag
}

func (b *thriftyBag) Update(groups []int32, args []vec, n int) error {
	if b.rows == nil || n == 0 {
		return b.Accumulator.Update(groups, args, n)
	}
	isLong := func(group int32) bool { return b.rows.states[group].length >= longGroup }
	isNotOne := func(weight int64) bool { return weight != 1 }
	isWeighed := len(args) > 1 && slices.ContainsFunc(vector.Values[int64](args[1])[:n], isNotOne)
	if !isWeighed && !slices.ContainsFunc(RowGroups(groups, n), isLong) {
		return b.rows.Update(groups, args[:1], n)
	}
	if err := b.count([]types.Type{args[0].Type, types.Long}); err != nil {
		return err
	}
	return b.Accumulator.Update(groups, args, n)
}

func (b *thriftyBag) count(columns []types.Type) error {
	rows := b.rows
	counted := newCountedBag(b.rows.scope, columns[0])
	b.Accumulator, b.rows = counted, nil
	merger := newBagMerger(counted, nil, columns)
	err := counted.Grow(len(rows.states))
	for from := 0; err == nil && from < len(rows.states); from += abreast {
		n := min(len(rows.states)-from, abreast)
		if err = rows.Emit(merger.arrays, from, from+n); err == nil {
			err = merger.Update(vector.Sequence(nil, from, n), []vec{merger.arrays}, n)
		}
	}
	return err
}

// distribution finds values by their rank. It orders them only as far as it must.
type distribution struct {
	values []weighedValue
	rows   int64
	// pivots are values that stand in their sorted places, by place.
	pivots []pivot
}

// weighedValue has a double as a key that orders like it, with NaN greatest.
type weighedValue struct{ key, rows int64 }

// pivot is a place that no value has to cross to be sorted, and the rows before it.
type pivot struct {
	place int
	rows  int64
}

// flipNegative turns a double's bits into a key, and back.
func flipNegative(word int64) int64 { return word ^ word>>63&math.MaxInt64 }

func (d *distribution) reset(room int) {
	d.values, d.rows, d.pivots = slices.Grow(d.values[:0], room), 0, d.pivots[:0]
}

func (d *distribution) add(value float64, rows int64) {
	if isNaN(value) {
		value = math.NaN()
	}
	if rows > 0 {
		d.values = append(d.values, weighedValue{flipNegative(int64(math.Float64bits(value))), rows})
		d.rows += rows
	}
}

// valueAt returns the value that so many rows come before.
func (d *distribution) valueAt(rank int64) float64 {
	if len(d.pivots) == 0 {
		d.pivots = append(d.pivots, pivot{}, pivot{len(d.values), d.rows})
	}
	// Input that defeats the choice of pivots is sorted instead.
	for tries := 3 * bits.Len(uint(len(d.values))); ; tries-- {
		next, _ := slices.BinarySearchFunc(d.pivots, rank+1, func(p pivot, rows int64) int {
			return cmp.Compare(p.rows, rows)
		})
		first := d.pivots[next-1]
		part := d.values[first.place:d.pivots[next].place]
		if len(part) <= 8 || tries == 0 {
			return valueAmong(part, rank-first.rows)
		}
		a, b, c := part[len(part)/4].key, part[len(part)/2].key, part[len(part)/4*3].key
		middle := max(min(a, b), min(max(a, b), c))
		n, rows := moveLesser(part, middle)
		if n == 0 {
			if n, rows = moveLesser(part, middle+1); rank < first.rows+rows {
				return valueAmong(part[:1], 0)
			}
		}
		d.pivots = slices.Insert(d.pivots, next, pivot{first.place + n, first.rows + rows})
	}
}

// moveLesser moves the values below a key to the front, without a branch, and counts them and their rows.
func moveLesser(values []weighedValue, key int64) (n int, rows int64) {
	for i, value := range values {
		isLess := vector.Bit(value.key < key)
		values[i], values[n] = values[n], value
		n, rows = n+isLess, rows+value.rows&-int64(isLess)
	}
	return n, rows
}

func valueAmong(values []weighedValue, rank int64) float64 {
	slices.SortFunc(values, func(a, b weighedValue) int { return cmp.Compare(a.key, b.key) })
	for rank >= values[0].rows {
		rank, values = rank-values[0].rows, values[1:]
	}
	return math.Float64frombits(uint64(flipNegative(values[0].key)))
}
