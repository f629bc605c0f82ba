package join_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
)

// span is a row of either side of a join on ranges. Its ID is its own, and is never 0.
type span struct {
	ID            int64
	K             int64
	Low, High     *int64
	A, B, C, D, E *int64
}

// spans returns rows of which most have one of two keys. A few are very long, and some are empty or open.
func spans(r *rand.Rand, n int, nulled float64) []span {
	maybe := func(value int64) *int64 {
		if r.Float64() < nulled {
			return nil
		}
		return &value
	}
	rows := make([]span, n)
	for i := range rows {
		low, length := r.Int64N(120)-60, r.Int64N(8)-1
		if r.IntN(20) == 0 {
			length = r.Int64N(120)
		}
		rows[i] = span{ID: int64(i + 1), K: r.Int64N(2), Low: maybe(low), High: maybe(low + length),
			A: maybe(r.Int64N(40)), B: maybe(r.Int64N(40)), C: maybe(r.Int64N(4)), D: maybe(r.Int64N(3)), E: maybe(r.Int64N(3))}
		if r.IntN(5) == 0 {
			rows[i].K = r.Int64N(20)
		}
	}
	return rows
}

func less(a, b *int64) bool     { return a != nil && b != nil && *a < *b }
func atMost(a, b *int64) bool   { return a != nil && b != nil && *a <= *b }
func mayEqual(a, b *int64) bool { return a == nil || b == nil || *a == *b }

func plus(a *int64, n int64) *int64 {
	if a == nil {
		return nil
	}
	return new(*a + n)
}

func near(a, b *int64, n int64) bool { return atMost(a, plus(b, n)) && atMost(b, plus(a, n)) }

type spanMatcher struct {
	on      string
	matches func(l, r span) bool
}

// orderedConditions only compare Low and High, and so hold in any type that keeps their order.
var orderedConditions = []spanMatcher{
	{"l.Low BETWEEN r.Low AND r.High", func(l, r span) bool { return atMost(r.Low, l.Low) && atMost(l.Low, r.High) }},
	{"r.Low >= l.Low AND r.Low < l.High", func(l, r span) bool { return atMost(l.Low, r.Low) && less(r.Low, l.High) }},
	{"l.Low < r.High AND r.Low < l.High", func(l, r span) bool { return less(l.Low, r.High) && less(r.Low, l.High) }},
	{"l.Low > r.High", func(l, r span) bool { return less(r.High, l.Low) }},
	{"l.Low >= r.Low AND (r.High IS NULL OR l.Low < r.High)", func(l, r span) bool {
		return atMost(r.Low, l.Low) && (r.High == nil || less(l.Low, r.High))
	}},
	{"(l.Low IS NULL OR l.Low <= r.Low) AND (l.High IS NULL OR r.Low IS NULL OR r.Low < l.High)", func(l, r span) bool {
		return (l.Low == nil || atMost(l.Low, r.Low)) && (l.High == nil || r.Low == nil || less(r.Low, l.High))
	}},
	{"l.Low BETWEEN r.Low AND coalesce(r.High, l.High)", func(l, r span) bool {
		return atMost(r.Low, l.Low) && (atMost(l.Low, r.High) || r.High == nil && atMost(l.Low, l.High))
	}},
	{"l.Low = r.Low OR l.High <=> r.High", func(l, r span) bool {
		return equal(l.Low, r.Low) || equal(l.High, r.High) || l.High == nil && r.High == nil
	}},
	{"l.Low IN (r.Low, r.High)", func(l, r span) bool { return equal(l.Low, r.Low) || equal(l.Low, r.High) }},
	{"l.Low BETWEEN r.Low AND r.High OR r.Low BETWEEN l.Low AND l.High", func(l, r span) bool {
		return atMost(r.Low, l.Low) && atMost(l.Low, r.High) || atMost(l.Low, r.Low) && atMost(r.Low, l.High)
	}},
}

