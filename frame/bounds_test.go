package frame_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/partitioner"
)

func TestBoundsAreEvenAndTheSameOnAnyMachine(t *testing.T) {
	const rows = 400_000
	folder := t.TempDir()
	succeed(scores(startWatched(t), rows).Write(t.Context(), folder, frame.MaxRowsPerFile(30_000)))(t)
	by := partitioner.Range(10, expr.Col("points").Desc(), expr.Col("name").Asc())
	var first [3]partitioner.Bounds
	for i, settings := range [][]string{nil, {"keel.threads=5", "keel.test.batchRows=333", "keel.memory=64MiB"}} {
		e := startWatched(t, settings...)
		files := e.ReadParquet(folder)
		for j, df := range []frame.DataFrame{files, scores(e, rows), files.Distinct()} {
			bounds := succeed(df.Bounds(t.Context(), by))(t)
			if i == 0 {
				first[j] = bounds
			} else if !bounds.Equal(first[j]) {
				t.Fatalf("input %d has other bounds under %v:\n%s\n%s", j, settings, bounds, first[j])
			}
			sizes := partitionSizes(t, df.PartitionWith(by))
			requireSame(t, "sizes by the bounds", partitionSizes(t, df.PartitionWith(partitioner.ByBounds(bounds))), sizes)
			if len(sizes) != 10 || slices.Min(sizes) < rows/11 || slices.Max(sizes) > rows/9 {
				t.Fatalf("the sizes are uneven: %v", sizes)
			}
		}
	}
}

func TestRangesHeedDirectionsAndNulls(t *testing.T) {
	e := startWatched(t)
	df := e.SQL("SELECT * FROM VALUES (2), (NULL), (3), (1) t(v)")
	v := expr.Col("v")
	keys := map[string]expr.SortKey{
		"-123": v.Asc(), "123-": v.AscNullsLast(), "321-": v.Desc(), "-321": v.DescNullsFirst(),
	}
	for want, key := range keys {
		ranges := df.RepartitionByRange(4, key)
		requireSame(t, "sizes", partitionSizes(t, ranges), []int64{1, 1, 1, 1})
		requireSame(t, "order", strings.Join(rowsAs[string](t, ranges.Select(e.Expr("coalesce(string(v), '-')"))), ""), want)
	}
}

func TestSavedBoundsPartitionAnotherFrameAlike(t *testing.T) {
	e := startWatched(t)
	orders := e.SQL("SELECT if(id < 4, 'east', 'west') AS region, id FROM range(10)")
	found := succeed(orders.Bounds(t.Context(), partitioner.Organized(3, expr.Col("id").Asc(), expr.Col("region"))))(t)
	var bounds partitioner.Bounds
	if err := json.Unmarshal(succeed(json.Marshal(found))(t), &bounds); err != nil {
		t.Fatal(err)
	}
	requireSame(t, "bounds", bounds.String(), "0: region = east, id through 1\n1: region = east, id after 1\n"+
		"2: region = west, id through 6\n3: region = west, id after 6")

	returns := e.SQL("SELECT * FROM VALUES ('west', 99), ('east', 1), ('west', -5), ('west', 6), ('north', 0) t(area, n)")
	place := func(key expr.Expr) frame.DataFrame {
		return returns.PartitionWith(partitioner.ByBounds(bounds, expr.Col("area"), key))
	}
	_, err := place(expr.Col("n")).PartitionSizes(t.Context())
	requireErrorClass(t, err, "PARTITION_GROUP_NOT_IN_BOUNDS")
	bounds.Rest = true
	requireSame(t, "sizes", partitionSizes(t, place(expr.Col("n"))), []int64{1, 0, 2, 1, 1})
	_, err = place(expr.Col("area")).PartitionSizes(t.Context())
	requireErrorClass(t, err, "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE")
	_, err = orders.Bounds(t.Context(), partitioner.Hash(2, expr.Col("id")))
	requireErrorClass(t, err, "INVALID_PARAMETER_VALUE")
}
