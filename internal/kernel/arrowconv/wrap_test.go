package arrowconv_test

import (
	"testing"
	"time"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

func TestRandomRowsSurviveLendingDictionariesAndWrapping(t *testing.T) {
	for seed := range 400 {
		r := testkit.NewRandom(seed)
		schema := types.Schema{{Name: "a", Type: r.Type(2)}, {Name: "b", Type: r.Type(0)}}
		options := arrowconv.ExportOptions{Lend: r.IntN(2) == 0, Dictionaries: []int{r.IntN(3)}}
		exporter, wrapper := arrowconv.NewExporter(schema, time.UTC, options), arrowconv.NewRecordWrapper(schema)
		base := r.Batch(schema.Types(), 1+r.IntN(20))
		for _, column := range base.Columns {
			if column.Encoding == vector.Flat && r.IntN(2) == 0 {
				column.Seal()
			}
		}
		for range 3 {
			rows, batch := make([]int32, r.IntN(40)), vector.BatchOf(schema)
			for i := range rows {
				rows[i] = r.Int32N(int32(base.Len))
			}
			batch.Select(base, rows)
			record, err := exporter.Record(batch)
			if err != nil {
				t.Fatal(err)
			}
			from := r.IntN(batch.Len + 1)
			back, err := wrapper.Wrap(record.NewSlice(int64(from), int64(batch.Len)))
			if err != nil {
				t.Fatalf("seed %d, %s: %v", seed, schema, err)
			}
			if got, want := testkit.Rows(back), testkit.Rows(batch)[from:]; !testkit.Same(got, want) {
				t.Fatalf("seed %d, %s:\n got %s\nwant %s", seed, schema, testkit.Spell(got), testkit.Spell(want))
			}
			exporter.Reclaim()
		}
	}
}

func TestOnlyWrappingAndLendingShareMemory(t *testing.T) {
	schema := types.Schema{{Name: "n", Type: types.Long}, {Name: "s", Type: types.String}}
	batch := &vector.Batch{Len: 1, Columns: []*vector.Vector{
		vector.FromValues(types.Long, types.IntValue(7)), vector.FromValues(types.String, types.TextValue("oak")),
	}}
	shares := func(record arrow.Record, batch *vector.Batch) (numbers, text bool) {
		return &record.Column(0).(*array.Int64).Int64Values()[0] == &vector.Values[int64](batch.Columns[0])[0],
			&record.Column(1).(*array.String).ValueBytes()[0] == unsafe.StringData(vector.Values[string](batch.Columns[1])[0])
	}
	for _, lends := range []bool{false, true} {
		record, err := arrowconv.NewExporter(schema, time.UTC, arrowconv.ExportOptions{Lend: lends}).Record(batch)
		if err != nil {
			t.Fatal(err)
		}
		if numbers, _ := shares(record, batch); numbers != lends {
			t.Errorf("lending: %t, and sharing: %t", lends, numbers)
		}
		wrapped, wrapErr := arrowconv.NewRecordWrapper(schema).Wrap(record)
		copied, copyErr := arrowconv.Import(schema, record)
		if wrapErr != nil || copyErr != nil {
			t.Fatal(wrapErr, copyErr)
		}
		if numbers, text := shares(record, wrapped); !numbers || !text {
			t.Errorf("a wrapped record shares its numbers: %t, and its text: %t", numbers, text)
		}
		if numbers, text := shares(record, copied); numbers || text {
			t.Errorf("a copied record shares its numbers: %t, and its text: %t", numbers, text)
		}
	}
}
