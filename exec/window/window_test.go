package window_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/window"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/testing/exectest"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

// The columns of a random table. Low and high are the ends of its RANGE frames.
const (
	group = iota
	key
	tieBreak
	low
	high
	amount
	value
	other
	weight
)

type table struct {
	*testkit.Random
	window.Window
	job        *exec.Job
	partitions [][]exectest.Row
}

func (tab *table) column(id int) expr.Expr { return tab.Input[id].Ref() }

func literal(t types.Type, v any) expr.Expr { return expr.Expr{Type: t, Value: testkit.Value(t, v)} }

func randomTable(t *testing.T, seed int) *table {
	r := testkit.NewRandom(seed)
	tab := &table{Random: r, job: exectest.Start(t, exectest.Varied(r))}
	r.NullShare = testkit.OneOf(r, 0, 0.2, 0.9)
	keyType, valueType := testkit.OneOf(r, types.Int, types.Long, types.Double, types.Decimal(30, 0)), r.KeyType(1)
	columnTypes := []types.Type{r.KeyType(1), keyType, r.KeyType(1), keyType, keyType, types.Int, valueType, valueType,
		types.Long}
	for id, t := range columnTypes {
		tab.Input = append(tab.Input, expr.Column{ID: expr.ID(id), Type: t})
	}
	for id := range 1 + r.IntN(2) {
		sortKey := expr.SortKey{Expr: tab.column(key + id), Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}
		tab.OrderBy = append(tab.OrderBy, sortKey)
	}
	var grouping []expr.SortKey
	if r.IntN(3) > 0 {
		tab.PartitionBy, grouping = []expr.Expr{tab.column(group)}, []expr.SortKey{tab.column(group).Asc()}
	}
	rows := tab.randomRows(testkit.OneOf(r, 0, 1, 10, 40, 200, 200))
	order := slices.Concat(grouping, tab.OrderBy)
	slices.SortStableFunc(rows, func(a, b exectest.Row) int { return compareBy(order, a, b) })
	for i, row := range rows {
		if i == 0 || compareBy(grouping, rows[i-1], row) != 0 {
			tab.partitions = append(tab.partitions, nil)
		}
		tab.partitions[len(tab.partitions)-1] = append(tab.partitions[len(tab.partitions)-1], row)
	}
	return tab
}

func (tab *table) randomRows(n int) []exectest.Row {
	spread := testkit.OneOf(tab.Random, 1, 5, 200)
	offsets := []int{0, tab.IntN(2*spread+1) - spread, tab.IntN(2*spread+1) - spread}
	rows := make([]exectest.Row, n)
	for i := range rows {
		rows[i] = list.Map(tab.Input, func(c expr.Column) types.Value { return tab.Value(c.Type) })
		rows[i][weight] = types.IntValue(int64(tab.IntN(6)))
		for j, number := 0, tab.IntN(spread); j < 3; j++ {
			id := []int{key, low, high}[j]
			rows[i][id] = types.Value{}
			if j == 0 && tab.IntN(10) > 0 || rows[i][key].Valid {
				rows[i][id] = testkit.Value(tab.Input[key].Type, number+offsets[j])
			}
		}
	}
	return rows
}

func (tab *table) randomFrame() expr.Frame {
	f := expr.Frame{Range: tab.IntN(2) == 0}
	bound := func(unbounded expr.BoundKind, target int) expr.Bound {
		switch kind := testkit.OneOf(tab.Random, unbounded, expr.Preceding, expr.CurrentRow, expr.Following); {
		case kind == unbounded || kind == expr.CurrentRow:
			return expr.Bound{Kind: kind}
		case !f.Range:
			return expr.Bound{Kind: kind, Offset: literal(types.Long, testkit.OneOf(tab.Random, 0, 1, 3, 20, 90, math.MaxInt32))}
		case len(tab.OrderBy) == 1:
			return expr.Bound{Kind: kind, Offset: tab.column(target)}
		}
		return expr.Bound{Kind: unbounded}
	}
	f.Start, f.End = bound(expr.UnboundedPreceding, low), bound(expr.UnboundedFollowing, high)
	return f
}

func (tab *table) add(t *testing.T, name string, result types.Type, args ...expr.Expr) {
	call := expr.Expr{Kind: expr.KindCall, Name: name, Type: result, Args: args}
	if _, ok := tab.job.Functions.Aggregate(name); ok {
		var err error
		if call, err = tab.job.Env().Resolve(call); err != nil {
			t.Fatal(err)
		}
	}
	tab.Calls = append(tab.Calls, window.Call{Call: call, Frame: tab.randomFrame(), IgnoreNulls: tab.IntN(2) == 0})
}

