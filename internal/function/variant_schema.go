package function

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

func variantAggregates() []Aggregate {
	return []Aggregate{
		defineAggregate("schema_of_variant_agg(variant): the type that holds what all the variants do.",
			1, 1, bindSchemaOfVariants),
	}
}

// uuidInVariant stands in a variant's schema for a type that SQL lacks.
var uuidInVariant = types.Type{Kind: types.KindBinary, Precision: annotation.UUIDBytes}

func appendVariantSchema(text []byte, held string) ([]byte, error) {
	return append(text, variantDeclaration(typeOfVariant(variant.Of(held)))...), nil
}

func typeOfVariant(v variant.Value) (t types.Type) {
	switch {
	case v.IsUUID():
		return uuidInVariant
	case !v.IsNested():
		t, _ = v.Scalar()
		return t
	}
	items := v.Items()
	if v.Kind() == types.KindArray {
		for i := range items.Len {
			t = widerVariantType(t, typeOfVariant(items.At(i)))
		}
		return types.Array(t)
	}
	fields := make([]types.Field, items.Len)
	for i := range fields {
		fields[i] = types.Field{Name: items.Key(i), Type: typeOfVariant(items.At(i))}
	}
	return mergedByName(fields, widerVariantType)
}

func widerVariantType(a, b types.Type) types.Type {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == types.KindVoid || a.Equal(b):
		return b
	case a.Kind == types.KindArray && b.Kind == a.Kind:
		return types.Array(widerVariantType(elementOf(a), elementOf(b)))
	case a.Kind == types.KindStruct && b.Kind == a.Kind:
		return mergedByName(slices.Concat(a.Fields, b.Fields), widerVariantType)
	case a.IsDatetime() && b.IsDatetime():
		common, _ := coerce.ANSI.Common(a, b)
		return common
	case a.IsNumeric() && b.IsFloating():
		return b
	case a.IsNumeric() && b.Kind == types.KindDecimal:
		return widerDecimal(a, b)
	}
	return types.Variant
}

// variantDeclaration spells a type that was found in variants, as in OBJECT<id: BIGINT>.
func variantDeclaration(t types.Type) string {
	switch {
	case t.Equal(uuidInVariant):
		return "UUID"
	case t.Kind == types.KindArray:
		return "ARRAY<" + variantDeclaration(elementOf(t)) + ">"
	case t.Kind == types.KindStruct:
		return "OBJECT<" + list.Join(list.Map(t.Fields, func(field types.Field) string {
			return declaredName(field.Name) + ": " + variantDeclaration(field.Type)
		})) + ">"
	}
	return strings.ToUpper(t.String())
}

// bindSchemaOfVariants keeps each group's distinct types, as JSON, and merges them at the end.
func bindSchemaOfVariants(c Call) (BoundAggregate, error) {
	if kind := c.Args[0].Type.Kind; kind != types.KindVariant && kind != types.KindVoid {
		return BoundAggregate{}, c.unexpected(0, "variant")
	}
	bound := countingValues(types.String, mergeVariantTypes, types.String)
	newBag := bound.NewPartial
	bound.Args = []types.Type{types.Variant}
	bound.NewPartial = func(scope *memory.Scope) Accumulator {
		return variantTyper{newBag(scope), vector.New(types.String)}
	}
	return bound, nil
}

// variantTyper gives an accumulator the types of variants.
type variantTyper struct {
	Accumulator
	encoded vec
}

func (v variantTyper) Update(groups []int32, args []vec, n int) error {
	v.encoded.Reset(n)
	v.encoded.AddNulls(args[0].Nulls)
	var last types.Type
	var text string
	for row, held := range vector.Values[string](args[0])[:n] {
		if args[0].IsNull(row) {
			continue
		}
		if t := typeOfVariant(variant.Of(held)); text == "" || !t.Equal(last) {
			encoded, _ := json.Marshal(t) // it is plain data
			last, text = t, memory.View(encoded)
		}
		vector.Values[string](v.encoded)[row] = text
	}
	return v.Accumulator.Update(groups, []vec{v.encoded}, n)
}

func mergeVariantTypes(out vec, spans []vector.Span, columns []vec) error {
	for group, span := range spans {
		var merged types.Type
		for _, encoded := range vector.Values[string](columns[0])[span.Start:][:span.Len] {
			var t types.Type
			if err := json.Unmarshal([]byte(encoded), &t); err != nil {
				return err
			}
			merged = widerVariantType(merged, t)
		}
		vector.Values[string](out)[group] = variantDeclaration(merged)
	}
	return nil
}
