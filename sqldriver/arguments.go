package sqldriver

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"reflect"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/types"
)

// arguments returns a script's arguments as an engine takes them.
func arguments(script string, args []driver.NamedValue) ([]any, error) {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg.Value
		if arg.Name != "" {
			values[i] = frame.Param{Name: arg.Name, Value: arg.Value}
		}
	}
	return values, refuseSurplus(script, args)
}

var namedMarker = lazy.Regexp(`:(\w+)`)

// refuseSurplus fails for an argument that the script can be read without. An engine ignores one, as Spark does, but
// the users of database/sql expect an error.
func refuseSurplus(script string, args []driver.NamedValue) error {
	if len(args) == 0 || strings.Contains(script, "${") { // a variable may hold a marker
		return nil
	}
	env := parser.Env{
		Named:    map[string]expr.Expr{},
		Constant: func(expr.Expr) (expr.Expr, error) { return expr.Expr{}, errors.ErrUnsupported },
	}
	for _, arg := range args {
		if arg.Name == "" {
			env.Positional = append(env.Positional, expr.Lit(arg.Value))
		} else {
			env.Named[arg.Name] = expr.Lit(arg.Value)
		}
	}
	if n := len(env.Positional); n > 0 {
		fewer := env
		fewer.Positional = env.Positional[:n-1]
		if parses(script, fewer) {
			return invalidArgument("there is no marker ? for value number %d", n)
		}
	}
	marked := map[string]bool{}
	for _, marker := range namedMarker().FindAllStringSubmatch(script, -1) {
		marked[marker[1]] = true
	}
	for _, arg := range args {
		if arg.Name == "" || marked[arg.Name] {
			continue
		}
		delete(env.Named, arg.Name)
		if parses(script, env) {
			return invalidArgument("there is no marker :%s", arg.Name)
		}
	}
	return nil
}

func parses(script string, env parser.Env) bool {
	for _, source := range parser.Split(script) {
		if _, err := parser.Parse(source, env); err != nil {
			return false
		}
	}
	return true
}

// literalOf converts an argument as a frame does. It also takes a []any whose elements are of one type.
func literalOf(value any) (_ expr.Expr, err error) {
	if elements, ok := value.([]any); ok {
		if value, err = typedSlice(elements); err != nil {
			return expr.Expr{}, err
		}
	}
	literal := expr.Lit(value)
	if literal.Kind == expr.KindLiteral {
		return literal, nil
	}
	if _, isExpr := value.(expr.Expr); isExpr {
		return expr.Expr{}, invalidArgument("an expression is not a value")
	}
	_, _, cause := goconv.Value(value) // an Expr keeps only the text of a Valuer's error
	return expr.Expr{}, invalidArgument("%w", cmp.Or(cause, errors.New(literal.Name)))
}

// typedSlice returns the elements as a slice of pointers to their one type.
func typedSlice(elements []any) (any, error) {
	if elements == nil {
		return nil, nil
	}
	var typed reflect.Value
	for i, value := range elements {
		if value == nil {
			continue
		}
		element := reflect.New(reflect.TypeOf(value))
		element.Elem().Set(reflect.ValueOf(value))
		if !typed.IsValid() {
			typed = reflect.MakeSlice(reflect.SliceOf(element.Type()), len(elements), len(elements))
		}
		if first := typed.Type().Elem(); first != element.Type() {
			return nil, invalidArgument("an array has one type, and the slice holds %s and %T", first.Elem(), value)
		}
		typed.Index(i).Set(element)
	}
	if !typed.IsValid() {
		nulls := types.NestedValue(make([]types.Value, len(elements))...)
		return expr.Expr{Kind: expr.KindLiteral, Type: types.Array(types.Void), Value: nulls}, nil
	}
	return typed.Interface(), nil
}

func invalidArgument(format string, args ...any) error {
	return fault.New("INVALID_SQL_ARG", format, args...)
}
