package cluster

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/types"
)

// block is what Spark sees as a row: some rows of one partition, as a compressed Arrow stream.
type block struct {
	// port is rowsPort or controlPort or, on a block's way into a task, the number of the input that it is of.
	port      int
	partition int
	// Spark routes by bucket. Producer is the task that made the block, and turn counts its earlier ones of the partition.
	bucket, producer, turn int
	data                   []byte
}

const (
	// controlPort carries a task's number to it as the bucket, and its report back as the data.
	controlPort = -1
	// rowsPort carries the rows that a task gives.
	rowsPort = 0
)

const blockSQL = "port int, part int, bucket int, producer int, turn int, data binary"

var blockSchema = arrowconv.ExportSchema(types.Schema{
	{Name: "port", Type: types.Int}, {Name: "part", Type: types.Int}, {Name: "bucket", Type: types.Int},
	{Name: "producer", Type: types.Int}, {Name: "turn", Type: types.Int}, {Name: "data", Type: types.Binary},
}, time.UTC)

// blockColumns spells a block of no data in SQL.
func blockColumns(port int, bucket string) string {
	return fmt.Sprintf("%d AS port, 0 AS part, int(%s) AS bucket, 0 AS producer, 0 AS turn, X'' AS data", port, bucket)
}

// eachBlock lends use the blocks of a record, which may have more columns after theirs.
func eachBlock(record arrow.Record, use func(block) error) error {
	for row := range int(record.NumRows()) {
		number := func(column int) int { return int(record.Column(column).(*array.Int32).Value(row)) }
		data := record.Column(5).(*array.Binary).Value(row)
		if err := use(block{number(0), number(1), number(2), number(3), number(4), data}); err != nil {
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
	return &blockWriter{buffer: buffer, stream: ipc.NewWriter(buffer, ipc.WithSchema(blockSchema)),
		pending: array.NewRecordBuilder(arrowconv.Recycler{}, blockSchema)}
}

func (w *blockWriter) write(b block) error {
	for column, number := range []int{b.port, b.partition, b.bucket, b.producer, b.turn} {
		w.pending.Field(column).(*array.Int32Builder).Append(int32(number))
	}
	data := w.pending.Field(5).(*array.BinaryBuilder)
	data.Append(b.data)
	if data.DataLen() < blockBytes/2 {
		return nil
	}
	return w.send()
}

func (w *blockWriter) send() error {
	record := w.pending.NewRecord()
	defer record.Release()
	return w.stream.Write(record)
}

func (w *blockWriter) close() error {
	return errors.Join(w.send(), w.stream.Close(), w.buffer.Flush())
}
