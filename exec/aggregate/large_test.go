package aggregate_test

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/testing/testkit"
)

func newEngine(t *testing.T, options ...frame.Option) *frame.Engine {
	t.Helper()
	engine, err := frame.NewEngine(options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := engine.Close(); err != nil {
			t.Error(err)
		}
	})
	return engine
}

type sample struct {
	Key, Value, Weight int64
}

// holistic is the aggregates of a group that need all of its values.
type holistic struct {
	Key                                int64
	Median, Weighed, Highest, Filtered float64
	Mode, GreatestMode                 int64
	Top, List, Set, Joined             string
}

const holisticQuery = `SELECT key, median(value) AS median, percentile(value, array(0.5, 1), weight)[0] AS weighed,
	percentile_disc(0) WITHIN GROUP (ORDER BY value DESC) AS highest,
	nvl(median(value) FILTER (WHERE weight > 1), -1) AS filtered,
	mode(value) AS mode, mode() WITHIN GROUP (ORDER BY value DESC) AS greatestMode,
	string(transform(approx_top_k(value, 3), x -> x.item)) AS top, string(collect_list(value)) AS list,
	string(sort_array(collect_set(string(value)))) AS set,
	listagg(string(value), ', ') WITHIN GROUP (ORDER BY weight DESC) AS joined FROM t GROUP BY key`

func medianOf(samples []sample, times func(sample) int64) float64 {
	var values []int64
	for _, s := range samples {
		values = append(values, slices.Repeat([]int64{s.Value}, int(times(s)))...)
	}
	if len(values) == 0 {
		return -1
	}
	slices.Sort(values)
	return float64(values[(len(values)-1)/2]+values[len(values)/2]) / 2
}

func spellAll(values []int64) (texts []string) {
	for _, value := range values {
		texts = append(texts, strconv.FormatInt(value, 10))
	}
	return texts
}

func holisticOf(samples []sample) holistic {
	valuesOf := func(samples []sample) (values []int64) {
		for _, s := range samples {
			values = append(values, s.Value)
		}
		return values
	}
	array := func(texts []string) string { return "[" + strings.Join(texts, ", ") + "]" }
	counts := map[int64]int{}
	for _, s := range samples {
		counts[s.Value]++
	}
	byCount := func(sign int) []int64 {
		return slices.SortedFunc(maps.Keys(counts), func(a, b int64) int {
			return cmp.Or(counts[b]-counts[a], sign*cmp.Compare(a, b))
		})
	}
	top := byCount(1)
	byWeight := slices.SortedStableFunc(slices.Values(samples), func(a, b sample) int { return int(b.Weight - a.Weight) })
	return holistic{
		Key: samples[0].Key, Median: medianOf(samples, func(sample) int64 { return 1 }),
		Weighed:  medianOf(samples, func(s sample) int64 { return s.Weight }),
		Filtered: medianOf(samples, func(s sample) int64 { return s.Weight / 2 }),
		Highest:  float64(slices.Max(top)), Mode: top[0], GreatestMode: byCount(-1)[0],
		Top: array(spellAll(top[:min(3, len(top))])), List: array(spellAll(valuesOf(samples))),
		Set:    array(slices.Sorted(slices.Values(spellAll(top)))),
		Joined: strings.Join(spellAll(valuesOf(byWeight)), ", "),
	}
}

