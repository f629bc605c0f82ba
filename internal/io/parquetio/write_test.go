package parquetio_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	arrowparquet "github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/arrow/go/v15/parquet/file"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/parquetio"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

// stripe is an entry of a leaf column. Its value is nil, an int64, the bits of a float as a uint64, or a string.
type stripe struct {
	repetition, definition int16
	value                  any
}

// shred is Dremel's way of taking one value apart, stated plainly. It returns the stripes of each leaf.
func shred(t types.Type, v types.Value, at stripe, depth int16, required bool) (leaves [][]stripe) {
	if v.Valid && !required {
		at.definition++
	}
	switch {
	case !t.IsNested():
		at.value = storedValue(t, v)
		return [][]stripe{{at}}
	case t.Kind == types.KindStruct || len(v.Items) == 0:
		for i, field := range t.Fields {
			var item types.Value
			if len(v.Items) > 0 {
				item = v.Items[i]
			}
			leaves = append(leaves, shred(field.Type, item, at, depth, false)...)
		}
		return leaves
	}
	at.definition++
	for items := range slices.Chunk(v.Items, len(t.Fields)) {
		var more [][]stripe
		for i, field := range t.Fields {
			more = append(more, shred(field.Type, items[i], at, depth+1, t.Kind == types.KindMap && i == 0)...)
		}
		leaves = joinStripes(leaves, more)
		at.repetition = depth + 1
	}
	return leaves
}

func joinStripes(leaves, more [][]stripe) [][]stripe {
	if leaves == nil {
		return more
	}
	for i := range leaves {
		leaves[i] = append(leaves[i], more[i]...)
	}
	return leaves
}

func storedValue(t types.Type, v types.Value) any {
	switch layout := vector.LayoutOf(t); {
	case !v.Valid:
		return nil
	case layout == vector.String:
		return v.Text
	case layout == vector.Int128:
		return string(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(v.High)), uint64(v.Low)))
	case t.IsFloating():
		return uint64(v.Low)
	}
	return v.Low
}

