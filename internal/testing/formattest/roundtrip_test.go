package formattest

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

// hasTextForm leaves out maps with nested keys, and intervals, whose units Arrow does not carry.
func hasTextForm(t types.Type) bool {
	ok := !t.IsInterval() && t.Kind != types.KindVoid && (t.Kind != types.KindMap || !t.Fields[0].Type.IsNested())
	for _, field := range t.Fields {
		ok = ok && hasTextForm(field.Type)
	}
	return ok
}

// holds reports whether a format keeps every value of a type. Hive's timestamps have no offset, so it loses an hour
// each autumn, and ORC cannot hold the last second of 1969.
func holds(format string, t types.Type) bool {
	ok := t.Kind != types.KindTimestamp || format != "hivetext" && format != "orc"
	ok = ok && (format != "avro" || t.Kind != types.KindMap || t.Fields[0].Type.Kind == types.KindString)
	for _, field := range t.Fields {
		ok = ok && holds(format, field.Type)
	}
	return ok
}

func TestRandomRowsSurviveARoundTrip(t *testing.T) {
	e := newEngine(t, frame.WithSetting("spark.sql.session.timeZone", "America/Los_Angeles"),
		frame.WithSetting("keel.test.serializeStages", "true"), frame.WithSetting("keel.test.textBytes", "200"))
	for _, c := range []struct {
		format  string
		depth   int
		options options
	}{
		{"csv", 2, options{}},
		{"csv", 0, options{"compression": "gzip", "sep": "||", "nullValue": "a", "header": "false", "escape": `\`}},
		{"csv", 1, options{"compression": "zstd", "sep": ";", "decimal": ",", "quoteAll": "true", "encoding": "utf-16"}},
		{"json", 2, options{}},
		{"json", 1, options{"compression": "gzip"}},
		{"hivetext", 0, options{"field.delim": ",", "escape.delim": `\`, "serialization.escape.crlf": "true"}},
		{"arrow", 2, options{}},
		{"arrow", 2, options{"stream": "true", "compression": "lz4"}},
		{"arrow", 1, options{"compression": "zstd"}},
		{"orc", 3, options{}},
		{"orc", 1, options{"compression": "none"}},
		{"orc", 2, options{"orc.compress": "ZLIB"}},
		{"orc", 0, options{"compression": "lz4"}},
		{"avro", 3, options{}},
		{"avro", 1, options{"compression": "zstandard"}},
		{"avro", 0, options{"compression": "xz"}},
	} {
		for seed := range 25 {
			t.Run(fmt.Sprint(c.format, c.options, seed), func(t *testing.T) {
				t.Parallel() // a case mostly waits for its syncs
				random := testkit.NewRandom(seed)
				var schema types.Schema
				var columns []types.Type
				for len(schema) <= seed%5 {
					if next := random.Type(c.depth); hasTextForm(next) && holds(c.format, next) {
						schema = append(schema, types.Field{Name: fmt.Sprint("c", len(schema)), Type: next})
						columns = append(columns, next)
					}
				}
				batch, folder := random.Batch(columns, 60), t.TempDir()
				df := e.FromRecords(must(arrowconv.Export(arrowconv.ExportSchema(schema, time.UTC), batch)))
				_, err := df.Write(t.Context(), folder,
					frame.Format(c.format), frame.WriterOptions(c.options), frame.MaxRowsPerFile(25))
				if err != nil {
					t.Fatal(err)
				}
				o := maps.Clone(c.options)
				o["schema"] = schema.String()
				t.Log(schema)
				requireRows(t, e.Read(c.format, o, folder), testkit.Rows(batch))
			})
		}
	}
}

func TestFilesOfManyBlocksAndOfNone(t *testing.T) {
	e := newEngine(t, frame.WithMemoryLimit(64<<20))
	const query = "SELECT id, concat('row ', id) text FROM range(0, %d, 1, 1)"
	for format, compression := range map[string]string{
		"csv": "gzip", "json": "zstd", "arrow": "none", "orc": "snappy", "avro": "uncompressed",
	} {
		for _, rows := range []int{0, 600_000} {
			if testing.Short() && rows > 0 {
				continue
			}
			folder := t.TempDir()
			df := e.SQL(fmt.Sprintf(query, rows))
			must(df.Write(t.Context(), folder, frame.Format(format), frame.Compression(compression)))
			back := e.Read("", options{"schema": "id bigint, text string"}, folder).Filter(e.Expr("text = concat('row ', id)"))
			counts := back.Select(e.Expr("count(DISTINCT id) a"), e.Expr("count(*) b"))
			requireSame(t, e, counts, fmt.Sprintf("SELECT %dL a, %[1]dL b", rows))
		}
	}
}
