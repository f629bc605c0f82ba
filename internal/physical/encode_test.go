package physical

import (
	"encoding/gob"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/internal/physical/portable"
)

// gob drops unexported fields in silence, so each one in a shipped type must be known to be of no use on an executor.
func TestShippedTypesLoseNoField(t *testing.T) {
	staysBehind := []string{
		"node.source", "node.earlier", "node.estimate", "node.measured", "input.rows", "input.pieces", "input.filling",
		"outcome.rows", "sampleSink.sampler", "writeSink.pending", "iceberg.deletedPositions.shared",
	}
	seen := map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(of reflect.Type) {
		if seen[of] || reflect.PointerTo(of).Implements(reflect.TypeFor[gob.GobEncoder]()) {
			return
		}
		seen[of] = true
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			walk(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				name := strings.TrimPrefix(of.String(), "physical.") + "." + field.Name
				if field.IsExported() {
					walk(field.Type)
				} else if field.Type.Size() > 0 && !slices.Contains(staysBehind, name) {
					t.Errorf("%s would not travel", name)
				}
			}
		default:
		}
	}
	for _, value := range append(portable.Declared(), work{}, outcome{}) {
		walk(reflect.TypeOf(value))
	}
}
