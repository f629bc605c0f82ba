package arrowconv_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

func TestRandomRowsSurviveAStreamAndASlice(t *testing.T) {
	for seed := range 400 {
		r := testkit.NewRandom(seed)
		schema := types.Schema{{Name: "a", Type: r.Type(3)}, {Name: "b", Type: r.Type(0)}}
		batch := r.Batch([]types.Type{schema[0].Type, schema[1].Type}, r.IntN(40))
		exported := arrowconv.ExportSchema(schema, time.UTC)
		record, err := arrowconv.Export(exported, batch)
		if err != nil {
			t.Fatal(err)
		}
		from := r.IntN(batch.Len + 1)
		back, err := arrowconv.Import(schema, throughStream(t, record).NewSlice(int64(from), int64(batch.Len)))
		if err != nil {
			t.Fatalf("seed %d, %s: %v", seed, schema, err)
		}
		if got, want := testkit.Rows(back), testkit.Rows(batch)[from:]; !testkit.Same(got, want) {
			t.Fatalf("seed %d, %s:\n got %s\nwant %s", seed, schema, testkit.Spell(got), testkit.Spell(want))
		}
	}
}

func throughStream(t *testing.T, record arrow.Record) arrow.Record {
	t.Helper()
	var stream bytes.Buffer
	if err := ipc.NewWriter(&stream, ipc.WithSchema(record.Schema())).Write(record); err != nil {
		t.Fatal(err)
	}
	reader, err := ipc.NewReader(&stream)
	if err != nil {
		t.Fatal(err)
	}
	if record, err = reader.Read(); err != nil {
		t.Fatal(err)
	}
	return record
}

func importJSON(t *testing.T, from arrow.DataType, values string) (types.Type, []any, error) {
	t.Helper()
	column, _, err := array.FromJSON(memory.DefaultAllocator, from, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	record := array.NewRecord(arrow.NewSchema([]arrow.Field{{Name: "c", Type: from}}, nil), []arrow.Array{column}, -1)
	schema, err := arrowconv.ImportSchema(record.Schema())
	if err != nil {
		return types.Void, nil, err
	}
	batch, err := arrowconv.Import(schema, record)
	if err != nil {
		return types.Void, nil, err
	}
	return schema[0].Type, testkit.GoValues(batch.Columns[0]), nil
}

func TestImportOfTypesThatKeelNeverWrites(t *testing.T) {
	for _, c := range []struct {
		from   arrow.DataType
		values string
		typ    string
		want   []any
	}{
		{arrow.PrimitiveTypes.Uint8, `[255, null]`, "smallint", []any{255, nil}},
		{arrow.PrimitiveTypes.Uint64, `["18446744073709551615"]`, "decimal(20,0)", []any{"18446744073709551615"}},
		{arrow.BinaryTypes.LargeString, `["é", null, ""]`, "string", []any{"é", nil, ""}},
		{arrow.FixedWidthTypes.Date64, `["1969-12-31"]`, "date", []any{-1}},
		{arrow.FixedWidthTypes.Timestamp_ns, `[-1, 1999]`, "timestamp", []any{-1, 1}},
		{&arrow.TimestampType{Unit: arrow.Second}, `[2]`, "timestamp_ntz", []any{2_000_000}},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String},
			`["b", null, "a", "b"]`, "string", []any{"b", nil, "a", "b"}},
		{arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Int32), `[[1, null], null, [3, 4]]`, "array<int>",
			[]any{[]any{1, nil}, nil, []any{3, 4}}},
	} {
		typ, got, err := importJSON(t, c.from, c.values)
		if err != nil || typ.String() != c.typ || !testkit.Same(got, c.want) {
			t.Errorf("%s %s gave %s %s, %v", c.from, c.values, typ, testkit.Spell(got), err)
		}
	}
}

func TestImportRefusesByName(t *testing.T) {
	for _, c := range []struct {
		from          arrow.DataType
		values, class string
	}{
		{arrow.FixedWidthTypes.DayTimeInterval, `[null]`, "UNSUPPORTED_ARROWTYPE"},
		{&arrow.Decimal256Type{Precision: 50}, `["1"]`, "UNSUPPORTED_ARROWTYPE"},
		{arrow.FixedWidthTypes.Timestamp_s, `[10000000000000]`, "CAST_OVERFLOW"},
	} {
		_, _, err := importJSON(t, c.from, c.values)
		if !fault.HasClass(err, c.class) || !strings.Contains(err.Error(), "column c") {
			t.Errorf("%s gave %v, want %s", c.from, err, c.class)
		}
	}
}

func TestDeeplyNestedMapsAreRefusedBothWays(t *testing.T) {
	nested := types.Int
	for depth := 1; depth <= 30; depth++ {
		nested = types.Map(types.Int, nested)
		schema := arrowconv.ExportSchema(types.Schema{{Name: "c", Type: nested}}, time.UTC)
		_, exportErr := arrowconv.Export(schema, testkit.Batch(testkit.Vector(nested, nil)))
		_, importErr := arrowconv.ImportSchema(schema)
		for _, err := range []error{exportErr, importErr} {
			if (err != nil) != (depth > 10) || err != nil && !fault.HasClass(err, "UNSUPPORTED_ARROWTYPE") {
				t.Fatalf("%d maps gave %v", depth, err)
			}
		}
	}
}

func TestTimestampsCarryAZoneThatArrowKnows(t *testing.T) {
	for zone, want := range map[*time.Location]string{time.UTC: "UTC", time.FixedZone("GMT+5:30", 19800): "+05:30"} {
		schema := arrowconv.ExportSchema(types.Schema{{Name: "t", Type: types.Timestamp}}, zone)
		if got := schema.Field(0).Type.(*arrow.TimestampType).TimeZone; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
