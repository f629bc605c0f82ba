package expr

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/types"
)

// Col refers to a column by name, ignoring case unless spark.sql.caseSensitive is set. Dots lead from a frame's alias
// to its column, and from a struct to its field; backquotes keep a dot in a name, as in "`price.usd`". "*" and
// "alias.*" stand for all columns.
func Col(name string) Expr {
	var path []string
	var part strings.Builder
	quoted := false
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case quoted && strings.HasPrefix(name[i:], "``"):
			part.WriteByte('`')
			i++
		case c == '`':
			quoted = !quoted
		case c == '.' && !quoted:
			path = append(path, part.String())
			part.Reset()
		default:
			part.WriteByte(c)
		}
	}
	switch {
	case quoted:
		return invalid("the column name %q has an unclosed backquote", name)
	case name == "*" || strings.HasSuffix(name, ".*"):
		return Expr{Kind: KindStar, Path: path}
	}
	return Expr{Kind: KindName, Path: append(path, part.String())}
}

// Lit makes a literal of a Go value: nil, a bool, a number, a string, a []byte, a time.Time, a time.Duration, or a
// slice, map, struct or pointer of those. As in SQL, an int is of type int if it fits, and otherwise a bigint.
// A [types.BigDecimal] has its own precision and scale. A driver.Valuer or an encoding.TextMarshaler is what it gives.
// An Expr is returned as it is.
func Lit(value any) Expr {
	if e, ok := value.(Expr); ok {
		return e
	}
	if n, ok := value.(int); ok && n == int(int32(n)) {
		value = int32(n)
	}
	t, v, err := goconv.Value(value)
	if err != nil {
		return invalid("%v", err)
	}
	return Expr{Kind: KindLiteral, Type: t, Value: v}
}

func invalid(format string, args ...any) Expr {
	return Expr{Kind: KindInvalid, Name: fmt.Sprintf(format, args...)}
}

func columnOf(column any) Expr {
	switch column := column.(type) {
	case string:
		return Col(column)
	case Expr:
		return column
	}
	return invalid("a column is a name or an expr.Expr, not %T", column)
}

// As names the result.
func (e Expr) As(name string) Expr { return Expr{Kind: KindAlias, Name: name, Args: []Expr{e}} }

// AsColumns names the several results of a generator, such as the keys and values of an exploded map.
func (e Expr) AsColumns(names ...string) Expr {
	if len(names) == 0 {
		return invalid("AsColumns needs a name")
	}
	return Expr{Kind: KindAlias, Path: slices.Clone(names), Args: []Expr{e}}
}

// Cast converts to another type, and fails the query for a value that does not convert.
func (e Expr) Cast(to types.Type) Expr {
	return Expr{Kind: KindCall, Name: "cast", Type: to, Args: []Expr{e}}
}

// TryCast converts to another type, and gives null for a value that does not convert.
func (e Expr) TryCast(to types.Type) Expr {
	return Expr{Kind: KindCall, Name: "try_cast", Type: to, Args: []Expr{e}}
}

// Add is e + value. Like all arithmetic, it fails the query on overflow.
func (e Expr) Add(value any) Expr { return call("+", e, value) }

// Sub is e - value.
func (e Expr) Sub(value any) Expr { return call("-", e, value) }

// Mul is e * value.
func (e Expr) Mul(value any) Expr { return call("*", e, value) }

// Div is e / value. Integers divide as doubles, and division by zero fails the query.
func (e Expr) Div(value any) Expr { return call("/", e, value) }

// Mod is e % value, with the sign of e.
func (e Expr) Mod(value any) Expr { return call("%", e, value) }

// Neg is -e.
func (e Expr) Neg() Expr { return call("negative", e) }

// Eq is e = value. Like all comparisons, it is null if either side is.
func (e Expr) Eq(value any) Expr { return call("=", e, value) }

// EqNullSafe is e <=> value, under which null equals null.
func (e Expr) EqNullSafe(value any) Expr { return call("<=>", e, value) }

// Ne is e != value.
func (e Expr) Ne(value any) Expr { return call("!=", e, value) }

