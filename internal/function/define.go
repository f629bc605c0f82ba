package function

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/types"
)

type binder = func(Call) (Bound, error)

// unlimited is the most arguments of a function that takes any number.
const unlimited = math.MaxInt

// define makes the entry of the function with whose name the doc begins.
func define(doc string, bind binder, synonyms ...string) Scalar {
	name, _, _ := strings.Cut(doc, "(")
	return Scalar{Names: append([]string{name}, synonyms...), Doc: doc, Bind: bind}
}

// operator makes the entry of a function whose doc shows it in a syntax of its own.
func operator(name, doc string, bind binder, synonyms ...string) Scalar {
	return Scalar{Names: append([]string{name}, synonyms...), Doc: doc, Bind: bind}
}

// hidden makes the entry of a function that only expansions call. A space in its name keeps it from SQL's names.
func hidden(name string, bind binder) Scalar { return Scalar{Names: []string{name}, Bind: bind} }

// fixed binds a function that has one signature.
func fixed(bound Bound, result types.Type, params ...types.Type) binder {
	return func(c Call) (Bound, error) { return c.signature(bound, result, params...) }
}

// byMode is fixed for a kernel whose problems are all of ANSI mode.
func byMode(build func(policy) Bound, result types.Type, params ...types.Type) binder {
	return func(c Call) (Bound, error) {
		return c.signature(c.policy().ansiOnly(build(c.policy())), result, params...)
	}
}

// taking has bind see only calls with an allowed number of arguments.
func taking(least, most int, bind binder) binder {
	return func(c Call) (Bound, error) {
		if err := c.checkCount(least, most); err != nil {
			return Bound{}, err
		}
		return bind(c)
	}
}

// byCount chooses among binders for least arguments, one more, and so on.
func byCount(least int, binders ...binder) binder {
	return taking(least, least+len(binders)-1, func(c Call) (Bound, error) { return binders[len(c.Args)-least](c) })
}

// defaulting fills in the trailing arguments that a call leaves out.
func defaulting(required int, bind binder, defaults ...any) binder {
	return taking(required, required+len(defaults), func(c Call) (Bound, error) {
		if missing := defaults[len(c.Args)-required:]; len(missing) > 0 {
			return expand(expr.Call(c.Name, append(c.arguments(), missing...)...))
		}
		return bind(c)
	})
}

// shorthand binds a function of n arguments that stands for an expression.
func shorthand(n int, expansion expr.Expr) binder {
	return taking(n, n, func(Call) (Bound, error) { return expand(expansion) })
}

func expand(expansion expr.Expr) (Bound, error) { return Bound{Expansion: &expansion}, nil }

// argument stands for one of a call's arguments in an expansion: nvl(x, y) is expr.Coalesce(argument(0), argument(1)).
func argument(index int) expr.Expr { return expr.Expr{Kind: expr.KindName, ID: expr.ID(index)} }

func (c Call) arguments() []any {
	all := make([]any, len(c.Args))
	for i := range all {
		all[i] = argument(i)
	}
	return all
}

// with returns the call with one argument replaced, as an expansion.
func (c Call) with(index int, replacement expr.Expr) expr.Expr {
	args := c.arguments()
	args[index] = replacement
	return expr.Call(c.Name, args...)
}

func literalOf(t types.Type, value types.Value) expr.Expr { return expr.Expr{Type: t, Value: value} }

func (b Bound) typed(result types.Type, args ...types.Type) (Bound, error) {
	b.Result, b.Args = result, args
	return b, nil
}

func (b Bound) nullAware() Bound {
	b.Form = NullAware
	return b
}

// infallible is for a kernel that rejects no value, though it may still meet a limit on size.
func (b Bound) infallible() Bound {
	b.Fallible = false
	return b
}

func (b Bound) consuming(n int) Bound {
	b.Consumed = n
	return b
}

// signature types a bound call, if its arguments convert to the parameters by an implicit cast.
func (c Call) signature(bound Bound, result types.Type, params ...types.Type) (Bound, error) {
	if err := c.checkCount(len(params), len(params)); err != nil {
		return Bound{}, err
	}
	for i, param := range params {
		if !c.rules().Implicit(c.Args[i].Type, param) {
			return Bound{}, c.unexpected(i, param.String())
		}
	}
	return bound.typed(result, params...)
}

func (c Call) argTypes() []types.Type {
	return list.Map(c.Args, func(arg Arg) types.Type { return arg.Type })
}

// forAll returns t once for each argument.
func (c Call) forAll(t types.Type) []types.Type { return slices.Repeat([]types.Type{t}, len(c.Args)) }

// constant returns an argument's value if it has the type, is the same for all rows and is not null. An argument of
// another type is cast, after which the call is bound again.
func (c Call) constant(index int, t types.Type) (types.Value, bool) {
	if !c.Args[index].Type.Equal(t) {
		return types.Value{}, false
	}
	value, ok := c.Args[index].Constant()
	return value, ok && value.Valid
}

// requireConstant returns the value of an argument that must be the same for all rows.
func (c Call) requireConstant(index int) (types.Value, error) {
	value, ok := c.Args[index].Constant()
	if !ok {
		return value, fault.New("DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", "argument %d must be a constant", index+1)
	}
	return value, nil
}

func (c Call) rules() coerce.Rules { return coerce.Under(c.Semantics) }

func (c Call) checkCount(least, most int) error {
	if least <= len(c.Args) && len(c.Args) <= most {
		return nil
	}
	wanted := list.Count(least, "argument")
	if most == unlimited {
		wanted = "at least " + wanted
	} else if most > least {
		wanted = fmt.Sprintf("%d to %d arguments", least, most)
	}
	return fault.New("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s takes %s, not %d", c.Name, wanted, len(c.Args))
}

func (c Call) unexpected(index int, wanted string) error {
	return fault.New("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "argument %d must be of type %s, not %s",
		index+1, wanted, c.Args[index].Type)
}

func (c Call) mismatch(subclass, problem string) error {
	return fault.New("DATATYPE_MISMATCH."+subclass, "%s: %s", problem, list.Join(c.argTypes()))
}

// number returns the numeric type as which an argument is taken.
func (c Call) number(index int) (types.Type, error) {
	switch t := c.Args[index].Type; {
	case t.IsNumeric():
		return t, nil
	case t.Kind == types.KindString || t.Kind == types.KindVoid:
		return types.Double, nil
	}
	return types.Void, c.unexpected(index, "numeric")
}

// analyzed makes the entry of a function that has no kernel, because the analyzer makes a step or a value of it.
func analyzed(doc string, synonyms ...string) Scalar {
	refuse := func(c Call) (Bound, error) { return Bound{}, fault.Unsupported("%s in this place", c.Name) }
	return define(doc, refuse, synonyms...)
}
