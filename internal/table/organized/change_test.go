package organized_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// watching returns an engine, and a function that counts its operations on the names that hold a text, since it was
// last called. An operation on a name is counted once.
func watching(t *testing.T) (*frame.Engine, func() func(operation, part string) int) {
	var mu sync.Mutex
	seen := map[[2]string]bool{}
	engine := start(t, frame.WithStore("", testkit.Hooked{Before: func(operation, name string) error {
		mu.Lock()
		defer mu.Unlock()
		seen[[2]string{operation, name}] = true
		return nil
	}}))
	return engine, func() func(string, string) int {
		done := seen
		seen = map[[2]string]bool{}
		return func(operation, part string) (n int) {
			for key := range done {
				n += vector.Bit(key[0] == operation && strings.Contains(key[1], part))
			}
			return n
		}
	}
}

func TestASmallChangeTouchesOneFileOneRowGroupAndLittleOfTheMap(t *testing.T) {
	organized.Shrink(t, 4, 10)
	engine, since := watching(t)
	layout := byDay()
	layout.RowsPerFile = 50
	tbl, path := newOrganized(t, engine, accounts(2000), layout)
	since()
	r := must(tbl.Apply(t.Context(), feed(engine, change{account{ID: 1250, Day: 1}, "U", 0}), byOp))(t)
	if r.Updated != 1 || r.FilesKept != 39 || r.FilesRewritten != 1 || r.FilesWritten != 1 || r.RowGroupsCopied != 4 {
		t.Errorf("got %+v", r)
	}
	// The root, the file's shard and a neighbour of that.
	count := since()
	files, mapParts, created := count("open", ".parquet"), count("open", "/map/"), count("create", "")
	if files != 1 || mapParts > 4 || count("list", "Day=") > 0 || created != 4 {
		t.Errorf("opened %d files and %d parts of the map, and created %d", files, mapParts, created)
	}
	must(engine.ReadParquet(path).Filter(expr.Col("id").Between(10, 110)).Count(t.Context()))(t)
	if count := since(); count("open", ".parquet") != 2 || count("open", "/map/") != 2 {
		t.Errorf("a scan opened %d files and %d parts of the map", count("open", ".parquet"), count("open", "/map/"))
	}
}

func TestFilesSplitAndMerge(t *testing.T) {
	engine := start(t)
	layout := byID(10)
	layout.Compression = "gzip"
	tbl, _ := newOrganized(t, engine, accounts(40), layout)
	requireSizes := func(want ...int) {
		t.Helper()
		sizes := tbl.Files().Filter(expr.Col("path").EndsWith(".gz.parquet")).Select("rows")
		if got := must(frame.Collect[int](t.Context(), sizes))(t); !slices.Equal(got, want) {
			t.Fatalf("the files have %v rows, want %v", got, want)
		}
	}
	var inserts []change
	for id := int64(1); id < 20; id += 2 {
		inserts = append(inserts, change{account{ID: id}, "I", 0})
	}
	must(tbl.Apply(t.Context(), feed(engine, inserts...), byOp))(t)
	requireSizes(10, 10, 10, 10, 10)
	must(tbl.Delete(t.Context(), expr.Col("id").Between(20, 32)))(t)
	requireSizes(10, 10, 3, 10, 10)
	must(tbl.Delete(t.Context(), expr.Col("id").Between(40, 50)))(t)
	requireSizes(10, 10, 7, 10)
}

func TestResultNamesThePartitionsThatComeAndGo(t *testing.T) {
	engine := start(t)
	tbl, path := newOrganized(t, engine, accounts(4), byDay())
	for _, dryRun := range []bool{true, false} {
		moved := feed(engine, change{account{ID: 2, Day: 1}, "D", 0}, change{account{ID: 2, Day: 8}, "I", 0})
		r := must(tbl.Apply(t.Context(), moved, table.Feed{OpColumn: "op", DryRun: dryRun}))(t)
		_, err := os.Stat(path + "/Day=1")
		got := fmt.Sprint(r.PartitionsCreated, r.PartitionsEmptied, r.Updated, len(r.Rewritten))
		if got != "[Day=8] [Day=1] 1 1" || (err == nil) != dryRun {
			t.Errorf("got %+v, and of the emptied folder %v", r, err)
		}
	}
}

