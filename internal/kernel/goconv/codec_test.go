package goconv_test

import (
	"database/sql"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// randomType returns a Go type that has a SQL type and survives a round trip.
func randomType(r *testkit.Random, depth int) reflect.Type {
	type label string
	leaf := reflect.TypeOf(testkit.OneOf[any](r, false, int8(0), int16(0), int32(0), int64(0), 0, uint16(0), uint32(0),
		uint64(0), float32(0), 0.0, "", label(""), []byte{}, [3]byte{}, time.Time{}, time.Second, sql.NullString{},
		sql.NullByte{}, sql.Null[point]{}, struct{}{}))
	if depth == 0 {
		return leaf
	}
	inner := randomType(r, depth-1)
	switch kind := r.IntN(6); {
	case kind == 0 && !must(goconv.ColumnOf(inner)).Nullable:
		return reflect.PointerTo(inner)
	case kind == 1:
		return reflect.SliceOf(inner)
	case kind == 2:
		return reflect.ArrayOf(r.IntN(3), inner)
	case kind == 3:
		return reflect.MapOf(reflect.TypeFor[int16](), inner)
	}
	return reflect.StructOf([]reflect.StructField{
		{Name: "A", Type: leaf}, {Name: "B", Type: inner}, {Name: "C", Type: randomType(r, depth-1)},
	})
}

// fill sets a zero value at random, and returns what SQL should make of it. It is the reference for encoding.
func fill(r *testkit.Random, v reflect.Value) types.Value {
	kind, isSQLNull := v.Kind(), v.Type().PkgPath() == "database/sql"
	if (isSQLNull || kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map) && r.IntN(4) == 0 {
		return types.Value{}
	}
	n, nested := r.Int64()>>r.IntN(64)*int64(1-2*r.IntN(2)), types.NestedValue()
	switch {
	case isSQLNull:
		v.Field(1).SetBool(true)
		return fill(r, v.Field(0))
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.UnixMicro(n).UTC()))
		return types.IntValue(n)
	case v.Type() == reflect.TypeFor[time.Duration]():
		v.SetInt(n / 1000 * 1000)
		return types.IntValue(n / 1000)
	case kind == reflect.Bool:
		v.SetBool(n > 0)
		return types.BoolValue(n > 0)
	case v.CanInt():
		v.SetInt(n)
		return types.IntValue(v.Int())
	case v.CanUint():
		v.SetUint(uint64(n))
		return types.Value{Valid: true, Low: int64(v.Uint())}
	case v.CanFloat():
		v.SetFloat(float64(n) / 8)
		return types.FloatValue(v.Float())
	case kind == reflect.String:
		v.SetString(strings.Repeat(string(rune('a'+r.IntN(26))), r.IntN(5)))
		return types.TextValue(v.String())
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return fill(r, v.Elem())
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			nested.Items = append(nested.Items, fill(r, field))
		}
		return nested
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for key := range int16(r.IntN(4)) {
			item := reflect.New(v.Type().Elem()).Elem()
			nested.Items = append(nested.Items, types.IntValue(int64(key)), fill(r, item))
			v.SetMapIndex(reflect.ValueOf(key), item)
		}
		return nested
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), r.IntN(4), 4))
	}
	for i := range v.Len() {
		nested.Items = append(nested.Items, fill(r, v.Index(i)))
	}
	if v.Type().Elem().Kind() == reflect.Uint8 {
		return types.TextValue(string(v.Bytes()))
	}
	return nested
}

func randomSlice(r *testkit.Random, goType reflect.Type, n int) (reflect.Value, []types.Value) {
	values, want := reflect.MakeSlice(reflect.SliceOf(goType), n, n), make([]types.Value, n)
	for i := range want {
		want[i] = fill(r, values.Index(i))
	}
	return values, want
}

func TestRandomTypesSurviveARoundTrip(t *testing.T) {
	for seed := range 400 {
		r := testkit.NewRandom(seed)
		goType := randomType(r, r.IntN(4))
		column := must(goconv.ColumnOf(goType))
		encoder, decoder := column.NewEncoder(), must(column.NewDecoder("c", time.UTC, seed%2 == 0))
		for _, n := range []int{9, 0, 1, 30, 2} {
			values, want := randomSlice(r, goType, n)
			v := must(encoder.Encode(values.Interface()))
			if got := testkit.Values(v); !slices.EqualFunc(got, want, types.Value.Equal) {
				t.Fatalf("seed %d, %s: encoded %v, want %v", seed, goType, got, want)
			}
			for _, encoded := range r.Encodings(vector.FromValues(column.Type, want...)) {
				back, _ := randomSlice(r, goType, n)
				if err := decoder.Decode(back.Interface(), encoded); err != nil {
					t.Fatalf("seed %d, %s: %v", seed, goType, err)
				}
				if !reflect.DeepEqual(back.Interface(), values.Interface()) {
					t.Fatalf("seed %d, %s: decoded %v, want %v", seed, goType, back, values)
				}
			}
		}
	}
}

