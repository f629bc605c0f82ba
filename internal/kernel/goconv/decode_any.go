package goconv

import (
	"reflect"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

var (
	anyType   = reflect.TypeFor[any]()
	anyRow    = reflect.TypeFor[[]any]()
	anyRecord = reflect.TypeFor[map[string]any]()
)

// boxed decodes into any.
func (d decoders) boxed(name string, from types.Type) (decoder, error) {
	natural := naturalType(from)
	decode, err := d.value(name, from, natural)
	allocate := allocator(natural)
	return func(s *scratch, dst cells, v *vector.Vector, rows []int32) error {
		slab := allocate(len(rows))
		if err := decode(s, slab, v, rows); err != nil {
			return err
		}
		for i, row := range rows {
			if row != skipped {
				*at[any](dst, i) = valueAt(natural, slab.address(i)).Interface()
			}
		}
		return nil
	}, err
}

// untypedRecord decodes into []any or map[string]any.
func (d decoders) untypedRecord(prefix string, fields []types.Field, to reflect.Type) (recordDecoder, error) {
	width := len(fields)
	parts, seen := make([]decoder, width), map[string]bool{}
	for i, field := range fields {
		if to == anyRecord && seen[field.Name] {
			return nil, fault.New("AMBIGUOUS_COLUMN_OR_FIELD", "a map cannot hold the two columns called %s", prefix+field.Name)
		}
		seen[field.Name] = true
		var err error
		if parts[i], err = d.column(prefix+field.Name, field.Type, anyType); err != nil {
			return nil, err
		}
	}
	return func(s *scratch, dst cells, from columns) error {
		if dst.n == 0 {
			return nil
		}
		slab := make([]any, dst.n*width)
		firsts := cellsOf(slab)
		for i, decode := range parts {
			column := firsts.every(width).field(uintptr(i) * firsts.stride)
			if err := from.decode(s, column, i, decode); err != nil {
				return err
			}
		}
		for i := range dst.n {
			values := slab[i*width:][:width:width]
			switch {
			case from.skips(i):
			case to == anyRow:
				*at[[]any](dst, i) = values
			default:
				*at[map[string]any](dst, i) = byName(fields, values)
			}
		}
		return nil
	}, nil
}

func byName(fields []types.Field, values []any) map[string]any {
	named := make(map[string]any, len(values))
	for i, value := range values {
		named[fields[i].Name] = value
	}
	return named
}

// pairs decodes a map as a slice of its entries, each a []any of key and value.
func (d decoders) pairs(name string, from types.Type) (decoder, error) {
	decode, err := d.record(name+".", from.Fields, anyRow)
	return func(s *scratch, dst cells, v *vector.Vector, rows []int32) error {
		spans := vector.Values[vector.Span](v)
		entries := s.elements(spans, rows)
		pairs, boxed := make([][]any, len(entries)), make([]any, len(entries))
		if err := decode(s, cellsOf(pairs), columns{v.Children, entries}); err != nil {
			return err
		}
		for i, pair := range pairs {
			boxed[i] = pair
		}
		cutSlices(dst, cellsOf(boxed), spans, rows)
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
	case types.KindDayTimeInterval, types.KindTime:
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
