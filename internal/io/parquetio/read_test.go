package parquetio_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

// writers name the files in testdata that hold the rows of rows.arrows.
var writers = []string{"pyarrow-indexed", "pyarrow-v2", "duckdb", "duckdb-v2", "polars", "spark", "spark-legacy"}

func fixture(name string) []byte { return must(os.ReadFile("testdata/" + name + ".parquet")) }

func TestFilesOfOtherWritersGiveTheirRows(t *testing.T) {
	stream := must(os.ReadFile("testdata/rows.arrows"))
	schema, batches, err := arrowconv.ImportAll(must(ipc.NewReader(bytes.NewReader(stream))))
	if err != nil {
		t.Fatal(err)
	}
	for _, writer := range writers {
		for _, batchRows := range []int{1, 7, 1024} {
			t.Run(fmt.Sprint(writer, " ", batchRows), func(t *testing.T) {
				var kept []int
				for i, field := range schema {
					if writer != "polars" || field.Name != "lookup" { // Polars has no maps
						kept = append(kept, i)
					}
				}
				got := must((&reading{content: fixture(writer), batchRows: batchRows, tiny: batchRows == 7}).run(t, false))
				if want := types.Struct(list.Pick(schema, kept)...); !types.Struct(got.schema...).Equal(want) {
					t.Errorf("the schema is\n%s, want\n%s", types.Struct(got.schema...), want)
				}
				checkRows(t, got.rows, list.Map(rowsOf(batches...), func(row []any) []any {
					if single := 6; writer == "duckdb" && row[single] == 0.0 {
						row[single] = 0.0 // DuckDB's dictionaries lose the sign of zero
					}
					return list.Pick(row, kept)
				}))
			})
		}
	}
}

func TestSparksOldCalendarIsRebased(t *testing.T) {
	zone := must(time.LoadLocation("America/Los_Angeles"))
	got := must((&reading{content: fixture("spark-julian")}).run(t, false))
	checkRows(t, got.rows, list.Map(got.rows, func(row []any) []any {
		day, _ := calendar.ParseDate(row[0].(string))
		moment, _ := calendar.ParseTimestamp(row[0].(string), zone)
		return []any{row[0], int(day), int(moment), 14, 3_000_000}
	}))
	if len(got.rows) != 8 || !got.schema[3].Type.IsInterval() || !got.schema[4].Type.IsInterval() {
		t.Errorf("got %d rows of %v", len(got.rows), got.schema)
	}
}

func TestRandomRowsSurviveAWriteAndARead(t *testing.T) {
	for seed := range 50 {
		r := testkit.NewRandom(seed)
		r.NullShare = testkit.OneOf(r, 0, 0.02, 0.2, 0.97)
		columnTypes := []types.Type{r.Type(0), r.Type(1), r.Type(3)}
		first, second := r.Batch(columnTypes, 1+r.IntN(1500)), r.Batch(columnTypes, 1+r.IntN(9))
		codec := testkit.OneOf(r, "snappy", "zstd", "gzip", "none")
		content := encodeFile(t, codec, []*vector.Batch{first, second}, []*vector.Batch{second})
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			scan := &reading{content: content, batchRows: testkit.OneOf(r, 3, 100, 1024)}
			checkRows(t, scan.rows(t), rowsOf(first, second, second))
		})
	}
}

func writeWithParquetGo[T any](rows []T, options ...parquet.WriterOption) []byte {
	var content bytes.Buffer
	w := parquet.NewGenericWriter[T](&content, options...)
	for some := range slices.Chunk(rows, 100) {
		must(w.Write(some))
	}
	return must(&content, w.Close()).Bytes()
}

func TestALargeRowGroupIsReadInPieces(t *testing.T) {
	type row struct {
		ID    int64
		Items []int32 `parquet:",list"`
	}
	rows := make([]row, 530_000)
	for i := range rows {
		rows[i] = row{ID: int64(i), Items: slices.Repeat([]int32{int32(i)}, i%3)}
	}
	got := must((&reading{content: writeWithParquetGo(rows)}).run(t, false))
	if got.pieces != 2 || len(got.rows) != len(rows) {
		t.Fatalf("got %d rows in %d pieces", len(got.rows), got.pieces)
	}
	for i, row := range got.rows {
		if row[0] != i || !slices.Equal(row[1].([]any), slices.Repeat([]any{i}, i%3)) {
			t.Fatalf("row %d is %v", i, row)
		}
	}
}