func stripesOf(batches []*vector.Batch) (leaves [][]stripe) {
	for _, batch := range batches {
		for row := range batch.Len {
			var more [][]stripe
			for _, column := range batch.Columns {
				more = append(more, shred(column.Type, column.Flat().Value(row), stripe{}, 0, false)...)
			}
			leaves = joinStripes(leaves, more)
		}
	}
	return leaves
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// arrowStripes reads a column chunk with Arrow's reader, which shares no code with the writer.
func arrowStripes(column file.ColumnChunkReader) []stripe {
	switch r := column.(type) {
	case *file.BooleanColumnChunkReader:
		return drain(r, r.ReadBatch, func(v bool) any { return int64(vector.Bit(v)) })
	case *file.Int32ColumnChunkReader:
		return drain(r, r.ReadBatch, func(v int32) any { return int64(v) })
	case *file.Int64ColumnChunkReader:
		return drain(r, r.ReadBatch, func(v int64) any { return v })
	case *file.Float32ColumnChunkReader:
		return drain(r, r.ReadBatch, func(v float32) any { return math.Float64bits(float64(v)) })
	case *file.Float64ColumnChunkReader:
		return drain(r, r.ReadBatch, func(v float64) any { return math.Float64bits(v) })
	case *file.ByteArrayColumnChunkReader:
		return drain(r, r.ReadBatch, func(v arrowparquet.ByteArray) any { return string(v) })
	}
	r := column.(*file.FixedLenByteArrayColumnChunkReader)
	return drain(r, r.ReadBatch, func(v arrowparquet.FixedLenByteArray) any { return string(v) })
}

func drain[T any](
	r file.ColumnChunkReader, read func(int64, []T, []int16, []int16) (int64, int, error), convert func(T) any,
) (all []stripe) {
	step := 1024
	if r.Type() == arrowparquet.Types.ByteArray || r.Type() == arrowparquet.Types.FixedLenByteArray {
		step = 1 // a read may cross pages, and strings do not outlive theirs
	}
	values, definitions, repetitions := make([]T, step), make([]int16, step), make([]int16, step)
	for r.HasNext() {
		entries, present, err := read(int64(step), values, definitions, repetitions)
		rest := values[:must(present, err)]
		for i := range entries {
			s := stripe{repetition: repetitions[i], definition: definitions[i]}
			if s.definition == r.Descriptor().MaxDefinitionLevel() {
				s.value, rest = convert(rest[0]), rest[1:]
			}
			all = append(all, s)
		}
	}
	return must(all, r.Err())
}

func assemble(w *parquetio.Writer, blocks ...output.Block) []byte {
	content := w.Header()
	for _, block := range blocks {
		content = append(content, block.Data...)
	}
	return append(content, w.Footer(list.Map(blocks, func(b output.Block) any { return b.Index }))...)
}

func writerFor(batch *vector.Batch, codec string) *parquetio.Writer {
	var schema types.Schema
	for i, column := range batch.Columns {
		schema = append(schema, types.Field{Name: fmt.Sprint("c", i), Type: column.Type})
	}
	return must(parquetio.NewWriter(schema, nil, codec))
}

// writingPool is shared, so that each file reuses the buffers of the last and maps no new memory.
var writingPool = memory.NewPool(1 << 30)

// encodeFile returns a file with a row group for each list of batches.
func encodeFile(t *testing.T, codec string, groups ...[]*vector.Batch) []byte {
	t.Helper()
	scope := writingPool.NewScope("the test")
	defer scope.Close()
	w := writerFor(groups[0][0], codec)
	encoder := w.NewEncoder(scope)
	return assemble(w, list.Map(groups, func(batches []*vector.Batch) output.Block {
		for _, batch := range batches {
			if err := encoder.Append(batch); err != nil {
				t.Fatal(err)
			}
		}
		return must(encoder.Finish(scope))
	})...)
}

func checkFile(t *testing.T, content []byte, groups ...[]*vector.Batch) {
	t.Helper()
	reader := must(file.NewParquetReader(bytes.NewReader(content)))
	if reader.NumRowGroups() != len(groups) {
		t.Fatalf("%d row groups, want %d", reader.NumRowGroups(), len(groups))
	}
	footer := footerOf(content)
	for g, batches := range groups {
		for c, want := range stripesOf(batches) {
			column := must(reader.RowGroup(g).Column(c))
			if got := arrowStripes(column); !slices.Equal(got, want) {
				t.Fatalf("row group %d, column %s: got %.300s, want %.300s",
					g, column.Descriptor(), fmt.Sprint(got), fmt.Sprint(want))
			}
			nulls := len(list.Filter(want, func(s stripe) bool { return s.value == nil }))
			if got := footer.RowGroups[g].Columns[c].MetaData.Statistics.NullCount; got != int64(nulls) {
				t.Fatalf("row group %d, column %d: %d nulls, want %d", g, c, got, nulls)
			}
		}
	}
}

func TestRandomRowsReadBackInArrow(t *testing.T) {
	for seed := range 150 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := testkit.NewRandom(seed)
			r.NullShare = testkit.OneOf(r, 0, 0.02, 0.2, 0.97)
			columnTypes := []types.Type{r.Type(0), r.Type(1), r.Type(3), types.Decimal(1+r.IntN(38), 0)}
			groups := make([][]*vector.Batch, 1+r.IntN(3))
			for g := range groups {
				for range 1 + r.IntN(3) {
					groups[g] = append(groups[g], r.Batch(columnTypes, testkit.OneOf(r, 1, 7, 8, 33, 200)))
				}
			}
			checkFile(t, encodeFile(t, testkit.OneOf(r, "snappy", "zstd", "gzip", "none"), groups...), groups...)
		})
	}
}

func generate(t types.Type, rows int, value func(row int) any) (batches []*vector.Batch) {
	for chunk := range slices.Chunk(vector.Sequence(nil, 0, rows), 1000) {
		values := list.Map(chunk, func(row int32) any { return value(int(row)) })
		batches = append(batches, testkit.Batch(testkit.Vector(t, values...)))
	}
	return batches
}

