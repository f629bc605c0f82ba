package organized_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

type changedAccount struct {
	account
	Kind    string
	Version int64
}

func spellChanges(changes []changedAccount) []string {
	return slices.Sorted(slices.Values(list.Map(changes, func(c changedAccount) string {
		return fmt.Sprint(c.Version, " ", c.Kind, " ", spell([]account{c.account}))
	})))
}

func changesOf(t *testing.T, changes frame.DataFrame) []string {
	t.Helper()
	named := changes.SelectExpr("* EXCEPT (_change_type, _commit_version, _commit_timestamp)",
		"_change_type AS kind", "_commit_version AS version")
	return spellChanges(must(frame.Collect[changedAccount](t.Context(), named))(t))
}

// changesBetween is the reference: it compares two whole states of a table.
func changesBetween(before, after map[int64]account, version int64) (changes []changedAccount) {
	for id, old := range before {
		if now, ok := after[id]; !ok {
			changes = append(changes, changedAccount{old, "delete", version})
		} else if !slices.Equal(spell([]account{old}), spell([]account{now})) {
			changes = append(changes,
				changedAccount{old, "update_preimage", version}, changedAccount{now, "update_postimage", version})
		}
	}
	for id, now := range after {
		if _, ok := before[id]; !ok {
			changes = append(changes, changedAccount{now, "insert", version})
		}
	}
	return changes
}

// drawAccounts has few values, so that many an update changes nothing.
func drawAccounts(r *rand.Rand, n int) map[int64]account {
	rows := map[int64]account{}
	for range n {
		a := account{ID: r.Int64N(60), Day: r.Int32N(2), Balance: r.Int64N(2)}
		if r.IntN(4) == 0 {
			a.Notes = []string{"note"}
		}
		rows[a.ID] = a
	}
	return rows
}

func TestChangesAreTheDifferencesOfWholeVersions(t *testing.T) {
	organized.Shrink(t, 3, 2)
	layouts := []table.Layout{
		byID(4), {Key: []string{"id"}, PartitionBy: []string{"day"}, RowsPerFile: 3},
		{Key: []string{"id"}, HiddenPartitionBy: []string{"day"}, OrderBy: "balance", RowsPerFile: 5},
	}
	for seed, layout := range layouts {
		r, ctx := rand.New(rand.NewPCG(uint64(seed), 0)), t.Context()
		engine := start(t, frame.WithStore("", testkit.Hooked{Before: func(_, _ string) error { return nil }}))
		if seed == 0 { // a merge join would trust any order that the files of several versions claimed
			must(0, engine.Set("spark.sql.autoBroadcastJoinThreshold", "-1"))(t)
		}
		frameOf := func(rows map[int64]account) frame.DataFrame {
			return frame.FromSlice(engine, slices.Collect(maps.Values(rows)))
		}
		states := []map[int64]account{nil, drawAccounts(r, 40)}
		tbl, path := newOrganized(t, engine, slices.Collect(maps.Values(states[1])), layout)
		for len(states) < 24 {
			next := maps.Clone(states[len(states)-1])
			var result table.Result
			switch choice := r.IntN(10); choice {
			case 0:
				number := 1 + r.IntN(len(states)-1)
				next, result = states[number], must(tbl.Restore(ctx, int64(number)))(t)
			case 1:
				next = drawAccounts(r, 30)
				result = must(frameOf(next).Organize(ctx, path, layouts[r.IntN(len(layouts))], frame.Overwrite()))(t)
			case 2, 3:
				least := r.Int64N(70) - 10
				maps.DeleteFunc(next, func(id int64, _ account) bool { return id >= least })
				result = must(tbl.Delete(ctx, expr.Col("id").Ge(least)))(t)
			default:
				rows := drawAccounts(r, 2*choice)
				maps.Copy(next, rows)
				result = must(tbl.Apply(ctx, frameOf(rows), table.Feed{Upsert: true}))(t)
			}
			if result.Version == int64(len(states)) {
				states = append(states, next)
			}
		}
		for i := range 8 {
			first, last := 1, len(states)-1
			if i > 0 {
				first = 1 + r.IntN(last)
				last = first + r.IntN(last-first+1)
			}
			var want []changedAccount
			for number := first; number <= last; number++ {
				want = append(want, changesBetween(states[number-1], states[number], int64(number))...)
			}
			requireRows(t, changesOf(t, tbl.Changes(int64(first), int64(last))), spellChanges(want))
		}
	}
}