func TestTinyPagesGroupsAndPiecesGiveTheSameRows(t *testing.T) {
	type row struct {
		ID    int64
		Text  *string
		Word  string  `parquet:",dict"`
		Items []int32 `parquet:",list"`
	}
	codecs := []compress.Codec{
		&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Zstd, &parquet.Lz4Raw, &parquet.Brotli,
	}
	for seed := range 2 * len(codecs) {
		r, rows, want := testkit.NewRandom(seed), make([]row, 150), make([][]any, 150)
		for i := range rows {
			rows[i] = row{ID: int64(i), Word: fmt.Sprint(r.IntN(5)), Items: slices.Repeat([]int32{int32(i)}, r.IntN(4))}
			want[i] = []any{i, nil, rows[i].Word, slices.Repeat([]any{i}, len(rows[i].Items))}
			text := strings.Repeat("ab", r.IntN(90))
			if r.IntN(3) > 0 {
				rows[i].Text, want[i][1] = &text, text
			}
		}
		var content bytes.Buffer
		groupRows := testkit.OneOf[int64](r, 1, 17, 150)
		w := parquet.NewGenericWriter[row](&content,
			parquet.PageBufferSize(1+r.IntN(40)), parquet.MaxRowsPerRowGroup(groupRows),
			parquet.Compression(codecs[seed/2]), parquet.DataPageVersion(1+seed%2))
		for some := range slices.Chunk(rows, 1+r.IntN(3)) {
			must(w.Write(some))
		}
		reading := &reading{content: must(&content, w.Close()).Bytes(), tiny: true, batchRows: testkit.OneOf(r, 1, 5, 1024)}
		got := must(reading.run(t, false))
		checkRows(t, got.rows, want)
		if got.pieces < 20 {
			t.Errorf("seed %d gave only %d pieces", seed, got.pieces)
		}
		reading.filter = "id BETWEEN 40 AND 45 OR id = 149"
		checkRows(t, must(reading.run(t, true)).passed, slices.Concat(want[40:46], want[149:]))
	}
}

func TestWithFewerInstructions(t *testing.T) {
	testkit.RerunWithFewerInstructions(t, "OtherWriters|Tiny|RandomRows|Damage|ChangedBytes")
}

func TestTypesThatSparkLacksAreWidened(t *testing.T) {
	type row struct {
		A uint8
		B uint32
		C uint64
		D int64 `parquet:",timestamp(nanosecond)"`
		E [2]byte
	}
	content := writeWithParquetGo([]row{{255, 1<<32 - 1, 1<<64 - 1, -1001, [2]byte{'a', 0}}})
	got := must((&reading{content: content}).run(t, false))
	checkRows(t, got.rows, [][]any{{255, 1<<32 - 1, "18446744073709551615", -2, "a\x00"}})
	const want = "struct<A:smallint,B:bigint,C:decimal(20,0),D:timestamp,E:binary>"
	if got := types.Struct(got.schema...).String(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Tools that drop or add columns leave Spark's schema as it was, so its fields go by name.
func TestSparksSchemaRefusesTheTypesThatOnlyItTells(t *testing.T) {
	type row struct {
		ID   int64
		Text string
	}
	for text, naming := range map[string]string{
		`"string collate UNICODE_CI"`:                         "collation UNICODE_CI",
		`"variant"`:                                           "VARIANT",
		`"geography(OGC:CRS84, SPHERICAL)"`:                   "GEOGRAPHY",
		`{"type":"udt","class":"a.Label","sqlType":"string"}`: "user-defined type a.Label",
	} {
		schema := `{"type":"struct","fields":[{"name":"Text","type":` + text + `},` +
			`{"name":"gone","type":"variant"},{"name":"ID","type":"long"}]}`
		withSchema := parquet.KeyValueMetadata("org.apache.spark.sql.parquet.row.metadata", schema)
		content := writeWithParquetGo([]row{{7, "a"}}, withSchema)
		checkRows(t, (&reading{content: content, schema: "id bigint"}).rows(t), [][]any{{7}})
		if _, err := (&reading{content: content}).run(t, false); err == nil || !strings.Contains(err.Error(), naming) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestADeclaredSchemaConvertsExactlyOrFails(t *testing.T) {
	batch := testkit.Batch(testkit.Vector(types.Int, 1, nil, 300), testkit.Vector(types.String, "a", "b", nil))
	content := encodeFile(t, "none", []*vector.Batch{batch})
	checkRows(t, (&reading{content: content, schema: "C1 binary, missing date, c0 decimal(5,1)"}).rows(t),
		[][]any{{"a", nil, "1.0"}, {"b", nil, nil}, {nil, nil, "300.0"}})
	for schema, class := range map[string]string{
		"c0 tinyint": "FAILED_READ_FILE", "c1 int": "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
	} {
		if _, err := (&reading{content: content, schema: schema}).run(t, false); !fault.HasClass(err, class) {
			t.Errorf("%s: got %v, want %s", schema, err, class)
		}
	}
}
