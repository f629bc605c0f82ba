package goconv

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

// Value converts one Go value.
func Value(value any) (types.Type, types.Value, error) {
	if value == nil {
		return types.Void, types.Value{}, nil
	}
	v, err := encodeAll(reflect.TypeOf(value), []reflect.Value{reflect.ValueOf(value)})
	if err != nil {
		return types.Void, types.Value{}, err
	}
	return v.Type, v.Value(0), nil
}

// Encode copies rows into batches. A struct, or a pointer to one, gives a column for each field. Any other type
// gives one column, called "value".
func Encode[T any](rows []T) (types.Schema, []*vector.Batch, error) {
	goType := reflect.TypeFor[T]()
	e, err := encoderOf(goType, nil)
	if err != nil {
		return nil, nil, err
	}
	schema := types.Schema{{Name: "value", Type: e.typ}}
	if e.typ.Kind == types.KindStruct {
		schema = e.typ.Fields
	}
	var batches []*vector.Batch
	var values []reflect.Value
	for chunk := range slices.Chunk(rows, vector.BatchRows) {
		values = appendElements(values[:0], reflect.ValueOf(chunk))
		v, err := e.encode(values)
		if err != nil {
			return nil, nil, err
		}
		batch := &vector.Batch{Columns: []*vector.Vector{v}, Len: len(chunk)}
		if e.typ.Kind == types.KindStruct {
			batch.Columns = v.Children
		}
		batches = append(batches, batch)
	}
	return schema, batches, nil
}

func encodeAll(t reflect.Type, values []reflect.Value) (*vector.Vector, error) {
	e, err := encoderOf(t, nil)
	if err != nil {
		return nil, err
	}
	return e.encode(values)
}

// encoder makes a new vector of Go values of one type, among which the zero reflect.Value is null.
type encoder struct {
	typ    types.Type
	encode func(values []reflect.Value) (*vector.Vector, error)
}

func encoderOf(t reflect.Type, enclosing []reflect.Type) (encoder, error) {
	if slices.Contains(enclosing, t) {
		return encoder{}, fmt.Errorf("the Go type %s contains itself, which no SQL type can", t)
	}
	enclosing = append(enclosing, t)
	switch kind := t.Kind(); {
	case t == durationType:
		return leaf(types.DayTimeInterval, func(v reflect.Value) int64 { return time.Duration(v.Int()).Microseconds() }), nil
	case isTime(t):
		return fallibleLeaf(types.Timestamp, microsOf), nil
	case isBytes(t):
		return leaf(types.Binary, bytesOf), nil
	case isSQLNull(t):
		return nullable(t.Field(0).Type, enclosing, func(v reflect.Value) reflect.Value {
			if !v.Field(1).Bool() {
				return reflect.Value{}
			}
			return v.Field(0)
		})
	case kind == reflect.Pointer:
		return nullable(t.Elem(), enclosing, reflect.Value.Elem)
	case kind == reflect.Slice || kind == reflect.Array:
		element, err := encoderOf(t.Elem(), enclosing)
		return arrayEncoder(element), err
	case kind == reflect.Map:
		return mapEncoder(t, enclosing)
	case kind == reflect.Struct:
		return structEncoder(t, enclosing)
	}
	if e, ok := basicEncoders[t.Kind()]; ok {
		return e, nil
	}
	return encoder{}, fmt.Errorf("the Go type %s has no SQL type", t)
}

// An unsigned integer takes the next wider type, as it does when Spark reads one from Parquet.
var basicEncoders = map[reflect.Kind]encoder{
	reflect.Bool:    leaf(types.Boolean, reflect.Value.Bool),
	reflect.Int8:    leaf(types.Byte, signed[int8]),
	reflect.Int16:   leaf(types.Short, signed[int16]),
	reflect.Int32:   leaf(types.Int, signed[int32]),
	reflect.Int64:   leaf(types.Long, signed[int64]),
	reflect.Int:     leaf(types.Long, signed[int64]),
	reflect.Uint8:   leaf(types.Short, unsigned[int16]),
	reflect.Uint16:  leaf(types.Int, unsigned[int32]),
	reflect.Uint32:  leaf(types.Long, unsigned[int64]),
	reflect.Uint64:  leaf(types.Decimal(20, 0), unsignedDigits),
	reflect.Uint:    leaf(types.Decimal(20, 0), unsignedDigits),
	reflect.Float32: leaf(types.Float, func(v reflect.Value) float32 { return float32(v.Float()) }),
	reflect.Float64: leaf(types.Double, reflect.Value.Float),
	reflect.String:  leaf(types.String, reflect.Value.String),
}

func signed[T int8 | int16 | int32 | int64](v reflect.Value) T { return T(v.Int()) }

func unsigned[T int16 | int32 | int64](v reflect.Value) T { return T(v.Uint()) }

func unsignedDigits(v reflect.Value) decimal.Int128 { return decimal.Int128{Low: v.Uint()} }

func bytesOf(v reflect.Value) string {
	if v.Kind() == reflect.Array && !v.CanAddr() {
		addressable := reflect.New(v.Type()).Elem()
		addressable.Set(v)
		v = addressable
	}
	return string(v.Bytes())
}

func microsOf(v reflect.Value) (int64, error) {
	if v.Type() != timeType {
		v = v.Convert(timeType)
	}
	t, _ := reflect.TypeAssert[time.Time](v)
	if t.Before(time.UnixMicro(math.MinInt64)) || t.After(time.UnixMicro(math.MaxInt64)) {
		return 0, fmt.Errorf("the time %s is outside the range of a timestamp", t)
	}
	return t.UnixMicro(), nil
}