func TestChangesReadOnlyWhatDiffers(t *testing.T) {
	const versions = 40
	organized.Shrink(t, 4, 2)
	var records atomic.Int64
	var files sync.Map
	engine := start(t, frame.WithStore("", testkit.Hooked{Before: func(operation, name string) error {
		if operation == "open" && strings.Contains(name, "/_keel/map/") {
			records.Add(1)
		} else if operation == "open" && strings.HasSuffix(name, ".parquet") {
			files.Store(name, true)
		}
		return nil
	}}))
	tbl, _ := newOrganized(t, engine, accounts(200), byID(2))
	for i := range versions {
		must(tbl.Apply(t.Context(), feed(engine, change{account: account{ID: int64(6 * i), Balance: -1}, Op: "U"}), byOp))(t)
	}
	records.Store(0)
	files.Clear()
	if got := changesOf(t, tbl.Changes(2, 0)); len(got) != 2*versions {
		t.Fatalf("got %d changes, want two for each of %d updates", len(got), versions)
	}
	opened := 0
	for range files.Range {
		opened++
	}
	// Each version has a root, and a shard and a file on either side.
	if records.Load() > 3*versions+1 || opened > 2*versions {
		t.Errorf("%d parts of maps and %d files were opened for %d versions", records.Load(), opened, versions)
	}
}

func TestChangesNameTheVersionToStartFrom(t *testing.T) {
	engine, ctx := start(t), t.Context()
	tbl, _ := newOrganized(t, engine, accounts(4), byID(2))
	for range 2 { // the versions 2 and 4 add a column, which 3 and 5 take away
		must(tbl.AddColumns(ctx, types.Field{Name: "extra", Type: types.Int}))(t)
		must(tbl.Restore(ctx, 1))(t)
	}
	must(tbl.Delete(ctx, expr.Col("id").Eq(0)))(t)
	_, err := tbl.Changes(1, 0).Count(ctx)
	requireError(t, err, "INCOMPATIBLE_TABLE_CHANGES",
		"`extra`, so no range of changes can cross it. Start from version 6")
	deleted := spellChanges([]changedAccount{{accounts(4)[0], "delete", 6}})
	requireRows(t, changesOf(t, tbl.Changes(6, 0)), deleted)

	must(tbl.Vacuum(ctx, 0))(t)
	_, err = tbl.Changes(6, 0).Count(ctx)
	requireError(t, err, "TABLE_VERSION_NOT_FOUND", "version 5 has expired. Start from version 7")
	requireRows(t, changesOf(t, tbl.Changes(7, 0)), nil)
}