func TestLargeGroupsMatchAPlainReference(t *testing.T) {
	for seed := range 12 {
		r := testkit.NewRandom(seed)
		samples, kinds := make([]sample, 1+r.IntN(3000)), testkit.OneOf(r, 3, 200, 1_000_000)
		groups := map[int64][]sample{}
		for i := range samples {
			// Half of the rows have the hot key.
			s := sample{int64(r.IntN(2) * r.IntN(20)), int64(r.IntN(kinds)), int64(1 + r.IntN(3))}
			samples[i], groups[s.Key] = s, append(groups[s.Key], s)
		}
		engine := newEngine(t, frame.WithThreads(1+r.IntN(3)), frame.WithSetting("keel.test.forceSpill", "true"),
			frame.WithSetting("keel.test.batchRows", testkit.OneOf(r, "50", "1024")),
			frame.WithSetting("keel.test.collideHashes", strconv.FormatBool(seed == 0)))
		if err := frame.FromSlice(engine, samples).CreateOrReplaceTempView("t"); err != nil {
			t.Fatal(err)
		}
		got, err := frame.Collect[holistic](t.Context(), engine.SQL(holisticQuery))
		if err != nil || len(got) != len(groups) {
			t.Fatalf("seed %d: got %d groups and the error %v, want %d groups", seed, len(got), err, len(groups))
		}
		for _, group := range got {
			if want := holisticOf(groups[group.Key]); group != want {
				t.Fatalf("seed %d: got %+v, want %+v", seed, group, want)
			}
		}
	}
}

func TestStatesOfManyTimesTheBudget(t *testing.T) {
	const text = "repeat(md5(string(id)), 32)"
	var distinctCounts []string
	for n := range 300 {
		distinctCounts = append(distinctCounts, fmt.Sprintf("count(DISTINCT id %% %d)", n+1))
	}
	total := "aggregate(array(" + strings.Join(distinctCounts, ",") + "), 0L, (a, b) -> a + b)"
	for query, want := range map[string]int64{
		"SELECT sum(length(s)) FROM (SELECT max(" + text + ") s FROM range(40000) GROUP BY id)":            40000 << 10,
		"SELECT sum(size(s)) FROM (SELECT collect_set(" + text + ") s FROM range(40000) GROUP BY id % 99)": 40000,
		"SELECT sum(n) FROM (SELECT approx_count_distinct(id, 0.003) n FROM range(200) GROUP BY id)":       200,
		"SELECT bigint(median(id)) FROM range(1500001)":                                                    750000,
		"SELECT max(m) FROM (SELECT mode(least(id, 999998)) m FROM range(1000000) GROUP BY least(id, 9))":  999998,
		"SELECT bigint(size(collect_list(id))) FROM range(1500000)":                                        1500000,
		"SELECT " + total + " FROM range(300)":                                                             150 * 301,
	} {
		engine := newEngine(t, frame.WithThreads(1), frame.WithMemoryLimit(24<<20))
		got, err := frame.Collect[struct{ N int64 }](t.Context(), engine.SQL("SELECT * FROM ("+query+") AS t(n)"))
		if err != nil || len(got) != 1 || got[0].N != want {
			t.Errorf("%.100s: got %v and the error %v, want %d", query, got, err, want)
		}
	}
}

// The values are a permutation of the numbers below their count, so that each is its own rank.
func TestApproximatePercentilesKeepTheirAccuracy(t *testing.T) {
	const rows, accuracy = 300_000, 200
	type result struct{ Values []int64 }
	const closingIn = "if(id % 2 = 0, id DIV 2, 299999 - id DIV 2)"
	for _, value := range []string{"id", "299999 - id", "id * 7919 % 300000", closingIn} {
		query := fmt.Sprintf("SELECT percentile_approx(%s, array(0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1), %d) "+
			"AS values FROM range(0, %d, 1, 3)", value, accuracy, rows)
		var first []result
		for _, threads := range []int{1, 3} {
			got, err := frame.Collect[result](t.Context(), newEngine(t, frame.WithThreads(threads)).SQL(query))
			if err != nil || first != nil && !reflect.DeepEqual(got, first) {
				t.Fatalf("%s: got %v and the error %v, and before that %v", value, got, err, first)
			}
			first = got
		}
		for tenth, got := range first[0].Values {
			want, slack := int64(max(tenth*rows/10-1, 0)), int64(rows/accuracy*min(tenth%10, 1))
			if got < want-slack || got > want+slack {
				t.Errorf("%s: tenth %d is %d, want %d give or take %d", value, tenth, got, want, slack)
			}
		}
	}
}
