package goconv

import (
	"reflect"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

// Column converts between one Go type and vectors of its SQL type.
type Column struct {
	Type types.Type
	// Nullable is set if the Go type can stand for null.
	Nullable bool

	goType reflect.Type
	encode func([]reflect.Value) (*vector.Vector, error)
}

// ColumnOf fails for a Go type that has no SQL type.
func ColumnOf(goType reflect.Type) (Column, error) {
	e, err := encoderOf(goType, nil)
	kind := goType.Kind()
	nullable := kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map || isSQLNull(goType)
	return Column{Type: e.typ, Nullable: nullable, goType: goType, encode: e.encode}, err
}

// Encode returns a new vector of the values, among which the zero reflect.Value is null.
func (c Column) Encode(values []reflect.Value) (*vector.Vector, error) { return c.encode(values) }

// NewDecoder returns a function that copies one row of a flat vector into a new Go value.
func (c Column) NewDecoder(
	name string, zone *time.Location,
) (func(v *vector.Vector, row int) (reflect.Value, error), error) {
	decode, err := decoders{zone}.column(name, c.Type, c.goType)
	return func(v *vector.Vector, row int) (reflect.Value, error) {
		value := reflect.New(c.goType).Elem()
		return value, decode(v, row, value)
	}, err
}

// Fields returns the names and Go types of the columns that a struct stands for, or nothing for any other type.
func Fields(goType reflect.Type) (fields []reflect.StructField) {
	if isRecord(goType) {
		for _, m := range membersOf(goType) {
			fields = append(fields, reflect.StructField{Name: m.name, Type: m.typ, Index: m.index})
		}
	}
	return fields
}

// LostField returns a field, at any depth, that a value of the type loses on its way through a vector.
func LostField(goType reflect.Type) string {
	switch kind := goType.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map:
		return LostField(goType.Elem())
	case isRecord(goType):
		for field := range goType.Fields() {
			if !field.IsExported() && !field.Anonymous || field.Tag.Get("keel") == "-" {
				return field.Name
			} else if lost := LostField(field.Type); lost != "" {
				return lost
			}
		}
	}
	return ""
}
