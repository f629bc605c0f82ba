package analyzer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/types"
)

// resolve gives an expression its columns and types, and drops its alias. Aggregates, windows and subqueries stay
// in it, each with all that it reads among its Args, until a step is made for them.
func (a *analyzer) resolve(e expr.Expr, s *scope) expr.Expr {
	if a.err != nil {
		return expr.Expr{}
	}
	defer a.leave(a.at(e.Origin))
	if e.Semantics != nil {
		defer a.follow(a.follow(e.Semantics))
	}
	if s.claims != nil {
		if value, ok := s.claims(e); ok {
			return value
		}
	}
	switch e.Kind {
	case expr.KindLiteral:
		return a.literal(e, s)
	case expr.KindColumn:
		return e
	case expr.KindName:
		value := a.name(e.Path, s)
		value.Origin = e.Origin
		return value
	case expr.KindAlias:
		if e.Path != nil {
			a.fail("MULTI_ALIAS_WITHOUT_GENERATOR", "only a generator, such as explode, takes a list of names")
		}
		return a.resolve(e.Args[0], s)
	case expr.KindCall:
		return a.resolveOnce(e, s)
	case expr.KindSubquery:
		return a.subqueryOnce(e, s)
	case expr.KindStar:
		a.fail("INVALID_USAGE_OF_STAR_OR_REGEX", "a star stands only among the results, or the arguments of a function")
	case expr.KindLambda:
		a.fail("INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION", "only a function such as transform takes a lambda")
	case expr.KindInvalid:
		a.fail("INVALID_EXPRESSION", "%s", e.Name)
	default:
		a.report(fault.Internal("%s was analyzed before", e))
	}
	return expr.Expr{}
}

func (a *analyzer) resolveAll(exprs []expr.Expr, s *scope) []expr.Expr {
	return list.Map(exprs, func(e expr.Expr) expr.Expr { return a.resolve(e, s) })
}

func (a *analyzer) resolveCall(e expr.Expr, s *scope) expr.Expr {
	_, isAggregate := a.env.Functions.Aggregate(e.Name)
	switch {
	case e.Clauses != nil && e.Clauses.Over != nil:
		return a.window(e, s)
	case isAggregate || e.Clauses != nil && len(e.Clauses.WithinGroup) > 0:
		return a.aggregateCall(e, s)
	case windowFunctions[e.Name] != nil:
		a.fail("WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", "%s needs a window, as in %[1]s(…) OVER (ORDER BY …)", e.Name)
		return expr.Expr{}
	}
	return a.scalarCall(e, s)
}

// refuseClauses is for a call that is neither an aggregate nor over a window.
func (a *analyzer) refuseClauses(call expr.Expr) {
	if call.Distinct || call.Clauses != nil {
		a.failAt(call.Origin, "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
			"%s is not an aggregate, so it takes no DISTINCT, FILTER, IGNORE NULLS, WITHIN GROUP or OVER", call.Name)
	}
}

func (a *analyzer) scalarCall(e expr.Expr, s *scope) expr.Expr {
	_, isScalar := a.env.Functions.Scalar(e.Name)
	if isScalar || isGrouping(e) {
		a.refuseClauses(e)
	}
	if algebra.IsCall(e, "rand", "random", "randn", "uuid", "randstr", "shuffle", "uniform") {
		a.draws++
	}
	switch {
	case isGenerator(e):
		a.fail("UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS",
			"%s gives rows, so it must be a whole result of a SELECT, or be in FROM", e.Name)
	case e.Name == "parameter" && len(e.Args) == 1:
		return a.resolve(e.Args[0], s)
	case e.Name == "grouping" || e.Name == "grouping_id":
		return a.groupingCall(e, s)
	case e.Name == "char column" && len(e.Args) == 2:
		return a.charColumn(e, s)
	case sessionFunctions[e.Name] != "":
		return a.sessionFunction(e)
	case e.Name == "from_json" || e.Name == "from_csv":
		return a.schemaCall(e, 1, s)
	case e.Name == "variant_get" || e.Name == "try_variant_get":
		return a.variantGet(e, s)
	case isFileName(e):
		return a.fileName(e)
	case e.Name == "struct":
		return a.structCall(e, s)
	case slices.ContainsFunc(e.Args, isLambda) || lacksLambda(e):
		return a.higherOrder(e, s)
	case e.Name == "=>":
		a.fail("NAMED_PARAMETERS_NOT_SUPPORTED", "this function takes its arguments by position, not by name")
	case !isScalar:
		if routine := a.routine(e.Name); routine != nil {
			a.refuseClauses(e)
			return a.scalarRoutine(e, routine, s)
		}
		e.Args = nil // the unknown function is the mistake to report, and not what it was given
		return a.bind(e)
	case len(e.Args) == 0 && algebra.IsCall(e, "rand", "random", "randn"):
		return a.call(e.Name, expr.Lit(int64(a.nextSeed())))
	default:
		e.Args = a.arguments(a.byPosition(e), s)
		e.Args = a.padChars(e)
		return a.outerLookup(a.bind(e))
	}
	return expr.Expr{}
}

// arguments resolves the arguments of a call, in which a star stands for several.
func (a *analyzer) arguments(args []expr.Expr, s *scope) []expr.Expr {
	resolved := make([]expr.Expr, 0, len(args))
	for _, arg := range args {
		if arg.Kind != expr.KindStar {
			resolved = append(resolved, a.resolve(arg, s))
			continue
		}
		for _, r := range a.star(arg, s) {
			resolved = append(resolved, r.value)
		}
	}
	return resolved
}

