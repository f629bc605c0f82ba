package frame_test

import (
	"sync"
	"testing"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// digits has the column id, and p, which says whether that is odd.
func digits(e *watched, start, end int64) frame.DataFrame {
	return e.Range(start, end).SelectExpr("id % 2 AS p", "id")
}

func requireIDs(t *testing.T, df frame.DataFrame, want ...int64) {
	t.Helper()
	requireSame(t, "ids", rowsAs[int64](t, df.Select("id").OrderBy("id")), want)
}

func writerOptions(pairs ...string) frame.WriteOption {
	options := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		options[pairs[i]] = pairs[i+1]
	}
	return frame.WriterOptions(options)
}

func TestWritesToADeltaTableHaveSparksModesAndOptions(t *testing.T) {
	e, path := startWatched(t), t.TempDir()
	write := func(df frame.DataFrame, options ...frame.WriteOption) error {
		_, err := df.Write(t.Context(), path, options...)
		return err
	}
	leaves := func(err error, want ...int64) {
		t.Helper()
		succeed(0, err)(t)
		requireIDs(t, e.ReadParquet(path), want...)
	}
	asDelta, appending, overwriting := frame.Format("delta"), frame.Append(), frame.Overwrite()
	leaves(write(digits(e, 0, 3), asDelta, frame.PartitionBy("p")), 0, 1, 2)
	leaves(write(digits(e, 3, 4).Select("id", "p"), appending), 0, 1, 2, 3)
	leaves(write(digits(e, 4, 5), frame.OverwritePartitions()), 1, 3, 4)
	leaves(write(digits(e, 5, 6), overwriting, writerOptions("partitionOverwriteMode", "dynamic")), 4, 5)
	leaves(write(digits(e, 6, 8), overwriting, writerOptions("replaceWhere", "id > 4")), 4, 6, 7)
	for range 2 {
		leaves(write(digits(e, 8, 9), appending, writerOptions("txnAppId", "job", "txnVersion", "0")), 4, 6, 7, 8)
	}

	wider := digits(e, 9, 10).WithColumn("more", expr.Lit("x"))
	for _, c := range []struct {
		class   string
		options []frame.WriteOption
	}{
		{"PATH_ALREADY_EXISTS", []frame.WriteOption{asDelta}},
		{"UNSUPPORTED_FEATURE.TABLE_OPERATION", []frame.WriteOption{overwriting, frame.Format("parquet")}},
		{"UNSUPPORTED_FEATURE", []frame.WriteOption{appending, frame.BucketBy(2, "id")}},
		{"UNSUPPORTED_FEATURE", []frame.WriteOption{overwriting, writerOptions("dataChange", "false")}},
		{"INVALID_OPTIONS", []frame.WriteOption{appending, writerOptions("txnAppId", "job")}},
		{"INVALID_OPTIONS", []frame.WriteOption{appending, writerOptions("replaceWhere", "id > 4")}},
		{"INVALID_OPTIONS", []frame.WriteOption{overwriting, writerOptions("replaceWher", "id > 4")}},
	} {
		requireErrorClass(t, write(digits(e, 9, 10), c.options...), c.class)
	}
	if err := write(wider, appending); err == nil {
		t.Error("a column was added with no option")
	}
	leaves(write(wider, appending, writerOptions("mergeSchema", "true")), 4, 6, 7, 8, 9)
	requireIDs(t, e.Read("delta", nil, path).Filter(expr.Col("more").Eq("x")), 9)
	leaves(write(e.Range(0, 1), overwriting, writerOptions("overwriteSchema", "true"), frame.PartitionBy()), 0)
	requireIDs(t, e.Read("", map[string]string{"versionAsOf": "1"}, path), 0, 1, 2, 3)
}