func TestATimeFindsTheVersionThatWasTheNewest(t *testing.T) {
	engine, ctx := start(t, frame.WithSetting("spark.sql.session.timeZone", "Asia/Tokyo")), t.Context()
	rows := accounts(3)
	tbl, path := newOrganized(t, engine, rows, byID(2))
	must(tbl.Delete(ctx, expr.Col("id").Eq(0)))(t)
	must(tbl.Delete(ctx, expr.Col("id").Eq(2)))(t)
	second := must(tbl.History(ctx))(t)[1].Time
	requireRows(t, rowsOf(t, tbl.ReadAsOf(second)), spell(rows[1:]))
	requireRows(t, rowsOf(t, tbl.ReadAsOf(second.Add(-time.Microsecond))), spell(rows))
	requireRows(t, changesOf(t, tbl.ChangesBetween(second, second)),
		spellChanges([]changedAccount{{rows[0], "delete", 2}}))
	requireRows(t, changesOf(t, tbl.ChangesBetween(second.Add(time.Microsecond), time.Time{})),
		spellChanges([]changedAccount{{rows[1], "delete", 3}}))

	// Text is in the session's zone, and a view keeps the zone that it was made in.
	inTokyo := second.UTC().Add(9 * time.Hour).Format("2006-01-02 15:04:05.000000")
	requireRows(t, rowsOf(t, engine.Read("", map[string]string{"timestampAsOf": inTokyo}, path)), spell(rows[1:]))
	query := "SELECT * FROM parquet.`" + path + "` TIMESTAMP AS OF "
	requireRows(t, rowsOf(t, engine.SQL(query+"trim(?)", inTokyo)), spell(rows[1:]))
	must(0, engine.Set("spark.sql.warehouse.dir", t.TempDir()))(t)
	must(0, engine.Exec(ctx, "CREATE VIEW second AS "+query+"'"+inTokyo+"'; SET TIME ZONE 'UTC'"))(t)
	requireRows(t, rowsOf(t, engine.Table("second")), spell(rows[1:]))

	both := map[string]string{"timestampAsOf": inTokyo, "versionAsOf": "1"}
	_, err := engine.Read("", both, path).Count(ctx)
	requireError(t, err, "INVALID_OPTIONS", "exclude each other")
	_, err = tbl.RestoreAsOf(ctx, second.Add(-time.Hour))
	requireError(t, err, "TABLE_VERSION_NOT_FOUND", "before the earliest version")
	must(tbl.RestoreAsOf(ctx, second))(t)
	requireRows(t, rowsOf(t, tbl.Read()), spell(rows[1:]))
}

func TestChangesOfAnAdoptedFolder(t *testing.T) {
	engine, ctx := start(t), t.Context()
	path, rows := filepath.ToSlash(t.TempDir())+"/adopted", accounts(40)
	// Each file has rows from all over the table, in no order.
	shuffled := frame.FromSlice(engine, rows).OrderBy(expr.Call("hash", expr.Col("id")))
	for part := range 3 {
		must(shuffled.Filter(engine.Expr(fmt.Sprint("id % 3 = ", part))).Write(ctx, path, frame.Append()))(t)
	}
	tbl := engine.OrganizedTable(path)
	must(tbl.Adopt(ctx, byID(8)))(t)
	want := list.Map(rows, func(a account) changedAccount { return changedAccount{a, "insert", 1} })
	for i, between := range []func(){
		func() { requireSound(t, tbl) }, // which gives the files their checksums, in a version
		func() { must(tbl.Optimize(ctx, table.Optimization{}))(t) },
		func() { must(tbl.ExpireSequences(ctx, 0))(t) },
	} {
		between()
		version := must(tbl.Delete(ctx, expr.Col("id").Eq(rows[i].ID)))(t).Version
		want = append(want, changedAccount{rows[i], "delete", version})
	}
	version := must(tbl.Restore(ctx, 1))(t).Version
	for _, back := range rows[:3] {
		want = append(want, changedAccount{back, "insert", version})
	}
	requireRows(t, changesOf(t, tbl.Changes(1, 0)), spellChanges(want))
}

func TestChangesFollowColumnsThatGoChanges(t *testing.T) {
	engine, ctx := start(t), t.Context()
	tbl, _ := newOrganized(t, engine, accounts(2), byID(2))
	must(tbl.DropColumns(ctx, "region", "rank", "notes"))(t)
	must(tbl.RenameColumn(ctx, "balance", "total"))(t)
	must(tbl.Delete(ctx, expr.Col("id").Eq(2)))(t)
	must(tbl.WidenColumn(ctx, "day", types.Decimal(12, 2)))(t)
	_, err := tbl.Changes(1, 0).Count(ctx)
	requireError(t, err, "INCOMPATIBLE_TABLE_CHANGES", "Start from version 3, or end at version 2")
	spelled := tbl.Changes(3, 0).SelectExpr("concat_ws(' ', id, day, total, _change_type)")
	requireRows(t, must(frame.Collect[string](ctx, spelled))(t), []string{"2 2.00 1 delete"})
}
