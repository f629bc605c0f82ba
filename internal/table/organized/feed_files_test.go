package organized_test

import (
	"os"
	"testing"
	"time"

	"github.com/keel/keel/table"
)

func TestEachNewFileIsTakenOnce(t *testing.T) {
	s, ctx, inbox := newStock(t, "id, units, shop", "(1, 5, 'a')"), t.Context(), t.TempDir()
	take := func(path string, want int) {
		t.Helper()
		r := must(s.Apply(ctx, s.engine.Read("", nil, path), table.Feed{OpColumn: "op", NewFiles: true}))(t)
		if r.FilesTaken != want {
			t.Fatalf("got %+v, want %d files taken", r, want)
		}
	}
	take(inbox, 0)
	first := writeLines(t, inbox, "shop=b/[9].csv", "op,id,units", "I,2,6")
	writeLines(t, inbox, "_SUCCESS")
	take(inbox, 1)
	writeLines(t, inbox, "shop=a/1.csv", "op,id,units", "U,1,7")
	must(0, os.Chtimes(first, time.Time{}, time.Now().Add(time.Hour)))(t)
	t.Chdir(inbox)
	take(".", 1)
	take(inbox+"/", 0)
	s.holds("{1, 7, a} {2, 6, b}")
	must(s.Restore(ctx, 2))(t)
	take(inbox, 1)
	s.holds("{1, 7, a} {2, 6, b}")
}

func TestATakenFileThatChangesNeedsASequence(t *testing.T) {
	s, inbox := newStock(t, "id, units", "(1, 5)"), t.TempDir()
	take := func(how table.Feed, lines ...string) (table.Result, error) {
		how.NewFiles = true
		writeLines(t, inbox, "log.csv", lines...)
		return s.Apply(t.Context(), s.engine.ReadCSV(inbox), how)
	}
	must(take(byOp, "op,id,units", "U,1,6"))(t)
	s.refused("INVALID_CHANGE_FEED.CHANGED_FILE", "log.csv")(take(byOp, "op,id,units", "U,1,77"))
	must(take(bySeq, "op,id,units,seq", "I,2,1,1"))(t)
	must(take(bySeq, "op,id,units,seq", "I,2,1,1", "U,2,2,2"))(t)
	s.holds("{1, 6} {2, 2}")
}

func TestARefusedFileIsNotTaken(t *testing.T) {
	s, inbox := newStock(t, "id, units", "(1, 5)"), t.TempDir()
	take := func(how table.Feed) (table.Result, error) {
		how.NewFiles = true
		return s.Apply(t.Context(), s.engine.ReadCSV(inbox), how)
	}
	writeLines(t, inbox, "2.csv", "op,id,units,seq", "U,2,2,2")
	s.refused("INVALID_CHANGE_FEED.MISSING_KEY", "id=2")(take(bySeq))
	writeLines(t, inbox, "1.csv", "op,id,units,seq", "I,2,1,1")
	must(take(with(bySeq, func(f *table.Feed) { f.DryRun = true })))(t)
	must(take(bySeq))(t)
	s.holds("{1, 5} {2, 2}")
}

func TestAnIdleInboxIsNoError(t *testing.T) {
	s, inbox := newStock(t, "id, units", "(1, 5)"), t.TempDir()
	take := func(glob string) (table.Result, error) {
		return s.Apply(t.Context(), s.engine.Read("", nil, inbox+glob), table.Feed{OpColumn: "op", NewFiles: true})
	}
	must(take("/*.json"))(t)
	s.refused("PATH_NOT_FOUND", "typo")(take("/typo/*.json"))
	for _, name := range []string{"a.json", "a.csv"} {
		writeLines(t, inbox, name)
		if r := must(take("/" + name))(t); r.FilesTaken != 0 || r.Version != 1 {
			t.Errorf("a blank %s gave %+v", name, r)
		}
	}
	writeLines(t, inbox, "a.json", `{"op":"U","id":1,"units":6}`)
	must(take("/*.json"))(t)
	s.holds("{1, 6}")
}
