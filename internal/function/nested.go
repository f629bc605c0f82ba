package function

import (
	"slices"
	"strconv"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

// The functions here make structs and arrays of values, and read the parts of structs, arrays and maps.

func accessScalars() []Scalar {
	return []Scalar{
		operator("getitem", "x[key]: an array's element, counted from 0, a map's value or a struct's field.",
			taking(2, 2, bindAccess)),
		operator("getfield", "x.name: a struct's field, that field of each struct in an array, or a map's value.",
			taking(2, 2, bindAccess)),
		define("struct(x, ...): a struct of the values.", bindUnnamedStruct),
		define("named_struct(name, x, ...): a struct of the values, under the names.", bindNamedStruct),
		define("array(x, ...): an array of the values.", bindArrayOf),
	}
}

func bindAccess(c Call) (Bound, error) {
	switch t, key := c.Args[0].Type, c.Args[1].Type; {
	case t.Kind == types.KindVoid:
		return expand(expr.Lit(nil))
	case t.Kind == types.KindStruct:
		return bindField(c, t)
	case t.Kind == types.KindMap:
		if !coerce.Orderable(t.Fields[0].Type) {
			return Bound{}, c.mismatch("INVALID_ORDERING_TYPE", "keys of this type cannot be compared")
		}
		if err := c.checkDottedKey(t.Fields[0].Type); err != nil {
			return Bound{}, err
		}
		return c.signature(pickingChild(orFail, 1, findKey), t.Fields[1].Type, t, t.Fields[0].Type)
	case t.Kind != types.KindArray:
		return Bound{}, fault.New("INVALID_EXTRACT_BASE_FIELD_TYPE", "a value of type %s has no fields or elements", t)
	case key.Kind == types.KindString && t.Fields[0].Type.Kind == types.KindStruct:
		return bindField(c, t.Fields[0].Type)
	case !key.IsIntegral() && key.Kind != types.KindVoid:
		return Bound{}, c.unexpected(1, "int")
	default:
		bound := pickingChild(c.policy(), 0, findIndex)
		bound.Fallible = !c.ANSIOff
		return bound.typed(t.Fields[0].Type, t, types.Long)
	}
}

// checkDottedKey catches m.name where the keys are numbers, even if no row would reach it.
func (c Call) checkDottedKey(key types.Type) error {
	name, ok := c.constant(1, types.String)
	if !ok || c.Name != "getfield" || !key.IsNumeric() || c.ANSIOff {
		return nil
	}
	if _, err := parseFloat(name.Text, 64); err != nil {
		return fault.New(errMalformed.class, "`%s` is no key of a map whose keys are %s", name.Text, key)
	}
	return nil
}

func bindField(c Call, record types.Type) (Bound, error) {
	name, ok := c.constant(1, types.String)
	if !ok {
		return Bound{}, fault.New("INVALID_EXTRACT_FIELD_TYPE", "a field's name must be a constant string")
	}
	matches := func(field types.Field) bool { return c.SameName(field.Name, name.Text) }
	index := slices.IndexFunc(record.Fields, matches)
	if index < 0 {
		return Bound{}, fault.New("FIELD_NOT_FOUND", "there is no field `%s` among %s", name.Text,
			list.Join(list.Map(record.Fields, func(field types.Field) string { return "`" + field.Name + "`" })))
	}
	if slices.ContainsFunc(record.Fields[index+1:], matches) {
		return Bound{}, fault.New("AMBIGUOUS_REFERENCE_TO_FIELDS", "more than one field is called `%s`", name.Text)
	}
	view := func(field, records vec) {
		field.View(records.Children[index], 0, records.Len)
		field.AddNulls(records.Nulls)
	}
	result := record.Fields[index].Type
	run := func(out vec, args []vec) error {
		view(out, args[0])
		return nil
	}
	if c.Args[0].Type.Kind == types.KindArray {
		result = types.Array(result)
		run = func(out vec, args []vec) error {
			copy(out.Bytes(), args[0].Bytes())
			view(out.Children[0], args[0].Children[0])
			return nil
		}
	}
	return Bound{Kernel: run, Consumed: 1}.typed(result, c.argTypes()...)
}

// pickingChild gives, for each row of a list, the row of one of its children that find chooses.
func pickingChild(p policy, child int, find func(args []vec, row int) (int32, error)) Bound {
	return Bound{NewKernel: func(*Position) Kernel {
		var rows []int32
		var missing []bool
		return func(out vec, args []vec) error {
			rows = vector.Sized(rows, out.Len)
			clear(rows)
			err := p.eachRow(out, args, func(i int) (err error) {
				rows[i], err = find(args, i)
				return err
			})
			if source := args[0].Children[child]; err == nil && source.Len > 0 {
				missing = append(missing[:0], out.Nulls...)
				out.Gather(source, rows)
				if len(missing) > 0 {
					out.AddNulls(missing)
				}
			}
			return err
		}
	}}
}

var errNoSuchIndex = nullUnlessANSI("INVALID_ARRAY_INDEX",
	"index $2 is outside the array $1; get() gives null instead")

func findIndex(args []vec, row int) (int32, error) {
	span, index := vector.Values[vector.Span](args[0])[row], vector.Values[int64](args[1])[row]
	if index < 0 || index >= int64(span.Len) {
		return 0, errNoSuchIndex
	}
	return span.Start + int32(index), nil
}

func findKey(args []vec, row int) (int32, error) {
	span := vector.Values[vector.Span](args[0])[row]
	for i := span.Start; i < span.Start+span.Len; i++ {
		if kernel.Compare(args[0].Children[0], int(i), args[1], row) == 0 {
			return i, nil
		}
	}
	return 0, errNull
}

func bindUnnamedStruct(c Call) (Bound, error) {
	var args []any
	for i := range c.Args {
		args = append(args, "col"+strconv.Itoa(i+1), argument(i))
	}
	return expand(expr.Call("named_struct", args...))
}

func bindNamedStruct(c Call) (Bound, error) {
	if len(c.Args)%2 != 0 {
		return Bound{}, fault.New("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "named_struct takes names and values in pairs")
	}
	var fields []types.Field
	for i := 0; i < len(c.Args); i += 2 {
		name, ok := c.constant(i, types.String)
		if !ok {
			return Bound{}, c.mismatch("CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING", "each name must be a constant string")
		}
		fields = append(fields, types.Field{Name: name.Text, Type: c.Args[i+1].Type})
	}
	return Bound{Form: NullAware, Kernel: func(out vec, args []vec) error {
		for i := range out.Children {
			out.Children[i] = args[2*i+1]
		}
		return nil
	}}.typed(types.Struct(fields...), c.argTypes()...)
}

func bindArrayOf(c Call) (Bound, error) {
	t, ok := c.rules().Common(c.argTypes()...)
	if !ok {
		return Bound{}, c.mismatch("DATA_DIFF_TYPES", "the elements have no common type")
	}
	return Bound{Form: NullAware, NewKernel: func(*Position) Kernel {
		var order []int32
		columns := vector.NewBuilder(nil, t)
		return func(out vec, args []vec) error {
			columns.Reset()
			for _, arg := range args {
				if err := columns.Append(arg); err != nil {
					return err
				}
			}
			order = order[:0]
			spans := vector.Values[vector.Span](out)
			for row := range spans {
				spans[row] = vector.Span{Start: int32(len(order)), Len: int32(len(args))}
				for i := range args {
					order = append(order, int32(i*len(spans)+row))
				}
			}
			out.Children[0].Gather(columns.Vector(), order)
			return nil
		}
	}}.typed(types.Array(t), c.forAll(t)...)
}
