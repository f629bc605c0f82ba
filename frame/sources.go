package frame

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/io/inmemory"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Range returns one bigint column, "id", that counts from start up to end, which is left out.
func (e *Engine) Range(start, end int64) DataFrame { return e.RangeBy(start, end, 1, 0) }

// RangeBy is Range with a step, which may be negative, and a number of partitions, which may be 0 for the default.
func (e *Engine) RangeBy(start, end, step int64, partitions int) DataFrame {
	if step == 0 {
		return e.failed(badArgument("the step of a range cannot be 0"))
	}
	if err := checkPartitions(partitions, 0); err != nil {
		return e.failed(err)
	}
	return e.source("Range", plan.Range{Start: start, End: end, Step: step, Partitions: partitions})
}

// FromSlice returns a frame over a copy of the rows.
//
// A struct gives a column for each exported field. The tag `keel:"name"` names the column, and `keel:"-"` leaves the
// field out. Any other type gives one column, "value". A nil pointer, slice or map is null.
func FromSlice[T any](e *Engine, rows []T) DataFrame {
	schema, batches, err := goconv.Encode(rows)
	return e.inMemory("FromSlice", schema, batches, err)
}

// FromRecords returns a frame over a copy of Arrow records, which must all have one schema.
func (e *Engine) FromRecords(records ...arrow.Record) DataFrame {
	if len(records) == 0 {
		return e.failed(badArgument("FromRecords needs a record, for its schema"))
	}
	stream, err := array.NewRecordReader(records[0].Schema(), records)
	if err != nil {
		return e.failed(badArgument("the records of FromRecords differ in their schemas"))
	}
	defer stream.Release()
	return e.FromRecordReader(stream)
}

// FromRecordReader reads a stream of Arrow records to its end, and returns a frame over a copy of them.
func (e *Engine) FromRecordReader(stream array.RecordReader) DataFrame {
	rows, err := inmemory.FromRecords(stream)
	if err != nil {
		return e.failed(fmt.Errorf("FromRecords: %w", err))
	}
	return e.source("FromRecords", plan.Scan{Dataset: rows})
}

func (e *Engine) inMemory(name string, schema types.Schema, batches []*vector.Batch, err error) DataFrame {
	if err != nil {
		return e.failed(fmt.Errorf("%s: %w", name, err))
	}
	return e.source(name, plan.Scan{Dataset: inmemory.New(schema, batches)})
}
