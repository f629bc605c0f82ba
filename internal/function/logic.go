package function

import (
	"math"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

func logicScalars() []Scalar {
	x, y, z := argument(0), argument(1), argument(2)
	return []Scalar{
		operator("and", "a AND b: false if either is, and otherwise null if either is.", connective(And)),
		operator("or", "a OR b: true if either is, and otherwise null if either is.", connective(Or)),
		operator("not", "NOT a: the opposite of a condition.",
			fixed(Bound{Kernel: negate}, types.Boolean, types.Boolean), "!"),
		define("isnull(x): whether x is null.", nullTest(true)),
		define("isnotnull(x): whether x is not null.", nullTest(false)),
		operator("case", "CASE WHEN c THEN x ... [ELSE y] END: the result of the first condition that holds.",
			taking(2, unlimited, bindCase), "when"),
		define("if(condition, x, y): x where the condition holds, and y elsewhere.",
			shorthand(3, expr.Call("case", x, y, z))),
		define("coalesce(x, ...): the first value that is not null.", taking(1, unlimited, bindCoalesce)),
		define("nvl(x, y): x, or y where x is null.", shorthand(2, expr.Coalesce(x, y)), "ifnull"),
		define("nvl2(x, y, z): y where x is not null, and z elsewhere.",
			shorthand(3, expr.When(x.IsNotNull(), y).Otherwise(z))),
		define("nullif(x, y): x, or null where it equals y.", taking(2, 2, bindNullIf)),
		define("zeroifnull(x): x, or 0 where it is null.", shorthand(1, expr.Coalesce(x, expr.Lit(0)))),
		define("nullifzero(x): x, or null where it is 0.", shorthand(1, expr.Call("nullif", x, 0))),
		define("isnan(x): whether x is NaN.", fixed(Bound{Form: NullAware, Kernel: markNaN}, types.Boolean, types.Double)),
		define("nanvl(x, y): x, or y where x is NaN.", taking(2, 2, bindNaNValue)),
		define("typeof(x): the name of x's type.", taking(1, 1, func(c Call) (Bound, error) {
			return expand(expr.Lit(c.Args[0].Type.String()))
		})),
		define("raise_error(message): fails the query.",
			fixed(Bound{Form: NullAware, Fallible: true, Kernel: raise}, types.Void, types.String)),
		hidden("raise class",
			fixed(Bound{Form: NullAware, Fallible: true, Kernel: raiseClass}, types.Void, types.String, types.String)),
		hidden("padded char", shorthand(2, expr.When(expr.Call("length", x).Lt(y), expr.Call("rpad", x, y)).Otherwise(x))),
		define("assert_true(condition[, message]): null, or fails the query unless the condition holds.",
			defaulting(1, shorthand(2, expr.When(x.Cast(types.Boolean), nil).Otherwise(expr.Call("raise_error", y))),
				"the asserted condition is not true")),
	}
}

func connective(form Form) binder {
	return taking(2, unlimited, func(c Call) (Bound, error) {
		t, ok := c.rules().Common(c.argTypes()...)
		if !ok {
			return Bound{}, c.mismatch("BINARY_OP_DIFF_TYPES", "the operands must be booleans")
		}
		if t.Kind > types.KindBoolean {
			return Bound{}, c.mismatch("BINARY_OP_WRONG_TYPE", "the operands must be booleans")
		}
		return Bound{Form: form}.typed(types.Boolean, c.forAll(types.Boolean)...)
	})
}

func negate(out vec, args []vec) error {
	vector.Not(vector.Values[bool](out), vector.Values[bool](args[0]))
	return nil
}

func nullTest(isNull bool) binder {
	return taking(1, 1, func(c Call) (Bound, error) {
		return Bound{Form: NullAware, Kernel: func(out vec, args []vec) error {
			marks := vector.Values[bool](out)
			clear(marks[copy(marks, args[0].Nulls):])
			if !isNull {
				vector.Not(marks, marks)
			}
			return nil
		}}.typed(types.Boolean, c.Args[0].Type)
	})
}

func bindCase(c Call) (Bound, error) {
	var results []types.Type
	isCondition := func(i int) bool { return i%2 == 0 && i < len(c.Args)-1 }
	for i, arg := range c.Args {
		if !isCondition(i) {
			results = append(results, arg.Type)
		} else if arg.Type.Kind > types.KindBoolean {
			return Bound{}, c.unexpected(i, "boolean")
		}
	}
	t, ok := c.rules().Common(results...)
	if !ok {
		return Bound{}, fault.New("DATATYPE_MISMATCH.DATA_DIFF_TYPES", "the branches have no common type: %v", results)
	}
	wanted := c.forAll(t)
	for i := 0; isCondition(i); i += 2 {
		wanted[i] = types.Boolean
	}
	return Bound{Form: Case}.typed(t, wanted...)
}

func bindCoalesce(c Call) (Bound, error) {
	t, ok := c.rules().Common(c.argTypes()...)
	if !ok {
		return Bound{}, c.mismatch("DATA_DIFF_TYPES", "the arguments have no common type")
	}
	return Bound{Form: Coalesce}.typed(t, c.forAll(t)...)
}

func bindNullIf(c Call) (Bound, error) {
	t, err := c.operandType(false)
	if err != nil {
		return Bound{}, err
	}
	if !t.Equal(c.Args[0].Type) {
		x := argument(0)
		return expand(expr.When(x.Eq(argument(1)), nil).Otherwise(x))
	}
	return Bound{Form: NullAware, NewKernel: func(*Position) Kernel {
		var equal []bool
		return func(out vec, args []vec) error {
			equal = vector.Sized(equal, out.Len)
			comparison{}.mark(equal, args[0], args[1])
			for i, null := range args[1].Nulls {
				equal[i] = equal[i] && !null
			}
			out.View(args[0], 0, out.Len)
			out.AddNulls(equal)
			return nil
		}
	}}.typed(t, t, t)
}

func markNaN(out vec, args []vec) error {
	marks := vector.Values[bool](out)
	for i, x := range vector.Values[float64](args[0]) {
		marks[i] = math.IsNaN(x) && !args[0].IsNull(i)
	}
	return nil
}

func bindNaNValue(c Call) (Bound, error) {
	t := types.Double
	first, second := c.Args[0].Type.Kind, c.Args[1].Type.Kind
	if first == types.KindFloat && (second == types.KindFloat || second == types.KindVoid) {
		t = types.Float
	}
	x, y := argument(0).Cast(t), argument(1).Cast(t)
	expansion := expr.When(expr.Call("isnan", x), y).Otherwise(x)
	return c.signature(Bound{Expansion: &expansion}, t, t, t)
}

// raiseClass takes an error's class and its message.
func raiseClass(out vec, args []vec) error {
	if out.Len == 0 {
		return nil
	}
	return fault.New(args[0].Value(0).Text, "%s", args[1].Value(0).Text)
}

func raise(out vec, args []vec) error {
	if out.Len == 0 {
		return nil
	}
	return fault.New("USER_RAISED_EXCEPTION", "%s", args[0].Value(0).Text)
}
