package join_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

// Half of the facts have key 0, a quarter key 1, and the rest keys of their own, of which the dimension has 2,500.
const (
	facts = "(SELECT CASE WHEN id % 2 = 0 THEN 0 WHEN id % 4 = 1 THEN 1 ELSE id END AS k, id AS v " +
		"FROM range(200000)) f"
	dimension = "(SELECT id AS k, id AS w FROM range(10000)) d"

	innerRows = 150_000 + 2_500
	fullRows  = 200_000 + 10_000 - 2 - 2_500
)

// count runs a join that reads a column of each side, checks how many rows it gives, and returns its events.
func count(t *testing.T, e *recorder, hint, from string, want int64) run {
	t.Helper()
	if hint != "" {
		hint = "/*+ " + hint + " */"
	}
	df := e.SQL("SELECT " + hint + " count(*) AS n, max(v - w) AS gap FROM " + from)
	got, err := frame.First[struct{ N, Gap int64 }](t.Context(), df)
	if err != nil || got.N != want {
		t.Fatalf("got %d rows and error %v, want %d rows", got.N, err, want)
	}
	return e.lastRun()
}

const (
	innerJoin = facts + " JOIN " + dimension + " ON f.k = d.k"
	fullJoin  = facts + " FULL JOIN " + dimension + " ON f.k = d.k"
)

func (r run) require(t *testing.T, strategy string, shuffles int) {
	t.Helper()
	if r.Strategy != strategy || len(r.shuffled) != shuffles {
		t.Fatalf("%s (%s) ran with %d shuffles, want %s with %d", r.Strategy, r.Reason, len(r.shuffled), strategy, shuffles)
	}
}

func TestASmallSideIsBroadcastEvenInAFullJoin(t *testing.T) {
	count(t, start(t), "", fullJoin, fullRows).require(t, "broadcast", 0)
}

func TestASideThatProvesSmallIsBroadcast(t *testing.T) {
	few := "(SELECT id AS k, id AS w FROM range(1000000) WHERE id * id < 4) d"
	r := count(t, start(t, broadcastThreshold, "1k"), "", facts+" JOIN "+few+" ON f.k = d.k", 150_000)
	if r.Strategy != "broadcast" {
		t.Errorf("%s ran, since %s", r.Strategy, r.Reason)
	}
}

func TestSkewedPartitionsAreSplit(t *testing.T) {
	nulls := "(SELECT CASE WHEN id % 4 = 0 THEN id END AS k, id AS v FROM range(200000)) f"
	hot := func(column string) string {
		return fmt.Sprintf("(SELECT CASE WHEN id < 1500 THEN -1 ELSE id END AS k, id AS %s FROM range(3000))", column)
	}
	for name, c := range map[string]struct {
		from string
		rows int64
	}{
		"inner":                      {innerJoin, innerRows},
		"full":                       {fullJoin, fullRows},
		"on the right":               {dimension + " LEFT JOIN " + facts + " ON f.k = d.k", innerRows + 10_000 - 2 - 2_500},
		"null keys":                  {nulls + " LEFT JOIN " + dimension + " ON f.k = d.k", 200_000},
		"small going in, huge after": {hot("v") + " f JOIN " + hot("w") + " d ON f.k = d.k", 1500*1500 + 1500},
	} {
		t.Run(name, func(t *testing.T) {
			r := count(t, start(t, broadcastThreshold, "-1"), "", c.from, c.rows)
			r.require(t, "shuffle-hash", 2)
			if r.largestShare() > 0.05 {
				t.Errorf("one task gave %.0f%% of the rows", 100*r.largestShare())
			}
		})
	}
}

func TestAJoinThatFeedsAGroupingByItsKeyIsSplit(t *testing.T) {
	e := start(t, broadcastThreshold, "-1", "spark.sql.adaptive.coalescePartitions.enabled", "false")
	groups, err := e.SQL("SELECT f.k, max(v - w) FROM " + innerJoin + " GROUP BY f.k").Count(t.Context())
	if r := e.lastRun(); err != nil || groups != 2_502 || r.SplitPartitions != 2 {
		t.Errorf("got %d groups, %d split partitions and error %v, want 2502 and 2", groups, r.SplitPartitions, err)
	}
}

func TestWithSkewJoinOffAPartitionIsOneTask(t *testing.T) {
	r := count(t, start(t, broadcastThreshold, "-1", skewJoin, "false"), "", innerJoin, innerRows)
	if r.Splits != 0 || slices.Max(r.joined) < 100_000 {
		t.Errorf("there were %d splits, and the largest task gave %d rows", r.Splits, slices.Max(r.joined))
	}
}

func TestOnlyHotKeysAreSaltedEachByItsWeight(t *testing.T) {
	r := count(t, start(t, "keel.join.strategy", "salted"), "", fullJoin, fullRows)
	r.require(t, "salted", 2)
	if len(r.HotKeys) != 2 || r.HotKeys[0].Key != "0" || r.HotKeys[1].Key != "1" || r.SplitPartitions != 2 {
		t.Fatalf("got %+v, want the keys 0 and 1 salted", r.JoinReport)
	}
	if ratio := float64(r.HotKeys[0].Salts) / float64(r.HotKeys[1].Salts); ratio < 1.8 || ratio > 2.2 {
		t.Errorf("a key with twice the rows has %.1f times the salts", ratio)
	}
}

