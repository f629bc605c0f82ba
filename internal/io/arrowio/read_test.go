package arrowio_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	arrowmemory "github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/arrowio"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/plan"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// tinyPieces makes a piece of each record batch.
type tinyPieces struct{ arrowio.Reader }

func (r tinyPieces) Split(file dataset.File, request *dataset.Request) ([]dataset.Piece, error) {
	request.PieceBytes = 0
	return r.Reader.Split(file, request)
}

type sinkFunc exec.PushFunc

func (f sinkFunc) Open(*exec.Worker) (exec.Consumer, error) { return exec.PushFunc(f), nil }

// readInPieces uses one thread, so rows come in order.
func readInPieces(t *testing.T, name string) (rows [][]any, pieces int) {
	t.Helper()
	config := settings.Default()
	config.BatchRows = 2
	job := exec.NewScheduler(1, 64<<20).Start(t.Context(), "read", config)
	defer job.End(nil)
	library := dataset.Library{Stores: mounts.Stores{}, Formats: map[string]dataset.Format{"arrow": tinyPieces{}}}
	data := must(library.Open(job, dataset.Spec{Format: "arrow", Paths: []string{name}}))
	var request plan.ScanRequest
	for i, field := range data.Schema() {
		request.Columns = append(request.Columns, expr.Column{Name: field.Name, Type: field.Type})
		request.Fields = append(request.Fields, i)
	}
	source := must(data.Scan(job, request)).Source
	sink := sinkFunc(func(batch *vector.Batch) error {
		rows = append(rows, testkit.Rows(batch)...)
		return nil
	})
	err := job.Run(exec.Stage{Pipelines: []exec.Pipeline{{Source: source}}, Sink: sink})
	return must(rows, err), len(source.Morsels())
}

// Each piece must find the dictionary that its batch was written with, whether that replaced the last or added to it.
func TestTinyBatchesAndPiecesGiveTheSameRows(t *testing.T) {
	const batches = 30
	words := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "word", Type: words, Nullable: true},
	}, nil)
	for seed, way := range []ipc.Option{ipc.WithLZ4(), ipc.WithZstd(), ipc.WithDictionaryDeltas(true)} {
		r, name := testkit.NewRandom(seed), filepath.Join(t.TempDir(), "tiny.arrows")
		file := must(os.Create(name))
		w := ipc.NewWriter(file, ipc.WithSchema(schema), way)
		builder := array.NewRecordBuilder(arrowmemory.DefaultAllocator, schema)
		var want [][]any
		for range batches {
			dictionary := builder.Field(1).(*array.BinaryDictionaryBuilder)
			if r.IntN(4) == 0 {
				dictionary.ResetFull()
			}
			for range r.IntN(6) {
				word := fmt.Sprint("word ", r.IntN(40))
				builder.Field(0).(*array.Int64Builder).Append(int64(len(want)))
				want = must(append(want, []any{len(want), word}), dictionary.AppendString(word))
			}
			must(0, w.Write(builder.NewRecord()))
		}
		must(0, errors.Join(w.Close(), file.Close()))
		if got, pieces := readInPieces(t, name); pieces != batches || !testkit.Same(got, want) {
			t.Errorf("seed %d: %d pieces gave\n%s, want\n%s", seed, pieces, testkit.Spell(got), testkit.Spell(want))
		}
	}
}
