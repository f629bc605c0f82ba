package assignment

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/types"
)

// Store returns a value as a column takes it under the session's policy, which does not depend on ANSI mode. With
// byName, the fields of structs are matched by name.
func Store(
	session *settings.Semantics, value expr.Expr, from types.Type, column types.Field, byName bool,
) (_ expr.Expr, err error) {
	value = value.Under(session)
	if byName {
		if value, from, err = reorderFields(value, from, column.Type, quote(column.Name)); err != nil {
			return value, err
		}
	}
	switch {
	case session.Assignment == settings.AssignLegacy && !from.Equal(column.Type):
		return Cast(session, value, column.Type), nil
	case session.Assignment == settings.AssignStrict && !LosesNothing(from, column.Type):
		return value, fault.New("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
			"the %s column %s cannot take a value of type %s without a CAST, since %s is STRICT",
			column.Type, quote(column.Name), from, settings.AssignmentKey)
	}
	value, err = Convert(value, from, column, false)
	return value.Under(session.InMode(false)), err
}

// Cast is for a value that is cast whatever its type, as that of a static partition is. It fails for a bad one unless
// the policy is LEGACY.
func Cast(session *settings.Semantics, value expr.Expr, to types.Type) expr.Expr {
	return value.Under(session).Cast(to).Under(session.InMode(session.Assignment == settings.AssignLegacy))
}

// CheckedCast fails for a bad value under any settings.
func CheckedCast(session *settings.Semantics, value expr.Expr, to types.Type) expr.Expr {
	return value.Under(session).Cast(to).Under(session.InMode(false))
}

// LosesNothing is Spark's rule, which counts every integer as safe in a float.
func LosesNothing(from, to types.Type) bool {
	switch {
	case from.Equal(to) || from.Kind == types.KindVoid:
		return true
	case from.IsNested():
		return from.Kind == to.Kind &&
			slices.EqualFunc(from.Fields, to.Fields, func(a, b types.Field) bool { return LosesNothing(a.Type, b.Type) })
	case to.Kind == types.KindString:
		return true
	case from.IsNumeric() && to.IsNumeric():
		return holdsNumbers(from, to)
	case from.IsDatetime() && to.IsDatetime():
		return to.Kind != types.KindDate
	}
	return from.IsInterval() && from.Kind == to.Kind
}

func holdsNumbers(from, to types.Type) bool {
	switch {
	case from.Kind != types.KindDecimal && to.Kind != types.KindDecimal:
		return from.Kind < to.Kind
	case from.IsFloating() || to.IsFloating():
		return false
	}
	narrow, wide := coerce.AsDecimal(from), coerce.AsDecimal(to)
	room := wide.Precision - wide.Scale - (narrow.Precision - narrow.Scale)
	return narrow.Scale <= wide.Scale && (room > 0 || room == 0 && to.Kind == types.KindDecimal)
}
