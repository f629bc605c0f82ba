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
	if err := w.Exec(t.Context(), "CREATE TEMP VIEW t AS SELECT * FROM range(0, 1024, 1, 1)"); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		query string
		want  int64
	}{
		{"SELECT sum(length(repeat('x', 65536 + int(id - id)))) FROM t", rows * wide},
		{"SELECT count(*) FROM t WHERE length(lpad(string(id), 65536)) > 0 AND id % 2 = 0", rows / 2},
		{"SELECT sum(length(space(if(id < 512, 0, 65536)))) FROM t", rows / 2 * wide},
		{"SELECT sum(length(concat(repeat('x', 65535), id % 10))) FROM t", rows * wide},
		{"SELECT count(try_cast(repeat('0', 65536) || id AS double)) FROM t", rows},
		{"SELECT count(x) FROM t, explode(sequence(id, id + 4095)) AS e(x)", rows * 4096},
		{"SELECT sum(length(s)) FROM (SELECT max(space(65536 + int(id - id))) AS s FROM t GROUP BY id)", rows * wide},
		{"SELECT count(*) FROM (SELECT id FROM t DISTRIBUTE BY space(65536 + int(id)))", rows},
		{"SELECT count(*) FROM range(100) JOIN (SELECT id AS j FROM range(100)) ON concat(id, space(100000)) " +
			"BETWEEN concat(j, space(100000)) AND concat(j, space(100000), '!')", 100},
		{"SELECT sum(size(array_repeat(id, 4096))) FROM t", rows * 4096},
		{"SELECT sum(size(transform(sequence(1, 2048), x -> x + id))) FROM t", rows * 2048},
		{"SELECT aggregate(transform(a, x -> size(filter(a, y -> y < x))), 0L, (n, x) -> n + x) " +
			"FROM (SELECT sequence(id, 1999) AS a FROM range(1))", 1999 * 2000 / 2},
		{"SELECT sum(length(s)) FROM (SELECT s, x FROM (SELECT space(65536 + int(id)) AS s FROM range(1)) " +
			"LATERAL VIEW explode(sequence(1, 1024)) AS x DISTRIBUTE BY x)", rows * wide},
	} {
		requireSame(t, c.query, rowsAs[int64](t, w.SQL(c.query)), []int64{c.want})
	}
}

func TestRowsSortByLongKeysThatDifferOnlyAtTheirEnds(t *testing.T) {
	want := make([]int64, 300)
	for i := range want {
		want[i] = int64(299 - i)
	}
	inEachMode(t, func(t *testing.T, w *watched) {
		const sorted = "SELECT id FROM range(300) ORDER BY space(1000) || (1000 + id) DESC"
		requireSame(t, "all rows", rowsAs[int64](t, w.SQL(sorted)), want)
		requireSame(t, "the first rows", rowsAs[int64](t, w.SQL(sorted+" LIMIT 3")), want[:3])
	})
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
