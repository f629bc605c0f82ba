package organized_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

// stock is a small table with the key id, whose rows and changes a test gives as text.
type stock struct {
	frame.OrganizedTable
	t      *testing.T
	engine *frame.Engine
	path   string
}

var bySeq = table.Feed{OpColumn: "op", SequenceColumn: "seq"}

// with returns a feed's options after a change to them.
func with(how table.Feed, change func(*table.Feed)) table.Feed {
	change(&how)
	return how
}

var upsertBySeq = with(bySeq, func(f *table.Feed) { f.Upsert = true })

func newStock(t *testing.T, columns, rows string, options ...frame.Option) stock {
	t.Helper()
	s := stock{t: t, engine: start(t, append(options, unsynced())...), path: filepath.ToSlash(t.TempDir())}
	must(s.values(columns, rows).Organize(t.Context(), s.path, byID(10)))(t)
	s.OrganizedTable = s.engine.OrganizedTable(s.path)
	return s
}

func (s stock) values(columns, rows string) frame.DataFrame {
	return s.engine.SQL("SELECT * FROM VALUES " + rows + " AS v(" + columns + ")")
}

// merge takes rows of op, id, units and seq.
func (s stock) merge(how table.Feed, rows string) (table.Result, error) {
	return s.Apply(s.t.Context(), s.values("op, id, units, seq", rows), how)
}

// mergeFile takes the lines of a file, whose name tells its format.
func (s stock) mergeFile(how table.Feed, name string, lines ...string) (table.Result, error) {
	return s.Apply(s.t.Context(), s.engine.Read("", nil, writeLines(s.t, s.t.TempDir(), name, lines...)), how)
}

func writeLines(t *testing.T, folder, name string, lines ...string) string {
	path := filepath.Join(folder, name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o777))(t)
	must(0, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o666))(t)
	return path
}

// holds takes the rows as in "{1, 5} {2, null}". Other readers must see them too.
func (s stock) holds(want string) {
	s.t.Helper()
	for _, rows := range []frame.DataFrame{s.Read(), outside(s.engine, s.path)} {
		spelled := must(frame.Collect[string](s.t.Context(), rows.SelectExpr("string(struct(*)) AS row").OrderBy("row")))(s.t)
		if got := strings.Join(spelled, " "); got != want {
			s.t.Fatalf("the table holds %s, want %s", got, want)
		}
	}
	requireSound(s.t, s.OrganizedTable)
}

// refused returns a check that a change failed with an error of a class, which has some text.
func (s stock) refused(class, text string) func(table.Result, error) {
	return func(_ table.Result, err error) {
		s.t.Helper()
		requireError(s.t, err, class, text)
	}
}
