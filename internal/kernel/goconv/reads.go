package goconv

import (
	"reflect"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// Reads returns the positions of the columns that a [Decoder] of the Go type takes.
func Reads(schema types.Schema, goType reflect.Type) (positions []int, _ error) {
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	if isRecord(goType) {
		return list.TryMap(membersOf(goType), func(m member) (int, error) { return match(m.name, schema, goType) })
	}
	for position := range schema {
		positions = append(positions, position)
	}
	return positions, nil
}
