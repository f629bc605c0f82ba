package analyzer

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// picksRow reports whether an aggregate gives the value of some row, even a null.
func picksRow(name string) bool {
	return slices.Contains([]string{"first", "first_value", "last", "last_value", "any_value"}, name)
}

func (s *scope) forAggregates() *scope {
	if s.inAggregates != nil {
		return s.inAggregates
	}
	return s
}

// aggregateCall resolves an aggregate, and turns its clauses into arguments.
func (a *analyzer) aggregateCall(e expr.Expr, s *scope) expr.Expr {
	call := a.aggregateOver(e, s.forAggregates())
	for _, arg := range call.Args {
		a.refuseAggregatesWithin(call, arg)
		a.requireRowValue(arg, "", "an aggregate")
	}
	if reads := algebra.Reads(call); len(reads) > 0 && a.outer != nil && a.outer.isParameter.Covers(call) {
		return a.outerAggregate(call)
	}
	return call
}

func (a *analyzer) refuseAggregatesWithin(call, arg expr.Expr) {
	for node := range arg.Nodes() {
		if node.Kind == expr.KindAggregate {
			a.failAt(node.Origin, "NESTED_AGGREGATE_FUNCTION", "%s cannot be within %s; compute it in a subquery",
				node.Name, call.Name)
		}
	}
}

func (a *analyzer) aggregateOver(e expr.Expr, s *scope) expr.Expr {
	var clauses expr.Clauses
	if e.Clauses != nil {
		clauses, e.Clauses = *e.Clauses, nil
	}
	if e.Name == "count" && len(e.Args) == 1 && !e.Distinct && countsRows(e.Args[0]) {
		e.Args = nil
	} else {
		a.refuseCountOfTable(e, s)
		e.Args = a.arguments(e.Args, s)
		if e.Name == "count" && len(e.Args) == 0 {
			a.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "count needs an argument; count(*) counts all rows")
		}
	}
	if e.Name == "mode" && e.Distinct && !a.env.IsStored {
		a.fail("INVALID_WITHIN_GROUP_EXPRESSION.DISTINCT_UNSUPPORTED", "mode counts repeats, so it does not take DISTINCT")
	}
	if picksRow(e.Name) && len(e.Args) > 2 {
		a.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s takes 1 to 2 arguments, not %d", e.Name, len(e.Args))
	}
	if clauses.IgnoreNulls {
		if !picksRow(e.Name) || len(e.Args) == 0 {
			a.fail("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", "%s does not take IGNORE NULLS", e.Name)
			return expr.Expr{}
		}
		e.Args = []expr.Expr{e.Args[0], expr.Lit(true)}
	}
	if len(clauses.WithinGroup) > 0 {
		e = a.withinGroup(e, clauses.WithinGroup, s)
	}
	e = a.bind(e)
	if clauses.Filter != nil {
		condition := a.resolve(*clauses.Filter, s)
		a.requireRowValue(condition, "INVALID_AGGREGATE_FILTER.CONTAINS_AGGREGATE", "FILTER")
		e = a.filtered(e, a.condition(condition, "INVALID_AGGREGATE_FILTER.NOT_BOOLEAN", "FILTER"))
	}
	if e.Name == "min" || e.Name == "max" {
		e.Distinct = false
	}
	return e
}

// refuseCountOfTable catches count(t.*), which would count only the rows of t that have no null.
func (a *analyzer) refuseCountOfTable(call expr.Expr, s *scope) {
	if call.Name != "count" || len(call.Args) != 1 || call.Distinct || a.env.IsStored {
		return
	}
	star := call.Args[0]
	if star.Kind == expr.KindStar && star.Name == "" && len(star.Path) > 0 && len(a.listed(s, star.Path)) > 0 {
		a.fail("INVALID_USAGE_OF_STAR_WITH_TABLE_IDENTIFIER_IN_COUNT",
			"count(%s) would skip each row that has a null. Write count(*), or count a column", star)
	}
}

func countsRows(arg expr.Expr) bool {
	isBareStar := arg.Kind == expr.KindStar && len(arg.Path)+len(arg.Args)+len(arg.Name) == 0
	return isBareStar || arg.Kind == expr.KindLiteral && arg.Value.Valid
}

// withinGroup calls the function's ordered form, whose last argument spells the direction of each key before it:
// a and d for ascending and descending with nulls first, and capitals for nulls last.
func (a *analyzer) withinGroup(e expr.Expr, keys []expr.SortKey, s *scope) expr.Expr {
	name := e.Name + " within group"
	if _, ok := a.env.Functions.Aggregate(name); !ok {
		a.fail("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", "%s does not take WITHIN GROUP", e.Name)
	}
	var directions []byte
	for _, key := range keys {
		value := a.resolve(key.Expr, s)
		if e.Distinct && !slices.ContainsFunc(e.Args, value.SameAs) {
			a.fail("INVALID_WITHIN_GROUP_EXPRESSION.MISMATCH_WITH_DISTINCT_INPUT",
				"with DISTINCT, %s can be ordered only by its argument", e.Name)
		}
		direction := byte('a')
		if key.Descending {
			direction = 'd'
		}
		if !key.NullsFirst {
			direction -= 'a' - 'A'
		}
		e.Args = append(e.Args, value)
		directions = append(directions, direction)
	}
	e.Name, e.Args = name, append(e.Args, expr.Lit(string(directions)))
	return e
}

