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
	if isRecord(goType) && (len(schema) != 1 || !readsItself(goType)) {
		positions, err := list.TryMap(membersOf(goType), func(m member) (int, error) { return m.locate(schema, goType) })
		return list.Filter(positions, func(position int) bool { return position >= 0 }), err
	}
	for position := range schema {
		positions = append(positions, position)
	}
	return positions, nil
}
