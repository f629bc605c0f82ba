package extend

import (
	"reflect"
	"sync"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/types"
)

// Rows copies a record's rows into Go values, as a frame's Collect does. Timestamps are in UTC.
func Rows[T any](record arrow.Record) ([]T, error) {
	pool := readersOf[T]()
	reader, _ := pool.Get().(*rowsReader[T])
	if reader == nil || reader.schema != record.Schema() && !reader.schema.Equal(record.Schema()) {
		var err error
		if reader, err = newRowsReader[T](record.Schema()); err != nil {
			return nil, err
		}
	}
	defer pool.Put(reader)
	reader.schema = record.Schema()
	batch, err := reader.wrapper.Wrap(record)
	if err != nil {
		return nil, err
	}
	return reader.decoder.Rows(batch)
}

// rowsReaders has a pool of [rowsReader] for each Go type, since [Rows] may be called for each group of two rows.
var rowsReaders sync.Map

func readersOf[T any]() *sync.Pool {
	pool, isKnown := rowsReaders.Load(reflect.TypeFor[T]())
	if !isKnown {
		pool, _ = rowsReaders.LoadOrStore(reflect.TypeFor[T](), &sync.Pool{})
	}
	return pool.(*sync.Pool)
}

// rowsReader reads the records of one schema.
type rowsReader[T any] struct {
	schema  *arrow.Schema
	wrapper *arrowconv.RecordWrapper
	decoder *goconv.Decoder[T]
}

func newRowsReader[T any](of *arrow.Schema) (*rowsReader[T], error) {
	schema, err := arrowconv.ImportSchema(of)
	if err != nil {
		return nil, err
	}
	decoder, err := goconv.NewDecoder[T](schema, time.UTC)
	return &rowsReader[T]{schema: of, wrapper: arrowconv.NewRecordWrapper(schema), decoder: decoder}, err
}

// SchemaOf returns the columns of a Go type: a struct's exported fields, or else one called "value". It returns nothing
// for a type that has no SQL type.
func SchemaOf[T any]() types.Schema {
	schema, _, _ := goconv.Encode[T](nil)
	return schema
}