func TestABadChangeIsRefusedWhole(t *testing.T) {
	engine, ctx := start(t), t.Context()
	tbl, _ := newOrganized(t, engine, accounts(8), byID(4))
	row := func(id int64, op string, seq int) change {
		return change{account{ID: id, Balance: int64(len(op))}, op, seq}
	}
	good, sequenced := feed(engine, row(0, "U", 0)), table.Feed{OpColumn: "op", SequenceColumn: "seq"}
	for _, c := range []struct {
		changes     frame.DataFrame
		how         table.Feed
		class, text string
	}{
		{feed(engine, row(0, "D", 0), row(3, "U", 0), row(5, "D", 0)), byOp,
			"INVALID_CHANGE_FEED.MISSING_KEY", "ID=3; ID=5."},
		{feed(engine, row(1, "I", 0), row(2, "I", 0)), byOp, "INVALID_CHANGE_FEED.EXISTING_KEY", ": ID=2."},
		{feed(engine, row(2, "U", 0), row(2, "U", 0)), byOp, "INVALID_CHANGE_FEED.REPEATED_KEY", "ID=2"},
		{feed(engine, row(2, "D", 0), row(2, "I", 0), row(2, "I", 0)), byOp, "INVALID_CHANGE_FEED.REPEATED_KEY", "ID=2"},
		{frame.FromSlice(engine, []change{row(2, "U", 1), row(2, "update", 1)}), sequenced,
			"INVALID_CHANGE_FEED.REPEATED_KEY", "same sequence"},
		{frame.FromSlice(engine, []change{row(2, "I", 1), row(2, "U", 2)}), sequenced,
			"INVALID_CHANGE_FEED.EXISTING_KEY", "ID=2"},
		{good.WithColumn("seq", expr.Lit(nil).Cast(types.Int)), sequenced, "INVALID_CHANGE_FEED", "`seq` holds a null"},
		{feed(engine, row(2, "X", 0)), byOp, "INVALID_CHANGE_FEED", "holds 'X'"},
		{good.WithColumn("id", expr.Lit(nil)), byOp, "NULL_TABLE_KEY", "ID=null"},
		{good.Drop("rank"), byOp, "INCOMPATIBLE_DATA_FOR_TABLE", "`Rank` is missing"},
		{good.WithColumn("extra", expr.Lit(1)), byOp, "INCOMPATIBLE_DATA_FOR_TABLE", "no column `extra`"},
		{good.WithColumn("balance", expr.Lit("1")), byOp, "INCOMPATIBLE_DATA_FOR_TABLE", "`Balance`"},
		{good.WithColumn("balance", expr.Lit(1.5)), byOp, "CAST_OVERFLOW_IN_TABLE_INSERT", "1.5 does not fit"},
		{good, table.Feed{OpColumn: "kind"}, "UNRESOLVED_COLUMN", "`kind`"},
	} {
		_, err := tbl.Apply(ctx, c.changes, c.how)
		requireError(t, err, c.class, c.text)
	}
	twice := frame.FromSlice(engine, []account{{ID: 4}, {ID: 4}}).As("s")
	on := expr.Col("target.id").Eq(expr.Col("s.id"))
	_, err := tbl.Merge(ctx, twice, on, table.WhenMatched().And(expr.Lit(false)).UpdateAll())
	requireError(t, err, "MERGE_CARDINALITY_VIOLATION", "ID=4")
	_, err = tbl.Merge(ctx, twice.Limit(1).As("s"), on.And(false), table.WhenNotMatched().InsertAll())
	requireError(t, err, "DUPLICATE_TABLE_KEY", "ID=4")
	_, err = tbl.Update(ctx, expr.Col("id").Lt(4), map[string]expr.Expr{"id": expr.Lit(1)})
	requireError(t, err, "DUPLICATE_TABLE_KEY", "ID=1")
	if history := must(tbl.History(ctx))(t); len(history) != 1 {
		t.Errorf("the history is %+v", history)
	}
}

