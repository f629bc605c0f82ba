package function

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/types"
)

func bindSchemaOfJSON(c Call) (Bound, error) {
	text, err := c.setting(0, types.String, types.Value{})
	if err != nil {
		return Bound{}, err
	}
	format, err := c.recordFormat(append([]string{"primitivesAsString", "prefersDecimal"}, jsonSyntaxOptions...)...)
	if err != nil {
		return Bound{}, err
	}
	root, ok := format.jsonParser().Parse(text.Text)
	if !ok {
		return Bound{}, fault.New("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", "%.200q is not JSON", text.Text)
	}
	return expand(expr.Lit(declaration(format.typeOfJSON(root))))
}

// typeOfJSON gives void for what it knows nothing of.
func (f recordFormat) typeOfJSON(v jsontext.Value) (t types.Type) {
	if jsontext.Null < v.Kind() && v.Kind() < jsontext.String && f.flag("primitivesasstring", false) {
		return types.String
	}
	switch v.Kind() {
	case jsontext.Boolean:
		return types.Boolean
	case jsontext.Integer:
		if _, err := strconv.ParseInt(v.Text(), 10, 64); err == nil {
			return types.Long
		}
		if digits := len(strings.TrimPrefix(v.Text(), "-")); digits <= types.MaxPrecision {
			return types.Decimal(digits, 0)
		}
		return types.Double
	case jsontext.Fraction, jsontext.NonFinite:
		if n, err := decimal.ParseExact(v.Text()); err == nil && f.flag("prefersdecimal", false) {
			return types.Decimal(max(n.Precision(), 1), n.Scale)
		}
		return types.Double
	case jsontext.String:
		if v.Text() != "" {
			return types.String
		}
	case jsontext.Array:
		for _, element := range v.Items() {
			t = widerJSONType(t, f.typeOfJSON(element))
		}
		return types.Array(t)
	case jsontext.Object:
		var fields []types.Field
		for key, member := range v.Items() {
			fields = append(fields, types.Field{Name: key, Type: f.typeOfJSON(member)})
		}
		return mergedByName(fields, widerJSONType)
	}
	return types.Void
}

func mergedByName(fields []types.Field, wider func(a, b types.Type) types.Type) types.Type {
	slices.SortStableFunc(fields, func(a, b types.Field) int { return strings.Compare(a.Name, b.Name) })
	var merged []types.Field
	for _, field := range fields {
		if last := len(merged) - 1; last >= 0 && merged[last].Name == field.Name {
			merged[last].Type = wider(merged[last].Type, field.Type)
		} else {
			merged = append(merged, field)
		}
	}
	return types.Struct(merged...)
}

func widerJSONType(a, b types.Type) types.Type {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == types.KindVoid || a.Equal(b):
		return b
	case a.IsNumeric() && b.Kind == types.KindDecimal:
		return widerDecimal(a, b)
	case a.IsNumeric() && b.IsNumeric():
		return types.Double
	case a.Kind == types.KindArray && b.Kind == a.Kind:
		return types.Array(widerJSONType(elementOf(a), elementOf(b)))
	case a.Kind == types.KindStruct && b.Kind == a.Kind:
		return mergedByName(slices.Concat(a.Fields, b.Fields), widerJSONType)
	}
	return types.String
}

// holdsNothing reports whether a type is made only of structs without fields, which Spark leaves out of a schema.
func holdsNothing(t types.Type) bool {
	holdsSomething := func(field types.Field) bool { return !holdsNothing(field.Type) }
	return t.IsNested() && !slices.ContainsFunc(t.Fields, holdsSomething)
}

var unquotedName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func declaredName(name string) string {
	if unquotedName.MatchString(name) {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// declaration spells a type that was found in JSON, as in STRUCT<id: BIGINT>.
func declaration(t types.Type) string {
	switch t.Kind {
	case types.KindVoid:
		return "STRING"
	case types.KindArray:
		return "ARRAY<" + declaration(elementOf(t)) + ">"
	case types.KindStruct:
		kept := list.Filter(t.Fields, func(field types.Field) bool { return !holdsNothing(field.Type) })
		return fmt.Sprintf("STRUCT<%s>", list.Join(list.Map(kept, func(field types.Field) string {
			return declaredName(field.Name) + ": " + declaration(field.Type)
		})))
	}
	return strings.ToUpper(t.String())
}

// widerDecimal returns the decimal that holds another number's values too, or double if there is none.
func widerDecimal(number, t types.Type) types.Type {
	exact := coerce.AsDecimal(number)
	scale := max(exact.Scale, t.Scale)
	precision := max(exact.Precision-exact.Scale, t.Precision-t.Scale) + scale
	if number.IsFloating() || precision > types.MaxPrecision {
		return types.Double
	}
	return types.Decimal(precision, scale)
}