// structCall spells out the names of the fields, which must not change when a rule rewrites their values.
func (a *analyzer) structCall(e expr.Expr, s *scope) expr.Expr {
	var fields []result
	for _, arg := range e.Args {
		if arg.Kind == expr.KindStar {
			fields = append(fields, a.star(arg, s)...)
			continue
		}
		field := result{value: a.resolve(arg, s)}
		switch {
		case arg.Kind == expr.KindAlias || arg.Kind == expr.KindName:
			field.Name = resultName(arg)
		case algebra.IsCall(arg, "getfield") && len(arg.Args) == 2:
			field.Name = arg.Args[1].Value.Text
		default:
			field.Name = fmt.Sprintf("col%d", len(fields)+1)
		}
		fields = append(fields, field)
	}
	return a.structOf(fields)
}

var casts = []string{
	"cast", "try_cast", "boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal", "string",
	"binary", "date", "timestamp",
}

// namedCasts are the functions that only cast, as int(x) does.
var namedCasts = strings.Fields("boolean tinyint smallint int bigint float double decimal string binary date timestamp")

// resultName is the name that Spark gives a result.
func resultName(e expr.Expr) string {
	inner := e
	for (algebra.IsCall(inner, casts...) || algebra.IsCall(inner, namedCasts...)) && len(inner.Args) == 1 {
		inner = inner.Args[0]
	}
	if inner.Kind == expr.KindAlias || inner.Kind == expr.KindColumn {
		return inner.Name
	}
	if inner.Kind == expr.KindName || algebra.IsCall(inner, "variant path") {
		return inner.DefaultName()
	}
	return algebra.Replace(e, func(node expr.Expr) (expr.Expr, bool) {
		if algebra.IsCall(node, "parameter") && len(node.Args) == 1 {
			return node.Args[0], true
		}
		return node, false
	}).DefaultName()
}

// bind types a call whose arguments are resolved.
func (a *analyzer) bind(call expr.Expr) expr.Expr {
	if a.err != nil {
		return expr.Expr{}
	}
	bound, err := a.env.Resolve(call)
	if err != nil {
		a.report(err)
		return expr.Expr{}
	}
	return bound
}

func (a *analyzer) call(name string, args ...expr.Expr) expr.Expr {
	return a.bind(expr.Expr{Kind: expr.KindCall, Name: name, Args: args, Origin: a.origin})
}

func (a *analyzer) cast(e expr.Expr, to types.Type) expr.Expr {
	if a.err != nil {
		return algebra.Null(to)
	}
	cast, err := a.env.Cast(e, to)
	a.report(err)
	return cast
}

func (a *analyzer) field(e expr.Expr, path ...string) expr.Expr {
	for _, name := range path {
		e = a.call("getfield", e, expr.Lit(name))
	}
	return e
}

// rowValue resolves an expression of a clause that sees one row at a time.
func (a *analyzer) rowValue(e expr.Expr, s *scope, clause string) expr.Expr {
	value := a.resolve(e, s)
	a.requireRowValue(value, "UNSUPPORTED_EXPR_FOR_OPERATOR", clause)
	return value
}

func (a *analyzer) requireRowValue(e expr.Expr, class, clause string) {
	for node := range e.Nodes() {
		switch {
		case node.Kind == expr.KindAggregate:
			a.failAt(node.Origin, class,
				"%s cannot hold the aggregate %s; compute it in a subquery, or test it with HAVING", clause, node.Name)
		case node.Kind == expr.KindWindow:
			a.failAt(node.Origin, "UNSUPPORTED_EXPR_FOR_OPERATOR",
				"%s cannot hold the window function %s; compute it in a subquery", clause, node.Name)
		case isGrouping(node):
			a.failAt(node.Origin, "UNSUPPORTED_GROUPING_EXPRESSION", "%s cannot hold %s", clause, node.Name)
		}
	}
}

// condition checks that a resolved expression can be true or false.
func (a *analyzer) condition(e expr.Expr, class, clause string) expr.Expr {
	if kind := e.Type.Kind; kind != types.KindBoolean && kind != types.KindVoid {
		a.failAt(e.Origin, class, "the condition of %s must be boolean, and %s is %s", clause, e.DefaultName(), e.Type)
	}
	return a.cast(e, types.Boolean)
}

func (a *analyzer) requireOrder(e expr.Expr, clause string) {
	if !coerce.Orderable(e.Type) {
		a.failAt(e.Origin, "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "%s cannot compare %s, which is %s",
			clause, e.DefaultName(), e.Type)
	}
}

// constant resolves and evaluates an expression that reads no column. What names it in a message.
func (a *analyzer) constant(e expr.Expr, class, what string) expr.Expr {
	defer a.leave(a.at(e.Origin))
	return a.evaluate(a.resolve(e, over(nil)), class, what)
}

func (a *analyzer) evaluate(e expr.Expr, class, what string) expr.Expr {
	if !scalar.IsConstant(e) {
		a.fail(class, "%s must be a constant, and %s is not", what, e.DefaultName())
	}
	if a.err != nil {
		return expr.Expr{}
	}
	value, err := a.env.Value(e)
	a.report(err)
	return expr.Expr{Kind: expr.KindLiteral, Type: e.Type, Value: value}
}
