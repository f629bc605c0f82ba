package goconv

import (
	"reflect"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

func (d decoders) pointer(name string, from types.Type, to reflect.Type) (decoder, error) {
	decode, err := d.value(name, from, to.Elem())
	allocate := allocator(to.Elem())
	return func(s *scratch, dst cells, v *vector.Vector, rows []int32) error {
		present := s.compact(rows)
		slab, next := allocate(len(present)), 0
		for i, row := range rows {
			if row != skipped {
				*at[address](dst, i) = slab.address(next)
				next++
			}
		}
		return decode(s, slab, v, present)
	}, err
}

func (d decoders) sqlNull(name string, from types.Type, to reflect.Type) (decoder, error) {
	decode, err := d.value(name, from, to.Field(0).Type)
	validAt := to.Field(1).Offset
	return func(s *scratch, dst cells, v *vector.Vector, rows []int32) error {
		valid := dst.field(validAt)
		for i, row := range rows {
			*at[bool](valid, i) = row != skipped
		}
		return decode(s, dst, v, rows)
	}, err
}

func (d decoders) slice(name string, from types.Type, to reflect.Type) (decoder, error) {
	decode, err := d.column(name+".element", from.Fields[0].Type, to.Elem())
	allocate := allocator(to.Elem())
	return func(s *scratch, dst cells, v *vector.Vector, rows []int32) error {
		spans := vector.Values[vector.Span](v)
		elements := s.elements(spans, rows)
		slab := allocate(len(elements))
		cutSlices(dst, slab, spans, rows)
		return decode(s, slab, v.Children[0], elements)
	}, err
}

// cutSlices gives each selected list its part of the slab.
func cutSlices(dst, slab cells, spans []vector.Span, rows []int32) {
	next := 0
	for i, row := range rows {
		if row != skipped {
			n := int(spans[row].Len)
			*at[sliceHeader](dst, i) = slab.slice(next, n)
			next += n
		}
	}
}

// array decodes lists that all have the length of a Go array.
func (d decoders) array(name string, from types.Type, to reflect.Type) (decoder, error) {
	decode, err := d.column(name+".element", from.Fields[0].Type, to.Elem())
	length, size := to.Len(), to.Elem().Size()
	return func(s *scratch, dst cells, v *vector.Vector, rows []int32) error {
		spans := vector.Values[vector.Span](v)
		for i, row := range rows {
			if row == skipped {
				continue
			}
			if int(spans[row].Len) != length {
				return fault.New("CAST_OVERFLOW", "column %s has %d elements, which the Go type %s cannot hold: use a slice",
					name, spans[row].Len, to)
			}
			elements := s.elements(spans, rows[i:i+1])
			if err := decode(s, cells{dst.address(i), size, length}, v.Children[0], elements); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func (d decoders) entries(name string, from types.Type, to reflect.Type) (decoder, error) {
	keyType, itemType := to.Key(), to.Elem()
	decodeKeys, err := d.column(name+".key", from.Fields[0].Type, keyType)
	if err != nil {
		return nil, err
	}
	decodeItems, err := d.column(name+".value", from.Fields[1].Type, itemType)
	allocateKeys, allocateItems := allocator(keyType), allocator(itemType)
	mayNotHash := !IsSelfContained(keyType) // an any within the key may get a slice
	return func(s *scratch, dst cells, v *vector.Vector, rows []int32) error {
		spans := vector.Values[vector.Span](v)
		entries := s.elements(spans, rows)
		keys, items := allocateKeys(len(entries)), allocateItems(len(entries))
		if err := decodeKeys(s, keys, v.Children[0], entries); err != nil {
			return err
		}
		if err := decodeItems(s, items, v.Children[1], entries); err != nil {
			return err
		}
		next := 0
		for i, row := range rows {
			if row == skipped {
				continue
			}
			m := reflect.MakeMapWithSize(to, int(spans[row].Len))
			for range spans[row].Len {
				key := valueAt(keyType, keys.address(next))
				if mayNotHash && !key.Comparable() {
					return fault.New("CANNOT_UP_CAST_DATATYPE", "column %s has keys that a %s cannot: use []any", name, to)
				}
				m.SetMapIndex(key, valueAt(itemType, items.address(next)))
				next++
			}
			valueAt(to, dst.address(i)).Set(m)
		}
		return nil
	}, err
}
