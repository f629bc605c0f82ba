package frame_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/keel/keel/frame"
)

var (
	firstPlan = flag.Uint64("plans.seed", 0, "the seed of the first random plan")
	planCount = flag.Uint64("plans.count", 150, "how many random plans to run; with -short, a tenth")
)

// randomPlan writes queries that all give the columns k, s and v.
type randomPlan struct{ *rand.Rand }

func (r randomPlan) oneOf(choices ...string) string { return choices[r.IntN(len(choices))] }

func (r randomPlan) query(depth int) string {
	if depth == 0 {
		return "SELECT k, s, v FROM " + r.oneOf("hot", "even", "few")
	}
	input := func() string { return "(" + r.query(r.IntN(2)*(depth-1)/2+(depth-1)/2) + ")" }
	switch r.IntN(10) {
	case 0:
		condition := r.oneOf("k > 20", "s <> 'b'", "v % 3 = 0 OR k IS NULL", "k IN (1, 5, 77)", "v < 0")
		return "SELECT * FROM " + input() + " WHERE " + condition
	case 1:
		k := r.oneOf("k % 7", "v", "nullif(k, 1)", "k * 1000003")
		return "SELECT " + k + " % 100000000 k, " + r.oneOf("s", "upper(s)") + " s, v FROM " + input()
	case 2:
		aggregates := r.oneOf("max(s) s, sum(v) % 1000", "min(s) s, count(DISTINCT v)", "max(s) s, bigint(median(v))")
		return "SELECT k, " + aggregates + " v FROM " + input() + " GROUP BY k"
	case 3:
		return "SELECT k, s, count(*) v FROM " + input() + " GROUP BY " + r.oneOf("k, s", "ROLLUP (k, s)")
	case 4:
		return input() + r.oneOf(" UNION ALL ", " UNION ", " INTERSECT ", " EXCEPT ALL ") + input()
	case 5:
		call := r.oneOf("rank()", "sum(v)") + " OVER (PARTITION BY " + r.oneOf("k", "s") + " ORDER BY v)"
		return "SELECT k, s, bigint(" + call + ") % 1000 v FROM " + input()
	case 6:
		return "SELECT * FROM " + input() + " ORDER BY v DESC, k, s LIMIT " + r.oneOf("3", "200")
	case 7:
		return "SELECT a.* FROM " + input() + " a " + r.oneOf("SEMI", "ANTI") + " JOIN " + input() + " b ON " + r.condition()
	}
	// One side has few rows for each key, so that joins of joins stay small.
	sides := []string{input(), "(SELECT k, s, min(v) v FROM " + input() + " GROUP BY k, s)"}
	r.Shuffle(2, func(i, j int) { sides[i], sides[j] = sides[j], sides[i] })
	k := r.oneOf("a.k", "b.k", "coalesce(a.k, b.k)")
	return "SELECT " + k + " k, " + r.oneOf("a.s", "b.s") + " s, nvl(a.v, 0) - nvl(b.v, 1) v FROM " +
		sides[0] + " a " + r.oneOf("INNER", "INNER", "LEFT", "RIGHT", "FULL") + " JOIN " + sides[1] + " b ON " + r.condition()
}

func (r randomPlan) condition() string {
	equality := r.oneOf("a.k = b.k", "a.k = b.k", "a.k <=> b.k")
	return equality + r.oneOf("", "", " AND a.s = b.s", " AND a.s <=> b.s", " AND a.v > b.v")
}

// To replay a failure: go test ./frame -run RandomPlans -plans.seed SEED -plans.count 1
func TestRandomPlansGiveTheSameRowsHoweverTheyRun(t *testing.T) {
	// The reference has no optimizer, no filters from joins, and one thread.
	engines := []*watched{
		startWatched(t, "keel.test.optimize=false", "spark.sql.adaptive.enabled=false",
			"spark.sql.shuffle.partitions=1", "keel.threads=1"),
		startWatched(t),
		startWatched(t, "keel.threads=5", "keel.test.batchRows=7", "keel.join.strategy=sort-merge"),
		startWatched(t, "keel.memory=32MiB", "keel.test.forceSpill=true", "keel.join.strategy=shuffle-hash"),
		startWatched(t, "keel.test.batchRows=200", "keel.test.forceSpill=true", "keel.join.strategy=iterative-broadcast"),
		startWatched(t, "keel.test.serializeStages=true", "keel.join.strategy=salted", "keel.threads=3"),
		startWatched(t, "keel.test.collideHashes=true", "keel.join.strategy=broadcast-map-partitions"),
		startWatched(t, onCluster),
	}
	for name, keys := range map[string]string{"hot": "if(id % 3 = 0, id, 1)", "even": "id DIV 2", "few": "id * 19 % 100"} {
		folder, rows := t.TempDir(), 600
		if name == "few" {
			rows = 12
		}
		table := engines[0].SQL(fmt.Sprintf(
			"SELECT if(id %% 11 > 0, %s, NULL) k, get(array('a', 'b', 'c'), int(id %% 4)) s, "+
				"id * 37 %% 101 v FROM range(%d)", keys, rows))
		succeed(table.Write(t.Context(), folder, frame.MaxRowsPerFile(250)))(t)
		for _, e := range engines {
			if err := e.ReadParquet(folder).CreateOrReplaceTempView(name); err != nil {
				t.Fatal(err)
			}
		}
	}
	count := *planCount
	if testing.Short() {
		count = (count + 9) / 10
	}
	for seed := *firstPlan; seed < *firstPlan+count; seed++ {
		query := "SELECT string(struct(*)) FROM (" + randomPlan{rand.New(rand.NewPCG(seed, 0))}.query(3+int(seed%3)) + ")"
		var want []string
		for i, e := range engines {
			got, err := frame.Collect[string](t.Context(), e.SQL(query))
			slices.Sort(got)
			if i == 0 {
				want = got
			}
			e.effort()
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("seed %d, engine %d: got %d rows and the error %v, want %d rows, of\n%s",
					seed, i, len(got), err, len(want), query)
			}
		}
	}
}