// orderedTypes make a value of each type from the integer $, and keep its order.
var orderedTypes = []string{
	"$", "tinyint($ - 60)", "date_add(DATE '1970-01-01', int($))", "timestamp_seconds($)", "CAST($ / 4 AS DECIMAL(9, 2))",
	"CAST($ AS DECIMAL(38, 2)) * 1000000000000000000",
	"concat('a long common prefix ', $ + 1100)", "if($ IS NULL, NULL, array(1, $))",
	"CASE WHEN $ = 0 THEN if(ID % 2 = 0, -0.0D, 0.0D) " +
		"WHEN $ = 59 THEN double('inf') WHEN $ >= 60 THEN double('nan') ELSE $ END",
	"CASE WHEN $ = -61 THEN -9223372036854775808 " +
		"WHEN $ = 59 THEN 9223372036854775806 WHEN $ >= 60 THEN 9223372036854775807 ELSE $ END",
}

var integerConditions = []spanMatcher{
	{"l.Low BETWEEN r.Low - 5 AND r.Low + 5", func(l, r span) bool { return near(l.Low, r.Low, 5) }},
	{"abs(l.Low - r.Low) < 3", func(l, r span) bool { return near(l.Low, r.Low, 2) }},
	{"abs(l.Low / 2 - r.Low / 2) <= 1", func(l, r span) bool { return near(l.Low, r.Low, 2) }},
	{"datediff(date_from_unix_date(int(l.Low)), date_from_unix_date(int(r.Low))) BETWEEN 1 AND 3",
		func(l, r span) bool { return near(l.Low, plus(r.Low, 2), 1) }},
	{"timestamp_seconds(l.Low) - timestamp_seconds(r.Low) BETWEEN INTERVAL 1 SECOND AND INTERVAL 3 SECONDS",
		func(l, r span) bool { return near(l.Low, plus(r.Low, 2), 1) }},
	{"l.Low < coalesce(r.High, 1000) AND l.Low >= r.Low AND (l.ID + r.ID) % 3 = 0", func(l, r span) bool {
		return atMost(r.Low, l.Low) && (r.High == nil || less(l.Low, r.High)) && (l.ID+r.ID)%3 == 0
	}},
	{"greatest(l.Low, r.Low) < least(l.High, r.High)", func(l, r span) bool {
		apart := atMost(l.High, l.Low) || atMost(l.High, r.Low) || atMost(r.High, l.Low) || atMost(r.High, r.Low)
		return !apart && (l.Low != nil || r.Low != nil) && (l.High != nil || r.High != nil)
	}},
	{"l.Low BETWEEN r.Low AND r.High AND r.A BETWEEN l.A - 9 AND l.A + 9 AND l.B < r.B", func(l, r span) bool {
		return atMost(r.Low, l.Low) && atMost(l.Low, r.High) && near(l.A, r.A, 9) && less(l.B, r.B)
	}},
	{"(l.A = r.A AND l.C = r.C OR l.B = r.B AND l.Low < r.Low AND r.D = 1) AND l.ID <> r.ID", func(l, r span) bool {
		first := equal(l.A, r.A) && equal(l.C, r.C)
		second := equal(l.B, r.B) && less(l.Low, r.Low) && equal(r.D, new(int64(1)))
		return (first || second) && l.ID != r.ID
	}},
	{"(l.A = r.A OR l.B = r.B OR r.ID = 7) AND (l.C = r.C OR l.D = r.E)", func(l, r span) bool {
		return (equal(l.A, r.A) || equal(l.B, r.B) || r.ID == 7) && (equal(l.C, r.C) || equal(l.D, r.E))
	}},
	{"(r.A IS NULL OR l.A = r.A) AND (l.ID < 9 OR l.C = r.C)", func(l, r span) bool {
		return (r.A == nil || equal(l.A, r.A)) && (l.ID < 9 || equal(l.C, r.C))
	}},
	{"coalesce(l.A = r.A, true) AND coalesce(l.B = r.B, true)", func(l, r span) bool {
		return mayEqual(l.A, r.A) && mayEqual(l.B, r.B)
	}},
	{"coalesce(l.A = r.A, true) AND coalesce(l.B = r.B, true) AND coalesce(l.C = r.C, true) AND " +
		"coalesce(l.D = r.D, true) AND coalesce(l.E = r.E, true) AND l.Low < r.Low", func(l, r span) bool {
		return mayEqual(l.A, r.A) && mayEqual(l.B, r.B) && mayEqual(l.C, r.C) && mayEqual(l.D, r.D) && mayEqual(l.E, r.E) &&
			less(l.Low, r.Low)
	}},
	// Only a guard that reads both sides keeps these from a division by zero.
	{"l.C * r.C > 0 AND l.A div l.C < r.A div r.C", func(l, r span) bool {
		return l.C != nil && r.C != nil && *l.C**r.C > 0 && l.A != nil && r.A != nil && *l.A / *l.C < *r.A / *r.C
	}},
	{"l.C * r.C > 0 AND (l.A div l.C = r.A div r.C OR string(l.D div l.C) > string(r.D div r.C))", func(l, r span) bool {
		if l.C == nil || r.C == nil || *l.C**r.C == 0 {
			return false
		}
		return l.A != nil && r.A != nil && *l.A / *l.C == *r.A / *r.C || l.D != nil && r.D != nil && *l.D / *l.C > *r.D / *r.C
	}},
}