func TestLongChunksReadBackWhateverTheirDictionaryDoes(t *testing.T) {
	shapes := map[string]func(row int) int{
		"constant":       func(int) int { return 7 },
		"few":            func(row int) int { return row * row % 301 },
		"runs":           func(row int) int { return row / 37 % 9 },
		"distinct":       func(row int) int { return row * 7919 },
		"turns distinct": func(row int) int { return max(row, 40_000) },
		"starts null":    func(row int) int { return row%1000 - 1000*vector.Bit(row < 40_000) },
	}
	for name, shape := range shapes {
		for _, columnType := range []types.Type{types.Int, types.Double, types.String} {
			t.Run(name+" "+columnType.String(), func(t *testing.T) {
				batches := generate(columnType, 90_000, func(row int) any {
					if n := shape(row); n < 0 {
						return nil
					} else if columnType.Kind == types.KindString {
						return fmt.Sprintf("%0*d", n%50, n)
					}
					return shape(row)
				})
				checkFile(t, encodeFile(t, "snappy", batches, batches[:3]), batches, batches[:3])
			})
		}
	}
}

func TestRepeatedValuesTakeADictionary(t *testing.T) {
	batches := generate(types.String, 50_000, func(row int) any { return fmt.Sprint("a rather long value ", row*row%13) })
	if size := len(encodeFile(t, "none", batches)); size > 50_000/2 {
		t.Errorf("50,000 rows of 7 values take %d bytes", size)
	}
}

func footerOf(content []byte) *format.FileMetaData {
	return must(parquet.OpenFile(bytes.NewReader(content), int64(len(content)))).Metadata()
}

func TestStatisticsBoundTheValues(t *testing.T) {
	long := func(n int64) string { return string(binary.LittleEndian.AppendUint64(nil, uint64(n))) }
	double := func(f float64) string { return long(int64(math.Float64bits(f))) }
	a63 := strings.Repeat("a", 63)
	for _, c := range []struct {
		column   *vector.Vector
		min, max string
	}{
		{testkit.Vector(types.Long, 5, nil, -3, 9), long(-3), long(9)},
		{testkit.Vector(types.Byte, -1, 2), long(-1)[:4], long(2)[:4]},
		{testkit.Vector(types.Long, nil), "", ""},
		{testkit.Vector(types.Boolean, true, true), "\x01", "\x01"},
		{testkit.Vector(types.Double, 0.0), double(math.Copysign(0, -1)), double(0)},
		{testkit.Vector(types.Double, 1.0, math.NaN(), 2.0), "", ""},
		{testkit.Vector(types.Decimal(30, 0), "1", "-1"), strings.Repeat("\xff", 16), strings.Repeat("\x00", 15) + "\x01"},
		{testkit.Vector(types.String, "z", "я", "abcdefgh2", "abcdefgh1"), "abcdefgh1", "я"},
		{testkit.Vector(types.String, a63+"bcd"), a63 + "b", a63 + "c"},
		{testkit.Vector(types.String, a63+"яя"), a63, a63[1:] + "b"},
		{testkit.Vector(types.String, strings.Repeat(string(utf8.MaxRune), 20)), "", ""},
	} {
		content := encodeFile(t, "none", []*vector.Batch{testkit.Batch(c.column)})
		got := footerOf(content).RowGroups[0].Columns[0].MetaData.Statistics
		if string(got.MinValue) != c.min || string(got.MaxValue) != c.max {
			t.Errorf("%v: bounds %q to %q, want %q to %q", testkit.GoValues(c.column), got.MinValue, got.MaxValue, c.min, c.max)
		}
	}
}

func TestRowGroupsAreCopiedUndecodedWithNewMetadata(t *testing.T) {
	r := testkit.NewRandom(1)
	columnTypes := []types.Type{types.String, types.Array(types.Double), types.Long}
	first, second := []*vector.Batch{r.Batch(columnTypes, 500)}, []*vector.Batch{r.Batch(columnTypes, 300)}
	source := encodeFile(t, "zstd", first, second)
	file := bytes.NewReader(source)
	groups := must(parquetio.OpenRowGroups(file, int64(len(source))))

	w := writerFor(first[0], "snappy").WithMetadata("key", "value")
	copied := assemble(w, must(groups.Copy(w, nil, 1)), must(groups.Copy(w, nil, 0)))
	checkFile(t, copied, second, first)
	if got := footerOf(copied).KeyValueMetadata; len(got) != 1 || got[0].Key != "key" || got[0].Value != "value" {
		t.Errorf("the metadata is %v", got)
	}
	ofBinary := writerFor(r.Batch([]types.Type{types.Binary, types.Array(types.Double), types.Long}, 1), "none")
	if _, err := groups.Copy(ofBinary, nil, 0); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a copy of strings into a binary column gave %v", err)
	}
	file.Reset(source[:100])
	if _, err := groups.Copy(w, nil, 1); err == nil {
		t.Error("a truncated file was copied")
	}
}

