package sqldriver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/types"
)

// appendJSON spells a value as a frame gives it in an any. database/sql has no nested values, and every Scanner and
// tool takes text.
func appendJSON(text []byte, t types.Type, value any) ([]byte, error) {
	switch {
	case value == nil:
		return append(text, "null"...), nil
	case t.Kind == types.KindArray:
		return appendArray(text, t.Fields[0].Type, value.([]any))
	case t.Kind == types.KindStruct:
		members := make([]member, len(t.Fields))
		for i, field := range value.([]any) {
			members[i] = member{t.Fields[i].Name, t.Fields[i].Type, field}
		}
		return appendObject(text, members)
	case t.Kind == types.KindMap:
		members, err := entriesOf(t, value)
		if err != nil {
			return nil, err
		}
		return appendObject(text, members)
	case t.Kind == types.KindVariant:
		return fmt.Append(text, value), nil
	case t.Kind == types.KindDecimal:
		digits, err := driverValue(t, value)
		return fmt.Append(text, digits), err
	}
	scalar, err := json.Marshal(jsonScalar(t, value))
	return append(text, scalar...), err
}

// jsonScalar gives text for what encoding/json refuses: numbers that are not finite, and years beyond 9999.
func jsonScalar(t types.Type, value any) any {
	switch value := value.(type) {
	case float32:
		return cmp.Or(nonFinite(float64(value)), any(value))
	case float64:
		return cmp.Or(nonFinite(value), any(value))
	case time.Time:
		return value.Format(timeLayouts[t.Kind])
	}
	return value
}

var timeLayouts = map[types.Kind]string{
	types.KindDate:         time.DateOnly,
	types.KindTimestamp:    time.RFC3339Nano,
	types.KindTimestampNTZ: "2006-01-02T15:04:05.999999",
}

// nonFinite returns Spark's name for a number, or nil if it is finite.
func nonFinite(f float64) any {
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	}
	return nil
}

func appendArray(text []byte, element types.Type, items []any) (_ []byte, err error) {
	text = append(text, '[')
	for i, item := range items {
		if i > 0 {
			text = append(text, ',')
		}
		if text, err = appendJSON(text, element, item); err != nil {
			return nil, err
		}
	}
	return append(text, ']'), nil
}

// member is a field of a struct, or an entry of a map.
type member struct {
	name  string
	typ   types.Type
	value any
}

func appendObject(text []byte, members []member) (_ []byte, err error) {
	text = append(text, '{')
	for i, m := range members {
		if i > 0 {
			text = append(text, ',')
		}
		if text, err = appendJSON(text, types.String, m.name); err != nil {
			return nil, err
		}
		if text, err = appendJSON(append(text, ':'), m.typ, m.value); err != nil {
			return nil, err
		}
	}
	return append(text, '}'), nil
}

// entriesOf names each entry by its key's JSON, and sorts them, since the order of a Go map changes from run to run.
func entriesOf(t types.Type, value any) ([]member, error) {
	// A frame gives a map as pairs if Go cannot hash its keys.
	pairs, _ := value.([]any)
	entries, _ := value.(map[any]any)
	for key, item := range entries {
		pairs = append(pairs, []any{key, item})
	}
	members := make([]member, len(pairs))
	for i, pair := range pairs {
		key, err := appendJSON(nil, t.Fields[0].Type, pair.([]any)[0])
		if err != nil {
			return nil, err
		}
		members[i] = member{string(key), t.Fields[1].Type, pair.([]any)[1]}
		if key[0] == '"' {
			if err := json.Unmarshal(key, &members[i].name); err != nil {
				return nil, err
			}
		}
	}
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	return members, nil
}
