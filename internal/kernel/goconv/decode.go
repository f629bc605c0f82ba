package goconv

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/types"
)

// decoder stores a copy of one row of a flat vector in dst, which holds its zero value.
type decoder func(v *vector.Vector, row int, dst reflect.Value) error

// recordDecoder is a decoder for one row of several vectors.
type recordDecoder func(columns []*vector.Vector, row int, dst reflect.Value) error

var (
	anyRow    = reflect.TypeFor[[]any]()
	anyRecord = reflect.TypeFor[map[string]any]()
)

// NewDecoder returns a function that copies a batch of flat columns into Go values, with timestamps in the zone. It
// may be called by several goroutines. T is a struct with a field for each wanted column, a []any or a
// map[string]any of all columns, or the type of a single column.
func NewDecoder[T any](schema types.Schema, zone *time.Location) (func(*vector.Batch) ([]T, error), error) {
	decode, err := decoders{zone}.row(schema, reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	return func(batch *vector.Batch) ([]T, error) {
		rows := make([]T, batch.Len)
		for row := range rows {
			if err := decode(batch.Columns, row, reflect.ValueOf(&rows[row]).Elem()); err != nil {
				return nil, err
			}
		}
		return rows, nil
	}, nil
}

// decoders builds decoders, and checks types once so that rows need not.
type decoders struct{ zone *time.Location }

func (d decoders) row(schema types.Schema, to reflect.Type) (recordDecoder, error) {
	switch {
	case isRecord(to) || to == anyRow || to == anyRecord:
		return d.record("", schema, to)
	case to.Kind() == reflect.Pointer && isRecord(to.Elem()):
		decode, err := d.record("", schema, to.Elem())
		return func(columns []*vector.Vector, row int, dst reflect.Value) error {
			dst.Set(reflect.New(to.Elem()))
			return decode(columns, row, dst.Elem())
		}, err
	case len(schema) != 1:
		return nil, fault.New("UNSUPPORTED_DESERIALIZER.FIELD_NUMBER_MISMATCH",
			"the Go type %s holds one column, and the frame has %d: use a struct or []any", to, len(schema))
	}
	decode, err := d.column(schema[0].Name, schema[0].Type, to)
	return func(columns []*vector.Vector, row int, dst reflect.Value) error { return decode(columns[0], row, dst) }, err
}

func (d decoders) record(prefix string, fields []types.Field, to reflect.Type) (recordDecoder, error) {
	if !isRecord(to) {
		return d.untypedRecord(prefix, fields, to)
	}
	members := membersOf(to)
	if len(members) == 0 && to.NumField() > 0 {
		return nil, fault.New("ENCODER_NOT_FOUND", "the Go type %s has no exported field", to)
	}
	positions, parts := make([]int, len(members)), make([]decoder, len(members))
	for i, m := range members {
		var err error
		if positions[i], err = match(m.name, fields, to); err != nil {
			return nil, err
		}
		field := fields[positions[i]]
		if parts[i], err = d.column(prefix+field.Name, field.Type, m.typ); err != nil {
			return nil, err
		}
	}
	return func(columns []*vector.Vector, row int, dst reflect.Value) error {
		for i, decode := range parts {
			if err := decode(columns[positions[i]], row, dst.FieldByIndex(members[i].index)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// match finds the column for a Go field: by its exact name, else ignoring case, else ignoring underscores too.
func match(name string, fields []types.Field, owner reflect.Type) (int, error) {
	loosely := func(s string) string { return strings.ReplaceAll(strings.ToLower(s), "_", "") }
	for _, fold := range []func(string) string{strings.Clone, strings.ToLower, loosely} {
		var found []int
		for i, field := range fields {
			if fold(field.Name) == fold(name) {
				found = append(found, i)
			}
		}
		if len(found) > 1 {
			return 0, fault.New("AMBIGUOUS_COLUMN_OR_FIELD", "field %s of %s matches %d columns: rename or drop all but one",
				name, owner, len(found))
		}
		if len(found) == 1 {
			return found[0], nil
		}
	}
	names := list.Map(fields, func(field types.Field) string { return field.Name })
	return 0, fault.New("UNRESOLVED_COLUMN.WITH_SUGGESTION", "field %s of %s has no column; the nearest are [%s]",
		name, owner, list.Join(spelling.Nearest(name, names, 3)))
}

func (d decoders) untypedRecord(prefix string, fields []types.Field, to reflect.Type) (recordDecoder, error) {
	parts, seen := make([]decoder, len(fields)), map[string]bool{}
	for i, field := range fields {
		if to == anyRecord && seen[field.Name] {
			return nil, fault.New("AMBIGUOUS_COLUMN_OR_FIELD", "a map cannot hold the two columns called %s", prefix+field.Name)
		}
		seen[field.Name] = true
		var err error
		if parts[i], err = d.column(prefix+field.Name, field.Type, to.Elem()); err != nil {
			return nil, err
		}
	}
	return func(columns []*vector.Vector, row int, dst reflect.Value) error {
		values := make([]any, len(parts))
		for i, decode := range parts {
			if err := decode(columns[i], row, reflect.ValueOf(&values[i]).Elem()); err != nil {
				return err
			}
		}
		if to == anyRow {
			dst.Set(reflect.ValueOf(values))
			return nil
		}
		named := make(map[string]any, len(values))
		for i, value := range values {
			named[fields[i].Name] = value
		}
		dst.Set(reflect.ValueOf(named))
		return nil
	}, nil
}

// column is value, for a vector that may hold nulls.
func (d decoders) column(name string, from types.Type, to reflect.Type) (decoder, error) {
	decode, err := d.value(name, from, to)
	kind := to.Kind()
	holdsNull := kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map ||
		isSQLNull(to)
	return func(v *vector.Vector, row int, dst reflect.Value) error {
		switch {
		case !v.IsNull(row):
			return decode(v, row, dst)
		case holdsNull:
			return nil
		}
		return fault.New("NOT_NULL_ASSERT_VIOLATION", "column %s has a null, which the Go type %s cannot hold: use *%[2]s",
			name, to)
	}, err
}

func (d decoders) value(name string, from types.Type, to reflect.Type) (decoder, error) {
	switch kind := to.Kind(); {
	case from.Kind == types.KindVoid:
		return nil, nil // every row is null
	case kind == reflect.Pointer && to.Elem() != to:
		decode, err := d.value(name, from, to.Elem())
		return func(v *vector.Vector, row int, dst reflect.Value) error {
			dst.Set(reflect.New(to.Elem()))
			return decode(v, row, dst.Elem())
		}, err
	case isSQLNull(to):
		decode, err := d.value(name, from, to.Field(0).Type)
		return func(v *vector.Vector, row int, dst reflect.Value) error {
			dst.Field(1).SetBool(true)
			return decode(v, row, dst.Field(0))
		}, err
	case kind == reflect.Interface && to.NumMethod() == 0:
		natural := naturalType(from)
		decode, err := d.value(name, from, natural)
		return func(v *vector.Vector, row int, dst reflect.Value) error {
			value := reflect.New(natural).Elem()
			err := decode(v, row, value)
			dst.Set(value)
			return err
		}, err
	case from.Kind == types.KindArray && kind == reflect.Slice:
		return d.array(name, from, to)
	case from.Kind == types.KindMap && kind == reflect.Map && (to.Key().Kind() != reflect.Interface || isHashable(from)):
		return d.entries(name, from, to)
	case from.Kind == types.KindMap && to == anyRow:
		return d.pairs(name, from)
	case from.Kind == types.KindStruct && (isRecord(to) || to == anyRow || to == anyRecord):
		decode, err := d.record(name+".", from.Fields, to)
		return func(v *vector.Vector, row int, dst reflect.Value) error { return decode(v.Children, row, dst) }, err
	}
	if decode := d.scalar(name, from, to); decode != nil {
		return decode, nil
	}
	return nil, fault.New("CANNOT_UP_CAST_DATATYPE",
		"column %s is of type %s, which the Go type %s cannot hold: use %s, or cast it",
		name, from, to, strings.ReplaceAll(fmt.Sprint(naturalType(from)), "interface {}", "any"))
}

func (d decoders) array(name string, from types.Type, to reflect.Type) (decoder, error) {
	decode, err := d.column(name+".element", from.Fields[0].Type, to.Elem())
	return func(v *vector.Vector, row int, dst reflect.Value) error {
		span := vector.Values[vector.Span](v)[row]
		dst.Set(reflect.MakeSlice(to, int(span.Len), int(span.Len)))
		for i := range int(span.Len) {
			if err := decode(v.Children[0], int(span.Start)+i, dst.Index(i)); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func (d decoders) entries(name string, from types.Type, to reflect.Type) (decoder, error) {
	decodeKey, err := d.column(name+".key", from.Fields[0].Type, to.Key())
	if err != nil {
		return nil, err
	}
	decodeItem, err := d.column(name+".value", from.Fields[1].Type, to.Elem())
	return func(v *vector.Vector, row int, dst reflect.Value) error {
		span := vector.Values[vector.Span](v)[row]
		dst.Set(reflect.MakeMapWithSize(to, int(span.Len)))
		for i := int(span.Start); i < int(span.Start+span.Len); i++ {
			key, item := reflect.New(to.Key()).Elem(), reflect.New(to.Elem()).Elem()
			if err := decodeKey(v.Children[0], i, key); err != nil {
				return err
			}
			if err := decodeItem(v.Children[1], i, item); err != nil {
				return err
			}
			dst.SetMapIndex(key, item)
		}
		return nil
	}, err
}

// pairs decodes a map as a slice of its entries, each a []any of key and value.
func (d decoders) pairs(name string, from types.Type) (decoder, error) {
	decode, err := d.record(name+".", from.Fields, anyRow)
	return func(v *vector.Vector, row int, dst reflect.Value) error {
		span := vector.Values[vector.Span](v)[row]
		dst.Set(reflect.ValueOf(make([]any, span.Len)))
		for i := range int(span.Len) {
			if err := decode(v.Children, int(span.Start)+i, dst.Index(i)); err != nil {
				return err
			}
		}
		return nil
	}, err
}

// isHashable reports whether the keys of a map type, in their natural Go type, can be the keys of a Go map.
func isHashable(mapType types.Type) bool { return naturalType(mapType.Fields[0].Type).Comparable() }

// naturalType returns the Go type that a value has when the program asks for none.
func naturalType(t types.Type) reflect.Type {
	switch t.Kind {
	case types.KindBoolean:
		return reflect.TypeFor[bool]()
	case types.KindByte:
		return reflect.TypeFor[int8]()
	case types.KindShort:
		return reflect.TypeFor[int16]()
	case types.KindInt, types.KindYearMonthInterval:
		return reflect.TypeFor[int32]()
	case types.KindLong:
		return reflect.TypeFor[int64]()
	case types.KindFloat:
		return reflect.TypeFor[float32]()
	case types.KindDouble:
		return reflect.TypeFor[float64]()
	case types.KindBinary:
		return reflect.TypeFor[[]byte]()
	case types.KindDate, types.KindTimestamp, types.KindTimestampNTZ:
		return timeType
	case types.KindDayTimeInterval:
		return durationType
	case types.KindArray, types.KindStruct:
		return anyRow
	case types.KindMap:
		if isHashable(t) {
			return reflect.TypeFor[map[any]any]()
		}
		return anyRow
	}
	return reflect.TypeFor[string]()
}
