package testkit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/types"
)

// Random makes types, values and vectors that depend only on its seed. About half of its values come from a handful
// of small and extreme ones, so that keys repeat and edges are reached.
type Random struct {
	*rand.Rand
	// NullShare is the chance that a row, an element or a field is null.
	NullShare float64
}

// NewRandom returns a generator that makes one value in five null.
func NewRandom(seed int) *Random {
	return &Random{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), NullShare: 0.2}
}

// ScalarTypes returns a type of each kind that is neither void nor nested, with a narrow and a wide decimal.
func ScalarTypes() []types.Type {
	return []types.Type{
		types.Boolean, types.Byte, types.Short, types.Int, types.Long, types.Float, types.Double,
		types.Decimal(9, 2), types.Decimal(38, 6), types.String, types.Binary, types.Date, types.Timestamp,
		types.TimestampNTZ, types.YearMonthInterval, types.DayTimeInterval,
	}
}

// OneOf returns one of the choices.
func OneOf[T any](r *Random, choices ...T) T { return choices[r.IntN(len(choices))] }

// Type returns a type that is nested at most depth levels.
func (r *Random) Type(depth int) types.Type { return r.nestedType(depth, 3) }

// KeyType is like Type, but never holds a map, so that its values can be ordered and grouped by.
func (r *Random) KeyType(depth int) types.Type { return r.nestedType(depth, 2) }

func (r *Random) nestedType(depth, kinds int) types.Type {
	if depth == 0 || r.IntN(2) == 0 {
		return OneOf(r, ScalarTypes()...)
	}
	switch r.IntN(kinds) {
	case 0:
		return types.Array(r.nestedType(depth-1, kinds))
	case 1:
		fields := make([]types.Field, 1+r.IntN(3))
		for i := range fields {
			fields[i] = types.Field{Name: fmt.Sprint("f", i), Type: r.nestedType(depth-1, kinds)}
		}
		return types.Struct(fields...)
	}
	return types.Map(OneOf(r, types.Int, types.String), r.nestedType(depth-1, kinds))
}

// Value returns a value of the type, or null.
func (r *Random) Value(t types.Type) types.Value {
	if t.Kind == types.KindVoid || r.Float64() < r.NullShare {
		return types.Value{}
	}
	return r.present(t)
}

// The days of 0001-01-01 and 9999-12-31.
const firstDay, lastDay, microsPerDay = -719162, 2932896, 86_400_000_000

func (r *Random) present(t types.Type) types.Value {
	switch t.Kind {
	case types.KindBoolean:
		return types.BoolValue(r.IntN(2) == 0)
	case types.KindFloat, types.KindDouble:
		return Value(t, r.float())
	case types.KindDecimal:
		return decimalValue(r.digits(t.Precision))
	case types.KindString:
		return types.TextValue(r.text("a", "b", "Z", " ", "é", "м", "語", "😀", "\x00", "0123456789"))
	case types.KindBinary:
		return types.TextValue(r.text("a", "\x00", "\x01", "\x7f", "\x80", "\xff", "0123456789"))
	case types.KindDate:
		return r.between(firstDay, lastDay)
	case types.KindTimestamp, types.KindTimestampNTZ:
		return r.between(firstDay*microsPerDay, (lastDay+1)*microsPerDay-1)
	case types.KindArray, types.KindMap, types.KindStruct:
		return types.NestedValue(r.items(t)...)
	}
	shift := 64 - 8*vector.LayoutOf(t).Width()
	return types.IntValue(OneOf(r, r.Int64N(7)-3, r.Int64N(7)-3, int64(r.Uint64())>>shift, int64(r.Uint64())>>shift,
		OneOf[int64](r, math.MinInt64, math.MaxInt64)>>shift))
}

func (r *Random) between(low, high int64) types.Value {
	return types.IntValue(OneOf(r, r.Int64N(7)-3, low+r.Int64N(high-low), OneOf(r, low, high, 0, 1)))
}

func (r *Random) float() float64 {
	edge := OneOf(r, math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 0, math.MaxFloat32, 5e-324)
	return OneOf(r, edge, float64(r.IntN(7)-3)/2, r.NormFloat64(), r.NormFloat64()*1e9)
}

