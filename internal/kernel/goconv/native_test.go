package goconv_test

import (
	"database/sql"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

type Audit struct{ Seen time.Time }

type point struct{ X, Y float32 }

type everything struct {
	ID int `keel:"id"`
	Audit
	Skipped string `keel:"-"`
	Big     uint64
	Name    *string
	Note    sql.NullString
	Raw     []byte
	Digest  [2]byte
	Wait    time.Duration
	Path    []point
	Home    *point
	Tags    map[string][]int8
}

func TestStructsSurviveARoundTrip(t *testing.T) {
	full := everything{
		ID: math.MinInt, Audit: Audit{time.Date(1, 2, 3, 4, 5, 6, 7000, time.UTC)}, Big: math.MaxUint64, Name: new(""),
		Note: sql.NullString{String: "é", Valid: true}, Raw: []byte{}, Digest: [2]byte{1, 255}, Wait: -time.Hour,
		Path: []point{{1, 2}, {3, 4}}, Home: &point{}, Tags: map[string][]int8{"b": {1}, "a": nil, "": {}},
	}
	var rows []everything
	for range vector.BatchRows {
		rows = append(rows, full, everything{})
	}
	schema, batches, err := goconv.Encode(rows)
	const want = "id bigint, Seen timestamp, Big decimal(20,0), Name string, Note string, Raw binary, Digest binary, " +
		"Wait interval day to second, Path array<struct<X:float,Y:float>>, Home struct<X:float,Y:float>, " +
		"Tags map<string,array<tinyint>>"
	if err != nil || schema.String() != want {
		t.Fatalf("got %s, %v", schema, err)
	}
	var back []everything
	for _, batch := range batches {
		part, err := decode[everything](schema, batch)
		if err != nil {
			t.Fatal(err)
		}
		back = append(back, part...)
	}
	if !reflect.DeepEqual(back, rows) {
		t.Errorf("got %+v, want %+v", back[:2], rows[:2])
	}
}

func decode[T any](schema types.Schema, batch *vector.Batch) ([]T, error) {
	decoder, err := goconv.NewDecoder[T](schema, time.UTC)
	if err != nil {
		return nil, err
	}
	rows := make([]T, batch.Len)
	return rows, decoder.Decode(rows, batch)
}

func decodeOne[T any](t types.Type, value any) (any, error) {
	rows, err := decode[T](types.Schema{{Name: "unit_price", Type: t}}, testkit.Batch(testkit.Vector(t, value)))
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

func TestDecoding(t *testing.T) {
	type priced struct{ UnitPrice int }
	money := types.Decimal(9, 2)
	for _, c := range []struct {
		decode      func(types.Type, any) (any, error)
		typ         types.Type
		value, want any
		class       string
	}{
		{decodeOne[priced], types.Byte, 7, priced{7}, ""},
		{decodeOne[string], money, "-0.05", "-0.05", ""},
		{decodeOne[float64], money, "1.25", 1.25, ""},
		{decodeOne[time.Time], types.Date, -1, time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC), ""},
		{decodeOne[[]any], types.Int, 1, []any{int32(1)}, ""},
		{decodeOne[map[string]any], types.Long, nil, map[string]any{"unit_price": nil}, ""},
		{decodeOne[any], types.Map(types.Binary, types.Int), []any{"k", 1}, []any{[]any{[]byte("k"), int32(1)}}, ""},
		{decodeOne[*int], types.Void, nil, (*int)(nil), ""},
		{decodeOne[int], types.Long, nil, nil, "NOT_NULL_ASSERT_VIOLATION"},
		{decodeOne[[]int], types.Array(types.Int), []any{nil}, nil, "NOT_NULL_ASSERT_VIOLATION"},
		{decodeOne[int8], types.Long, 128, nil, "CAST_OVERFLOW"},
		{decodeOne[uint], types.Int, -1, nil, "CAST_OVERFLOW"},
		{decodeOne[time.Duration], types.DayTimeInterval, math.MaxInt64, nil, "CAST_OVERFLOW"},
		{decodeOne[int], money, "1.25", nil, "CANNOT_UP_CAST_DATATYPE"},
		{decodeOne[float32], types.Double, 0.1, nil, "CANNOT_UP_CAST_DATATYPE"},
		{decodeOne[string], types.Int, 1, nil, "CANNOT_UP_CAST_DATATYPE"},
		{decodeOne[struct{ Price int }], types.Int, 1, nil, "UNRESOLVED_COLUMN"},
	} {
		got, err := c.decode(c.typ, c.value)
		if c.class != "" && (!fault.HasClass(err, c.class) || !strings.Contains(err.Error(), "unit_price")) ||
			c.class == "" && (err != nil || !reflect.DeepEqual(got, c.want)) {
			t.Errorf("%s %v gave %#v, %v; want %#v %s", c.typ, c.value, got, err, c.want, c.class)
		}
	}
}

func TestEveryTypeDecodesIntoAny(t *testing.T) {
	for seed := range 500 {
		r := testkit.NewRandom(seed)
		v := r.Vector(r.Type(3), 10)
		rows, err := decode[any](types.Schema{{Name: "c", Type: v.Type}}, testkit.Batch(v))
		if fault.HasClass(err, "CAST_OVERFLOW") && v.Type.Contains(types.KindDayTimeInterval) {
			continue // longer than a time.Duration
		}
		if err != nil {
			t.Fatalf("seed %d, %s: %v", seed, v.Type, err)
		}
		for row, value := range rows {
			if (value == nil) != v.IsNull(row) {
				t.Fatalf("seed %d, %s: row %d is %v", seed, v.Type, row, value)
			}
		}
	}
}

func TestValuesWithoutASQLTypeAreRefused(t *testing.T) {
	type tree struct{ Children []tree }
	for advice, value := range map[string]any{
		"contains itself":   tree{},
		"field C":           struct{ C chan int }{},
		"no exported field": struct{ hidden int }{1},
		"null key":          map[*int]int{nil: 1},
		"outside the range": time.Date(300_000, 1, 1, 0, 0, 0, 0, time.UTC),
	} {
		if _, _, err := goconv.Value(value); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%T gave %v, want %q", value, err, advice)
		}
	}
}

func TestMapEntriesAreInOrderOfTheirKeys(t *testing.T) {
	typ, value, err := goconv.Value(map[int]string{3: "c", -1: "a", 2: "b"})
	if got := testkit.GoValue(typ, value); err != nil || !testkit.Same(got, []any{-1, "a", 2, "b", 3, "c"}) {
		t.Errorf("got %v, %v", got, err)
	}
}