// filtered hides the rows that fail the condition from an aggregate, by giving it the nulls that it skips:
// sum(x) FILTER (WHERE c) becomes sum(CASE WHEN c THEN x END).
func (a *analyzer) filtered(call, condition expr.Expr) expr.Expr {
	if a.err != nil {
		return call
	}
	args := slices.Clone(call.Args)
	if len(args) == 0 {
		args = []expr.Expr{expr.Lit(true)}
	}
	skipped := 0
	switch call.Name {
	case "min_by", "max_by":
		skipped = 1
	case "percentile_cont within group", "percentile_disc within group":
		skipped = len(args) - 2
	}
	for i, arg := range args {
		if i == skipped || arg.Has(expr.Fallible) && !scalar.IsConstant(arg) {
			args[i] = a.call("case", condition, arg)
		}
	}
	if picksRow(call.Name) {
		if len(args) == 1 {
			args = append(args, expr.Lit(false))
		}
		if len(args) == 3 {
			condition = a.call("and", condition, args[2])
		}
		args = append(args[:2], condition)
	}
	call.Kind, call.Args = expr.KindCall, args
	return a.bind(call)
}

// emptyValue returns what an aggregate gives for no rows.
func (a *analyzer) emptyValue(call expr.Expr) expr.Expr {
	value := algebra.Null(call.Type)
	if a.err != nil {
		return value
	}
	scope := a.job.Memory.Child("an empty aggregate")
	defer scope.Close()
	bound, err := a.env.BindAggregate(call)
	if err != nil {
		a.report(err)
		return value
	}
	final, out := bound.NewFinal(scope), vector.New(call.Type)
	a.report(final.Grow(1))
	if a.err == nil {
		a.report(final.Emit(out, 0, 1))
	}
	if a.err == nil {
		value.Value = out.Value(0)
	}
	return value
}

// orEmpty gives the value of an aggregate's column. Where that is null for want of a row, it gives the aggregate's
// value for no rows instead, such as 0 for a count.
func (a *analyzer) orEmpty(column, call expr.Expr) expr.Expr {
	if empty := a.emptyValue(call); empty.Value.Valid {
		return a.call("coalesce", column, empty)
	}
	return column
}

// aggregated groups the node by the keys. Calls with DISTINCT take two steps, of which the first also groups by their
// arguments.
func (a *analyzer) aggregated(node plan.Node, keys, calls []expr.Expr) plan.Node {
	var sets [][]expr.Expr
	plain := list.Filter(calls, func(definition expr.Expr) bool { return !definition.Unaliased().Distinct })
	if len(plain) < len(calls) {
		for _, p := range partsOf(calls) {
			if p.distinct {
				sets = append(sets, p.args)
			}
		}
	}
	for _, key := range append(slices.Concat(sets...), keys...) {
		if key.Type.Contains(types.KindVariant) {
			a.failAt(key.Origin, "GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE",
				"values of type %s cannot be told apart; cast the variant, or use to_json", key.Type)
		}
	}
	switch {
	case len(sets) == 0 || a.err != nil:
		return plan.Aggregate{Input: node, Keys: keys, Aggregates: calls}
	case len(sets) == 1 && !slices.ContainsFunc(plain, needsWholeGroup):
		return a.aggregatedOneDistinct(node, keys, calls)
	case len(sets) > fewDistinctSets:
		return a.aggregatedByParts(node, keys, calls)
	}
	return a.aggregatedManyDistinct(node, keys, calls, sets)
}

// varyingArgs returns the arguments of which DISTINCT sees each value once. The rest are the function's options.
func varyingArgs(call expr.Expr) []expr.Expr {
	if args := list.Filter(call.Args, func(arg expr.Expr) bool { return !scalar.IsConstant(arg) }); len(args) > 0 {
		return args
	}
	return call.Args[:1]
}

func indexOfArgs(sets [][]expr.Expr, call expr.Expr) int {
	args := varyingArgs(call)
	return slices.IndexFunc(sets, func(set []expr.Expr) bool { return slices.EqualFunc(set, args, expr.Expr.SameAs) })
}

// overColumns returns a DISTINCT call as a plain one, over what column makes of each varying argument.
func overColumns(call expr.Expr, column func(expr.Expr) expr.Expr) expr.Expr {
	varying := varyingArgs(call)
	call.Distinct = false
	call.Args = list.Map(call.Args, func(arg expr.Expr) expr.Expr {
		if slices.ContainsFunc(varying, arg.SameAs) {
			return column(arg)
		}
		return arg
	})
	return call
}

