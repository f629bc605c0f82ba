package parquetio_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/parquetio"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

// squeezed runs a test with so little room that columns are read in bands, and pages and dictionaries are spilled.
func squeezed(t *testing.T, test func(*testing.T), rooms ...int64) {
	for _, room := range rooms {
		t.Run(fmt.Sprint("room ", room), func(t *testing.T) {
			defer parquetio.Squeeze(room)()
			test(t)
		})
	}
}

func TestFilesOfOtherWritersGiveTheirRowsWithoutRoom(t *testing.T) {
	squeezed(t, TestFilesOfOtherWritersGiveTheirRows, 16, 100<<10)
	squeezed(t, TestSparksOldCalendarIsRebased, 4)
}

func TestDamageIsCaughtWithoutRoom(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	squeezed(t, TestDamageToAPageOrACutIsAlwaysCaught, 64)
	squeezed(t, func(t *testing.T) {
		for seed := range 100 {
			r := testkit.NewRandom(seed)
			content := fixture(writers[seed%len(writers)])
			for range 3 {
				content[r.IntN(len(content))] ^= 1 << r.IntN(8)
			}
			checkSurvives(t, content)
		}
	}, 300)
}

func TestRandomRowsSurviveWithoutRoom(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	for seed := range 40 {
		r := testkit.NewRandom(seed)
		r.NullShare = testkit.OneOf(r, 0, 0.2, 0.97)
		batch := r.Batch([]types.Type{types.String, r.Type(0), r.Type(1), r.Type(3)}, 1+r.IntN(600))
		content := encodeFile(t, testkit.OneOf(r, "snappy", "zstd", "gzip", "none"), []*vector.Batch{batch})
		squeezed(t, func(t *testing.T) { checkRows(t, (&reading{content: content}).rows(t), rowsOf(batch)) },
			testkit.OneOf[int64](r, 100, 2000))
	}
}

func TestClusteredWideValuesInEveryEncodingAndCodec(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	type row struct {
		ID      int64
		Plain   *string  `parquet:",plain"`
		Lengths *string  // which is DELTA_LENGTH_BYTE_ARRAY
		Front   string   `parquet:",delta"`
		Word    string   `parquet:",dict"`
		Items   []string `parquet:",list"`
	}
	codecs := []compress.Codec{
		&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Zstd, &parquet.Lz4Raw, &parquet.Brotli,
	}
	for seed := range 2 * len(codecs) {
		r, rows, want := testkit.NewRandom(seed), make([]row, 400), make([][]any, 400)
		for i := range rows {
			text := fmt.Sprint(r.IntN(50))
			if i/40 == 5 {
				text = strings.Repeat(text, r.IntN(3000))
			}
			rows[i] = row{ID: int64(i), Front: text, Word: text, Items: slices.Repeat([]string{text}, r.IntN(3))}
			want[i] = []any{i, nil, nil, text, text, slices.Repeat([]any{text}, len(rows[i].Items))}
			if r.IntN(3) > 0 {
				rows[i].Plain, rows[i].Lengths, want[i][1], want[i][2] = &text, &text, text, text
			}
		}
		content := writeWithParquetGo(rows, parquet.PageBufferSize(testkit.OneOf(r, 500, 1<<20)),
			parquet.Compression(codecs[seed/2]), parquet.DataPageVersion(1+seed%2))
		squeezed(t, func(t *testing.T) {
			scan := &reading{content: content, tiny: seed%3 == 0}
			checkRows(t, scan.rows(t), want)
			scan.filter = "id BETWEEN 215 AND 220 OR id = 399"
			checkRows(t, must(scan.run(t, true)).passed, slices.Concat(want[215:221], want[399:]))
		}, 5000, 300<<10)
	}
}

// A page of many megabytes passes through the codec in several pieces, and its copies reach back across them.
func TestAPageOfManyMegabytesIsSpilled(t *testing.T) {
	type row struct {
		Text string `parquet:",plain"`
	}
	r, rows, want := testkit.NewRandom(1), make([]row, 40), make([][]any, 40)
	for i := range rows {
		noise := make([]byte, testkit.OneOf(r, 1, 3, 100, 40_000, 90_000))
		for at := range noise {
			noise[at] = byte('a' + r.IntN(26))
		}
		rows[i].Text = strings.Repeat(string(noise), 1+100_000/len(noise))
		if i%7 == 6 {
			rows[i] = rows[r.IntN(i)]
		}
		want[i] = []any{rows[i].Text}
	}
	for _, codec := range []compress.Codec{&parquet.Snappy, &parquet.Zstd, &parquet.Lz4Raw} {
		content := writeWithParquetGo(rows, parquet.PageBufferSize(64<<20), parquet.Compression(codec))
		squeezed(t, func(t *testing.T) {
			if got := (&reading{content: content}).rows(t); !slices.EqualFunc(got, want, slices.Equal) {
				t.Errorf("%s gave other rows", codec)
			}
		}, 64<<10)
	}
}

func TestColumnsEncodedOneAtATimeReadBackInArrow(t *testing.T) {
	for seed := range 10 {
		r := testkit.NewRandom(seed)
		var columnTypes []types.Type
		for range 20 {
			columnTypes = append(columnTypes, r.Type(seed%3))
		}
		groups := [][]*vector.Batch{{r.Batch(columnTypes, 50), r.Batch(columnTypes, 1)}, {r.Batch(columnTypes, 7)}}
		scope := memory.NewPool(16 << 20).NewScope("the test")
		w := writerFor(groups[0][0], "snappy")
		encoder := w.NewEncoder(scope)
		var blocks []output.Block
		for _, batches := range groups {
			for _, batch := range batches {
				encoded := &vector.Batch{Len: batch.Len}
				for _, column := range batch.Columns {
					encoded.Columns = append(encoded.Columns, r.Encode(column))
				}
				must(0, encoder.Append(encoded))
			}
			blocks = append(blocks, must(encoder.Finish(scope)))
		}
		checkFile(t, assemble(w, blocks...), groups...)

		first, state := w.Describe(nil, []any{blocks[0].Index})
		second, state := w.Describe(state, []any{blocks[1].Index})
		before, after := w.Enclose(state, int64(len(first)+len(second)))
		if !bytes.Equal(slices.Concat(before, first, second, after), w.Footer([]any{blocks[0].Index, blocks[1].Index})) {
			t.Errorf("seed %d: the footer is another when it is made in parts", seed)
		}
		scope.Close()
		scope.Pool().Trim()
	}
}