func (tab *table) addCalls(t *testing.T) {
	x := tab.column(value)
	number := func(choices ...int) expr.Expr { return literal(types.Int, testkit.OneOf(tab.Random, choices...)) }
	// Each comes only sometimes, so that none relies on what another one asked to have computed.
	for range testkit.OneOf(tab.Random, 5, 5, 5, 5, 5, 5, 5, 20) {
		name := testkit.OneOf(tab.Random,
			"row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead",
			"nth_value", "first", "last", "count", "sum", "avg", "min", "max", "collect_list",
			"median", "percentile", "mode", "approx_top_k")
		switch name {
		case "row_number", "rank", "dense_rank":
			tab.add(t, name, types.Int)
		case "percent_rank", "cume_dist":
			tab.add(t, name, types.Double)
		case "ntile":
			tab.add(t, name, types.Int, number(1, 3, 7, 1000))
		case "lag", "lead":
			fallback := testkit.OneOf(tab.Random, tab.column(other), literal(x.Type, nil), literal(x.Type, tab.Value(x.Type)))
			value := testkit.OneOf(tab.Random, x, x, literal(x.Type, tab.Value(x.Type)))
			tab.add(t, name, x.Type, value, number(-2, 0, 1, 1, 3, 60), fallback)
		case "nth_value":
			tab.add(t, name, x.Type, x, number(1, 2, 30))
		case "first", "last":
			tab.add(t, name, x.Type, x, literal(types.Boolean, tab.IntN(2) == 0))
		case "percentile":
			tab.add(t, name, types.Void, tab.column(amount), literal(types.Double, 0.5), tab.column(weight))
		case "approx_top_k":
			tab.add(t, name, types.Void, tab.column(weight), literal(types.Int, 3))
		case "sum", "avg", "median":
			tab.add(t, name, types.Void, tab.column(amount))
		default:
			tab.add(t, name, types.Void, x)
		}
	}
}

// morsels joins neighbouring partitions at random.
func (tab *table) morsels() [][]exectest.Row {
	morsels := [][]exectest.Row{nil}
	for _, rows := range tab.partitions {
		morsels[len(morsels)-1] = append(morsels[len(morsels)-1], rows...)
		if tab.IntN(8) == 0 {
			morsels = append(morsels, nil)
		}
	}
	return morsels
}

func (tab *table) inputTypes() []types.Type {
	return list.Map(tab.Input, func(c expr.Column) types.Type { return c.Type })
}

func TestFunctionsMatchTheirDefinitions(t *testing.T) {
	for seed := range 400 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			tab := randomTable(t, seed)
			tab.addCalls(t)
			var want []exectest.Row
			for _, rows := range tab.partitions {
				p := partition{orderBy: tab.OrderBy, rows: rows}
				for i, row := range rows {
					results := list.Map(tab.Calls, func(c window.Call) types.Value { return p.result(c, i) })
					want = append(want, slices.Concat(row, results))
				}
			}
			t.Log(tab.Calls)
			source := exectest.Source(tab.Random, tab.job, tab.inputTypes(), tab.morsels()...)
			got := exectest.Collect(t, tab.job, source, &tab.Window)
			results := list.Map(tab.Calls, func(c window.Call) types.Type { return c.Call.Type })
			exectest.RequireRows(t, slices.Concat(tab.inputTypes(), results), slices.Concat(got...), want)
		})
	}
}

func TestLeadersKeepTheFirstRanks(t *testing.T) {
	var all, kept int
	for seed := range 200 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			tab := randomTable(t, seed)
			leaders := &window.Leaders{Window: &tab.Window, Count: testkit.OneOf(tab.Random, 1, 2, 5), Dense: tab.IntN(2) == 0}
			rank := expr.Expr{Name: map[bool]string{false: "rank", true: "dense_rank"}[leaders.Dense]}
			var rows []exectest.Row
			needed := map[int64]bool{}
			for _, members := range tab.partitions {
				for i, row := range members {
					row[amount] = types.IntValue(int64(len(rows)))
					if (partition{tab.OrderBy, members}).ranking(rank, i).Low <= int64(leaders.Count) {
						needed[row[amount].Low] = true
					}
					rows = append(rows, row)
				}
			}
			tab.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
			source := exectest.Source(tab.Random, tab.job, tab.inputTypes(), rows[:len(rows)/4], rows[len(rows)/4:])
			got := slices.Concat(exectest.Collect(t, tab.job, source, leaders)...)
			for _, row := range got {
				delete(needed, row[amount].Low)
			}
			all += len(rows)
			kept += len(got)
			if len(needed) > 0 {
				t.Fatalf("the rows %v were dropped", needed)
			}
		})
	}
	if kept > all*3/4 {
		t.Errorf("%d rows of %d were kept", kept, all)
	}
}
