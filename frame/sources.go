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
//
// A tag may also give the SQL type, as in `keel:"amount,decimal(12,2)"` or `keel:",date"`. Without one, a
// [types.BigDecimal] is a decimal(38,18), and a decimal that does not fit exactly is an error. A type that implements
// [database/sql/driver.Valuer] or [encoding.TextMarshaler] writes itself. The manual's docs/go-values.md lists all
// conversions.
func FromSlice[T any](e *Engine, rows []T) DataFrame {
	schema, batches, err := goconv.Encode(rows)
	return e.inMemory("FromSlice", schema, batches, err)
}

// FromRecords returns a frame over a copy of Arrow records, which must all have one schema.
func (e *Engine) FromRecords(records ...arrow.Record) DataFrame {
	return e.overRecords("FromRecords", records, inmemory.FromRecords)
}

// WrapRecords is FromRecords without the copy: numbers, times and the bytes of strings are read where they lie, and
// dictionaries stay encoded. The records must not be changed or released while the frame is in use.
func (e *Engine) WrapRecords(records ...arrow.Record) DataFrame {
	return e.overRecords("WrapRecords", records, inmemory.Wrap)
}

// FromRecordReader reads a stream of Arrow records to its end, and returns a frame over a copy of them.
func (e *Engine) FromRecordReader(stream array.RecordReader) DataFrame {
	return e.overStream("FromRecords", stream, inmemory.FromRecords)
}

type recordsReader = func(array.RecordReader) (*inmemory.Dataset, error)

func (e *Engine) overRecords(name string, records []arrow.Record, read recordsReader) DataFrame {
	if len(records) == 0 {
		return e.failed(badArgument("%s needs a record, for its schema", name))
	}
	stream, err := array.NewRecordReader(records[0].Schema(), records)
	if err != nil {
		return e.failed(badArgument("the records of %s differ in their schemas", name))
	}
	defer stream.Release()
	return e.overStream(name, stream, read)
}

func (e *Engine) overStream(name string, stream array.RecordReader, read recordsReader) DataFrame {
	rows, err := read(stream)
	if err != nil {
		return e.failed(fmt.Errorf("%s: %w", name, err))
	}
	return e.source(name, plan.Scan{Dataset: rows})
}

func (e *Engine) inMemory(name string, schema types.Schema, batches []*vector.Batch, err error) DataFrame {
	if err != nil {
		return e.failed(fmt.Errorf("%s: %w", name, err))
	}
	return e.source(name, plan.Scan{Dataset: inmemory.New(schema, batches)})
}
