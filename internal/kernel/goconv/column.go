package goconv

import (
	"reflect"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

// Column converts between one Go type and vectors of a SQL type.
type Column struct {
	Type types.Type
	// Nullable is set if the Go type can stand for null.
	Nullable bool

	goType, sliceType reflect.Type
	codec             codec
}

// ColumnOf fails for a Go type that has no SQL type.
func ColumnOf(goType reflect.Type) (Column, error) {
	c, err := codecOf(goType)
	if err != nil {
		return Column{}, err
	}
	sliceType := reflect.SliceOf(goType)
	return Column{Type: c.typ, Nullable: holdsNull(goType), goType: goType, sliceType: sliceType, codec: c}, nil
}

// As returns the column of the same Go type as another SQL type, such as a time.Time as a date.
func (c Column) As(t types.Type) (Column, error) {
	if t.Equal(c.codec.typ) {
		c.Type = t
		return c, nil
	}
	other, err := compile(c.goType, t, nil)
	if err != nil {
		return Column{}, err
	}
	if !other.typ.Equal(t) {
		return Column{}, cannotStand(c.goType, t)
	}
	c.Type, c.codec = t, other
	return c, nil
}

// TakesAnyDecimal reports whether the Go type holds a decimal of any precision and scale, so that an argument needs no
// cast.
func (c Column) TakesAnyDecimal() bool { return false }

// IsPlain reports whether a slice of the Go type lies as the vector's values do, so that [vector.Values] gives one.
func (c Column) IsPlain() bool { return c.codec.plain }

// ColumnDecoder copies vectors into Go values, for one goroutine.
type ColumnDecoder struct {
	sliceType reflect.Type
	decode    decoder
	scratch   scratch
}

// NewDecoder returns a decoder whose errors give the name. With borrow, the strings that it gives may view the vector.
func (c Column) NewDecoder(name string, zone *time.Location, borrow bool) (*ColumnDecoder, error) {
	decode, err := decoders{zone: zone, borrow: borrow}.value(name, c.Type, c.goType)
	if err != nil {
		return nil, err
	}
	return &ColumnDecoder{sliceType: c.sliceType, decode: decode}, nil
}

// Decode overwrites dst, a slice of the Go type with a value for each row of v, which has any encoding. A null row
// gives the zero value, also if the column is not Nullable: it is for the caller to pass over those.
func (d *ColumnDecoder) Decode(dst any, v *vector.Vector) error {
	slice := reflect.ValueOf(dst)
	if reflect.TypeOf(dst) != d.sliceType || slice.Len() != v.Len {
		return fault.Internal("a %T is not a %s of %d values", dst, d.sliceType, v.Len)
	}
	slice.Clear()
	if v.Len == 0 || v.Type.Kind == types.KindVoid {
		return nil
	}
	d.scratch.reset()
	flat, rows := d.scratch.open(v, v.Len)
	rows, _ = d.scratch.skipNulls(flat, rows)
	return d.decode(&d.scratch, cellsOfSlice(slice), flat, rows)
}

// ColumnEncoder turns Go values into vectors, for one goroutine.
type ColumnEncoder struct {
	sliceType reflect.Type
	encode    encoder
}

// NewEncoder returns an encoder with buffers of its own.
func (c Column) NewEncoder() *ColumnEncoder {
	return &ColumnEncoder{c.sliceType, c.codec.open(viewing)}
}

// Encode returns a slice of the Go type as a flat vector. It may view the slice and all that it holds, and the next
// call reuses it.
func (e *ColumnEncoder) Encode(values any) (*vector.Vector, error) {
	if reflect.TypeOf(values) != e.sliceType {
		return nil, fault.Internal("a %T is not a %s", values, e.sliceType)
	}
	v, err := e.encode(source{cells: cellsOfSlice(reflect.ValueOf(values))})
	if err != nil {
		return nil, err
	}
	return v, nil
}
