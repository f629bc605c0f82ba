package join_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
)

// row is a row of either side. Its ID is its own, and is never 0.
type row struct {
	ID    int64
	K     *int64
	S     *string
	V     int64
	Notes []string
}

// shape says how a side's keys are spread.
type shape struct {
	rows, keys       int
	hotShare, nulled float64
}

func (s shape) generate(r *rand.Rand) []row {
	rows := make([]row, s.rows)
	for i := range rows {
		key := int64(i)
		if r.Float64() < s.hotShare {
			key = int64(r.IntN(2))
		} else if s.keys > 0 {
			key = int64(r.IntN(s.keys))
		}
		rows[i] = row{ID: int64(i + 1), V: int64(r.IntN(10)), Notes: []string{fmt.Sprint("note ", i+1)}}
		if r.Float64() >= s.nulled {
			rows[i].K = &key
		}
		if r.Float64() >= s.nulled {
			rows[i].S = new(fmt.Sprint("a key of some length, ", key/2))
		}
	}
	return rows
}

// matcher is a join condition, for the engine and for the nested loop.
type matcher struct {
	name    string
	on      expr.Expr
	matches func(l, r row) bool
}

func equal[T comparable](a, b *T) bool { return a != nil && b != nil && *a == *b }

func matchers() []matcher {
	sameK, sameS := expr.Col("l.K").Eq(expr.Col("r.K")), expr.Col("l.S").Eq(expr.Col("r.S"))
	less := expr.Col("l.V").Lt(expr.Col("r.V"))
	return []matcher{
		{"integer", sameK, func(l, r row) bool { return equal(l.K, r.K) }},
		{"string", sameS, func(l, r row) bool { return equal(l.S, r.S) }},
		{"two keys", sameS.And(sameK), func(l, r row) bool { return equal(l.K, r.K) && equal(l.S, r.S) }},
		{"condition", sameK.And(less), func(l, r row) bool { return equal(l.K, r.K) && l.V < r.V }},
		{"null-safe", expr.Col("l.K").EqNullSafe(expr.Col("r.K")), func(l, r row) bool {
			return equal(l.K, r.K) || l.K == nil && r.K == nil
		}},
		{"computed", expr.Col("l.K").Add(1).Eq(expr.Col("r.K")).And(less), func(l, r row) bool {
			return l.K != nil && equal(new(*l.K+1), r.K) && l.V < r.V
		}},
		{"no key", expr.Col("l.K").Gt(expr.Col("r.K").Mul(20)).And(less), func(l, r row) bool {
			return l.K != nil && r.K != nil && *l.K > *r.K*20 && l.V < r.V
		}},
	}
}

var joinTypes = map[string]frame.JoinType{"inner": frame.InnerJoin, "left": frame.LeftJoin, "right": frame.RightJoin,
	"full": frame.FullJoin, "semi": frame.SemiJoin, "anti": frame.AntiJoin}

// pair is the IDs of a joined row, with 0 for a side that is missing.
type pair struct{ left, right int64 }

func sortPairs(pairs []pair) []pair {
	slices.SortFunc(pairs, func(a, b pair) int {
		return cmp.Or(cmp.Compare(a.left, b.left), cmp.Compare(a.right, b.right))
	})
	return pairs
}

func nestedLoop(left, right []row, m matcher, how frame.JoinType) []pair {
	return nestedLoopOf(left, right, func(r row) int64 { return r.ID }, m.matches, how)
}

func nestedLoopOf[R any](
	left, right []R, id func(R) int64, matches func(l, r R) bool, how frame.JoinType,
) (pairs []pair) {
	rightMatched := make([]bool, len(right))
	for _, l := range left {
		matched := false
		for i, r := range right {
			if matches(l, r) {
				matched, rightMatched[i] = true, true
				if how != frame.SemiJoin && how != frame.AntiJoin {
					pairs = append(pairs, pair{id(l), id(r)})
				}
			}
		}
		keepsUnmatched := how == frame.LeftJoin || how == frame.FullJoin || how == frame.AntiJoin
		if matched && how == frame.SemiJoin || !matched && keepsUnmatched {
			pairs = append(pairs, pair{id(l), 0})
		}
	}
	for i, r := range right {
		if !rightMatched[i] && (how == frame.RightJoin || how == frame.FullJoin) {
			pairs = append(pairs, pair{0, id(r)})
		}
	}
	return sortPairs(pairs)
}

