package inmemory

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/types"
)

// FromRecords copies all records of a stream.
func FromRecords(stream array.RecordReader) (*Dataset, error) { return read(stream, arrowconv.Import) }

// Wrap is FromRecords without the copy, for records that outlive the dataset. Their dictionaries stay encoded.
func Wrap(stream array.RecordReader) (*Dataset, error) {
	var wrapper *arrowconv.RecordWrapper
	return read(stream, func(schema types.Schema, record arrow.Record) (*vector.Batch, error) {
		if wrapper == nil {
			wrapper = arrowconv.NewRecordWrapper(schema)
		}
		return wrapper.WrapForGood(record)
	})
}

// read remembers which columns lost nanoseconds on the way.
func read(
	stream array.RecordReader, convert func(types.Schema, arrow.Record) (*vector.Batch, error),
) (*Dataset, error) {
	schema, err := arrowconv.ImportSchema(stream.Schema())
	if err != nil {
		return nil, err
	}
	var batches []*vector.Batch
	var rounded []int
	for stream.Next() {
		record := stream.Record()
		for i, field := range schema {
			if !slices.Contains(rounded, i) && arrowconv.HasNanoseconds(field.Type, record.Column(i)) {
				rounded = append(rounded, i)
			}
		}
		batch, err := convert(schema, record)
		if err != nil {
			return nil, err
		}
		batches = append(batches, batch)
	}
	d := New(schema, batches)
	d.rounded = rounded
	return d, stream.Err()
}

// checkExact refuses to give a column that lost nanoseconds to a plan that stores it.
func (d *Dataset) checkExact(fields []int) error {
	for _, field := range fields {
		if slices.Contains(d.rounded, field) {
			return fault.New("DATETIME_PRECISION_LOSS",
				"column `%s` of the records has nanoseconds, and Keel would store only the microseconds. "+
					"To accept that, give the records a unit of microseconds, or store date_trunc('microsecond', …) of it",
				d.schema[field].Name)
		}
	}
	return nil
}