func TestIndexedConditionsAgreeWithANestedLoop(t *testing.T) {
	join.AlwaysSearch(t)
	hows := slices.Sorted(maps.Keys(joinTypes))
	seed, turns := uint64(0), 6
	if *exhaustive {
		turns = 60
	}
	for number, m := range slices.Concat(orderedConditions, integerConditions) {
		for turn := range turns {
			seed++
			how, valueOf := hows[turn%len(hows)], "$"
			if number < len(orderedConditions) {
				valueOf = orderedTypes[(turn+number+turn/30)%len(orderedTypes)]
			}
			t.Run(fmt.Sprintf("%d/%s/%d", number, how, seed), func(t *testing.T) {
				checkSpanJoin(t, rand.New(rand.NewPCG(seed, 1)), m, how, valueOf)
			})
		}
	}
}

func checkSpanJoin(t *testing.T, r *rand.Rand, m spanMatcher, how, valueOf string) {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	on, hint, keyed := m.on, pick("BROADCAST(l)", "BROADCAST(r)"), r.IntN(2) == 0
	if keyed {
		on = "l.K = r.K AND (" + on + ")"
		hint = pick("BROADCAST", "SHUFFLE_HASH", "MERGE", "SKEW", "ITERATIVE_BROADCAST") + pick("(l)", "(r)")
	}
	settings := varied(r)
	settings = append(settings, [][]string{nil, nil, forcedSplits, {"keel.test.forceSpill", "true"}}[r.IntN(4)]...)
	e := start(t, settings...)
	nulled := []float64{0, 0.05, 0.3}[r.IntN(3)]
	left, right := spans(r, 180+r.IntN(200), nulled), spans(r, 180+r.IntN(200), nulled)
	for name, rows := range map[string][]span{"l": left, "r": right} {
		// Some types have no greater value than 60 stands for.
		for _, row := range rows {
			if less(new(int64(60)), row.High) {
				*row.High = 60
			}
		}
		if err := frame.FromSlice(e.Engine, rows).CreateOrReplaceTempView(name + "_rows"); err != nil {
			t.Fatal(err)
		}
	}
	side := func(name string) string {
		return fmt.Sprintf("(SELECT * EXCEPT (Low, High), %s AS Low, %s AS High FROM %s_rows) %[3]s",
			strings.ReplaceAll(valueOf, "$", "Low"), strings.ReplaceAll(valueOf, "$", "High"), name)
	}
	rightID := "coalesce(r.ID, 0)"
	if how == "semi" || how == "anti" {
		rightID = "0L"
	}
	query := fmt.Sprintf("SELECT /*+ %s */ coalesce(l.ID, 0) AS Left, %s AS Right FROM %s %s JOIN %s ON %s",
		hint, rightID, side("l"), how, side("r"), on)
	rows, err := frame.Collect[struct{ Left, Right int64 }](t.Context(), e.SQL(query))
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	var got []pair
	for _, row := range rows {
		got = append(got, pair{row.Left, row.Right})
	}
	matches := func(l, r span) bool { return (!keyed || l.K == r.K) && m.matches(l, r) }
	want := nestedLoopOf(left, right, func(row span) int64 { return row.ID }, matches, joinTypes[how])
	if !slices.Equal(sortPairs(got), want) {
		t.Errorf("with %q, %s gave %d rows, want %d, or other ones", settings, query, len(got), len(want))
	}
	if plan, err := e.SQL(query).Explain(t.Context()); err != nil || !strings.Contains(plan, "indexed by") {
		t.Errorf("got error %v and a plan with no index:\n%s", err, plan)
	}
}

