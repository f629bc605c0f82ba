package sparkhash_test

import (
	"math"
	"testing"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/kernel/sparkhash"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

func hashes(columns ...*vector.Vector) ([]int32, []int64) {
	narrow, wide := make([]int32, columns[0].Len), make([]int64, columns[0].Len)
	sparkhash.NewMurmur3().Hash(narrow, columns)
	sparkhash.NewXXHash64().Hash(wide, columns)
	return narrow, wide
}

// The answers are those of hash and xxhash64 in Spark 4.1.2. Each value stands among random ones.
func TestSparksHashes(t *testing.T) {
	negativeZero := math.Copysign(0, -1)
	record := types.Struct(types.Field{Name: "a", Type: types.Int}, types.Field{Name: "b", Type: types.String})
	r := testkit.NewRandom(1)
	for _, c := range []struct {
		t      types.Type
		value  any
		murmur int32
		xx     int64
	}{
		{types.Boolean, true, -559580957, -6698625589789238999},
		{types.Boolean, false, 933211791, 3614696996920510707},
		{types.Byte, -7, -1618159745, 4987848727247274714},
		{types.Short, -300, -1692660704, 2895908635257747121},
		{types.Int, 123456789, -598405280, 5406186036279272416},
		{types.Long, math.MinInt64, -853646085, -8619748838626508300},
		{types.Float, 1.5, -221251528, 6163473420726370430},
		{types.Float, negativeZero, 933211791, 3614696996920510707},
		{types.Float, math.NaN(), -349261430, 2692338816207849720},
		{types.Double, -2.25, 170083257, -8344676507314498009},
		{types.Double, negativeZero, -1670924195, -5252525462095825812},
		{types.Double, math.Float64frombits(0xfff8000000000123), -1281358385, -3127944061524951246},
		{types.Decimal(9, 2), "-12.34", 180183791, -1614697014534150208},
		{types.Decimal(19, 2), "1.28", -544401882, 6715097930120473301},
		{types.Decimal(38, 0), 0, -783713497, -8959994473701255385},
		{types.Decimal(38, 0), -128, 775851899, -7898411661632158123},
		{types.Decimal(38, 6), "-99999999999999999999999999999999.999999", 1400911110, -2254039905620870768},
		{types.String, "", 142593372, -7444071767201028348},
		{types.String, "é", 2119106806, 2065146811275570100},
		{types.String, "abcd", -396302900, -6810745876291105281},
		{types.String, "The quick brown fox jumps over the lazy dog: ü", -960245303, -5703334294491609119},
		{types.Binary, "\xff\x00\x80", 88654262, -6089622032430237074},
		{types.Date, -1, -1604776387, 2017008487422258757},
		{types.Timestamp, 1_500_000, -1106251955, -1852318094258185182},
		{types.TimestampNTZ, 1_500_000, -1106251955, -1852318094258185182},
		{types.YearMonthInterval, 14, 335551368, -3715488255824917081},
		{types.DayTimeInterval, 3_000_000, 952455223, -4136478585939433652},
		{types.Int, nil, 42, 42},
		{types.Array(types.Int), []any{1, nil, 3}, 1066699649, -3383274367486667931},
		{types.Array(types.Array(types.String)), []any{[]any{"a"}, []any{}, nil, []any{"b", "c"}},
			-1512497118, -8775012835737190202},
		{record, []any{nil, "x"}, -80340190, -5636050478767222463},
		{types.Array(record), []any{[]any{1, "x"}, nil}, -1305545736, 8510603489595372987},
		{types.Map(types.Int, types.String), []any{1, "a", 2, nil}, -355304976, 4450643625805672383},
	} {
		for range 10 {
			narrow, wide := hashes(r.Flat(testkit.Vector(c.t, r.Value(c.t), c.value, r.Value(c.t))))
			if narrow[1] != c.murmur || wide[1] != c.xx {
				t.Fatalf("%s %v: got %d and %d, want %d and %d", c.t, c.value, narrow[1], wide[1], c.murmur, c.xx)
			}
		}
	}
}

func TestEachColumnSeedsTheNext(t *testing.T) {
	narrow, wide := hashes(testkit.Vector(types.Int, 1), testkit.Vector(types.Void, nil),
		testkit.Vector(types.String, "a"), testkit.Vector(types.Double, 2))
	if narrow[0] != -2137044765 || wide[0] != -4513369747723970408 {
		t.Errorf("got %d and %d", narrow[0], wide[0])
	}
}
