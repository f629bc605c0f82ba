package feed_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

const stock = `SELECT * FROM VALUES (1L, 5), (2L, 6) t(id, units)`

// files has the content of each by its name. That of a Parquet file is a query.
type files map[string]string

// A story is some merges into a table whose key is id.
type story struct {
	// table is a query, which is stock if it is empty.
	table       string
	partitionBy []string
	batches     []files
	options     map[string]string
	feed        table.Feed
	zone        string
	// want has the rows as a cast spells them, unless the last batch is refused with a message that matches refusal.
	want    []string
	columns string
	refusal string
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newEngine(t testing.TB, options ...frame.Option) *frame.Engine {
	t.Helper()
	options = slices.Insert(options, 0, frame.WithSetting("spark.sql.session.timeZone", "UTC"))
	engine, err := frame.NewEngine(options...)
	check(t, err)
	t.Cleanup(func() { engine.Close() })
	return engine
}

func organize(t testing.TB, engine *frame.Engine, query string, partitionBy ...string) frame.OrganizedTable {
	t.Helper()
	path := filepath.Join(t.TempDir(), "table")
	_, err := engine.SQL(query).Organize(t.Context(), path, table.Layout{Key: []string{"id"}, PartitionBy: partitionBy})
	check(t, err)
	return engine.OrganizedTable(path)
}

func (f files) write(t testing.TB, engine *frame.Engine) (folder string) {
	t.Helper()
	folder = t.TempDir()
	for name, text := range f {
		content := []byte(text)
		switch filepath.Ext(name) {
		case ".parquet":
			written := filepath.Join(t.TempDir(), "out")
			_, err := engine.SQL(text).Coalesce(1).Write(t.Context(), written)
			check(t, err)
			parts, _ := filepath.Glob(filepath.Join(written, "*.parquet"))
			content, err = os.ReadFile(parts[0])
			check(t, err)
		case ".gz":
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			_, _ = w.Write(content) // a buffer takes all
			check(t, w.Close())
			content = packed.Bytes()
		}
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o777))
		check(t, os.WriteFile(filepath.Join(folder, name), content, 0o666))
	}
	return folder
}

func requireRows(t *testing.T, rows frame.DataFrame, want ...string) {
	t.Helper()
	got, err := frame.Collect[string](t.Context(), rows.OrderBy("id").SelectExpr("string(struct(*))"))
	check(t, err)
	if !slices.Equal(got, want) {
		t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// tell runs each story on this machine, and on a cluster.
func tell(t *testing.T, format table.FeedFormat, stories map[string]story) {
	for name, s := range stories {
		s.feed.Format = format
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.run(t)
			s.run(t, frame.WithCluster(cluster.InProcess()))
		})
	}
}

func (s story) run(t *testing.T, options ...frame.Option) {
	if s.zone != "" {
		options = append(options, frame.WithSetting("spark.sql.session.timeZone", s.zone))
	}
	if s.table == "" {
		s.table = stock
	}
	engine := newEngine(t, options...)
	target := organize(t, engine, s.table, s.partitionBy...)
	for i, batch := range s.batches {
		_, err := target.Apply(t.Context(), engine.Read("", s.options, batch.write(t, engine)), s.feed)
		if s.refusal != "" && i == len(s.batches)-1 {
			if err == nil || !regexp.MustCompile(s.refusal).MatchString(err.Error()) {
				t.Fatalf("got the error %v, want /%s/", err, s.refusal)
			}
			return
		}
		check(t, err)
	}
	requireRows(t, target.Read(), s.want...)
	if schema, _ := target.Read().Schema(t.Context()); s.columns != "" && schema.String() != s.columns {
		t.Fatalf("got the columns %s, want %s", schema, s.columns)
	}
}
