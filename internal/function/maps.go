package function

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/types"
)

func mapScalars() []Scalar {
	return []Scalar{
		define("map(key, value, ...): a map of the entries.", bindMapOf),
		define("map_from_arrays(keys, values): a map of two arrays of one length.", onArray(2, bindMapFromArrays)),
		define("map_from_entries(entries): a map of an array of structs, each a key and a value.",
			onArray(1, bindMapFromEntries)),
		define("map_concat(map, ...): the entries of all the maps.", bindMapConcat),
		define("map_keys(map): an array of the keys.", onMap(1, mapPart(0))),
		define("map_values(map): an array of the values.", onMap(1, mapPart(1))),
		define("map_entries(map): an array of structs, each a key and a value.", onMap(1, bindMapEntries)),
		define("map_contains_key(map, key): whether the map has the key.", onMap(2, bindContainsKey)),
	}
}

func bindContainsKey(c Call, t types.Type) (Bound, error) {
	_, err := c.holding(t, c.Args[1].Type, "MAP_FUNCTION_DIFF_TYPES")
	return Bound{Expansion: new(expr.Call("array_contains", expr.Call("map_keys", argument(0)), argument(1)))}, err
}

// mapping returns the map type as which an argument is taken.
func (c Call) mapping(index int) (types.Type, error) {
	switch t := c.Args[index].Type; t.Kind {
	case types.KindMap:
		return t, nil
	case types.KindVoid:
		return types.Map(t, t), nil
	}
	return types.Void, c.unexpected(index, "map")
}

// onMap has bind see only calls of n arguments, of which the first is a map.
func onMap(n int, bind func(Call, types.Type) (Bound, error)) binder {
	return taking(n, n, func(c Call) (Bound, error) {
		t, err := c.mapping(0)
		if err != nil {
			return Bound{}, err
		}
		return bind(c, t)
	})
}

// makingMap types a bound call whose result is a map with new keys, and has it check them.
func (c Call) makingMap(bound Bound, key, value types.Type, params ...types.Type) (Bound, error) {
	if !coerce.Orderable(key) {
		return Bound{}, c.mismatch("INVALID_MAP_KEY_TYPE", "the key of a map cannot hold a map")
	}
	if inner := bound; inner.NewHigherOrder != nil {
		bound.NewHigherOrder = func(lambdas []Lambda) Kernel {
			return c.keyChecker().checking(inner.NewHigherOrder(lambdas))
		}
	} else {
		bound.Kernel = nil
		bound.NewKernel = func(position *Position) Kernel { return c.keyChecker().checking(inner.KernelFor(position)) }
	}
	return c.signature(bound.fallible(), types.Map(key, value), params...)
}

func bindMapOf(c Call) (Bound, error) {
	if len(c.Args)%2 != 0 {
		return Bound{}, fault.New("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "map takes keys and values in pairs")
	}
	var parts [2][]any
	var partTypes [2][]types.Type
	for i, arg := range c.Args {
		parts[i%2] = append(parts[i%2], argument(i))
		partTypes[i%2] = append(partTypes[i%2], arg.Type)
	}
	for i, class := range []string{"CREATE_MAP_KEY_DIFF_TYPES", "CREATE_MAP_VALUE_DIFF_TYPES"} {
		if _, ok := c.rules().Common(partTypes[i]...); !ok {
			return Bound{}, c.mismatch(class, "the keys, and the values, must each have a common type")
		}
	}
	return expand(expr.Call("map_from_arrays", expr.Call("array", parts[0]...), expr.Call("array", parts[1]...)))
}

var errUnevenArrays = &problem{"MAP_KEY_VALUE_DIFF_SIZES", "the keys $1 and the values $2 differ in number"}

func bindMapFromArrays(c Call, keys types.Type) (Bound, error) {
	values, err := c.array(1)
	if err != nil {
		return Bound{}, err
	}
	return c.makingMap(Bound{NewKernel: func(*Position) Kernel {
		var z zipper
		return func(out vec, args []vec) error {
			if _, err := z.zip(out, args); err != nil {
				return err
			}
			copy(out.Children, z.columns)
			return orFail.eachRow(out, args, func(row int) error {
				if spansOf(args[0])[row].Len != spansOf(args[1])[row].Len {
					return errUnevenArrays
				}
				return nil
			})
		}
	}}, elementOf(keys), elementOf(values), keys, values)
}

func bindMapFromEntries(c Call, t types.Type) (Bound, error) {
	entry := elementOf(t)
	if entry.Kind != types.KindStruct || len(entry.Fields) != 2 {
		return Bound{}, c.unexpected(0, "array of structs of two fields")
	}
	return c.makingMap(Bound{Kernel: func(out vec, args []vec) error {
		entries := args[0].Children[0]
		copy(out.Children, entries.Children)
		return orFail.eachRow(out, args, func(row int) error {
			if spansOf(out)[row] = spansOf(args[0])[row]; hasNull(entries, spansOf(out)[row]) {
				return errNull
			}
			return nil
		})
	}}, entry.Fields[0].Type, entry.Fields[1].Type, t)
}

func bindMapConcat(c Call) (Bound, error) {
	if len(c.Args) == 0 {
		return expand(literalOf(types.Map(types.String, types.String), types.NestedValue()))
	}
	t, ok := c.rules().Common(c.argTypes()...)
	if !ok || t.Kind != types.KindMap {
		return Bound{}, c.mismatch("MAP_CONCAT_DIFF_TYPES", "the arguments must be maps with a common type")
	}
	return c.makingMap(arranging(chainSources, c.positions()...), t.Fields[0].Type, t.Fields[1].Type, c.forAll(t)...)
}

func mapPart(child int) func(Call, types.Type) (Bound, error) {
	return func(_ Call, t types.Type) (Bound, error) {
		return Bound{Kernel: func(out vec, args []vec) error {
			copy(spansOf(out), spansOf(args[0]))
			out.Children[0] = args[0].Children[child]
			return nil
		}}.typed(types.Array(t.Fields[child].Type), t)
	}
}

func bindMapEntries(_ Call, t types.Type) (Bound, error) {
	return Bound{Kernel: func(out vec, args []vec) error {
		copy(spansOf(out), spansOf(args[0]))
		setRecords(out.Children[0], args[0].Children[0].Len, args[0].Children...)
		return nil
	}}.typed(types.Array(types.Struct(t.Fields...)), t)
}
