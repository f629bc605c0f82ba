package goconv

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

// Decoder copies batches into Go values. It is safe for concurrent use.
type Decoder[T any] struct{ decode recordDecoder }

// NewDecoder returns a decoder that gives timestamps in the zone. T is a struct with a field for each wanted column,
// a pointer to one, a []any or a map[string]any of all columns, or the type of a single column.
func NewDecoder[T any](schema types.Schema, zone *time.Location) (*Decoder[T], error) {
	decode, err := decoders{zone: zone}.row(schema, reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	return &Decoder[T]{decode}, nil
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Decode fills dst, which holds a zero value for each row. The columns may have any encoding, and the values share no
// memory with them.
func (d *Decoder[T]) Decode(dst []T, batch *vector.Batch) error {
	if len(dst) != batch.Len {
		return fault.Internal("%d rows cannot be decoded into %d values", batch.Len, len(dst))
	}
	if len(dst) == 0 {
		return nil
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	s.reset()
	return d.decode(s, cellsOf(dst), columns{vectors: batch.Columns})
}

// Rows is Decode into a new slice.
func (d *Decoder[T]) Rows(batch *vector.Batch) ([]T, error) {
	rows := make([]T, batch.Len)
	if err := d.Decode(rows, batch); err != nil {
		return nil, err
	}
	return rows, nil
}

// decoder stores row rows[i] of a flat vector in cell i, which holds its zero value. The row may be skipped.
type decoder func(s *scratch, dst cells, v *vector.Vector, rows []int32) error

// recordDecoder is a decoder for several vectors.
type recordDecoder func(s *scratch, dst cells, from columns) error

// columns are the selected rows of a struct's children or, with no selection, the whole columns of a batch.
type columns struct {
	vectors []*vector.Vector
	rows    []int32
}

func (c columns) decode(s *scratch, dst cells, position int, decode decoder) error {
	v, rows := c.vectors[position], c.rows
	if rows == nil {
		v, rows = s.open(v, dst.n)
	}
	return decode(s, dst, v, rows)
}

func (c columns) skips(i int) bool { return c.rows != nil && c.rows[i] == skipped }

// decoders builds decoders, and checks types once so that rows need not.
type decoders struct {
	zone *time.Location
	// borrow lets strings view the vector.
	borrow bool
	// inState is set within an aggregate's state. See [StateOf].
	inState bool
}

func (d decoders) row(schema types.Schema, to reflect.Type) (decode recordDecoder, err error) {
	switch {
	case isRecord(to) || to == anyRow || to == anyRecord:
		decode, err = d.record("", schema, to)
	case to.Kind() == reflect.Pointer && isRecord(to.Elem()):
		decode, err = d.recordPointer(schema, to)
	case len(schema) != 1:
		return nil, fault.New("UNSUPPORTED_DESERIALIZER.FIELD_NUMBER_MISMATCH",
			"the Go type %s holds one column, and the frame has %d: use a struct or []any", to, len(schema))
	default:
		return d.onlyColumn(schema[0], to)
	}
	if err != nil && len(schema) == 1 && readsItself(behindNulls(to)) {
		return d.onlyColumn(schema[0], to)
	}
	return decode, err
}

func (d decoders) onlyColumn(field types.Field, to reflect.Type) (recordDecoder, error) {
	decode, err := d.column(field.Name, field.Type, to)
	return func(s *scratch, dst cells, from columns) error { return from.decode(s, dst, 0, decode) }, err
}

// column is value, for rows that may be null.
func (d decoders) column(name string, from types.Type, to reflect.Type) (decoder, error) {
	decode, err := d.value(name, from, to)
	nullable, scans := holdsNull(to), implements(to, scannerType)
	return func(s *scratch, dst cells, v *vector.Vector, rows []int32) error {
		if len(rows) == 0 {
			return nil
		}
		present, hasNull := s.skipNulls(v, rows)
		if hasNull && !nullable {
			if !scans {
				return nullRefused(name, to)
			}
			if err := scanNulls(name, to, dst, rows, present); err != nil {
				return err
			}
		}
		return decode(s, dst, v, present)
	}, err
}

func nullRefused(name string, to reflect.Type) error {
	return fault.New("NOT_NULL_ASSERT_VIOLATION", "column %s has a null, which the Go type %s cannot hold: use *%[2]s",
		name, to)
}

// value returns a decoder for rows that are not null.
func (d decoders) value(name string, from types.Type, to reflect.Type) (decoder, error) {
	switch {
	case from.Kind == types.KindVoid:
		return func(*scratch, cells, *vector.Vector, []int32) error { return nil }, nil // every row is null
	case isPointer(to):
		return d.pointer(name, from, to)
	case isSQLNull(to):
		return d.sqlNull(name, from, to)
	case to.Kind() == reflect.Interface && to.NumMethod() == 0:
		return d.boxed(name, from)
	case d.inState && !needsMethods(to):
		return d.underlying(name, from, storedAs(to))
	}
	decode, err := d.underlying(name, from, to)
	if own := d.byMethods(name, from, to, err == nil); own != nil {
		return own, nil
	}
	return decode, err
}

// underlying is value, with no regard for the methods of the Go type.
func (d decoders) underlying(name string, from types.Type, to reflect.Type) (decoder, error) {
	embedded, isWrapper := wrapped(to)
	switch kind := to.Kind(); {
	case isWrapper && (from.Kind != types.KindStruct || d.inState):
		return d.wrapper(name, from, embedded)
	case from.Kind == types.KindArray && kind == reflect.Slice:
		return d.slice(name, from, to)
	case from.Kind == types.KindArray && kind == reflect.Array:
		return d.array(name, from, to)
	case from.Kind == types.KindMap && kind == reflect.Map && (to.Key().Kind() != reflect.Interface || isHashable(from)):
		return d.entries(name, from, to)
	case from.Kind == types.KindMap && to == anyRow:
		return d.pairs(name, from)
	case from.Kind == types.KindStruct && (isRecord(to) || to == anyRow || to == anyRecord):
		decode, err := d.record(name+".", from.Fields, to)
		return func(s *scratch, dst cells, v *vector.Vector, rows []int32) error {
			return decode(s, dst, columns{v.Children, rows})
		}, err
	}
	if decode := d.scalar(name, from, to); decode != nil {
		return decode, nil
	}
	return nil, fault.New("CANNOT_UP_CAST_DATATYPE",
		"column %s is of type %s, which the Go type %s cannot hold: use %s, or cast it",
		name, from, to, strings.ReplaceAll(fmt.Sprint(naturalType(from)), "interface {}", "any"))
}