// A nested loop would test 400 million pairs.
func TestThePairsThatAreTestedGrowWithInputAndOutput(t *testing.T) {
	const n = 20_000
	const rows = "SELECT id, 0 AS k, id AS low, if(id % 10000 = 0, 1000000, id + 1) AS high, " +
		"id % 100 AS x, id div 100 AS y, nullif(id + 1, 20000) AS next, lpad(id, 20, '0') AS text, " +
		"if(id % 7 = 0, NULL, id) AS a, if(id % 7 = 1, NULL, id) AS b, if(id % 7 = 2, NULL, id) AS c FROM range(20000)"
	const mayEqual = "coalesce(l.a = r.a + 20000, true) AND coalesce(l.b = r.b + 20000, true) " +
		"AND coalesce(l.c = r.c + 20000, true)"
	var tested atomic.Int64
	counted := extend.Func2("counted", func(_, _ int64) bool { return tested.Add(1) > 0 })
	e, err := frame.NewEngine(frame.WithThreads(2), frame.WithExtensions(extend.Pure(counted)))
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	for _, c := range []struct {
		how, on string
		want    int64
	}{
		{"inner", "l.id >= r.low AND l.id < r.high", n - 2 + n + n/2},
		{"full", "l.k = r.k AND l.id >= r.low AND (r.next IS NULL OR l.id < r.next)", n},
		{"left", "l.text BETWEEN r.text AND concat(r.text, 'z')", n},
		{"inner", "abs(l.id - r.id) <= 1", 3*n - 2},
		{"inner", "l.x BETWEEN r.x - 1 AND r.x AND l.y BETWEEN r.y - 1 AND r.y", 199 * 399},
		{"semi", "l.id > r.id", n - 1},
		{"anti", "l.k < r.k", n},
		{"semi", "l.x = r.x OR l.k = r.k", n},
		{"inner", "l.id = r.id OR l.id = r.next", 2*n - 1},
		{"anti", mayEqual, n},
	} {
		for _, build := range []string{"l", "r"} {
			tested.Store(0)
			query := fmt.Sprintf("WITH t AS (%s) SELECT /*+ BROADCAST(%s) */ 1 FROM t l %s JOIN t r "+
				"ON counted(l.id, r.id) AND (%s)", rows, build, c.how, c.on)
			got, err := e.SQL(query).Count(t.Context())
			if err != nil || got != c.want || tested.Load() > 8*(2*n+c.want) {
				t.Errorf("%s on %s, built from %s: got %d rows of %d tested pairs and error %v, want %d rows",
					c.how, c.on, build, got, tested.Load(), err, c.want)
			}
		}
	}
}
