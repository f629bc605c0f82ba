package assignment

import (
	"fmt"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/types"
)

// Exactly is like [Convert] by name, but a value that would be rounded or cut, at any depth, is an error.
func Exactly(value expr.Expr, from types.Type, column types.Field) (expr.Expr, error) {
	converted, err := Convert(value, from, column, true)
	if err != nil {
		return value, err
	}
	if LosesText(from, column.Type) {
		return value, fault.New("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST", "the %s column %s is given as %s",
			column.Type, quote(column.Name), from)
	}
	return Guard(value, from, column, converted), nil
}

// Guard returns a conversion of a value to a column's type, which fails where it would change the value.
func Guard(value expr.Expr, from types.Type, column types.Field, converted expr.Expr) expr.Expr {
	condition, mayChange := survives(value, from, column.Type, quote(column.Name))
	if !mayChange {
		return converted
	}
	complaint := fmt.Sprintf(" does not fit the %s column %s", column.Type, quote(column.Name))
	message := expr.Call("concat", value.Cast(types.String), complaint)
	return expr.When(condition, converted).Otherwise(Raise("CAST_OVERFLOW_IN_TABLE_INSERT", message))
}

// LosesText reports whether a string, at any depth, is given as a type that has no spelling of its own:
// the double 2.0 may have been written 2.000.
func LosesText(from, to types.Type) bool {
	for i := range to.Fields {
		if at := partOf(from, to, i); at >= 0 && LosesText(from.Fields[at].Type, to.Fields[i].Type) {
			return true
		}
	}
	return to.Kind == types.KindString && from.Kind != types.KindString && from.Kind != types.KindVoid
}

// partOf returns the position in from of what becomes a part of to, or -1.
func partOf(from, to types.Type, part int) int {
	switch {
	case from.Kind != to.Kind:
		return -1
	case to.Kind == types.KindStruct:
		return spelling.IndexOf(namesOf(from.Fields), to.Fields[part].Name)
	}
	return part
}

// survives returns the condition that a value is the same in another type, unless all values are.
func survives(value expr.Expr, from, to types.Type, path string) (_ expr.Expr, mayChange bool) {
	switch {
	case from.Equal(to) || from.Kind == types.KindVoid || to.Kind == types.KindString,
		from.Kind == types.KindTime && to.IsInterval():
		return expr.Expr{}, false
	case to.IsNested():
		return partsSurvive(value, from, to, path)
	case from.Kind == types.KindString:
		return textSurvives(value, to, path)
	}
	same := value.TryCast(to).TryCast(from).EqNullSafe(value)
	if from.Kind == types.KindDouble && to.Kind == types.KindFloat {
		// The double 0.1 is no float, and yet the float that is spelled 0.1 is what it stands for.
		same = same.Or(value.Cast(to).Cast(types.String).Cast(from).EqNullSafe(value))
	}
	return same, true
}

// textSurvives compares in a type that holds more, since text has many spellings of one value.
func textSurvives(text expr.Expr, to types.Type, path string) (_ expr.Expr, mayChange bool) {
	var finer types.Type
	switch to.Kind {
	case types.KindDecimal:
		finer = types.Decimal(types.MaxPrecision, types.MaxPrecision-to.Precision+to.Scale)
	case types.KindFloat:
		finer = types.Double
	case types.KindDate:
		finer = types.TimestampNTZ
	case types.KindTimestamp, types.KindTimestampNTZ:
		return text.IsNull().Or(expr.Not(expr.Call("rlike", text, `\.\d{6}0*[1-9]`))), true
	default:
		return expr.Expr{}, false
	}
	return survives(text.TryCast(finer), finer, to, path)
}

func partsSurvive(value expr.Expr, from, to types.Type, path string) (_ expr.Expr, mayChange bool) {
	all := expr.Lit(true)
	for i, field := range to.Fields {
		at := partOf(from, to, i)
		if at < 0 {
			continue
		}
		below := fmt.Sprint("part ", i, " of ", path)
		part := expr.Expr{Kind: expr.KindName, Path: []string{below}}
		if to.Kind == types.KindStruct {
			part = expr.Call("getfield", value, from.Fields[at].Name)
		}
		condition, partMayChange := survives(part, from.Fields[at].Type, field.Type, below)
		switch {
		case !partMayChange:
			continue
		case to.Kind == types.KindArray:
			condition = expr.Call("forall", value, expr.Lambda(condition, below))
		case to.Kind == types.KindMap:
			items := expr.Call([]string{"map_keys", "map_values"}[i], value)
			condition = expr.Call("forall", items, expr.Lambda(condition, below))
		}
		all, mayChange = all.And(condition), true
	}
	return value.IsNull().Or(all), mayChange
}
