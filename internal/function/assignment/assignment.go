// Package assignment converts the values that are stored in a table's columns, by Spark's rules of store assignment.
package assignment

import (
	"fmt"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/types"
)

// Convert is [Store] under the ANSI policy, for a plan that is analyzed in ANSI mode.
func Convert(value expr.Expr, from types.Type, column types.Field, byName bool) (_ expr.Expr, err error) {
	name, to := quote(column.Name), column.Type
	if byName {
		if value, from, err = reorderFields(value, from, to, name); err != nil {
			return value, err
		}
	}
	switch {
	case !coerce.Assignable(from, to):
		return value, fault.New("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
			"the %s column %s cannot take a value of type %s without a CAST", to, name, from)
	case from.IsNumeric() && to.IsNumeric() && !from.Equal(to) && !to.IsFloating():
		message := expr.Call("concat", value.Cast(types.String), fmt.Sprintf(" does not fit the %s column %s", to, name))
		overflow := expr.When(value.IsNotNull(), Raise("CAST_OVERFLOW_IN_TABLE_INSERT", message))
		value = expr.Coalesce(value.TryCast(to), overflow)
	case !from.Equal(to):
		value = value.Cast(to)
	}
	return value, nil
}

// Raise returns an expression that fails the query.
func Raise(class string, message expr.Expr) expr.Expr {
	return expr.Call("raise class", expr.Lit(class), message)
}

// reorderFields puts the fields of structs, at any depth, in the order of another type's.
func reorderFields(value expr.Expr, from, to types.Type, path string) (expr.Expr, types.Type, error) {
	if from.Kind != to.Kind || !to.Contains(types.KindStruct) || from.Equal(to) {
		return value, from, nil
	}
	if to.Kind != types.KindStruct {
		item, last := "item of "+path, len(to.Fields)-1
		parameter := expr.Expr{Kind: expr.KindName, Path: []string{item}}
		body, itemType, err := reorderFields(parameter, from.Fields[last].Type, to.Fields[last].Type, path+"[]")
		if to.Kind == types.KindArray {
			return expr.Call("transform", value, expr.Lambda(body, item)), types.Array(itemType), err
		}
		reordered := expr.Call("transform_values", value, expr.Lambda(body, "key of "+path, item))
		return reordered, types.Map(from.Fields[0].Type, itemType), err
	}
	names := namesOf(from.Fields)
	extra := list.Filter(names, func(name string) bool {
		wanted := spelling.IndexOfBest(namesOf(to.Fields), name)
		return wanted < 0 || names[spelling.IndexOfBest(names, to.Fields[wanted].Name)] != name
	})
	if len(extra) > 0 {
		return value, from, fault.New("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_STRUCT_FIELDS", "%s has no field %s",
			path, list.Join(list.Map(extra, quote)))
	}
	var args []any
	var fields []types.Field
	for _, field := range to.Fields {
		position, below := spelling.IndexOfBest(names, field.Name), path+"."+quote(field.Name)
		if position < 0 {
			return value, from, fault.New("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_FIND_DATA", "the query gives nothing for %s",
				below)
		}
		given := expr.Call("getfield", value, field.Name)
		item, itemType, err := reorderFields(given, from.Fields[position].Type, field.Type, below)
		if err != nil {
			return value, from, err
		}
		args = append(args, field.Name, item)
		fields = append(fields, types.Field{Name: field.Name, Type: itemType})
	}
	return expr.When(value.IsNotNull(), expr.Call("named_struct", args...)), types.Struct(fields...), nil
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func namesOf(fields []types.Field) []string {
	return list.Map(fields, func(f types.Field) string { return f.Name })
}

// FitLength pads a CHAR, and lets spaces, but nothing else, be cut off a CHAR or a VARCHAR.
func FitLength(value expr.Expr, column string, length int, isPadded bool) expr.Expr {
	fitted, kind := expr.Call("substr", value, 1, length), "varchar"
	if isPadded {
		fitted, kind = expr.Call("rpad", value, length), "char"
	}
	message := fmt.Sprintf("a value is too long for the %s(%d) column %s", kind, length, quote(column))
	tooLong := expr.Call("length", expr.Call("rtrim", value)).Gt(length)
	return expr.When(tooLong, Raise("EXCEED_LIMIT_LENGTH", expr.Lit(message))).Otherwise(fitted)
}