// newVector returns a vector for the values with its nulls marked. A nil slice or map is null.
func newVector(t types.Type, values []reflect.Value) *vector.Vector {
	v := vector.New(t)
	v.Reset(len(values))
	for row, value := range values {
		if kind := value.Kind(); kind == reflect.Invalid || (kind == reflect.Slice || kind == reflect.Map) && value.IsNil() {
			v.OwnNulls()[row] = true
		}
	}
	return v
}

func leaf[T any](t types.Type, read func(reflect.Value) T) encoder {
	return fallibleLeaf(t, func(v reflect.Value) (T, error) { return read(v), nil })
}

func fallibleLeaf[T any](t types.Type, read func(reflect.Value) (T, error)) encoder {
	return encoder{t, func(values []reflect.Value) (v *vector.Vector, err error) {
		v = newVector(t, values)
		out := vector.Values[T](v)
		for row := 0; row < len(values) && err == nil; row++ {
			if !v.IsNull(row) {
				out[row], err = read(values[row])
			}
		}
		return v, err
	}}
}

// parts returns a part of each value, and null for null.
func parts(values []reflect.Value, part func(reflect.Value) reflect.Value) []reflect.Value {
	return list.Map(values, func(v reflect.Value) reflect.Value {
		if !v.IsValid() {
			return v
		}
		return part(v)
	})
}

func nullable(inner reflect.Type, enclosing []reflect.Type, unwrap func(reflect.Value) reflect.Value) (encoder, error) {
	e, err := encoderOf(inner, enclosing)
	encode := func(values []reflect.Value) (*vector.Vector, error) { return e.encode(parts(values, unwrap)) }
	return encoder{e.typ, encode}, err
}

func appendElements(elements []reflect.Value, slice reflect.Value) []reflect.Value {
	for i := range slice.Len() {
		elements = append(elements, slice.Index(i))
	}
	return elements
}

// newList returns a vector of arrays or maps with its spans set, for the caller to give it children.
func newList(t types.Type, values []reflect.Value) (*vector.Vector, error) {
	v, total := newVector(t, values), 0
	for row, value := range values {
		if v.IsNull(row) {
			continue
		}
		if value.Len() > vector.MaxRows-total {
			return nil, fmt.Errorf("one column in memory holds at most %d values", vector.MaxRows)
		}
		vector.Values[vector.Span](v)[row] = vector.Span{Start: int32(total), Len: int32(value.Len())}
		total += value.Len()
	}
	return v, nil
}

func arrayEncoder(element encoder) encoder {
	t := types.Array(element.typ)
	return encoder{t, func(values []reflect.Value) (*vector.Vector, error) {
		v, err := newList(t, values)
		if err != nil {
			return nil, err
		}
		var elements []reflect.Value
		for _, value := range list.Filter(values, reflect.Value.IsValid) {
			elements = appendElements(elements, value)
		}
		v.Children[0], err = element.encode(elements)
		return v, err
	}}
}

func mapEncoder(goType reflect.Type, enclosing []reflect.Type) (encoder, error) {
	key, err := encoderOf(goType.Key(), enclosing)
	if err != nil {
		return encoder{}, err
	}
	item, err := encoderOf(goType.Elem(), enclosing)
	t := types.Map(key.typ, item.typ)
	return encoder{t, func(values []reflect.Value) (*vector.Vector, error) {
		v, err := newList(t, values)
		if err != nil {
			return nil, err
		}
		var keys, items []reflect.Value
		for _, value := range list.Filter(values, reflect.Value.IsValid) {
			for k, item := range value.Seq2() {
				keys, items = append(keys, k), append(items, item)
			}
		}
		if v.Children[0], err = key.encode(keys); err != nil {
			return nil, err
		}
		if v.Children[0].Nulls != nil {
			return nil, fmt.Errorf("a %s has a null key, which a SQL map cannot", goType)
		}
		if v.Children[1], err = item.encode(items); err != nil {
			return nil, err
		}
		sortEntries(v)
		return v, nil
	}}, err
}

// sortEntries puts each map's entries in the order of their keys, since Go's order changes from run to run.
func sortEntries(maps *vector.Vector) {
	keys := maps.Children[0]
	order := vector.Sequence(nil, 0, keys.Len)
	byKey := func(a, b int32) int { return kernel.Compare(keys, int(a), keys, int(b)) }
	for _, span := range vector.Values[vector.Span](maps) {
		slices.SortFunc(order[span.Start:][:span.Len], byKey)
	}
	for i, child := range maps.Children {
		maps.Children[i] = vector.New(child.Type)
		maps.Children[i].Gather(child, order)
	}
}

func structEncoder(goType reflect.Type, enclosing []reflect.Type) (encoder, error) {
	members := membersOf(goType)
	if len(members) == 0 && goType.NumField() > 0 {
		return encoder{}, fmt.Errorf("the Go type %s has no exported field", goType)
	}
	t, encoders := types.Struct(), make([]encoder, len(members))
	for i, m := range members {
		var err error
		if encoders[i], err = encoderOf(m.typ, enclosing); err != nil {
			return encoder{}, fmt.Errorf("field %s: %w", m.name, err)
		}
		t.Fields = append(t.Fields, types.Field{Name: m.name, Type: encoders[i].typ})
	}
	return encoder{t, func(values []reflect.Value) (v *vector.Vector, err error) {
		v = vector.New(t)
		v.WrapBytes(nil, len(values), newVector(types.Boolean, values).Nulls)
		for i, m := range members {
			fields := parts(values, func(v reflect.Value) reflect.Value { return v.FieldByIndex(m.index) })
			if v.Children[i], err = encoders[i].encode(fields); err != nil {
				return nil, fmt.Errorf("field %s: %w", m.name, err)
			}
		}
		return v, nil
	}}, nil
}
