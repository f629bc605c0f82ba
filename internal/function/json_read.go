package function

import (
	"encoding/base64"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

// bindFromJSON sees no schema among the arguments, as the analyzer has made it the call's target.
func bindFromJSON(c Call) (Bound, error) {
	t := c.Target
	if !t.IsNested() && t.Kind != types.KindVariant {
		return Bound{}, fault.New("DATATYPE_MISMATCH.INVALID_JSON_SCHEMA",
			"the schema must be a struct, an array, a map or a variant, not %s", t)
	}
	if !hasStringKeys(t) {
		return Bound{}, fault.New("DATATYPE_MISMATCH.INVALID_JSON_MAP_KEY_TYPE", "the keys of the maps in %s must be strings",
			t)
	}
	format, err := c.recordFormat(slices.Concat(jsonSyntaxOptions, readingOptions)...)
	if err != nil {
		return Bound{}, err
	}
	return c.readingRecords(format, func() recordReader {
		parser := format.jsonParser()
		return func(text string) (types.Value, bool) {
			root, ok := parser.Parse(text)
			switch {
			case !ok || root.Kind() == jsontext.Null && t.Kind != types.KindVariant:
				return types.Value{}, strings.TrimSpace(text) == ""
			case root.Kind() == jsontext.Object && t.Kind == types.KindArray && elementOf(t).Kind == types.KindStruct:
				element, sound := format.readJSON(root, elementOf(t))
				return types.NestedValue(element), sound
			}
			return format.readJSON(root, t)
		}
	})
}

var jsonSyntaxOptions = []string{"allowUnquotedControlChars", "allowNonNumericNumbers", "allowNumericLeadingZeros"}

func (f recordFormat) jsonParser() *jsontext.Parser {
	return &jsontext.Parser{
		NonFinite:    f.flag("allownonnumericnumbers", true),
		Controls:     f.flag("allowunquotedcontrolchars", false),
		LeadingZeros: f.flag("allownumericleadingzeros", false),
	}
}

func hasStringKeys(t types.Type) bool {
	return (t.Kind != types.KindMap || t.Fields[0].Type.Kind == types.KindString) &&
		!slices.ContainsFunc(t.Fields, func(field types.Field) bool { return !hasStringKeys(field.Type) })
}

// readJSON converts a value. A struct has null for a field that does not convert, and anything else is null as a whole.
func (f recordFormat) readJSON(v jsontext.Value, t types.Type) (_ types.Value, sound bool) {
	switch {
	case t.Kind == types.KindVariant:
		held, err := v.AppendVariant(nil, new(variant.Builder))
		return types.Value{Valid: err == nil, Text: string(held)}, err == nil
	case v.Kind() == jsontext.Null:
		return types.Value{}, true
	case t.Kind == types.KindStruct && v.Kind() == jsontext.Object:
		return f.readJSONFields(v, t.Fields)
	case t.Kind == types.KindArray && v.Kind() == jsontext.Array, t.Kind == types.KindMap && v.Kind() == jsontext.Object:
		return f.readJSONItems(v, t)
	}
	if value, ok := f.readJSONScalar(v, t); ok {
		return value, true
	}
	return types.Value{}, false
}

func (f recordFormat) readJSONFields(object jsontext.Value, fields []types.Field) (types.Value, bool) {
	values, sound := make([]types.Value, len(fields)), true
	for key, member := range object.Items() {
		if i := slices.IndexFunc(fields, func(field types.Field) bool { return field.Name == key }); i >= 0 {
			value, ok := f.readJSON(member, fields[i].Type)
			sound = sound && ok
			if ok || value.Valid {
				values[i] = value
			}
		}
	}
	return types.NestedValue(values...), sound
}

func (f recordFormat) readJSONItems(v jsontext.Value, t types.Type) (types.Value, bool) {
	var items []types.Value
	sound := true
	for key, item := range v.Items() {
		value, ok := f.readJSON(item, t.Fields[len(t.Fields)-1].Type)
		if !ok && !value.Valid {
			return value, false
		}
		if t.Kind == types.KindMap {
			items = append(items, types.TextValue(key))
		}
		items = append(items, value)
		sound = sound && ok
	}
	return types.NestedValue(items...), sound
}

func (f recordFormat) readJSONScalar(v jsontext.Value, t types.Type) (types.Value, bool) {
	kind, text := v.Kind(), v.Text()
	isNumber := kind == jsontext.Integer || kind == jsontext.Fraction
	switch {
	case t.Kind == types.KindString && kind != jsontext.String:
		return types.TextValue(string(v.Append(nil))), true
	case t.Kind == types.KindBoolean:
		return types.BoolValue(text == "true"), kind == jsontext.Boolean
	case t.IsIntegral():
		n, err := strconv.ParseInt(text, 10, byInteger(t, 9, 16, 32, 64))
		if t.Kind == types.KindByte { // Spark takes an unsigned byte too
			return types.IntValue(int64(int8(n))), err == nil && kind == jsontext.Integer && n >= math.MinInt8
		}
		return types.IntValue(n), err == nil && kind == jsontext.Integer
	case t.IsFloating():
		x, _ := strconv.ParseFloat(text, byFloat(t, 32, 64))
		if text == "-0" { // an integer, which has one zero
			x = 0
		}
		return types.FloatValue(x), isNumber || jsontext.IsNonFinite(text)
	case t.Kind == types.KindTimestamp && kind == jsontext.Integer:
		seconds, err := strconv.ParseInt(text, 10, 44)
		return types.IntValue(seconds * calendar.Second), err == nil
	case t.Kind == types.KindBinary:
		decoded, err := base64.StdEncoding.DecodeString(text)
		return types.TextValue(string(decoded)), err == nil && kind == jsontext.String
	case kind == jsontext.String || isNumber && t.Kind == types.KindDecimal:
		return f.readText(text, t)
	}
	return types.Value{}, false
}