func TestSaveAsTableWritesIntoADeltaTable(t *testing.T) {
	e := startWatched(t)
	succeed(0, e.Set("spark.sql.warehouse.dir", t.TempDir()))(t)
	save := func(df frame.DataFrame, options ...frame.WriteOption) error {
		return df.SaveAsTable(t.Context(), "t", options...)
	}
	succeed(0, save(digits(e, 0, 4), frame.Format("delta"), frame.PartitionBy("p")))(t)
	succeed(0, e.Exec(t.Context(), "CACHE TABLE t"))(t)
	succeed(0, save(digits(e, 5, 6), frame.Overwrite(), writerOptions("replaceWhere", "id > 2")))(t)
	succeed(0, save(digits(e, 6, 7), frame.Append()))(t)
	requireErrorClass(t, save(digits(e, 7, 8), frame.Format("delta")), "TABLE_OR_VIEW_ALREADY_EXISTS")
	requireIDs(t, e.Table("t"), 0, 1, 2, 5, 6)
}

func TestTheVerbsOfADeltaTable(t *testing.T) {
	e, path, ctx := startWatched(t), t.TempDir(), t.Context()
	succeed(digits(e, 0, 4).Write(ctx, path, frame.Format("delta")))(t)
	book, id := e.DeltaTable(path), expr.Col("id")
	succeed(book.SetProperties(ctx, map[string]string{
		"delta.enableChangeDataFeed": "true", "delta.columnMapping.mode": "name", "delta.enableTypeWidening": "true",
	}))(t)
	succeed(book.Delete(ctx, id.Eq(0)))(t)
	succeed(book.Update(ctx, id.Eq(1), map[string]expr.Expr{"id": expr.Lit(10)}))(t)
	succeed(book.Merge(ctx, digits(e, 3, 5), e.Expr("target.id = source.id"), table.WhenNotMatched().InsertAll()))(t)
	applied := succeed(book.Apply(ctx, digits(e, 5, 6), table.Feed{Key: []string{"id"}, Upsert: true}))(t)
	requireSame(t, "version", applied.Version, 5)
	requireIDs(t, book.Read(), 2, 3, 4, 5, 10)
	requireIDs(t, book.ReadVersion(0), 0, 1, 2, 3)
	requireIDs(t, book.Changes(2, 3), 0, 1, 10)
	requireIDs(t, book.Changes(4, -1), 4, 5)

	succeed(book.AddColumns(ctx, types.Field{Name: "n", Type: types.Int}))(t)
	succeed(book.WidenColumn(ctx, "n", types.Long))(t)
	succeed(book.RenameColumn(ctx, "n", "m"))(t)
	succeed(book.DropColumns(ctx, "p"))(t)
	requireSame(t, "columns", succeed(book.Read().Schema(ctx))(t).String(), "id bigint, m bigint")

	history := succeed(book.History(ctx))(t)
	requireSame(t, "versions", len(history), 10)
	requireIDs(t, book.ReadAsOf(history[2].Time), 1, 2, 3)
	succeed(book.Restore(ctx, 2))(t)
	requireIDs(t, e.VersionedTable(path).Read(), 1, 2, 3)
	if _, err := book.Vacuum(ctx, time.Hour); err == nil {
		t.Error("a retention below the table's was taken with no force")
	}
	if _, err := e.OrganizedTable(path).Delete(ctx, expr.Lit(true)); err == nil {
		t.Error("a Delta table was taken for an organized one")
	}
}

func TestAConstraintIsCheckedAgainstRowsThatArriveMeanwhile(t *testing.T) {
	other, path := startWatched(t), t.TempDir()
	succeed(digits(other, 0, 2).Write(t.Context(), path, frame.Format("delta")))(t)
	appendLate := sync.OnceValue(func() error {
		_, err := digits(other, 9, 10).Write(t.Context(), path, frame.Append())
		return err
	})
	// The first row that is checked lets the other writer in.
	isSmall := extend.Func1("is_small", func(id int64) bool { return appendLate() == nil && id < 5 })
	e := succeed(frame.NewEngine(frame.WithExtensions(extend.Pure(isSmall))))(t)
	defer e.Close()
	err := e.Exec(t.Context(), "ALTER TABLE delta.`"+path+"` ADD CONSTRAINT small CHECK (is_small(id))")
	requireErrorClass(t, err, "DELTA_NEW_CHECK_CONSTRAINT_VIOLATION")
	requireIDs(t, other.ReadParquet(path), 0, 1, 9)
}
