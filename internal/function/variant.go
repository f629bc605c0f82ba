package function

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

func variantScalars() []Scalar {
	return []Scalar{
		define("parse_json(json): the text as a variant.", taking(1, 1, bindParseJSON)),
		define("try_parse_json(json): the text as a variant, or null if it is not JSON.", taking(1, 1, bindParseJSON)),
		define("to_variant_object(x): a struct, an array or a map with string keys as a variant.",
			taking(1, 1, bindToVariantObject)),
		define("variant_get(variant, path[, type]): the part at a path such as '$.orders[0].id', cast to a type such as "+
			"'int', or null if there is none. The operator v:orders[0].id gives it as a variant.",
			taking(2, 2, bindVariantGet)),
		define("try_variant_get(variant, path[, type]): variant_get, with null for what does not convert.",
			taking(2, 2, bindVariantGet)),
		hidden("variant path", taking(3, 3, bindVariantPath)),
		define("is_variant_null(variant): whether it holds JSON's null, which is not SQL's.",
			exactlyOf(Bound{Kernel: markVariantNulls}.nullAware(), types.Boolean, types.Variant)),
		define("schema_of_variant(variant): the type of what it holds, such as OBJECT<id: BIGINT>.",
			exactlyOf(spelling1(orFail, appendVariantSchema).infallible(), types.String, types.Variant)),
		hidden("variant items", exactlyOf(perWorker(variantItems), types.Array(variantItem), types.Variant)),
	}
}

var errNotJSON = &problem{"MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
	"$1 is not JSON, or has a key twice in one object; try_parse_json gives null instead"}

func bindParseJSON(c Call) (Bound, error) {
	return exactlyOf(perWorker(func() Bound {
		parser := jsontext.Parser{OnlyDoubleQuotes: true}
		var builder variant.Builder
		return spelling1(c.policy(), func(held []byte, json string) ([]byte, error) {
			value, ok := parser.Parse(json)
			if !ok {
				return nil, errNotJSON
			}
			held, err := value.AppendVariant(held, &builder)
			if variant.IsDuplicateKey(err) {
				return nil, errNotJSON
			}
			return held, err
		})
	}), types.Variant, types.String)(c)
}

func bindToVariantObject(c Call) (Bound, error) {
	t := c.Args[0].Type
	if !t.IsNested() || !coerce.FitsVariant(t) {
		return Bound{}, fault.New("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION",
			"to_variant_object takes a struct, an array or a map with string keys and no interval or time, not %s", t)
	}
	return toVariant(orFail).typed(types.Variant, t)
}

func parseVariantPath(text string) (variant.Path, error) {
	path, ok := variant.ParsePath(text)
	if !ok {
		return nil, fault.New("INVALID_VARIANT_GET_PATH", "%.200q is not a path such as $.orders[0]['unit price']", text)
	}
	return path, nil
}

// bindVariantGet sees no type among the arguments, as the analyzer has made it the call's target.
func bindVariantGet(c Call) (Bound, error) {
	if kind := c.Args[0].Type.Kind; kind != types.KindVariant && kind != types.KindVoid {
		return Bound{}, c.unexpected(0, "variant")
	}
	if !coerce.FitsVariant(c.Target) || c.Target.Contains(types.KindVoid) {
		return Bound{}, fault.New("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", "a variant cannot be cast to %s", c.Target)
	}
	bound := caster{c.policy(), c.Zone}.fromVariant(c.Target)
	if path, isConstant := c.constant(1, types.String); !isConstant {
		bound.Fallible = true
	} else if _, err := parseVariantPath(path.Text); err != nil {
		return Bound{}, err
	}
	return c.signature(bound, c.Target, types.Variant, types.String)
}

// bindVariantPath binds the operator, whose last argument only names its result.
func bindVariantPath(c Call) (Bound, error) {
	if c.Args[0].Type.Kind == types.KindVoid {
		return Bound{}, c.unexpected(0, "variant")
	}
	named := c.Args[2].Type
	c.Args, c.Target = c.Args[:2], types.Variant
	bound, err := bindVariantGet(c)
	bound.Args = append(bound.Args, named)
	return bound.consuming(1), err
}

func markVariantNulls(out vec, args []vec) error {
	marks := vector.Values[bool](out)
	for row, held := range vector.Values[string](args[0]) {
		marks[row] = !args[0].IsNull(row) && variant.Of(held).Kind() == types.KindVoid
	}
	return nil
}

// variantItem is a row of variant_explode.
var variantItem = types.Struct(types.Field{Name: "pos", Type: types.Int}, types.Field{Name: "key", Type: types.String},
	types.Field{Name: "value", Type: types.Variant})

func variantItems() Bound {
	var builder variant.Builder
	return Bound{Kernel: func(out vec, args []vec) error {
		lists := make([]types.Value, out.Len)
		err := orFail.eachRow(out, args, func(row int) error {
			v := variant.Of(vector.Values[string](args[0])[row])
			if !v.IsNested() {
				return nil
			}
			items := v.Items()
			lists[row] = types.NestedValue(make([]types.Value, items.Len)...)
			for i := range items.Len {
				var key types.Value
				if v.Kind() == types.KindStruct {
					key = types.TextValue(items.Key(i))
				}
				value, err := detached(&builder, items.At(i))
				if err != nil {
					return err
				}
				lists[row].Items[i] = types.NestedValue(types.IntValue(int64(i)), key, value)
			}
			return nil
		})
		out.View(vector.FromValues(out.Type, lists...), 0, len(lists))
		return err
	}}
}