// combiners are the aggregates that give a group's result from those of its parts.
var combiners = map[string]string{"count": "sum", "sum": "sum", "min": "min", "max": "max"}

// needsWholeGroup reports whether a call has no combiner, or is a sum of decimals so wide that a part may overflow.
func needsWholeGroup(e expr.Expr) bool {
	call := e.Unaliased()
	return combiners[call.Name] == "" || call.Name == "sum" && call.Type.Precision == types.MaxPrecision
}

func (a *analyzer) aggregatedOneDistinct(node plan.Node, keys, calls []expr.Expr) plan.Node {
	inner := plan.Aggregate{Input: node, Keys: slices.Clone(keys)}
	outer := plan.Aggregate{Keys: refsOf(keys)}
	results := refsOf(keys)
	for _, definition := range calls {
		var value expr.Expr
		if call := definition.Unaliased(); call.Distinct {
			asInnerKey := func(arg expr.Expr) expr.Expr { return a.share(&inner.Keys, arg) }
			value = a.share(&outer.Aggregates, overColumns(call, asInnerKey))
		} else {
			combined := a.share(&outer.Aggregates, a.call(combiners[call.Name], a.share(&inner.Aggregates, call)))
			value = a.orEmpty(a.cast(combined, call.Type), call)
		}
		results = append(results, definition.Column().Define(value))
	}
	outer.Input = inner
	return plan.Project{Input: outer, Exprs: results}
}

// aggregatedManyDistinct repeats each row for each set of DISTINCT arguments, with nulls for the other sets, and
// once more for the plain calls.
func (a *analyzer) aggregatedManyDistinct(node plan.Node, keys, calls []expr.Expr, sets [][]expr.Expr) plan.Node {
	node = algebra.Extend(node, list.Filter(keys, func(key expr.Expr) bool { return key.Kind == expr.KindAlias })...)
	part := a.newColumn("part", types.Int)
	// Each set has columns of its own, and the plain calls are the last set.
	columns := make([][]expr.Expr, len(sets)+1)
	column := func(set int) func(expr.Expr) expr.Expr {
		return func(arg expr.Expr) expr.Expr {
			i := slices.IndexFunc(columns[set], func(e expr.Expr) bool { return e.Unaliased().SameAs(arg) })
			if i < 0 {
				i = len(columns[set])
				columns[set] = append(columns[set], a.define(shortName(arg), arg))
			}
			return columns[set][i].Column().Ref()
		}
	}
	var inner, outer plan.Aggregate
	results := refsOf(keys)
	for _, definition := range calls {
		var value expr.Expr
		if call := definition.Unaliased(); call.Distinct {
			set := indexOfArgs(sets, call)
			if call = overColumns(call, column(set)); picksRow(call.Name) {
				call = a.filtered(call, a.call("=", part.Ref(), expr.Lit(set)))
			}
			value = a.share(&outer.Aggregates, call)
		} else {
			if len(call.Args) > 0 {
				call = overColumns(call, column(len(sets)))
			}
			isPlainPart := a.call("=", part.Ref(), expr.Lit(len(sets)))
			picked := a.call("first", a.share(&inner.Aggregates, call), expr.Lit(false), isPlainPart)
			value = a.orEmpty(a.share(&outer.Aggregates, picked), call)
		}
		results = append(results, definition.Column().Define(value))
	}
	if len(inner.Aggregates) == 0 {
		columns = columns[:len(sets)]
	}
	inner.Input = expandParts(node, refsOf(keys), part, columns)
	inner.Keys = slices.Concat(refsOf(keys), []expr.Expr{part.Ref()}, refsOf(slices.Concat(columns[:len(sets)]...)))
	outer.Input, outer.Keys = inner, refsOf(keys)
	return plan.Project{Input: outer, Exprs: results}
}

// expandParts repeats each row for each part, with the kept columns, the part's number, and only its own definitions.
func expandParts(node plan.Node, kept []expr.Expr, number expr.Column, parts [][]expr.Expr) plan.Node {
	expand := plan.Expand{Input: node}
	expand.Columns = list.Map(slices.Concat(kept, []expr.Expr{number.Ref()}, slices.Concat(parts...)), expr.Expr.Column)
	for i := range parts {
		projection := append(slices.Clone(kept), expr.Lit(i))
		for j, definitions := range parts {
			for _, definition := range definitions {
				if i == j {
					projection = append(projection, definition.Unaliased())
				} else {
					projection = append(projection, algebra.Null(definition.Type))
				}
			}
		}
		expand.Projections = append(expand.Projections, projection)
	}
	return expand
}

// refsOf reads the columns that definitions give.
func refsOf(definitions []expr.Expr) []expr.Expr {
	return list.Map(definitions, func(e expr.Expr) expr.Expr { return e.Column().Ref() })
}