func TestOrganizeRefusesBadKeysAndLeavesNothing(t *testing.T) {
	engine, path := start(t), filepath.Join(t.TempDir(), "accounts")
	rows := frame.FromSlice(engine, append(accounts(8), account{ID: 2, Day: 3}))
	classes := map[string]string{"id": "DUPLICATE_TABLE_KEY", "rank": "NULL_TABLE_KEY", "notes": "INVALID_TABLE_LAYOUT"}
	for key, class := range classes {
		_, err := rows.Organize(t.Context(), path, table.Layout{Key: []string{key}, PartitionBy: []string{"day"}})
		requireError(t, err, class, "")
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the key %s left the folder behind", key)
		}
	}
	must(rows.Organize(t.Context(), path, table.Layout{Key: []string{"id", "day"}, PartitionBy: []string{"day"}}))(t)
}

func TestANewColumnIsNullInOldRows(t *testing.T) {
	engine := start(t)
	tbl, _ := newOrganized(t, engine, accounts(8), byDay())
	changes := feed(engine, change{account{ID: 2}, "U", 0}).WithColumn("owner", expr.Lit("ada"))
	must(tbl.Apply(t.Context(), changes, table.Feed{OpColumn: "op", AddColumns: true}))(t)
	owners := must(frame.Collect[string](t.Context(), tbl.Read().OrderBy("id").Limit(3).FillNa("-").Select("owner")))(t)
	requireSound(t, tbl)
	if !slices.Equal(owners, []string{"-", "ada", "-"}) {
		t.Errorf("the owners are %q", owners)
	}
}

func TestTablesThatShareBoundsJoinAndSortWithNoExchange(t *testing.T) {
	engine := start(t)
	left, path := newOrganized(t, engine, accounts(400), byID(20))
	layout := byID(1000)
	layout.BoundsOf = path
	right, _ := newOrganized(t, engine, accounts(500)[50:], layout)
	joined := left.Read().Join(right.Read().Select("id"), frame.Using("id"), frame.FullJoin)
	drawn := must(joined.Explain(t.Context()))(t)
	if !strings.Contains(drawn, "partition-wise") || must(joined.Count(t.Context()))(t) != 500 {
		t.Errorf("the join is wrong, or its plan is\n%s", drawn)
	}
	sorted := left.Read().OrderBy("id")
	ids := must(frame.Collect[int](t.Context(), sorted.Select("id")))(t)
	drawn = must(sorted.Explain(t.Context()))(t)
	if strings.Contains(drawn, "Sort [") || len(ids) != 400 || !slices.IsSorted(ids) {
		t.Errorf("the order is wrong, or the plan is\n%s", drawn)
	}
}

func TestVerifyNamesWhatIsWrong(t *testing.T) {
	engine, ctx := start(t), t.Context()
	tbl, path := newOrganized(t, engine, accounts(8), byDay())
	must(tbl.Update(ctx, expr.Col("id").Eq(4), map[string]expr.Expr{"balance": expr.Lit(-1)}))(t)
	source := frame.FromSlice(engine, accounts(8)[1:]).WithColumn("id", expr.Col("id").Cast(types.String))
	first := "differs: Day=0: the table has 2 rows and the source 1; ID=0 is only in the table"
	second := "differs: Day=1: both have 2 rows, with other values; ID=4 has other values"
	for want, check := range map[string]table.Check{
		first + " " + second: {},
		second:               {LastMerge: true},
		first:                {Columns: []string{"id"}},
		"":                   {Where: new(expr.Col("day").Gt(1))},
	} {
		if got := fmt.Sprint(must(tbl.VerifyAgainst(ctx, source, check))(t).Problems); got != "["+want+"]" {
			t.Errorf("got %s, want [%s]", got, want)
		}
	}
	files := must(frame.Collect[string](ctx, tbl.Files().Select("path")))(t)
	content := must(os.ReadFile(path + "/" + files[1]))(t)
	content[30]++
	must(0, os.Rename(path+"/"+files[0], path+"/stray.parquet"))(t)
	must(0, os.WriteFile(path+"/"+files[1], content, 0o666))(t)
	problems := must(tbl.Verify(ctx, table.Check{}))(t).Problems
	got := list.Map(problems, func(p table.Problem) string { return p.Kind + " " + p.Where })
	if want := []string{"missing " + files[0], "damaged " + files[1], "unknown stray.parquet"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := tbl.Delete(ctx, expr.Col("id").Eq(6)); err == nil || !strings.Contains(err.Error(), files[1]) {
		t.Errorf("a change of the damaged file gave %v", err)
	}
}
