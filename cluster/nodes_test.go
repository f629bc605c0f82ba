package cluster

import (
	"encoding/gob"
	"reflect"
	"slices"
	"testing"

	"github.com/keel/keel/internal/portable"
)

// gob drops unexported fields in silence, so each one in a shipped type must be known to be set on the executor.
func TestShippedTypesLoseNoField(t *testing.T) {
	setOnArrival := []string{"cluster.divert.task"}
	registerTypes()
	seen := map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(of reflect.Type) {
		if seen[of] || reflect.PointerTo(of).Implements(reflect.TypeFor[gob.GobEncoder]()) {
			return
		}
		switch seen[of] = true; of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			walk(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				if name := of.String() + "." + field.Name; field.IsExported() {
					walk(field.Type)
				} else if field.Type.Size() > 0 && !slices.Contains(setOnArrival, name) {
					t.Errorf("%s would not travel", name)
				}
			}
		default:
		}
	}
	for _, value := range append(portable.Declared(), stage{}, report{}) {
		walk(reflect.TypeOf(value))
	}
}