func TestRowGroupsAreCopiedOnlyIfTheirPagesMeanTheSame(t *testing.T) {
	type row struct {
		N int64 `parquet:"n,optional"`
	}
	type required struct {
		N int64 `parquet:"n"`
	}
	type millis struct {
		N int64 `parquet:"n,optional,timestamp(millisecond)"`
	}
	type identified struct {
		N int64 `parquet:"n,optional,id(2)"`
	}
	long := must(parquetio.NewWriter(schemaOf("n bigint"), nil, "none"))
	for name, c := range map[string]struct {
		file     []byte
		w        *parquetio.Writer
		isCopied bool
	}{
		"another spelling": {writtenByOthers(row{7}), long, true},
		"no levels":        {writtenByOthers(required{7}), long, false},
		"another unit": {writtenByOthers(millis{7}), must(parquetio.NewWriter(schemaOf("n timestamp"), nil, "none")),
			false},
		"another ID": {writtenByOthers(identified{7}), must(long.WithFieldIDs(withID(0, withID(1)))), false},
	} {
		block, err := must(parquetio.OpenRowGroups(bytes.NewReader(c.file), int64(len(c.file)))).Copy(c.w, nil, 0)
		if c.isCopied != (err == nil) {
			t.Errorf("%s: the copy gave %v", name, err)
		} else if c.isCopied {
			copied := assemble(c.w, block)
			rows := must(parquet.Read[row](bytes.NewReader(copied), int64(len(copied))))
			bounds := must(parquetio.BoundsIn(copied, int64(len(copied))))[0]
			if !slices.Equal(rows, []row{{7}}) || bounds.Min.Low != 7 || bounds.Max.Low != 7 || bounds.Nulls != 0 {
				t.Errorf("%s: the copy has %v, within %+v", name, rows, bounds)
			}
		}
	}
}

func writtenByOthers[T any](rows ...T) []byte {
	var file bytes.Buffer
	must(0, parquet.Write(&file, rows))
	return file.Bytes()
}

// Spark refuses Parquet's UUID, unless its own schema calls the column a binary.
func TestAFileWithUUIDsHasSparksSchema(t *testing.T) {
	schema := types.Schema{{Name: "id", Type: types.Binary}}
	w := must(parquetio.NewWriter(schema, annotation.Columns{"id": {Kind: annotation.UUID}}, "none"))
	content := assemble(w)
	groups := must(parquetio.OpenRowGroups(bytes.NewReader(content), int64(len(content))))
	got := groups.Metadata("org.apache.spark.sql.parquet.row.metadata")
	if want := `{"type":"struct","fields":[{"name":"id","type":"binary","nullable":true,"metadata":{}}]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWriterRefusesWhatParquetCannotHold(t *testing.T) {
	a := types.Field{Name: "a", Type: types.Int}
	for _, c := range []struct {
		schema       types.Schema
		codec, class string
	}{
		{types.Schema{a}, "lzo", "CODEC_NOT_AVAILABLE"},
		{types.Schema{a, {Name: "A", Type: types.Int}}, "none", "COLUMN_ALREADY_EXISTS"},
		{types.Schema{{Name: "s", Type: types.Array(types.Struct())}}, "none", "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE"},
		{nil, "none", "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE"},
	} {
		if _, err := parquetio.NewWriter(c.schema, nil, c.codec); !fault.HasClass(err, c.class) {
			t.Errorf("%v with %s: got %v, want %s", c.schema, c.codec, err, c.class)
		}
	}
}
