package sqlio

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// maxArgs is within what every common database allows.
const maxArgs = 990

// statement is a query in which every value is a bound parameter. The plan checks each filter again, so a condition
// is sent only if the database passes at least the rows that Keel would.
type statement struct {
	table   *table
	request plan.ScanRequest
	text    string
	args    []any
}

func (t *table) statement(request plan.ScanRequest, partition int) *statement {
	s := &statement{table: t, request: request}
	var conditions []string
	cut := func(test string, at int) string {
		return t.column(t.ranges.field) + test + s.bind(t.ranges.kind, types.IntValue(t.ranges.cuts[at]))
	}
	if partition > 0 {
		conditions = append(conditions, cut(" >= ", partition-1))
	}
	if partition < len(t.ranges.cuts) {
		conditions = append(conditions, cut(" < ", partition))
		if partition == 0 {
			conditions[0] = "(" + conditions[0] + " OR " + t.column(t.ranges.field) + " IS NULL)"
		}
	}
	for _, filter := range request.Filters {
		conditions = append(conditions, s.condition(filter))
	}
	s.text = "SELECT " + cmp.Or(strings.Join(list.Map(request.Fields, t.column), ", "), "1") + " FROM " + t.from
	if where := joined(conditions, " AND "); where != "" {
		s.text += " WHERE " + where
	}
	return s
}

func joined(conditions []string, word string) string {
	conditions = list.Filter(conditions, func(c string) bool { return c != "" })
	if len(conditions) > 1 {
		return "(" + strings.Join(conditions, word) + ")"
	}
	return strings.Join(conditions, "")
}

func (t *table) column(field int) string {
	if t.driver == "mysql" {
		return mysql.quote(t.schema[field].Name)
	}
	return standard.quote(t.schema[field].Name)
}

// condition returns "" for a filter that cannot be sent.
func (s *statement) condition(e expr.Expr) (text string) {
	before := len(s.args)
	switch {
	case e.Kind != expr.KindCall:
	case e.Name == "and":
		text = joined(list.Map(e.Args, s.condition), " AND ")
	case e.Name == "or":
		if sides := list.Map(e.Args, s.condition); !slices.Contains(sides, "") {
			text = joined(sides, " OR ")
		}
	default:
		text = s.test(e.Name, e.Args)
	}
	if text == "" || len(s.args) > maxArgs {
		s.args = s.args[:before]
		return ""
	}
	return text
}

var (
	operators = map[string]string{
		"=": "=", "==": "=", "!=": "<>", "<>": "<>", "<": "<", "<=": "<=", ">": ">", ">=": ">=", "in": "IN",
		"isnull": "IS NULL", "isnotnull": "IS NOT NULL",
	}
	mirrored = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<="}
)

func (s *statement) test(name string, args []expr.Expr) string {
	operator := operators[name]
	if operator == "" {
		return ""
	}
	if len(args) == 2 && args[0].Kind == expr.KindLiteral {
		operator, args = cmp.Or(mirrored[operator], operator), []expr.Expr{args[1], args[0]}
	}
	operand := args[0]
	isCast := operand.Kind == expr.KindCall && operand.Name == "cast"
	if isCast && isWidening(operand.Args[0].Type, operand.Type) {
		operand = operand.Args[0]
	}
	at := scalar.IndexOf(s.request.Columns, operand.ID)
	if operand.Kind != expr.KindColumn || at < 0 {
		return ""
	}
	field := s.request.Fields[at]
	var values []string
	for _, arg := range args[1:] {
		isConstant := arg.Kind == expr.KindLiteral && arg.Type.Equal(args[0].Type)
		if !isConstant || !s.table.comparesAlike(field, operator, arg.Value) {
			return ""
		}
		values = append(values, s.bind(arg.Type, arg.Value))
	}
	switch text := s.table.column(field) + " " + operator; {
	case operator == "IN" && len(values) > 0:
		return text + " (" + strings.Join(values, ", ") + ")"
	case len(values) == 1:
		return text + " " + values[0]
	case strings.HasPrefix(operator, "IS") && !s.table.mayBeRow(field):
		return text
	}
	return ""
}

// isWidening reports whether a cast is from one integer type to another that holds all its values.
func isWidening(from, to types.Type) bool {
	return from.IsIntegral() && to.IsIntegral() && from.Kind <= to.Kind
}

// mayBeRow reports a type that PostgreSQL's driver does not know. A row of nulls is not null, and yet IS NULL.
func (t *table) mayBeRow(field int) bool {
	return t.ownTypes[field] == "RECORD" || strings.Trim(t.ownTypes[field], "0123456789") == ""
}

// comparesAlike leaves out floating-point numbers, for their NaN, and the order of strings, which is a collation's.
func (t *table) comparesAlike(field int, operator string, value types.Value) bool {
	day := value.Low
	switch held := t.schema[field].Type; {
	case !value.Valid:
		return false
	case held.Kind == types.KindString:
		return (operator == "=" || operator == "IN") && (t.ownTypes[field] == "TEXT" || t.ownTypes[field] == "VARCHAR") &&
			isText(value.Text) && (t.isUnicode || utf8.RuneCountInString(value.Text) == len(value.Text))
	case held.IsIntegral():
		return true
	case !t.isPostgres():
		return false
	case held.IsDatetime():
		if held.Kind != types.KindDate {
			day = calendar.FloorDiv(value.Low, calendar.Day)
		}
		return firstDay < day && day < lastDay // an infinity is read as one of those, and yet does not equal it there
	default:
		return held.Kind == types.KindBoolean || held.Kind == types.KindDecimal
	}
}

// bind adds a parameter, and returns its marker.
func (s *statement) bind(t types.Type, value types.Value) string {
	var arg any = value.Low
	cast := "bigint"
	switch t.Kind {
	case types.KindBoolean:
		arg, cast = value.Low != 0, "boolean"
	case types.KindString:
		arg, cast = value.Text, "text"
	case types.KindDecimal:
		arg, cast = textconv.Value(t, value, time.UTC), "numeric"
	case types.KindDate:
		arg, cast = time.UnixMicro(value.Low*calendar.Day).UTC(), "date"
	case types.KindTimestamp:
		arg, cast = time.UnixMicro(value.Low).UTC(), "timestamptz"
	case types.KindTimestampNTZ:
		arg, cast = time.UnixMicro(value.Low).UTC(), "timestamp"
	}
	s.args = append(s.args, arg)
	if !s.table.isPostgres() {
		return "?"
	}
	return fmt.Sprintf("$%d::%s", len(s.args), cast)
}