// collectPairs runs a join of frames called l and r, and checks that each side's nested column came with its ID.
func collectPairs(t *testing.T, joined frame.DataFrame, how frame.JoinType) (pairs []pair) {
	t.Helper()
	columns := []any{
		expr.Col("l.ID").As("left"), expr.Col("l.Notes").As("leftNotes"),
		expr.Col("r.ID").As("right"), expr.Col("r.Notes").As("rightNotes"),
	}
	if how == frame.SemiJoin || how == frame.AntiJoin {
		columns[2], columns[3] = expr.Lit(int64(0)).As("right"), expr.Col("l.Notes").As("rightNotes")
	}
	rows, err := frame.Collect[struct {
		Left, Right           *int64
		LeftNotes, RightNotes []string
	}](t.Context(), joined.Select(columns...))
	if err != nil {
		t.Fatal(err)
	}
	id := func(id *int64, notes []string) int64 {
		if id == nil || *id == 0 {
			return 0
		}
		if !slices.Equal(notes, []string{fmt.Sprint("note ", *id)}) {
			t.Fatalf("row %d came with %q", *id, notes)
		}
		return *id
	}
	for _, r := range rows {
		pairs = append(pairs, pair{id(r.Left, r.LeftNotes), id(r.Right, r.RightNotes)})
	}
	return sortPairs(pairs)
}

// recorder is an engine, and the events of its jobs.
type recorder struct {
	*frame.Engine
	mu     sync.Mutex
	events []eventlog.Event
}

// onCluster stands among the keys of settings for a cluster in this process.
const onCluster = "on a cluster"

// start returns an engine with the settings, given as keys and values in turn.
func start(t *testing.T, settings ...string) *recorder {
	t.Helper()
	r := &recorder{}
	options := []frame.Option{frame.WithThreads(3), frame.WithSetting("keel.spill.folder", t.TempDir()),
		frame.WithEventHandler(func(event eventlog.Event) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.events = append(r.events, event)
		})}
	for setting := range slices.Chunk(settings, 2) {
		if setting[0] == onCluster {
			options = append(options, frame.WithCluster(cluster.InProcess()))
		} else {
			options = append(options, frame.WithSetting(setting[0], setting[1]))
		}
	}
	var err error
	if r.Engine, err = frame.NewEngine(options...); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

// run is what the events say of a job that had one join.
type run struct {
	eventlog.JoinReport
	// joined holds the rows that each task of the join gave, and shuffled the bytes of each stage that shuffled any.
	joined   []int64
	shuffled map[int64]int64
	spilled  int64
	warnings []string
}

// lastRun reads and forgets the events so far.
func (r *recorder) lastRun() run {
	r.mu.Lock()
	defer r.mu.Unlock()
	result := run{shuffled: map[int64]int64{}}
	for _, event := range r.events {
		switch {
		case len(event.Joins) > 0:
			result.JoinReport = event.Joins[0]
		case event.Event == "warning":
			result.warnings = append(result.warnings, event.Message)
		case event.TaskReport != nil:
			result.spilled += event.SpilledBytes
			if event.RowsJoined != nil {
				result.joined = append(result.joined, *event.RowsJoined)
			}
			if event.ShuffledBytes > 0 {
				result.shuffled[event.Stage] += event.ShuffledBytes
			}
		}
	}
	r.events = nil
	return result
}

// largestShare returns the share of the joined rows that the busiest task gave.
func (r run) largestShare() float64 {
	var total int64
	for _, rows := range r.joined {
		total += rows
	}
	return float64(slices.Max(r.joined)) / float64(total)
}
