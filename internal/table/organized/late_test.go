package organized_test

import (
	"os"
	"testing"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

func TestALateChangeIsSkippedAndCounted(t *testing.T) {
	s := newStock(t, "id, units", "(1, 5), (2, 6), (3, 7)")
	must(s.merge(bySeq, "('U', 1, 50, 500), ('D', 2, NULL, 500)"))(t)
	r := must(s.merge(bySeq, "('U', 1, 40, 400), ('U', 1, 50, 500), ('I', 2, 1, 100), ('U', 3, 1, 1), ('U', 3, 2, 2)"))(t)
	if r.Skipped != 3 || r.Updated != 1 || r.Inserted != 0 {
		t.Errorf("got %+v", r)
	}
	s.holds("{1, 50} {3, 2}")
	if again := must(s.merge(bySeq, "('U', 3, 2, 2)"))(t); again.Version != r.Version || again.Skipped != 1 {
		t.Errorf("a batch of nothing new gave %+v", again)
	}
	// Only a key's first new change must fit the table.
	must(s.merge(bySeq, "('D', 2, NULL, 500), ('I', 2, 9, 600)"))(t)
	s.holds("{1, 50} {2, 9} {3, 2}")
}

func TestARowsOwnSequenceCounts(t *testing.T) {
	s := newStock(t, "id, units, seq", "(1, 5, 700), (2, 6, 700), (3, 7, 700), (4, 8, NULL)")
	must(s.merge(bySeq, "('U', 1, 0, 600), ('D', 2, NULL, 700), ('U', 3, 0, 800), ('U', 4, 0, 1)"))(t)
	s.holds("{1, 5, 700} {3, 0, 800} {4, 0, 1}")
}

func TestChangesOfOneSequenceInTwoBatches(t *testing.T) {
	for _, c := range []struct{ first, second, want string }{
		{"('U', 1, 7, 9)", "('U', 1, 7, 9)", "{1, 7}"},
		{"('D', 1, 5, 9)", "('D', 1, NULL, 9)", ""},
		{"('D', 1, 5, 9)", "('I', 1, 7, 9)", "{1, 7}"},
		{"('D', 1, 5, 9), ('I', 1, 7, 9)", "('D', 1, 5, 9)", "{1, 7}"},
		{"('D', 1, 5, 9)", "('D', 1, 5, 9), ('I', 1, 7, 9)", "{1, 7}"},
		{"('U', 1, 7, 9)", "('U', 1, 8, 9)", "refused"},
		{"('U', 1, 7, 9)", "('D', 1, 7, 9)", "refused"},
		{"('D', 1, 5, 9)", "('U', 1, 7, 9)", "refused"},
		{"('I', 2, 7, 9)", "('D', 2, 7, 9)", "refused"},
		{"('D', 2, 7, 9)", "('I', 2, 7, 9)", "refused"},
	} {
		s := newStock(t, "id, units", "(1, 5)")
		must(s.merge(upsertBySeq, c.first))(t)
		r, err := s.merge(upsertBySeq, c.second)
		if c.want == "refused" {
			s.refused("INVALID_CHANGE_FEED.REPEATED_KEY", "same sequence")(r, err)
			continue
		}
		must(r, err)(t)
		s.holds(c.want)
	}
}

func TestSequencesKeepTheirOrderAcrossTypes(t *testing.T) {
	for _, c := range []struct{ newer, older string }{
		{"10", "9L"},
		{"5000000000", "9"},
		{"10", "9.5BD"},
		{"TIMESTAMP '2024-05-01 10:00:00Z'", "'2024-05-01T11:59:59.999999999+02:00'"},
		{"'2024-05-01 10:00:00.000000002'", "'2024-05-01T10:00:00.000000001'"},
		{"DATE '2024-05-02'", "TIMESTAMP_NTZ '2024-05-01 23:00:00'"},
		{"'0/10B'", "'0/09A'"},
		{"X'0100'", "X'00FF'"},
		{"named_struct('file', 2, 'at', 1)", "named_struct('file', 1, 'at', 9L)"},
	} {
		for _, order := range [][2]string{{"1, " + c.newer, "0, " + c.older}, {"0, " + c.older, "1, " + c.newer}} {
			s := newStock(t, "id, units", "(1, 5)", frame.WithSetting("spark.sql.session.timeZone", "UTC"))
			for _, change := range append(order[:], order[:]...) {
				must(s.merge(bySeq, "('U', 1, "+change+")"))(t)
			}
			s.holds("{1, 1}")
		}
	}
}

func TestSequencesThatCannotBeComparedAreRefused(t *testing.T) {
	for _, c := range []struct{ first, second, class string }{
		{"1", "DATE '2024-05-01'", "OTHER_SEQUENCE"},
		{"'0A'", "10", "OTHER_SEQUENCE"},
		{"TIMESTAMP '2024-05-01 10:00:00'", "'2024-05-01 09:00:00'", "OTHER_SEQUENCE"},
		{"'9'", "'10'", "TEXT_SEQUENCE"},
	} {
		s := newStock(t, "id, units", "(1, 5)", frame.WithSetting("spark.sql.session.timeZone", "Asia/Tokyo"))
		must(s.merge(bySeq, "('U', 1, 1, "+c.first+")"))(t)
		s.refused("INVALID_CHANGE_FEED."+c.class, "")(s.merge(bySeq, "('U', 1, 2, "+c.second+")"))
	}
	s := newStock(t, "id, units", "(1, 5)")
	must(s.merge(bySeq, "('U', 1, 1, 1)"))(t)
	s.refused("INVALID_CHANGE_FEED.OTHER_SEQUENCE", "`seq`, and the feed's by the column `at`")(
		s.Apply(t.Context(), s.values("id, units, at", "(1, 2, 2)"), table.Feed{Upsert: true, SequenceColumn: "at"}))
}

func TestASourceMayCountAnew(t *testing.T) {
	s := newStock(t, "id, units, seq", "(1, 5, 700), (2, 6, 700)")
	must(s.merge(bySeq, "('U', 1, 50, 900)"))(t)
	must(s.merge(with(bySeq, func(f *table.Feed) { f.RestartSequences = true }), "('U', 1, 1, 2)"))(t)
	must(s.merge(bySeq, "('U', 1, 0, 1), ('U', 2, 3, 3)"))(t)
	s.holds("{1, 1, 2} {2, 3, 3}")
}

func TestOtherChangesLeaveTheSequences(t *testing.T) {
	s, ctx := newStock(t, "id, units", "(1, 5), (2, 6), (3, 7)"), t.Context()
	late := "('U', 1, 0, 400), ('U', 2, 0, 400), ('U', 3, 0, 400)"
	must(s.merge(bySeq, "('U', 1, 50, 500), ('U', 2, 60, 500), ('D', 3, NULL, 500)"))(t)
	must(s.Delete(ctx, expr.Col("id").Eq(1)))(t)
	must(s.Apply(ctx, s.values("id, units", "(3, 70)"), table.Feed{Upsert: true}))(t)
	must(s.merge(upsertBySeq, late))(t)
	s.holds("{2, 60} {3, 70}")
	must(s.Read().Limit(1).SelectExpr("1L id", "1 units").Organize(ctx, s.path, byID(5), frame.Overwrite()))(t)
	must(s.Read().Cache().Write(ctx, s.path, frame.Overwrite()))(t)
	must(0, s.engine.Exec(ctx, "INSERT OVERWRITE parquet.`"+s.path+"` SELECT * FROM parquet.`"+s.path+"/`"))(t)
	must(s.Vacuum(ctx, 0))(t)
	must(s.merge(upsertBySeq, late))(t)
	s.holds("{1, 1}")
	// Under another key they mean nothing.
	must(s.Read().Organize(ctx, s.path, table.Layout{Key: []string{"units", "id"}}, frame.Overwrite()))(t)
	must(s.merge(upsertBySeq, "('U', 1, 0, 1)"))(t)
	s.holds("{1, 0} {1, 1}")
}

func TestATableThatIsLoadedAnewTakesItsFeedAgain(t *testing.T) {
	s, ctx, inbox := newStock(t, "id, units", "(1, 5)"), t.Context(), t.TempDir()
	writeLines(t, inbox, "1.csv", "op,id,units,seq", "U,1,6,1")
	dump := s.values("id, units", "(1, 5)")
	for _, load := range []func(){
		func() {},
		func() { must(dump.Organize(ctx, s.path, byID(5), frame.Overwrite()))(t) },
		func() { must(dump.Write(ctx, s.path, frame.Overwrite()))(t) },
		func() { must(s.ReadVersion(1).Write(ctx, s.path, frame.Overwrite()))(t) },
	} {
		load()
		s.holds("{1, 5}")
		must(s.Apply(ctx, s.engine.ReadCSV(inbox), with(bySeq, func(f *table.Feed) { f.NewFiles = true })))(t)
		s.holds("{1, 6}")
	}
}

func TestAnEventTooOldToJudgeIsRefused(t *testing.T) {
	s, ctx := newStock(t, "id, units", "(1, 5), (2, 6), (3, 7)"), t.Context()
	must(s.merge(bySeq, "('D', 1, NULL, 500)"))(t)
	if r := must(s.ExpireSequences(ctx, time.Hour))(t); r.Version != 2 {
		t.Fatalf("nothing is an hour old, and got %+v", r)
	}
	must(s.ExpireSequences(ctx, 0))(t)
	s.refused("INVALID_CHANGE_FEED.EXPIRED_SEQUENCE", "up to 500")(s.merge(upsertBySeq, "('U', 1, 0, 400)"))
	must(s.merge(bySeq, "('U', 2, 60, 600)"))(t)
	must(s.merge(bySeq, "('U', 2, 0, 400)"))(t)
	s.holds("{2, 60} {3, 7}")
	must(s.Restore(ctx, 2))(t)
	must(s.merge(bySeq, "('U', 1, 0, 400), ('U', 2, 40, 400)"))(t)
	s.holds("{2, 40} {3, 7}")
}

func TestARebuildForgetsSequencesOnlyWhenToldTo(t *testing.T) {
	s, ctx := newStock(t, "id, units", "(1, 5), (2, 6)"), t.Context()
	must(s.merge(bySeq, "('D', 1, NULL, 500)"))(t)
	must(0, os.RemoveAll(s.path+"/_keel/map"))(t)
	s.refused("TABLE_DAMAGED", "sequences")(s.Rebuild(ctx))
	must(s.RebuildAsFound(ctx))(t)
	s.holds("{2, 6}")
}