func TestAnIterativeBroadcastMakesAPassForEachChunk(t *testing.T) {
	// The dimension is 10,000 rows of two bigints.
	e := start(t, "keel.join.strategy", "iterative-broadcast", broadcastThreshold, "45000")
	r := count(t, e, "", fullJoin, fullRows)
	r.require(t, "iterative-broadcast", 0)
	if r.Passes != 4 {
		t.Errorf("got %d passes, want 4", r.Passes)
	}
}

func TestMapPartitionsTakesEachPartitionWhole(t *testing.T) {
	large := "(SELECT id % 20000 AS k, id AS v FROM range(0, 2000000, 1, 5)) f"
	e := start(t, "keel.join.strategy", "broadcast-map-partitions")
	r := count(t, e, "", large+" JOIN "+dimension+" ON f.k = d.k", 1_000_000)
	r.require(t, "broadcast-map-partitions", 0)
	if !slices.Equal(r.joined, slices.Repeat([]int64{200_000}, 5)) {
		t.Errorf("the tasks gave %d rows, want 200,000 for each of 5 partitions", r.joined)
	}
}

func TestSidesThatArePartitionedAlikeAreNotExchangedAgain(t *testing.T) {
	partitioned := func(n int, side, name string) string {
		return fmt.Sprintf("(SELECT /*+ REPARTITION(%d, k) */ * FROM %s) %s", n, side, name)
	}
	e := start(t, broadcastThreshold, "-1")
	alike := partitioned(6, facts, "f") + " FULL JOIN " + partitioned(6, dimension, "d") + " ON f.k = d.k"
	count(t, e, "", alike, fullRows).require(t, "partition-wise", 2)
	unlike := partitioned(6, facts, "f") + " FULL JOIN " + partitioned(7, dimension, "d") + " ON f.k = d.k"
	count(t, e, "", unlike, fullRows).require(t, "shuffle-hash", 4)
}

func TestHintsChooseTheStrategy(t *testing.T) {
	e := start(t, "keel.join.strategy", "salted")
	for hint, strategy := range map[string]string{
		"BROADCAST": "broadcast", "MERGE": "sort-merge", "SHUFFLE_HASH": "shuffle-hash",
		"ITERATIVE_BROADCAST": "iterative-broadcast", "BROADCAST_MAP_PARTITIONS": "broadcast-map-partitions",
	} {
		if r := count(t, e, hint+"(d)", fullJoin, fullRows); r.Strategy != strategy || r.warnings != nil {
			t.Errorf("%s ran as %s, with warnings %q", hint, r.Strategy, r.warnings)
		}
	}
}

func TestOneKeyLargerThanTheBudgetOnTheBuildSide(t *testing.T) {
	// The key 0 has 48 MB on the right, and 2 rows on the left.
	const from = "(SELECT id % 50 AS k, id AS v FROM range(100)) f " +
		"FULL JOIN (SELECT id * 0 AS k, id AS w FROM range(3000000)) d ON f.k = d.k"
	for _, hint := range []string{
		"", "BROADCAST(d)", "MERGE(d)", "SHUFFLE_HASH(d)", "SKEW(d)", "ITERATIVE_BROADCAST(d)", "BROADCAST_MAP_PARTITIONS(d)",
	} {
		t.Run(hint, func(t *testing.T) {
			r := count(t, start(t, "keel.memory", "16MiB"), hint, from, 2*3_000_000+98)
			needsToFit := strings.HasPrefix(hint, "BROADCAST")
			if needsToFit != strings.Contains(strings.Join(r.warnings, ""), "memory budget") {
				t.Errorf("got warnings %q", r.warnings)
			}
			if hint != "" && r.spilled == 0 {
				t.Error("nothing was spilled")
			}
		})
	}
}

// The n-th side has the keys below 10 + n, and so one row that no earlier side has.
func TestManyFullJoinsRunInSeveralStages(t *testing.T) {
	const sides = 20
	from, total := "range(10)", "0"
	for n := 1; n <= sides; n++ {
		from += fmt.Sprintf(" FULL JOIN (SELECT id, 1 AS v%d FROM range(%d)) USING (id)", n, 10+n)
		total += fmt.Sprintf(" + count(v%d)", n)
	}
	df := start(t).SQL(fmt.Sprintf("SELECT count(*) AS keys, %s AS total FROM %s", total, from))
	got, err := frame.First[struct{ Keys, Total int64 }](t.Context(), df)
	if err != nil || got.Keys != 10+sides || got.Total != 10*sides+sides*(sides+1)/2 {
		t.Errorf("got %+v and error %v", got, err)
	}
	if plan, err := df.Explain(t.Context()); err != nil || !strings.Contains(plan, "Hold") {
		t.Errorf("got error %v and one stage:\n%s", err, plan)
	}
}
