package skip

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/types"
)

// Compile returns the condition that typed filters over the columns set together.
func Compile(filters []expr.Expr, columns []expr.Column) Condition {
	return Condition{compiler{columns}.all(filters, true)}
}

type compiler struct{ columns []expr.Column }

// compile returns a test that passes at least the rows for which e gives the outcome, and not null.
func (c compiler) compile(e expr.Expr, outcome bool) test {
	if o, ok := c.operand(e); ok {
		return among(o, []types.Value{types.BoolValue(outcome)})
	}
	if e.Kind != expr.KindCall {
		return nil
	}
	switch e.Name {
	case "not", "!":
		return c.compile(e.Args[0], !outcome)
	case "and", "or":
		if (e.Name == "and") == outcome {
			return c.all(e.Args, outcome)
		}
		return c.any(e.Args, outcome)
	}
	if len(e.Args) == 2 && e.Args[0].Kind == expr.KindLiteral && mirrored[e.Name] != "" {
		e.Name, e.Args = mirrored[e.Name], []expr.Expr{e.Args[1], e.Args[0]}
	}
	if len(e.Args) == 0 {
		return nil
	}
	o, ok := c.operand(e.Args[0])
	values := make([]types.Value, 0, len(e.Args))
	for _, arg := range e.Args[1:] {
		ok = ok && arg.Kind == expr.KindLiteral && arg.Type.Equal(o.result())
		values = append(values, arg.Value)
	}
	if !ok {
		return nil
	}
	return predicate(e.Name, o, values, outcome)
}

func (c compiler) all(exprs []expr.Expr, outcome bool) test {
	var tests allOf
	for _, e := range exprs {
		if t := c.compile(e, outcome); t != nil {
			tests = append(tests, t)
		}
	}
	if len(tests) == 0 {
		return nil
	}
	return tests
}

func (c compiler) any(exprs []expr.Expr, outcome bool) test {
	tests := make(anyOf, len(exprs))
	for i, e := range exprs {
		if tests[i] = c.compile(e, outcome); tests[i] == nil {
			return nil
		}
	}
	return tests
}

// operand reads a column or a field that is not nested, under any casts that keep its order.
func (c compiler) operand(e expr.Expr) (o operand, ok bool) {
	if e.Kind == expr.KindCall && e.Name == "cast" {
		o, ok = c.operand(e.Args[0])
		o.steps = append(o.steps, e.Type)
		return o, ok && keepsOrder(e.Args[0].Type, e.Type) && !mayWrap(e)
	}
	o.steps = []types.Type{e.Type}
	if e.Type.IsNested() || e.Type.Kind == types.KindVariant {
		return o, false
	}
	for e.Kind == expr.KindCall && (e.Name == "getfield" || e.Name == "getitem") &&
		e.Args[0].Type.Kind == types.KindStruct && e.Args[1].Kind == expr.KindLiteral {
		o.Fields = slices.Insert(o.Fields, 0, e.Args[1].Value.Text)
		e = e.Args[0]
	}
	o.Position = scalar.IndexOf(c.columns, e.ID)
	return o, e.Kind == expr.KindColumn && o.Position >= 0
}

// mayWrap reports whether a cast of a number gives a wrapped value or null where it would otherwise fail.
func mayWrap(cast expr.Expr) bool {
	if cast.Semantics == nil || !cast.Semantics.ANSIOff || !cast.Type.IsNumeric() || cast.Type.IsFloating() {
		return false
	}
	from, to := cast.Args[0].Type, cast.Type
	if to.IsIntegral() {
		return !from.IsIntegral() || from.Kind > to.Kind
	}
	from = coerce.AsDecimal(from)
	return from.Scale > to.Scale || from.Precision-from.Scale > to.Precision-to.Scale
}

func keepsOrder(from, to types.Type) bool {
	return from.IsNumeric() && to.IsNumeric() && (!from.IsFloating() || to.IsFloating()) ||
		from.Kind == types.KindDate && to.Kind == types.KindTimestampNTZ
}

var (
	mirrored = map[string]string{
		"=": "=", "==": "=", "!=": "!=", "<>": "!=", "<=>": "<=>", "<": ">", "<=": ">=", ">": "<", ">=": "<=",
	}
	opposite = map[string]string{
		"=": "!=", "==": "!=", "!=": "=", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<",
		"isnull": "isnotnull", "isnotnull": "isnull",
	}
)

// predicate is compile, for a function of an operand and constants.
func predicate(name string, o operand, values []types.Value, outcome bool) test {
	if !outcome {
		name = opposite[name]
	}
	switch name {
	case "isnull", "isnotnull":
		return nullTest{o, name == "isnull"}
	case "=", "==", "in":
		return among(o, values)
	case "<=>":
		if !values[0].Valid {
			return nullTest{o, true}
		}
		return among(o, values)
	case "<", "<=":
		return below(o, values[0], name == "<=")
	case ">", ">=":
		return above(o, values[0], name == ">=")
	case "!=", "<>":
		return anyOf{below(o, values[0], false), above(o, values[0], false)}
	case "startswith":
		return startingWith(o, values[0].Text)
	case "like":
		special := "%_\\"
		if len(values) > 1 {
			special += values[1].Text
		}
		pattern := values[0].Text + "%"
		if prefix := pattern[:strings.IndexAny(pattern, special)]; !strings.ContainsRune(prefix, utf8.RuneError) {
			return startingWith(o, prefix)
		}
	}
	return nil
}

func among(o operand, values []types.Value) test {
	order := func(a, b types.Value) int { return Compare(o.result(), a, b) }
	members := slices.DeleteFunc(values, func(value types.Value) bool { return !value.Valid })
	slices.SortFunc(members, order)
	return valueTest{operand: o, members: members, meets: func(low, high types.Value) bool {
		first := 0
		if low.Valid {
			first, _ = slices.BinarySearchFunc(members, low, order)
		}
		return first < len(members) && (!high.Valid || order(members[first], high) <= 0)
	}}
}

func below(o operand, limit types.Value, orEqual bool) test {
	meets := func(low, _ types.Value) bool { return limit.Valid && inOrder(o, low, limit, orEqual) }
	return valueTest{operand: o, meets: meets}
}

func above(o operand, limit types.Value, orEqual bool) test {
	meets := func(_, high types.Value) bool { return limit.Valid && inOrder(o, limit, high, orEqual) }
	return valueTest{operand: o, meets: meets}
}

// inOrder reports whether a may be less than b, given that a null is an unknown bound.
func inOrder(o operand, a, b types.Value, orEqual bool) bool {
	if !a.Valid || !b.Valid {
		return true
	}
	order := Compare(o.result(), a, b)
	return order < 0 || orEqual && order == 0
}

func startingWith(o operand, prefix string) test {
	return valueTest{operand: o, meets: func(low, high types.Value) bool {
		return (!high.Valid || prefix <= high.Text) && (!low.Valid || low.Text[:min(len(low.Text), len(prefix))] <= prefix)
	}}
}
