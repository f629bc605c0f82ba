package frame_test

import (
	"strings"
	"testing"

	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
)

// Computed values count against the budget, so each of these queries fails unless its batches are cut.
func TestWideValuesAreComputedAFewRowsAtATime(t *testing.T) {
	const rows, wide = 1024, 64 << 10
	w := startWatched(t, "keel.memory=16MiB")
	for query, want := range map[string]int64{
		"SELECT sum(length(repeat('x', 65536 + int(id - id)))) FROM range(0, 1024, 1, 1)":                                      rows * wide,
		"SELECT count(*) FROM range(0, 1024, 1, 1) WHERE length(lpad(string(id), 65536)) > 0 AND id % 2 = 0":                   rows / 2,
		"SELECT sum(length(space(if(id < 512, 0, 65536)))) FROM range(0, 1024, 1, 1)":                                          rows / 2 * wide,
		"SELECT sum(length(concat(repeat('x', 65535), id % 10))) FROM range(0, 1024, 1, 1)":                                    rows * wide,
		"SELECT count(try_cast(repeat('0', 65536) || id AS double)) FROM range(0, 1024, 1, 1)":                                 rows,
		"SELECT count(x) FROM range(0, 1024, 1, 1), explode(sequence(id, id + 4095)) AS t(x)":                                  rows * 4096,
		"SELECT sum(length(s)) FROM (SELECT max(space(65536 + int(id - id))) AS s FROM range(1024) GROUP BY id)":               rows * wide,
		"SELECT sum(size(transform(a, x -> size(filter(a, y -> y < x))))) FROM (SELECT sequence(id, 1999) AS a FROM range(1))": 2000,
		"SELECT sum(size(array_repeat(id, 4096))) FROM range(0, 1024, 1, 1)":                                                   rows * 4096,
		"SELECT sum(size(transform(sequence(1, 2048), x -> x + id))) FROM range(0, 1024, 1, 1)":                                rows * 2048,
		"SELECT sum(length(s)) FROM (SELECT s, x FROM (SELECT space(65536 + int(id)) AS s FROM range(1)) " +
			"LATERAL VIEW explode(sequence(1, 1024)) AS x DISTRIBUTE BY x)": rows * wide,
	} {
		requireSame(t, query, rowsAs[int64](t, w.SQL(query)), []int64{want})
	}
}

func TestRowsThatAreComputedAgainDrawTheSameNumbers(t *testing.T) {
	const drawn, from = "SELECT rand(7) + randn(8) + monotonically_increasing_id()", " FROM range(0, 1024, 1, 1)"
	w := startWatched(t, "keel.memory=16MiB")
	requireSame(t, "the numbers",
		rowsAs[float64](t, w.SQL(drawn+" + 0 * length(space(if(id % 300 < 250, 0, 65536)))"+from)),
		rowsAs[float64](t, w.SQL(drawn+from)))
}

func TestFunctionWithEffectsSeesEachRowOnce(t *testing.T) {
	calls := 0
	wide := extend.Scalar("wide", func(int64) string {
		calls++
		return strings.Repeat("x", 64<<10)
	})
	engine := succeed(frame.NewEngine(frame.WithMemoryLimit(16<<20), frame.WithThreads(1), frame.WithExtensions(wide)))(t)
	defer func() { _ = engine.Close() }()
	requireSame(t, "the bytes", rowsAs[int64](t, engine.SQL("SELECT sum(length(wide(id) || 'y')) FROM range(1024)")),
		[]int64{1024 * (64<<10 + 1)})
	requireSame(t, "the calls", calls, 1024)
}

func TestOneValueBeyondTheBudgetIsRefused(t *testing.T) {
	w := startWatched(t, "keel.memory=16MiB")
	for _, value := range []string{"length(space(20000000 + int(id)))", "size(sequence(id, 20000000))"} {
		_, err := frame.Collect[int32](t.Context(), w.SQL("SELECT "+value+" FROM range(3)"))
		requireErrorClass(t, err, "UNABLE_TO_ACQUIRE_MEMORY")
	}
}