func TestConstantsAndLongBatches(t *testing.T) {
	type row struct {
		N    int
		Name *string
	}
	schema := types.Schema{{Name: "n", Type: types.Long}, {Name: "name", Type: types.String}}
	decoder := must(goconv.NewDecoder[*row](schema, time.UTC))
	var group sync.WaitGroup
	for _, n := range []int{1, vector.BatchRows, 3 * vector.BatchRows} {
		group.Go(func() {
			numbers := make([]any, n)
			for i := range numbers {
				numbers[i] = i
			}
			name := vector.NewConstant(types.String, types.TextValue("x")).Repeat(n)
			rows := make([]*row, n)
			err := decoder.Decode(rows, testkit.Batch(testkit.Vector(types.Long, numbers...), name))
			for i, got := range rows {
				if err != nil || got.N != i || *got.Name != "x" {
					t.Errorf("row %d of %d is %v, %v", i, n, got, err)
					return
				}
			}
		})
	}
	group.Wait()
}

func TestWhatLiesUnderANullIsIgnored(t *testing.T) {
	inner := types.Struct(types.Field{Name: "N", Type: types.Long})
	v := testkit.Vector(inner, []any{1}, []any{1000}, []any{nil})
	copy(v.OwnNulls(), []bool{false, true, true})
	type row struct{ C *struct{ N int8 } }
	rows, err := decode[row](types.Schema{{Name: "c", Type: inner}}, testkit.Batch(v))
	if err != nil || rows[0].C.N != 1 || rows[1].C != nil || rows[2].C != nil {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestIntegersAtTheirLimits(t *testing.T) {
	wide := types.Decimal(38, 0)
	for _, c := range []struct {
		decode          func(types.Type, any) (any, error)
		typ             types.Type
		fits, overflows any
	}{
		{decodeOne[int8], types.Short, -128, -129},
		{decodeOne[uint8], types.Byte, 127, -1},
		{decodeOne[uint16], types.Long, 65535, 65536},
		{decodeOne[int32], types.Long, math.MaxInt32, math.MaxInt32 + 1},
		{decodeOne[uint64], types.Long, math.MaxInt64, math.MinInt64},
		{decodeOne[int64], wide, "9223372036854775807", "9223372036854775808"},
		{decodeOne[int64], wide, "-9223372036854775808", "-9223372036854775809"},
		{decodeOne[uint64], wide, "18446744073709551615", "18446744073709551616"},
		{decodeOne[uint64], wide, "0", "-1"},
		{decodeOne[[1]int], types.Array(types.Int), []any{1}, []any{1, 2}},
	} {
		got, err := c.decode(c.typ, c.fits)
		if _, overflow := c.decode(c.typ, c.overflows); err != nil || !fault.HasClass(overflow, "CAST_OVERFLOW") {
			t.Errorf("%T: %v gave %v, and %v gave %v", got, c.fits, err, c.overflows, overflow)
		}
	}
}

func TestDecodedValuesOwnTheirMemory(t *testing.T) {
	type row struct {
		Text  string
		Bytes []byte
		List  []string
		Any   any
	}
	text := []byte("abc")
	s := memory.View(text)
	in := []struct {
		Text, Bytes, Any string
		List             []string
	}{{s, s, s, []string{s}}, {s, s, s, []string{s}}}
	encoder := encoderFor(in)
	rows := must(decode[row](encoder.Schema(), must(encoder.Encode(in))))
	copy(text, "xyz")
	_ = append(rows[0].Bytes, '!')
	_ = append(rows[0].List, "!")
	runtime.GC()
	want := row{"abc", []byte("abc"), []string{"abc"}, "abc"}
	if !reflect.DeepEqual(rows, []row{want, want}) {
		t.Errorf("got %v", rows)
	}
}

func encoderFor[T any]([]T) *goconv.Encoder[T] { return must(goconv.NewEncoder[T]()) }

func TestEncodeCopies(t *testing.T) {
	numbers, lists, bytes := []int64{1}, [][]int32{{1}}, [][]byte{{'a'}}
	_, a, _ := goconv.Encode(numbers)
	_, b, _ := goconv.Encode(lists)
	_, c, _ := goconv.Encode(bytes)
	numbers[0], lists[0][0], bytes[0][0] = 2, 2, 'b'
	got := []any{testkit.Rows(a[0])[0][0], testkit.Rows(b[0])[0][0], c[0].Columns[0].Value(0).Text}
	if !testkit.Same(got, []any{1, []any{1}, "a"}) {
		t.Errorf("got %v", got)
	}
}

func TestOldValuesAreNotWrittenThrough(t *testing.T) {
	old := 7
	dst := []*int{&old, &old}
	decoder := must(must(goconv.ColumnOf(reflect.TypeFor[*int]())).NewDecoder("c", time.UTC, true))
	err := decoder.Decode(dst, testkit.Vector(types.Long, 1, nil))
	if err != nil || old != 7 || *dst[0] != 1 || dst[1] != nil {
		t.Errorf("got %v and %d, %v", dst, old, err)
	}
}

func TestAllocationsDoNotGrowWithRows(t *testing.T) {
	type row struct {
		ID    int64
		Name  string
		Score *float64
		Note  sql.NullString
		Seen  time.Time
		Path  []point
		Raw   []byte
	}
	for _, n := range []int{1, 2, vector.BatchRows} {
		full := row{1, "name", new(0.5), sql.NullString{String: "note", Valid: true}, time.Unix(9, 0), []point{{}}, []byte{1}}
		rows := slices.Repeat([]row{full}, n)
		encoder := encoderFor(rows)
		batch := must(encoder.Encode(rows))
		if got := testing.AllocsPerRun(20, func() { must(encoder.Encode(rows)) }); got > 0 {
			t.Errorf("encoding %d rows allocates %v times", n, got)
		}
		decoder, back := must(goconv.NewDecoder[row](encoder.Schema(), time.UTC)), make([]row, n)
		got := testing.AllocsPerRun(50, func() {
			clear(back)
			must(0, decoder.Decode(back, batch))
		})
		// A chunk for each of three texts, a slab and its header for each of two fields, and the race detector's share.
		if got > 3+2*2+2 {
			t.Errorf("decoding %d rows allocates %v times", n, got)
		}
	}
}

func TestTimesAsOtherTypes(t *testing.T) {
	evening := time.Date(1969, 12, 31, 23, 0, 0, 0, time.FixedZone("", -2*3600))
	column := must(goconv.ColumnOf(reflect.TypeFor[time.Time]()))
	for kind, want := range map[types.Kind]int64{
		types.KindDate: -1, types.KindTimestampNTZ: -3600e6, types.KindTimestamp: 3600e6,
	} {
		v := must(must(column.As(types.Type{Kind: kind})).NewEncoder().Encode([]time.Time{evening}))
		if got := v.Value(0).Low; got != want {
			t.Errorf("as a %s it is %d, want %d", kind, got, want)
		}
	}
	for _, other := range []types.Type{types.Long, types.Void, types.Array(types.Date)} {
		if _, err := column.As(other); err == nil {
			t.Errorf("a time stands for %s", other)
		}
	}
}

func TestWhatIsKnownOfAType(t *testing.T) {
	type count int32
	type hiding struct {
		Audit
		Seen int
	}
	for _, c := range []struct {
		value            any
		plain, contained bool
		lost             string
	}{
		{count(0), true, true, ""},
		{0.5, true, true, ""},
		{uint8(0), false, true, ""},
		{"", false, true, ""},
		{time.Second, false, true, ""},
		{Audit{}, false, true, ""},
		{sql.NullTime{}, false, true, ""},
		{[2]float32{}, false, true, ""},
		{new(1), false, false, ""},
		{everything{}, false, false, "Skipped"},
		{hiding{}, false, true, "Seen"},
		{sql.Null[struct{ A, b int }]{}, false, true, "b"},
		{map[struct{ A, b int }]int{}, false, false, "b"},
	} {
		goType := reflect.TypeOf(c.value)
		plain, contained := must(goconv.ColumnOf(goType)).IsPlain(), goconv.IsSelfContained(goType)
		if lost := goconv.LostField(goType); plain != c.plain || contained != c.contained || lost != c.lost {
			t.Errorf("%s: plain %t, self-contained %t, lost %q", goType, plain, contained, lost)
		}
	}
}
