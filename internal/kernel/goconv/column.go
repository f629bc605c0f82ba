package goconv

import (
	"reflect"
	"slices"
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
	isState           bool
}

// ColumnOf fails for a Go type that has no SQL type.
func ColumnOf(goType reflect.Type) (Column, error) {
	c, err := codecOf(goType)
	if err != nil && !readsItself(behindNulls(goType)) {
		return Column{}, err
	}
	if err != nil { // it can still be an argument
		c = leaf(types.String, func(*vector.Vector, source, mode) error { return err })
	}
	return newColumn(goType, c), nil
}

// RowOf is [ColumnOf], but a struct that has [Fields] stands for those, whatever its methods.
func RowOf(goType reflect.Type) (Column, error) {
	c, err := rowCodecOf(goType)
	if err != nil && !isRow(goType) {
		return ColumnOf(goType)
	}
	return newColumn(goType, c), err
}

func newColumn(goType reflect.Type, c codec) Column {
	nullable := holdsNull(goType) || zeroIsNull(goType)
	sliceType := reflect.SliceOf(goType)
	c.plain = c.plain && !readsItself(goType)
	return Column{Type: cloneType(c.typ), Nullable: nullable, goType: goType, sliceType: sliceType, codec: c}
}

// As returns the column of the same Go type as another SQL type, such as a time.Time as a date.
func (c Column) As(t types.Type) (Column, error) {
	if t.Equal(c.codec.typ) {
		c.Type = t
		return c, nil
	}
	other, err := compile(c.goType, t, place{})
	if err != nil {
		return Column{}, err
	}
	if !other.typ.Equal(t) {
		return Column{}, cannotStand(c.goType, t)
	}
	other.plain = other.plain && !readsItself(c.goType)
	c.Type, c.codec = t, other
	return c, nil
}

// Takes reports whether an argument of another SQL type is to be decoded as it is, with no cast. That serves decimals,
// which a cast would round, and the types that convert through methods: a cast to string would spoil the 16 bytes of
// a UUID.
func (c Column) Takes(t types.Type) bool {
	if !c.adapts() || !namesAgree(t, c.codec.typ) {
		return false
	}
	_, err := decoders{zone: time.UTC}.value("", t, c.goType)
	return err == nil
}

func (c Column) adapts() bool { return c.goType != nil && adapts(c.goType, nil) }

// adapts reports whether a decimal, or a type that converts itself, lies anywhere in t.
func adapts(t reflect.Type, enclosing []reflect.Type) bool {
	if slices.Contains(enclosing, t) {
		return false
	}
	within := func(part reflect.Type) bool { return adapts(part, append(enclosing, t)) }
	switch kind := t.Kind(); {
	case isDecimal(t) || hasMethods(t):
		return true
	case isSQLNull(t):
		return within(t.Field(0).Type)
	case kind == reflect.Map:
		return within(t.Key()) || within(t.Elem())
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array:
		return within(t.Elem())
	}
	return isRecord(t) && slices.ContainsFunc(membersOf(t), func(m member) bool { return within(m.typ) })
}

// namesAgree reports whether a decoder, which goes by name, pairs the fields of structs as a cast does by position.
func namesAgree(a, b types.Type) bool {
	return a.Kind != b.Kind || slices.EqualFunc(a.Fields, b.Fields, func(a, b types.Field) bool {
		return loosely(a.Name) == loosely(b.Name) && namesAgree(a.Type, b.Type)
	})
}

// IsPlain reports whether a slice of the Go type lies as the vector's values do, so that [vector.Values] gives one.
func (c Column) IsPlain() bool { return c.codec.plain }

// ColumnDecoder copies vectors into Go values, for one goroutine.
type ColumnDecoder struct {
	column   Column
	name     string
	decoders decoders
	// adapts is set if a vector may be of any type that the column takes.
	adapts  bool
	decode  decoder
	scratch scratch
}

// NewDecoder returns a decoder whose errors give the name. With borrow, the strings that it gives may view the vector.
func (c Column) NewDecoder(name string, zone *time.Location, borrow bool) (*ColumnDecoder, error) {
	d := &ColumnDecoder{column: c, name: name, decoders: decoders{zone, borrow, c.isState}, adapts: c.adapts()}
	// A Go type that adapts may not read the type that it writes, and still read the one that comes.
	if err := d.compile(c.Type); err != nil && !d.adapts {
		return nil, err
	}
	return d, nil
}

func (d *ColumnDecoder) compile(from types.Type) error {
	decode, err := d.decoders.value(d.name, from, d.column.goType)
	if err == nil {
		d.column.Type, d.decode = from, decode
	}
	return err
}

// Decode overwrites dst, a slice of the Go type with a value for each row of v, which has any encoding. A null row
// gives the zero value, also if the column is not Nullable: it is for the caller to pass over those.
func (d *ColumnDecoder) Decode(dst any, v *vector.Vector) error {
	slice := reflect.ValueOf(dst)
	if reflect.TypeOf(dst) != d.column.sliceType || slice.Len() != v.Len {
		return fault.Internal("a %T is not a %s of %d values", dst, d.column.sliceType, v.Len)
	}
	slice.Clear()
	if v.Len == 0 || v.Type.Kind == types.KindVoid {
		return nil
	}
	if d.decode == nil || d.adapts && !v.Type.Equal(d.column.Type) {
		if err := d.compile(v.Type); err != nil {
			return err
		}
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
