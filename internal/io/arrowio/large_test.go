package arrowio_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	arrowmemory "github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/io/arrowio"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

var codecs = [][]ipc.Option{nil, {ipc.WithLZ4()}, {ipc.WithZstd()}}

func streamOf(record arrow.Record, options []ipc.Option) []byte {
	var content bytes.Buffer
	w := ipc.NewWriter(&content, append(options, ipc.WithSchema(record.Schema()))...)
	must(0, w.Write(record))
	return must(&content, w.Close()).Bytes()
}

func save(t *testing.T, content []byte) string {
	name := filepath.Join(t.TempDir(), "large.arrows")
	return must(name, os.WriteFile(name, content, 0o666))
}

func TestSlicedBatchesKeepTheirDictionaries(t *testing.T) {
	defer arrowio.SliceAllBatches()()
	TestTinyBatchesAndPiecesGiveTheSameRows(t)
}

// randomRecord has a column whose few wide values make slices start at any row.
func randomRecord(r *testkit.Random, wide int) (arrow.Record, [][]any) {
	const rows = 45
	batch := r.Batch([]types.Type{r.Type(0), r.Type(1), r.Type(3), types.Boolean, types.Void}, rows)
	texts := make([]any, rows)
	for i := range texts {
		texts[i] = strings.Repeat("w", wide*(r.IntN(8)/7))
	}
	batch.Columns = append(batch.Columns, testkit.Vector(types.String, texts...))
	var schema types.Schema
	for i, column := range batch.Columns {
		schema = append(schema, types.Field{Name: fmt.Sprint("c", i), Type: column.Type})
	}
	return must(arrowconv.Export(arrowconv.ExportSchema(schema, time.UTC), batch)), testkit.Rows(batch)
}

func TestRandomRowsSurviveSlicing(t *testing.T) {
	defer arrowio.SliceAllBatches()()
	for seed := range 15 {
		record, want := randomRecord(testkit.NewRandom(seed), 1<<20)
		got, _ := readInPieces(t, save(t, streamOf(record, codecs[seed%len(codecs)])))
		if len(got) != len(want) {
			t.Fatalf("seed %d gave %d rows, want %d", seed, len(got), len(want))
		}
		for i := range got {
			if last := len(want[i]) - 1; got[i][last] != want[i][last] || !testkit.Same(got[i][:last], want[i][:last]) {
				t.Fatalf("seed %d: row %d is %.300s, want %.300s", seed, i, testkit.Spell(got[i]), testkit.Spell(want[i]))
			}
		}
	}
}

func TestLayoutsThatKeelDoesNotWriteSurviveSlicing(t *testing.T) {
	defer arrowio.SliceAllBatches()()
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "view", Type: arrow.BinaryTypes.StringView, Nullable: true},
		{Name: "large", Type: arrow.LargeListOf(arrow.BinaryTypes.LargeString), Nullable: true},
		{Name: "pair", Type: arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Uint8), Nullable: true},
	}, nil)
	var lines []string
	var want [][]any
	for i := range 21 {
		text := strings.Repeat(fmt.Sprint(i%10), []int{3, 13, 40, 900_000}[i%4])
		lines = append(lines, fmt.Sprintf(`{"view": %q, "large": ["%d", null], "pair": [%[2]d, 7]}`, text, i), "{}")
		want = append(want, []any{text, []any{fmt.Sprint(i), nil}, []any{i, 7}}, []any{nil, nil, nil})
	}
	text := strings.NewReader("[" + strings.Join(lines, ",") + "]")
	record, _, err := array.RecordFromJSON(arrowmemory.DefaultAllocator, schema, text)
	if got, _ := readInPieces(t, save(t, streamOf(must(record, err), nil))); !testkit.Same(got, want) {
		t.Errorf("got %.500s", testkit.Spell(got))
	}
}

func TestDamageToASlicedBatchNeverPanics(t *testing.T) {
	defer arrowio.SliceAllBatches()()
	e := must(frame.NewEngine(frame.WithThreads(1), frame.WithMemoryLimit(64<<20)))
	defer e.Close()
	for seed := range 300 {
		r := testkit.NewRandom(seed)
		record, _ := randomRecord(r, 5)
		content := streamOf(record, codecs[seed%len(codecs)])
		for range 3 {
			content[r.IntN(len(content))] = testkit.OneOf[byte](r, 0, 1, 0x7f, 0xff)
		}
		name := save(t, content)
		for _, err := range e.Read("arrow", nil, name).Limit(1000).Batches(t.Context()) {
			if err != nil && !strings.Contains(err.Error(), name) {
				t.Fatalf("seed %d: the error does not name the file: %v", seed, err)
			}
		}
	}
}
