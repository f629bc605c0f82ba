package delta_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/fault"
)

// sparkTable returns the path of a copy of a table that testdata/make_tables.py had Spark write.
func sparkTable(t testing.TB, name string) string {
	path := filepath.Join(t.TempDir(), name)
	must(0, os.CopyFS(path, os.DirFS(filepath.Join("testdata", name, "table"))))(t)
	return filepath.ToSlash(path)
}

// about fills in the table of a statement.
func about(path, sql string) string {
	name := "delta.`" + path + "`"
	return strings.NewReplacer("{t}", name, "{path}", "'"+name+"'").Replace(sql)
}

// textRows returns the rows of a query as Spark casts them to text, sorted.
func textRows(t testing.TB, engine *frame.Engine, sql string) ([]string, error) {
	rows, err := frame.Collect[string](t.Context(), engine.SQL("SELECT CAST(struct(*) AS STRING) FROM ("+sql+")"))
	slices.Sort(rows)
	return rows, err
}

func requireText(t testing.TB, engine *frame.Engine, sql string, want ...string) {
	t.Helper()
	if got := must(textRows(t, engine, sql))(t); !slices.Equal(got, want) {
		t.Errorf("%s\ngot  %q\nwant %q", sql, got, want)
	}
}

func requireRefusal(t testing.TB, err error, class string) {
	t.Helper()
	if !fault.HasClass(err, class) {
		t.Errorf("got the error %v, want %s", err, class)
	}
}

type sparkAnswer struct {
	SQL, Columns, Error string
	Rows                []string
}

func sparkAnswers(t testing.TB, name string) (answers []sparkAnswer) {
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join("testdata", name, "answers.json")))(t), &answers))(t)
	return answers
}

// sparkRows returns the rows that Spark found in a version.
func sparkRows(t testing.TB, name string, version int64) []string {
	answers, sql := sparkAnswers(t, name), fmt.Sprint("SELECT * FROM {t} VERSION AS OF ", version)
	return answers[slices.IndexFunc(answers, func(a sparkAnswer) bool { return a.SQL == sql })].Rows
}

func TestSparksTablesGiveItsAnswers(t *testing.T) {
	engines := map[string]*frame.Engine{
		"plain":   start(t),
		"tiny":    start(t, frame.WithSetting("keel.test.batchRows", "3"), frame.WithSetting("keel.test.optimize", "false")),
		"cluster": start(t, frame.WithCluster(cluster.InProcess())),
	}
	files := must(filepath.Glob("testdata/*/answers.json"))(t)
	if len(files) == 0 {
		t.Fatal("there are no tables")
	}
	for _, file := range files {
		name := filepath.Base(filepath.Dir(file))
		path := sparkTable(t, name)
		for kind, engine := range engines {
			t.Run(name+"/"+kind, func(t *testing.T) {
				for _, want := range sparkAnswers(t, name) {
					sql := about(path, want.SQL)
					if want.Error != "" {
						_, err := textRows(t, engine, sql)
						requireRefusal(t, err, want.Error)
						continue
					}
					requireText(t, engine, sql, want.Rows...)
					if got := must(engine.SQL(sql).Schema(t.Context()))(t).String(); got != want.Columns {
						t.Errorf("%s\nhas  %s\nwant %s", sql, got, want.Columns)
					}
				}
			})
		}
	}
}
