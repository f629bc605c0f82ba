package goconv

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

// Encoder turns Go values into batches, for one goroutine. A struct, or a pointer to one, gives a column for each
// field. Any other type gives one column, called "value".
type Encoder[T any] struct {
	typ    types.Type
	encode encoder
	batch  vector.Batch
}

// NewEncoder fails for a Go type that has no SQL type.
func NewEncoder[T any]() (*Encoder[T], error) {
	c, err := rowCodecOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	return &Encoder[T]{typ: c.typ, encode: c.open(viewing)}, nil
}

// Schema returns the columns of the batches.
func (e *Encoder[T]) Schema() types.Schema {
	if e.typ.Kind == types.KindStruct {
		return cloneType(e.typ).Fields
	}
	return types.Schema{{Name: "value", Type: cloneType(e.typ)}}
}

// cloneType keeps a cached type from a program that changes the schema that it was given.
func cloneType(t types.Type) types.Type {
	t.Fields = slices.Clone(t.Fields)
	for i, field := range t.Fields {
		t.Fields[i].Type = cloneType(field.Type)
	}
	return t
}

// Encode returns any number of rows as flat columns. They may view the rows, and the next call reuses them.
func (e *Encoder[T]) Encode(rows []T) (*vector.Batch, error) {
	v, err := e.encode(source{cells: cellsOf(rows)})
	if err != nil {
		return nil, err
	}
	e.batch.Len = len(rows)
	if e.typ.Kind == types.KindStruct {
		e.batch.Columns = append(e.batch.Columns[:0], v.Children...)
	} else {
		e.batch.Columns = append(e.batch.Columns[:0], v)
	}
	return &e.batch, nil
}

// Encode copies rows into new batches, with the columns that an [Encoder] gives.
func Encode[T any](rows []T) (types.Schema, []*vector.Batch, error) {
	c, err := rowCodecOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, nil, err
	}
	var batches []*vector.Batch
	for chunk := range slices.Chunk(rows, vector.BatchRows) {
		e := Encoder[T]{typ: c.typ, encode: c.open(copying)}
		batch, err := e.Encode(chunk)
		if err != nil {
			return nil, nil, err
		}
		batches = append(batches, new(*batch)) // lets go of the encoder, which points into the rows
	}
	return (&Encoder[T]{typ: c.typ}).Schema(), batches, nil
}

// mode says whether a vector may view memory that the program can change later.
type mode bool

const (
	viewing mode = true
	copying mode = false
)

// encoder returns a flat vector of the values, which it reuses.
type encoder func(src source) (*vector.Vector, error)

// codec is what is compiled for a Go type. It is never changed, and each encoder that it opens has buffers of its own.
type codec struct {
	typ  types.Type
	open func(mode) encoder
	// plain is set if a slice of the Go type lies as the vector's values do.
	plain bool
}

var (
	codecOf    = cached(func(t reflect.Type) (codec, error) { return compile(t, types.Void, place{}) })
	rowCodecOf = cached(compileRow)
)

func compileRow(t reflect.Type) (codec, error) {
	switch {
	case isRow(t):
		return structCodec(t, types.Void, place{enclosing: []reflect.Type{t}})
	case t.Kind() == reflect.Pointer && isRow(t.Elem()):
		inner, err := compileRow(t.Elem())
		return pointerCodec(inner), err
	}
	return codecOf(t)
}

// cached returns a function that computes its result once for each type.
func cached[T any](compute func(reflect.Type) (T, error)) func(reflect.Type) (T, error) {
	var results sync.Map
	return func(t reflect.Type) (T, error) {
		if result, ok := results.Load(t); ok {
			return result.(T), nil
		}
		result, err := compute(t)
		if err == nil {
			results.Store(t, result)
		}
		return result, err
	}
}

// place is where a Go type is met.
type place struct {
	enclosing []reflect.Type
	// inState is set within an aggregate's state. See [StateOf].
	inState bool
}

// compile returns the codec of a Go type as the wanted SQL type, or as its own if that is void. A wanted type that is
// not nested applies to the elements of a slice, and to the values of a map.
func compile(t reflect.Type, want types.Type, where place) (codec, error) {
	if slices.Contains(where.enclosing, t) {
		return codec{}, fmt.Errorf("the Go type %s contains itself, which no SQL type can", t)
	}
	where.enclosing = append(where.enclosing, t)
	if want.Kind == types.KindDecimal && !isValidDecimal(want) {
		return codec{}, fmt.Errorf("%s needs a precision from 1 to %d, and no larger a scale", want, types.MaxPrecision)
	}
	writer := writerOf(t, want)
	if where.inState && !needsMethods(t) {
		t, writer = storedAs(t), nil
		if !needsMethods(leafOf(t)) {
			want = types.Void
		}
	}
	embedded, isWrapper := wrapped(t)
	switch kind := t.Kind(); {
	case writer == valuerType:
		return valuerCodec(t, want)
	case writer == marshalerType:
		return textCodec(t, want)
	case isWrapper && want.Kind != types.KindStruct:
		return wrapperCodec(embedded, want, where)
	case isSQLNull(t):
		return sqlNullCodec(t, want, where)
	case kind == reflect.Pointer:
		inner, err := compile(t.Elem(), want, where)
		return pointerCodec(inner), err
	case (kind == reflect.Slice || kind == reflect.Array) && !isBytes(t),
		isBytes(t) && want.Kind != types.KindBinary && !where.inState && writerOf(t.Elem(), want) != nil:
		return arrayCodec(t, want, where)
	case kind == reflect.Map:
		return mapCodec(t, want, where)
	case isRecord(t):
		return structCodec(t, want, where)
	}
	return scalarCodec(t, want)
}

func cannotStand(t reflect.Type, want types.Type) error {
	return fmt.Errorf("the Go type %s cannot stand for the SQL type %s", t, want)
}