func (r *Random) digits(precision int) decimal.Int128 {
	var spread decimal.Int128
	for range 1 + r.IntN(precision) {
		spread = spread.WrappingMul(decimal.FromInt64(10)).Add(decimal.FromInt64(r.Int64N(10)))
	}
	small, largest := decimal.FromInt64(r.Int64N(4)), decimal.Pow10(precision).Sub(decimal.FromInt64(1))
	digits := OneOf(r, small, small, spread, spread, largest)
	return OneOf(r, digits, digits.Neg())
}

func (r *Random) text(pieces ...string) string {
	var text strings.Builder
	text.WriteString(OneOf(r, "", "", "a prefix that many share "))
	for range OneOf(r, 0, 1, 1, r.IntN(12)) {
		text.WriteString(OneOf(r, pieces...))
	}
	return text.String()
}

func (r *Random) items(t types.Type) (items []types.Value) {
	if t.Kind == types.KindStruct {
		for _, field := range t.Fields {
			items = append(items, r.Value(field.Type))
		}
		return items
	}
	var keys []types.Value
	for range r.IntN(5) {
		if t.Kind == types.KindArray {
			items = append(items, r.Value(t.Fields[0].Type))
		} else if key := r.present(t.Fields[0].Type); !slices.ContainsFunc(keys, key.Equal) {
			keys = append(keys, key)
			items = append(items, key, r.Value(t.Fields[1].Type))
		}
	}
	return items
}

// Vector returns a flat vector of n rows, laid out as by Flat.
func (r *Random) Vector(t types.Type, n int) *vector.Vector {
	values := make([]types.Value, n)
	for i := range values {
		values[i] = r.Value(t)
	}
	return r.Flat(vector.FromValues(t, values...))
}

// Batch returns n rows, with each column in some encoding.
func (r *Random) Batch(columnTypes []types.Type, n int) *vector.Batch {
	batch := &vector.Batch{Len: n}
	for _, t := range columnTypes {
		v := r.Vector(t, n)
		if n > 0 && r.IntN(8) == 0 {
			v = vector.NewConstant(t, v.Value(0)).Repeat(n)
		}
		batch.Columns = append(batch.Columns, r.Encode(v))
	}
	return batch
}

// Encode returns the rows of v in one of their Encodings.
func (r *Random) Encode(v *vector.Vector) *vector.Vector { return OneOf(r, r.Encodings(v)...) }

// Encodings returns the rows of v as a flat vector, a dictionary and, if they are all the same, a constant.
func (r *Random) Encodings(v *vector.Vector) []*vector.Vector {
	encodings := []*vector.Vector{r.Flat(v), r.dictionary(v)}
	values := Values(v)
	if v.Len > 0 && !slices.ContainsFunc(values, func(value types.Value) bool { return !value.Equal(values[0]) }) {
		encodings = append(encodings, vector.NewConstant(v.Type, values[0]).Repeat(v.Len))
	}
	return encodings
}

// Flat returns the rows of v in the most awkward flat form that is allowed: there are values under the nulls, and the
// elements of lists are out of order and have gaps.
func (r *Random) Flat(v *vector.Vector) *vector.Vector { return r.dictionary(v).Flat() }

// dictionary has unused rows in its base, and nulls both there and in its own marks.
func (r *Random) dictionary(v *vector.Vector) *vector.Vector {
	base := make([]types.Value, v.Len+2)
	places := r.Perm(len(base))
	base[places[v.Len]], base[places[v.Len+1]] = r.Value(v.Type), r.Value(v.Type)
	codes, nulls := make([]int32, v.Len), make([]bool, v.Len)
	for i, value := range Values(v) {
		if !value.Valid && r.IntN(2) == 0 {
			value, nulls[i] = r.Value(v.Type), true
		}
		base[places[i]], codes[i] = value, int32(places[i])
	}
	if !slices.Contains(nulls, true) {
		nulls = nil
	}
	dictionary := vector.New(v.Type)
	dictionary.SetDictionary(vector.FromValues(v.Type, base...), codes, nulls)
	return dictionary
}
