package cluster

import (
	"math"
	"slices"
	"testing"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

func schemaOf(columnTypes ...types.Type) types.Schema {
	return list.Map(columnTypes, func(t types.Type) types.Field { return types.Field{Name: "c", Type: t} })
}

func requireRoundTrip(t *testing.T, e *encoder, d *decoder, rows *vector.Batch) (data []byte) {
	t.Helper()
	data, err := e.encode(rows)
	if err != nil {
		t.Fatal(err)
	}
	back, err := d.decode(data)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := testkit.Rows(back), testkit.Rows(rows); !testkit.Same(got, want) {
		t.Fatalf("\n got %s\nwant %s", testkit.Spell(got), testkit.Spell(want))
	}
	return slices.Clone(data)
}

func TestRandomBlocksSurviveOneCodec(t *testing.T) {
	for seed := range 300 {
		r := testkit.NewRandom(seed)
		columnTypes := []types.Type{r.Type(2), r.Type(0), types.Long, types.Int}[:r.IntN(5)]
		e, d := newEncoder(schemaOf(columnTypes...)), newDecoder(schemaOf(columnTypes...))
		for range 4 {
			rows := r.Batch(columnTypes, 1+r.IntN(150))
			rows.Columns = list.Map(rows.Columns, r.Flat)
			requireRoundTrip(t, e, d, rows)
		}
	}
}

func TestIntegersSurviveAtEveryWidth(t *testing.T) {
	schema := schemaOf(types.Long, types.Int)
	e, d := newEncoder(schema), newDecoder(schema)
	for _, least := range []int64{math.MinInt64, math.MinInt32, -1, 0, math.MaxInt32, math.MaxInt64} {
		for bits := range 65 {
			for _, distance := range []int64{1<<bits - 1, 1 << bits} {
				most := least + distance // where it wraps around, the extremes swap
				requireRoundTrip(t, e, d, testkit.Batch(testkit.Vector(types.Long, most, least, nil),
					testkit.Vector(types.Int, int(int32(least)), int(int32(most)), int(int32(least)))))
			}
		}
	}
	r := testkit.NewRandom(1)
	for bits := range 20 {
		for rows := 1; rows < 20; rows++ {
			values := list.Map(make([]int, rows), func(int) any { return r.IntN(1 << bits) })
			requireRoundTrip(t, e, d, testkit.Batch(testkit.Vector(types.Long, values...), testkit.Vector(types.Int, values...)))
		}
	}
	requireRoundTrip(t, e, d, testkit.Batch(testkit.Vector(types.Long, nil, nil), testkit.Vector(types.Int, nil, nil)))
}

func TestABlockSendsOnlyTheBitsThatVary(t *testing.T) {
	const rows, framing = 8000, 500
	r, v := testkit.NewRandom(1), vector.New(types.Long)
	v.Reset(rows)
	values, nulls := vector.Values[int64](v), v.OwnNulls()
	for i := range values {
		values[i], nulls[i] = int64(r.IntN(1024)-512), i%8 == 0
		if nulls[i] {
			values[i] = r.Int64()
		}
	}
	data := requireRoundTrip(t, newEncoder(schemaOf(types.Long)), newDecoder(schemaOf(types.Long)), testkit.Batch(v))
	if len(data) > rows*10/8+framing {
		t.Errorf("%d rows of ten varying bits take %d bytes", rows, len(data))
	}
	// A task plans its joins by this size.
	if size := sizeOfRows(data); size.Rows != rows || size.Bytes < 8*rows || size.Bytes > 8*rows+rows/8+framing {
		t.Errorf("the block claims %+v", size)
	}
}

func TestTheDeepestTypeThatIsAllowedSurvives(t *testing.T) {
	deepest := types.Map(types.Int, types.Int)
	for checkDepth([]types.Type{types.Array(deepest)}) == nil {
		deepest = types.Array(deepest)
	}
	schema := schemaOf(deepest)
	requireRoundTrip(t, newEncoder(schema), newDecoder(schema), testkit.Batch(testkit.Vector(deepest, nil)))
}
