package organized_test

import (
	"context"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/table"
)

// deposit adds 1 to the balance of account 0.
func deposit(t *testing.T, tbl frame.OrganizedTable) {
	values := map[string]expr.Expr{"balance": expr.Col("balance").Add(1)}
	if _, err := tbl.Update(t.Context(), expr.Col("id").Eq(0), values); err != nil {
		t.Error(err)
	}
}

func TestRacingWritersLoseNothing(t *testing.T) {
	const writers = 5
	tbl, path := newOrganized(t, start(t), accounts(20), byID(10))
	var racing sync.WaitGroup
	for range writers {
		racing.Go(func() { deposit(t, start(t).OrganizedTable(path)) })
	}
	racing.Wait()
	want := accounts(20)
	want[0].Balance = writers
	requireRows(t, rowsOf(t, tbl.Read()), spell(want))
	requireSound(t, tbl)
}

// slowCopies is a store with no renames, on which something happens just before a data file is copied into its place.
type slowCopies struct {
	storage.Store
	meanwhile func()
}

func (s slowCopies) Create(ctx context.Context, name string) (storage.Writer, error) {
	if strings.HasSuffix(name, ".parquet") {
		s.meanwhile()
	}
	return s.Store.Create(ctx, name)
}

func TestASlowCopyBringsBackNoFileThatWasReplaced(t *testing.T) {
	engine := start(t)
	tbl, path := newOrganized(t, engine, accounts(5), byID(10))
	slow := slowCopies{storage.Local{}, sync.OnceFunc(func() { deposit(t, tbl) })}
	deposit(t, start(t, frame.WithStore("", slow)).OrganizedTable(path))

	want := accounts(5)
	want[0].Balance += 2
	requireRows(t, rowsOf(t, tbl.Read()), spell(want))
	requireRows(t, rowsOf(t, outside(engine, path)), spell(want))
	requireSound(t, tbl)
}

func TestAScanKeepsItsVersionWhileItsFilesAreReplaced(t *testing.T) {
	tbl, path := newOrganized(t, start(t), accounts(40), byID(10))
	var once sync.Once
	reader := start(t, frame.WithStore("", testkit.Hooked{Before: func(operation, name string) (err error) {
		if operation == "open" && strings.HasSuffix(name, ".parquet") {
			once.Do(func() { _, err = tbl.Delete(t.Context(), expr.Lit(true)) })
		}
		return err
	}}))
	requireRows(t, rowsOf(t, reader.ReadParquet(path)), spell(accounts(40)))
	requireRows(t, rowsOf(t, reader.ReadParquet(path)), nil)
	requireRows(t, rowsOf(t, outside(reader, path)), nil)
}

func TestABatchIsAppliedOnce(t *testing.T) {
	engine := start(t)
	tbl, _ := newOrganized(t, engine, accounts(4), byID(10))
	insert := func(id int64) (table.Result, error) {
		how := table.Feed{OpColumn: "op", BatchID: "monday"}
		return tbl.Apply(t.Context(), feed(engine, change{account{ID: id}, "I", 0}), how)
	}
	if first, again := must(insert(1))(t), must(insert(1))(t); first.Replayed || !again.Replayed || again.Version != 2 {
		t.Errorf("got %+v, and then %+v", first, again)
	}
	_, err := insert(3)
	requireError(t, err, "BATCH_ID_REUSED", "monday")
	must(tbl.Restore(t.Context(), 1))(t)
	if r := must(insert(1))(t); r.Replayed || r.Inserted != 1 {
		t.Errorf("after a restore took the batch back, got %+v", r)
	}
}

func TestVacuumKeepsWhatIsWithinTheRetention(t *testing.T) {
	tbl, _ := newOrganized(t, start(t), accounts(4), byID(10))
	must(tbl.Delete(t.Context(), expr.Col("id").Eq(2)))(t)
	if freed := must(tbl.Vacuum(t.Context(), time.Hour))(t); freed.Files != 0 || freed.Oldest != 1 {
		t.Errorf("freed %+v", freed)
	}
	requireRows(t, rowsOf(t, tbl.ReadVersion(1)), spell(accounts(4)))
	if freed := must(tbl.Vacuum(t.Context(), 0))(t); freed.Files != 1 || freed.Oldest != 2 {
		t.Errorf("freed %+v", freed)
	}
	_, err := tbl.Restore(t.Context(), 1)
	requireError(t, err, "TABLE_VERSION_NOT_FOUND", "from 2 to 3")
}

func TestOtherWritesKeepTheMapTrueOrAreRefused(t *testing.T) {
	engine, ctx := start(t), t.Context()
	tbl, path := newOrganized(t, engine, accounts(8), byDay())
	extra := []account{{ID: 1, Day: 9}}
	more := frame.FromSlice(engine, extra)
	must(more.Write(ctx, path, frame.Append()))(t)
	requireRows(t, rowsOf(t, tbl.Read()), spell(append(accounts(8), extra...)))
	_, err := more.Write(ctx, path, frame.Append())
	requireError(t, err, "DUPLICATE_TABLE_KEY", "ID=1")
	_, err = more.Write(ctx, path+"/Day=0", frame.Overwrite())
	requireError(t, err, "ORGANIZED_TABLE_WRITE", path)
	_, err = more.SplitBy(expr.Lit("accounts").As("name")).Write(ctx, filepath.Dir(path)+"/{name}", frame.Append())
	requireError(t, err, "ORGANIZED_TABLE_WRITE", path)
	must(more.Write(ctx, path, frame.Overwrite()))(t)
	requireRows(t, rowsOf(t, tbl.Read()), spell(extra))
	requireSound(t, tbl)
}
