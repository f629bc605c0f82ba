package parquetio_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

// checkSkipping returns how many rows the scan gave, having checked that it lost none that pass.
func checkSkipping(t *testing.T, r *reading) int {
	t.Helper()
	r.onlyPassed = true
	got, want := must(r.run(t, true)), must(r.run(t, false))
	if !testkit.Same(got.passed, want.passed) {
		t.Fatalf("%s: %d rows pass with skipping, and %d without", r.filter, len(got.passed), len(want.passed))
	}
	return got.given
}

func TestRowsThatCannotPassAreNotRead(t *testing.T) {
	// Each file has 120 rows, whose ids are the even numbers from 0. PyArrow's has two row groups; it and Spark's have
	// indexed pages of 20 rows; Spark's and DuckDB's have bloom filters.
	for _, c := range []struct {
		writer, filter string
		rows           int
	}{
		{"polars", "id < 120", 60},
		{"polars", "id <= 120", 120},
		{"duckdb", "id > 238", 0},
		{"pyarrow-v2", "119 < id", 60},
		{"pyarrow-v2", "id = 119", 0},
		{"pyarrow-v2", "id is null", 0},
		{"pyarrow-v2", "id = null", 0},
		{"pyarrow-v2", "not (id >= 10 or flag)", 60},
		{"pyarrow-v2", "id + 1 < 10", 120},
		{"pyarrow-v2", "id > 200.5", 60},
		{"pyarrow-v2", "point.x > 70", 60},
		{"pyarrow-v2", "day < date '1969-12-05'", 60},
		{"pyarrow-v2", "price < -100", 0},
		{"pyarrow-v2", "real < 1", 60},
		{"pyarrow-v2", "real > 1000", 120},
		{"pyarrow-indexed", "id = 44", 20},
		{"pyarrow-indexed", "id in (0, 238, 999)", 40},
		{"pyarrow-indexed", "id between 38 and 40", 40},
		{"pyarrow-indexed", "id < 10 or point.x > 110", 40},
		{"pyarrow-indexed", "id < 10 and point.x > 30", 0},
		{"spark", "id = 200", 20},
		{"spark", "id = 201", 0},
		{"duckdb", "text = 'nowhere'", 0},
		{"duckdb", "text in ('nowhere', 'north')", 120},
		{"spark", "moment < timestamp '1900-01-01'", 120},
	} {
		if got := checkSkipping(t, &reading{content: fixture(c.writer), filter: c.filter}); got != c.rows {
			t.Errorf("%s, %s: read %d rows, want %d", c.writer, c.filter, got, c.rows)
		}
	}
}

func TestSkippingFollowsADeclaredSchema(t *testing.T) {
	const schema = "gone int, point struct<gone:int, X:bigint>, ID decimal(9,1)"
	for filter, rows := range map[string]int{
		"id < 0.5": 20, "gone = 1": 0, "gone is null": 120, "point.gone > 0": 0, "point.x <=> 119": 20,
	} {
		r := &reading{content: fixture("spark"), schema: schema, filter: filter}
		if got := checkSkipping(t, r); got != rows {
			t.Errorf("%s: read %d rows, want %d", filter, got, rows)
		}
	}
}

func TestStringsAreSkippedByPrefix(t *testing.T) {
	group := func(texts ...any) []*vector.Batch {
		return []*vector.Batch{testkit.Batch(testkit.Vector(types.String, texts...))}
	}
	content := encodeFile(t, "none", group("a"), group("ab%", "b"), group("я", "яя", nil, nil))
	for filter, rows := range map[string]int{
		"c0 like 'ab%'": 2, "c0 like 'a_%'": 3, "c0 like '%b'": 7, "c0 like 'a!%' escape '!'": 3, "startswith(c0, 'яя')": 4,
		"c0 not like 'a%'": 7, "c0 != 'a'": 6, "c0 > 'z'": 4, "c0 is null": 4,
	} {
		if got := checkSkipping(t, &reading{content: content, filter: filter}); got != rows {
			t.Errorf("%s: read %d rows, want %d", filter, got, rows)
		}
	}
}

func TestNaNIsNeverSkipped(t *testing.T) {
	content := writeWithParquetGo([]struct{ X float64 }{{1}, {math.NaN()}, {1}}, parquet.MaxRowsPerRowGroup(2))
	for _, filter := range []string{
		"x > 5", "x != 1", "x = cast('NaN' as double)", "not x <= 1", "x in (7, cast('NaN' as double))",
	} {
		if got := must((&reading{content: content, filter: filter}).run(t, true)); len(got.passed) != 1 {
			t.Errorf("%s: %d rows pass, want 1", filter, len(got.passed))
		}
	}
}

func randomFilter(r *testkit.Random, depth int) string {
	if depth > 0 && r.IntN(3) > 0 {
		return fmt.Sprintf("%s(%s %s %s)", testkit.OneOf(r, "", "", "not "),
			randomFilter(r, depth-1), testkit.OneOf(r, "and", "or"), randomFilter(r, depth-1))
	}
	n := r.IntN(130) - 5
	operands := testkit.OneOf(r, [][2]string{
		{"id", fmt.Sprint(2*n + r.IntN(2))}, {"id", fmt.Sprint(n, ".5")},
		{"point.x", fmt.Sprint(n)}, {"point.x", fmt.Sprint(n, "e0")},
		{"small", fmt.Sprint(n)}, {"big", fmt.Sprint(n)}, {"wide", fmt.Sprint(n, "e-6BD")},
		{"price", fmt.Sprint(n*37-999, "e-2BD")}, {"cast(price as int)", fmt.Sprint(n / 4)},
		{"real", fmt.Sprint(float64(n) / 8)}, {"single", fmt.Sprint(float64(n) / 4)},
		{"text", fmt.Sprintf("'%s%d'", testkit.OneOf(r, "", "north", "я語😀"), n)}, {"text", "'south'"},
		{"flag", "true"}, {"bytes", "x'ff00'"}, {"day", fmt.Sprintf("date '1970-%d-%d'", 1+r.IntN(3), 1+r.IntN(28))},
		{"clock", fmt.Sprintf("timestamp_ntz '1970-01-01 %d:00:00'", r.IntN(24))},
		{"moment", "timestamp '1970-02-01'"}, {"number", "null"},
	}...)
	form := testkit.OneOf(r, "%s = %s", "%s != %s", "%s < %s", "%s <= %s", "%[2]s < %[1]s", "%[2]s <= %[1]s", "%s <=> %s",
		"%s in (%s, null)", "%s not in (%s)", "%[1]s is null", "%[1]s is not null")
	return fmt.Sprintf(form, operands[0], operands[1])
}

func TestRandomFiltersLoseNoRow(t *testing.T) {
	skipped := 0
	for seed := range 400 {
		r := testkit.NewRandom(seed)
		skipped += 120 - checkSkipping(t, &reading{
			content: fixture(writers[seed%len(writers)]), filter: randomFilter(r, 2), batchRows: testkit.OneOf(r, 9, 1024),
		})
	}
	if skipped < 2000 {
		t.Errorf("only %d rows were skipped", skipped)
	}
}
