package window_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

// Each query counts the rows whose result is not what reasoning gives.
func TestFramesOfManyTimesTheBudget(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	const wide = "SELECT id, repeat(chr(65 + id % 26), if(id < 1100, 1, 1 << 17)) AS s FROM range(1400)"
	var sums, checks []string
	for n := range 100 {
		sums = append(sums, fmt.Sprintf("count(*) OVER (ORDER BY id ROWS %d PRECEDING) AS c%d", n+16, n))
		checks = append(checks, fmt.Sprintf("c%d <> least(id, %d) + 1", n, n+16))
	}
	for _, c := range []struct{ calls, from, isWrong string }{
		{"percentile(-id, 0.5) OVER (ORDER BY id) AS x", "range(400000)", "x <> -id / 2"},
		{"median(id) OVER () AS x, mode(least(id, 599998)) OVER () AS y", "range(600000)", "x <> 299999.5 OR y <> 599998"},
		{"mode(id DIV 2) OVER (ORDER BY id ROWS 100001 PRECEDING) AS x", "range(300000)",
			"x <> greatest(id - 100000, 0) DIV 2"},
		{"lead(s, 1100) OVER (ORDER BY id) AS x", "(" + wide + ")", "nvl(length(x), 0) <> if(id < 300, 1 << 17, 0)"},
		{strings.Join(sums, ", "), "range(70000)", strings.Join(checks, " OR ")},
	} {
		engine, err := frame.NewEngine(frame.WithThreads(1), frame.WithMemoryLimit(32<<20))
		if err != nil {
			t.Fatal(err)
		}
		query := fmt.Sprintf("SELECT count_if(nvl(%s, true)) AS n FROM (SELECT id, %s FROM %s)", c.isWrong, c.calls, c.from)
		wrong, err := frame.Collect[struct{ N int64 }](t.Context(), engine.SQL(query))
		if closeErr := engine.Close(); err != nil || closeErr != nil || wrong[0].N != 0 {
			t.Errorf("%.80s: %v rows are wrong, with the errors %v and %v", c.calls, wrong, err, closeErr)
		}
	}
}
