// Package wire calls a Thrift service, with or without Kerberos.
//
// Messages are trees of numbered fields, and not generated structs. A metastore changes an object by taking back all of
// it, and a tree keeps the fields that only a later Hive knows.
package wire

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"
)

// Struct has fields by their numbers. A value is a bool, int8, int16, int32, int64, float64, string, Struct, [List] or
// [Map]. The accessors give the zero value for a field that is missing.
type Struct map[int16]any

// List is a list or a set.
type List struct {
	kind, of thrift.TType
	items    []any
}

// Map holds each key before its value.
type Map struct {
	key, value thrift.TType
	items      []any
}

// Text returns a field that is a string.
func (s Struct) Text(field int16) string { return Get[string](s, field) }

// Struct returns a field that is a struct.
func (s Struct) Struct(field int16) Struct { return Get[Struct](s, field) }

// Get returns a field of a type.
func Get[T any](s Struct, field int16) T {
	value, _ := s[field].(T)
	return value
}

// Items returns the items of a field that is a list.
func Items[T any](s Struct, field int16) (items []T) {
	for _, item := range Get[List](s, field).items {
		if item, ok := item.(T); ok {
			items = append(items, item)
		}
	}
	return items
}

// Properties returns a copy of a field that maps strings to strings.
func (s Struct) Properties(field int16) map[string]string {
	properties := map[string]string{}
	for pair := range slices.Chunk(Get[Map](s, field).items, 2) {
		key, _ := pair[0].(string)
		properties[key], _ = pair[1].(string)
	}
	return properties
}

// With returns a copy of the struct in which some fields have other values.
func (s Struct) With(fields Struct) Struct {
	changed := make(Struct, len(s)+len(fields))
	maps.Copy(changed, s)
	maps.Copy(changed, fields)
	return changed
}

// ListOf returns a list of the items.
func ListOf[T string | int32 | Struct](items ...T) List {
	var zero T
	list := List{kind: thrift.LIST, of: typeOf(zero)}
	for _, item := range items {
		list.items = append(list.items, item)
	}
	return list
}

// MapOf returns a map of the properties.
func MapOf(properties map[string]string) Map {
	m := Map{key: thrift.STRING, value: thrift.STRING}
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		m.items = append(m.items, key, properties[key])
	}
	return m
}

func typeOf(value any) thrift.TType {
	switch v := value.(type) {
	case bool:
		return thrift.BOOL
	case int8:
		return thrift.BYTE
	case int16:
		return thrift.I16
	case int32:
		return thrift.I32
	case int64:
		return thrift.I64
	case float64:
		return thrift.DOUBLE
	case string:
		return thrift.STRING
	case Struct:
		return thrift.STRUCT
	case List:
		return v.kind
	case Map:
		return thrift.MAP
	}
	return thrift.VOID
}

func write(ctx context.Context, p thrift.TProtocol, value any) error {
	switch v := value.(type) {
	case bool:
		return p.WriteBool(ctx, v)
	case int8:
		return p.WriteByte(ctx, v)
	case int16:
		return p.WriteI16(ctx, v)
	case int32:
		return p.WriteI32(ctx, v)
	case int64:
		return p.WriteI64(ctx, v)
	case float64:
		return p.WriteDouble(ctx, v)
	case string:
		return p.WriteString(ctx, v)
	case List: // a set is spelled as a list is
		return errors.Join(p.WriteListBegin(ctx, v.of, len(v.items)), writeAll(ctx, p, v.items), p.WriteListEnd(ctx))
	case Map:
		begun := p.WriteMapBegin(ctx, v.key, v.value, len(v.items)/2)
		return errors.Join(begun, writeAll(ctx, p, v.items), p.WriteMapEnd(ctx))
	case Struct:
		err := p.WriteStructBegin(ctx, "")
		for _, id := range slices.Sorted(maps.Keys(v)) {
			if err == nil {
				err = errors.Join(p.WriteFieldBegin(ctx, "", typeOf(v[id]), id), write(ctx, p, v[id]), p.WriteFieldEnd(ctx))
			}
		}
		return errors.Join(err, p.WriteFieldStop(ctx), p.WriteStructEnd(ctx))
	}
	return fmt.Errorf("a %T is no value of Thrift's", value)
}

func writeAll(ctx context.Context, p thrift.TProtocol, items []any) error {
	for _, item := range items {
		if err := write(ctx, p, item); err != nil {
			return err
		}
	}
	return nil
}

func read(ctx context.Context, p thrift.TProtocol, kind thrift.TType, depth int) (any, error) {
	if depth > thrift.DEFAULT_RECURSION_DEPTH {
		return nil, errors.New("the answer is nested too deeply")
	}
	switch kind {
	case thrift.BOOL:
		return p.ReadBool(ctx)
	case thrift.BYTE:
		return p.ReadByte(ctx)
	case thrift.I16:
		return p.ReadI16(ctx)
	case thrift.I32:
		return p.ReadI32(ctx)
	case thrift.I64:
		return p.ReadI64(ctx)
	case thrift.DOUBLE:
		return p.ReadDouble(ctx)
	case thrift.STRING:
		return p.ReadString(ctx)
	case thrift.STRUCT:
		return readStruct(ctx, p, depth)
	case thrift.LIST, thrift.SET:
		of, count, err := p.ReadListBegin(ctx)
		list := List{kind: kind, of: of}
		if err == nil {
			list.items, err = readAll(ctx, p, count, depth, of)
		}
		return list, errors.Join(err, p.ReadListEnd(ctx))
	case thrift.MAP:
		key, value, count, err := p.ReadMapBegin(ctx)
		m := Map{key: key, value: value}
		if err == nil {
			m.items, err = readAll(ctx, p, count, depth, key, value)
		}
		return m, errors.Join(err, p.ReadMapEnd(ctx))
	}
	return nil, fmt.Errorf("the answer has a value of the unknown type %d", kind)
}

// readAll takes memory only for the items that arrive, whatever the count says.
func readAll(ctx context.Context, p thrift.TProtocol, count, depth int, kinds ...thrift.TType) (items []any, _ error) {
	for range count {
		for _, kind := range kinds {
			item, err := read(ctx, p, kind, depth+1)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
	}
	return items, nil
}

func readStruct(ctx context.Context, p thrift.TProtocol, depth int) (Struct, error) {
	s := Struct{}
	_, err := p.ReadStructBegin(ctx)
	for err == nil {
		_, kind, id, err := p.ReadFieldBegin(ctx)
		if err != nil {
			return nil, err
		} else if kind == thrift.STOP {
			return s, p.ReadStructEnd(ctx)
		}
		if s[id], err = read(ctx, p, kind, depth+1); err != nil {
			return nil, err
		}
		if err := p.ReadFieldEnd(ctx); err != nil {
			return nil, err
		}
	}
	return nil, err
}
