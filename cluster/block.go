package cluster

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	arrowmemory "github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"

	"github.com/keel/keel/cluster/internal/connect"
	"github.com/keel/keel/internal/arrowconv"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/memory"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/types"
)

// block is what Spark sees as a row: some rows of one partition, as a compressed Arrow stream.
type block struct {
	// port is which of a task's outputs it is of or, on its way into a task, which of the feeds.
	port      int
	partition int
	// bucket is the partition, or a range of them if they are very many. Spark routes by it, and cuts it by turn, which
	// counts the producer's blocks of the bucket.
	bucket, producer, turn int
	// first counts the producer's earlier rows of the bucket.
	first int64
	data  []byte
}

// controlPort carries a task's number to it as the bucket, and its report back as the data.
const controlPort = -1

const blockSQL = "port int, part int, bucket int, producer int, turn int, first bigint, data binary"

var blockSchema = arrowconv.ExportSchema(types.Schema{{Name: "port", Type: types.Int}, {Name: "part", Type: types.Int},
	{Name: "bucket", Type: types.Int}, {Name: "producer", Type: types.Int}, {Name: "turn", Type: types.Int},
	{Name: "first", Type: types.Long}, {Name: "data", Type: types.Binary}}, time.UTC)

// blockColumns spells a block of no data in SQL.
func blockColumns(port int, bucket string) string {
	return fmt.Sprintf("%d AS port, 0 AS part, int(%s) AS bucket, 0 AS producer, 0 AS turn, 0L AS first, X'' AS data", port, bucket)
}

// eachBlock lends use the blocks of a record.
func eachBlock(record arrow.Record, use func(block) error) error {
	for row := range int(record.NumRows()) {
		number := func(column int) int { return int(record.Column(column).(*array.Int32).Value(row)) }
		err := use(block{number(0), number(1), number(2), number(3), number(4),
			record.Column(5).(*array.Int64).Value(row), record.Column(6).(*array.Binary).Value(row)})
		if err != nil {
			return err
		}
	}
	return nil
}

// blockWriter writes blocks as an Arrow stream.
type blockWriter struct {
	buffer  *bufio.Writer
	stream  *ipc.Writer
	pending *array.RecordBuilder
}

func newBlockWriter(to io.Writer) *blockWriter {
	buffer := bufio.NewWriterSize(to, 1<<20)
	return &blockWriter{buffer, ipc.NewWriter(buffer, ipc.WithSchema(blockSchema)), array.NewRecordBuilder(arrowmemory.DefaultAllocator, blockSchema)}
}

func (w *blockWriter) write(b block) error {
	for column, number := range []int{b.port, b.partition, b.bucket, b.producer, b.turn} {
		w.pending.Field(column).(*array.Int32Builder).Append(int32(number))
	}
	w.pending.Field(5).(*array.Int64Builder).Append(b.first)
	data := w.pending.Field(6).(*array.BinaryBuilder)
	if data.Append(b.data); data.DataLen() < blockBytes/2 {
		return nil
	}
	return w.stream.Write(w.pending.NewRecord())
}

func (w *blockWriter) close() error {
	return errors.Join(w.stream.Write(w.pending.NewRecord()), w.stream.Close(), w.buffer.Flush())
}

// A block ends at the first batch that takes it to either size.
const (
	blockBytes = 1 << 20
	blockRows  = 32 << 10
)

// codec turns rows into the data of a block and back: their number, and then a compressed Arrow stream. It keeps its
// buffers from block to block.
type codec struct {
	stream         bytes.Buffer
	packed, planes []byte
}

// encode returns data that is valid until the next call.
func (c *codec) encode(schema *arrow.Schema, rows *vector.Batch) ([]byte, error) {
	record, err := arrowconv.Export(schema, rows)
	if err != nil {
		return nil, err
	}
	c.stream.Reset()
	stream := ipc.NewWriter(&c.stream, ipc.WithSchema(schema))
	if err := errors.Join(c.splitBytes(record), stream.Write(record), stream.Close()); err != nil {
		return nil, err
	}
	c.packed = vector.Sized(c.packed, 4+s2.MaxEncodedLen(c.stream.Len()))
	binary.LittleEndian.PutUint32(c.packed, uint32(rows.Len))
	return c.packed[:4+len(s2.Encode(c.packed[4:], c.stream.Bytes()))], nil
}

func (c *codec) decode(schema types.Schema, data []byte) (rows *vector.Batch, err error) {
	if c.packed, err = s2.Decode(c.packed[:cap(c.packed)], data[4:]); err != nil {
		return nil, err
	}
	err = connect.ReadRecords(bytes.NewReader(c.packed), func(record arrow.Record) (err error) {
		if err = c.joinBytes(record); err == nil {
			rows, err = arrowconv.Import(schema, record)
		}
		return err
	})
	return rows, err
}

// splitBytes puts the first bytes of a column's integers together, then the second, and so on. Their high bytes then
// make long runs, which compress far better and faster than the integers do.
func (c *codec) splitBytes(record arrow.Record) (err error) {
	var planes bytestreamsplit.Encoding
	for values, width := range integersOf(record) {
		if width == 4 {
			c.planes, err = planes.EncodeInt32(c.planes, memory.Reinterpret[int32](values))
		} else {
			c.planes, err = planes.EncodeInt64(c.planes, memory.Reinterpret[int64](values))
		}
		if copy(values, c.planes); err != nil {
			break
		}
	}
	return err
}

// joinBytes undoes splitBytes.
func (c *codec) joinBytes(record arrow.Record) (err error) {
	var planes bytestreamsplit.Encoding
	for values, width := range integersOf(record) {
		if c.planes = append(c.planes[:0], values...); width == 4 {
			_, err = planes.DecodeInt32(memory.Reinterpret[int32](values), c.planes)
		} else {
			_, err = planes.DecodeInt64(memory.Reinterpret[int64](values), c.planes)
		}
		if err != nil {
			break
		}
	}
	return err
}

// integersOf gives the values of each column of wide integers, and their width.
func integersOf(record arrow.Record) iter.Seq2[[]byte, int] {
	return func(yield func([]byte, int) bool) {
		for _, column := range record.Columns() {
			switch column.DataType().ID() {
			case arrow.INT32, arrow.DATE32, arrow.INT64, arrow.TIMESTAMP:
				width := column.DataType().(arrow.FixedWidthDataType).Bytes()
				if !yield(column.Data().Buffers()[1].Bytes()[:width*column.Len()], width) {
					return
				}
			default:
			}
		}
	}
}

// sizeOfRows returns how much a block's data holds.
func sizeOfRows(data []byte) shuffle.Size {
	size, _ := s2.DecodedLen(data[4:]) // decoding reports damage
	return shuffle.Size{Rows: int64(binary.LittleEndian.Uint32(data)), Bytes: int64(size)}
}
