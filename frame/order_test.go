package frame_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
)

type score struct {
	ID, Team, Points int64
	Name             string
}

func scores(e *watched, n int64) frame.DataFrame {
	return e.SQL(`SELECT id, pmod(hash(id), 300) AS team, if(id % 3 = 0, 7, pmod(hash(id, 1), 40)) AS points,
		string(hash(id, 2)) AS name FROM range(0, ?, 1, 4)`, n)
}

func sortedScores(rows []score, compare func(a, b score) int) []score {
	return slices.SortedStableFunc(slices.Values(rows), compare)
}

func byPointsDown(a, b score) int { return cmp.Compare(b.Points, a.Points) }

func TestOrderByIsStable(t *testing.T) {
	inEachMode(t, func(t *testing.T, e *watched) {
		df := scores(e, 20_000)
		rows := rowsAs[score](t, df)
		sorted, want := df.OrderBy(expr.Col("points").Desc()), sortedScores(rows, byPointsDown)
		requireSame(t, "by points", rowsAs[score](t, sorted), want)
		for _, page := range [][2]int64{{0, 0}, {0, 1}, {5, 10}, {0, 9000}, {19_990, 100}} {
			got := rowsAs[score](t, sorted.Offset(page[0]).Limit(page[1]))
			requireSame(t, fmt.Sprint("page ", page), append([]score{}, got...), want[page[0]:min(page[0]+page[1], 20_000)])
		}
		requireSame(t, "by a computed key", rowsAs[score](t, df.OrderBy(expr.Col("team").Mod(7), "name")),
			sortedScores(rows, func(a, b score) int {
				return cmp.Or(cmp.Compare(a.Team%7, b.Team%7), cmp.Compare(a.Name, b.Name))
			}))
		union := df.Union(sorted).OrderBy(expr.Col("points").Desc())
		requireSame(t, "a union", rowsAs[score](t, union), sortedScores(slices.Concat(rows, want), byPointsDown))
		requireSame(t, "no rows", len(rowsAs[score](t, df.Filter(expr.Col("id").Lt(0)).OrderBy("name"))), 0)

		first := int64(0)
		for _, size := range partitionSizes(t, sorted) {
			if size > 0 && first > 0 && want[first-1].Points == want[first].Points {
				t.Fatalf("the key %d is in two partitions", want[first].Points)
			}
			first += size
		}
	})
}

func TestSortWithinPartitions(t *testing.T) {
	inEachMode(t, func(t *testing.T, e *watched) {
		all := scores(e, 5000)
		for _, df := range []frame.DataFrame{all, all.Repartition(5, "team"), all.RepartitionByRange(3, "name")} {
			var want []score
			rest := rowsAs[score](t, df)
			for _, size := range partitionSizes(t, df) {
				want, rest = append(want, sortedScores(rest[:size], byPointsDown)...), rest[size:]
			}
			requireSame(t, "rows", rowsAs[score](t, df.SortWithinPartitions(expr.Col("points").Desc())), want)
		}
	})
}

func TestSortedFilesAreInOrderByName(t *testing.T) {
	inEachMode(t, func(t *testing.T, e *watched) {
		df := scores(e, 20_000).OrderBy("name", "id")
		written := succeed(df.Write(t.Context(), t.TempDir(), frame.MaxRowsPerFile(1500)))(t)
		var paths []string
		for _, file := range written.Outputs[0].Files {
			paths = append(paths, file.Path)
		}
		var got []score
		for _, path := range slices.Sorted(slices.Values(paths)) {
			got = append(got, rowsAs[score](t, e.ReadParquet(path))...)
		}
		requireSame(t, "rows", got, rowsAs[score](t, df))
	})
}

func TestFilterOnRankDropsRowsBeforeTheSort(t *testing.T) {
	inEachMode(t, func(t *testing.T, e *watched) {
		rows := sortedScores(rowsAs[score](t, scores(e, 20_000)), byPointsDown)
		for _, function := range []string{"row_number", "rank", "dense_rank"} {
			seen, ranks, points := map[int64]int{}, map[int64]int{}, map[int64]int64{}
			var want []int64
			for _, row := range rows {
				seen[row.Team]++
				if function == "row_number" || seen[row.Team] == 1 || points[row.Team] != row.Points {
					ranks[row.Team]++
					if function == "rank" {
						ranks[row.Team] = seen[row.Team]
					}
				}
				points[row.Team] = row.Points
				if ranks[row.Team] <= 3 {
					want = append(want, row.ID)
				}
			}
			slices.Sort(want)
			ranked := scores(e, 20_000).WithColumn("place", e.Expr(function+"() OVER (PARTITION BY team ORDER BY points DESC)"))
			for _, condition := range []string{"place <= 3", "4L > place AND name <> ''", "place + 0 <= 3"} {
				df := ranked.Filter(e.Expr(condition)).Select("id").OrderBy("id")
				requireSame(t, function+", "+condition, rowsAs[int64](t, df), want)
				steps := succeed(df.Explain(t.Context()))(t)
				if optimized := succeed(e.Get("keel.test.optimize"))(t) == "true"; optimized && !strings.Contains(condition, "+") &&
					!strings.Contains(steps, "the first 3 ranks") {
					t.Errorf("all rows are sorted for %s:\n%s", condition, steps)
				}
			}
		}
	})
}