// Lt is e < value.
func (e Expr) Lt(value any) Expr { return call("<", e, value) }

// Le is e <= value.
func (e Expr) Le(value any) Expr { return call("<=", e, value) }

// Gt is e > value.
func (e Expr) Gt(value any) Expr { return call(">", e, value) }

// Ge is e >= value.
func (e Expr) Ge(value any) Expr { return call(">=", e, value) }

// Between is low <= e AND e <= high.
func (e Expr) Between(low, high any) Expr { return e.Ge(low).And(e.Le(high)) }

// In tests whether e equals one of the values. A Go slice that is the only value stands for its items. With no values,
// it is false.
func (e Expr) In(values ...any) Expr {
	if len(values) == 1 {
		if items := reflect.ValueOf(values[0]); items.Kind() == reflect.Slice && items.Type().Elem().Kind() != reflect.Uint8 {
			values = make([]any, items.Len())
			for i := range values {
				values[i] = items.Index(i).Interface()
			}
		}
	}
	if len(values) == 0 {
		return Lit(false)
	}
	return call("in", append([]any{e}, values...)...)
}

// IsNull tests for null.
func (e Expr) IsNull() Expr { return call("isnull", e) }

// IsNotNull tests for a value.
func (e Expr) IsNotNull() Expr { return call("isnotnull", e) }

// And is false if either side is, and otherwise null if either side is.
func (e Expr) And(value any) Expr { return call("and", e, value) }

// Or is true if either side is, and otherwise null if either side is.
func (e Expr) Or(value any) Expr { return call("or", e, value) }

// Not negates a condition. The negation of null is null.
func Not(condition Expr) Expr { return call("not", condition) }

// When starts a CASE that gives value where the condition holds, and null elsewhere.
func When(condition Expr, value any) Expr { return call("case", condition, value) }

// When adds a branch to a CASE.
func (e Expr) When(condition Expr, value any) Expr {
	return e.extendCase("When", condition, Lit(value))
}

// Otherwise ends a CASE with the value for rows that no branch took.
func (e Expr) Otherwise(value any) Expr { return e.extendCase("Otherwise", Lit(value)) }

func (e Expr) extendCase(method string, args ...Expr) Expr {
	if e.Kind != KindCall || e.Name != "case" || len(e.Args)%2 != 0 {
		return invalid("%s must follow When, not %s", method, e)
	}
	e.Args = append(e.Args[:len(e.Args):len(e.Args)], args...)
	return e
}

// Coalesce gives the first of the columns that is not null.
func Coalesce(columns ...any) Expr { return callOnColumns("coalesce", columns...) }

// Count counts the rows in which the column is not null. Count("*") counts all rows.
func Count(column any) Expr { return call("count", columnOf(column)) }

// CountDistinct counts the different values of the column, other than null.
func CountDistinct(column any) Expr {
	count := Count(column)
	count.Distinct = true
	return count
}

// Sum adds up the column. Like Avg, Min and Max, it skips nulls, and is null if nothing is left.
func Sum(column any) Expr { return call("sum", columnOf(column)) }

// Avg is the mean of the column.
func Avg(column any) Expr { return call("avg", columnOf(column)) }

// Min is the least value of the column.
func Min(column any) Expr { return call("min", columnOf(column)) }

// Max is the greatest value of the column. NaN is greater than any other number.
func Max(column any) Expr { return call("max", columnOf(column)) }

// Asc sorts by e, with nulls first.
func (e Expr) Asc() SortKey { return SortKey{Expr: e, NullsFirst: true} }

// AscNullsLast sorts by e, with nulls last.
func (e Expr) AscNullsLast() SortKey { return SortKey{Expr: e} }

// Desc sorts by e from the greatest down, with nulls last.
func (e Expr) Desc() SortKey { return SortKey{Expr: e, Descending: true} }

// DescNullsFirst sorts by e from the greatest down, with nulls first.
func (e Expr) DescNullsFirst() SortKey { return SortKey{Expr: e, Descending: true, NullsFirst: true} }
