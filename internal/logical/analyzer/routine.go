package analyzer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// routine returns the function of that name that was written in SQL, or nil.
func (a *analyzer) routine(name string) *logical.Routine {
	catalog, ok := a.catalog.(logical.RoutineCatalog)
	if !ok {
		return nil
	}
	routine, err := catalog.Routine(a.job, strings.Split(name, "."))
	a.report(err)
	return routine
}

func (a *analyzer) scalarRoutine(call expr.Expr, routine *logical.Routine, s *scope) expr.Expr {
	if routine.Query != nil {
		a.fail("NOT_A_SCALAR_FUNCTION", "%s gives a table, so it belongs in FROM", quote(call.Name))
	}
	parameters := a.parameters(call, routine, s)
	return a.expandOnce(call.Name, parameters, func() expr.Expr { return a.routineBody(call, routine, parameters) })
}

func (a *analyzer) routineBody(call expr.Expr, routine *logical.Routine, parameters *scope) expr.Expr {
	defer a.restore(a.expand(quote(call.Name), routine.Catalog, routine.Semantics))
	body := a.resolve(routine.Body, parameters)
	if !a.env.IsStored && a.traitsOf(&body).readsManyRows {
		a.requireOneRow(body, parameters)
	}
	if routine.Returns.Kind == types.KindVoid {
		return body
	}
	return a.cast(body, routine.Returns)
}

// requireOneRow refuses an aggregate or a window that is the body's own, and so would work on the caller's rows.
func (a *analyzer) requireOneRow(body expr.Expr, parameters *scope) {
	arguments := slices.Collect(maps.Values(parameters.values))
	for node := range body.Nodes() {
		if node.Kind != expr.KindAggregate && node.Kind != expr.KindWindow {
			continue
		}
		if !slices.ContainsFunc(arguments, func(argument expr.Expr) bool { return algebra.Any(argument, node.SameAs) }) {
			a.failAt(node.Origin, "USER_DEFINED_FUNCTIONS.CANNOT_CONTAIN_COMPLEX_FUNCTIONS",
				"a function sees one row, so it can use %s only on the rows of a subquery", node.Name)
		}
	}
}

func (a *analyzer) tableRoutine(call expr.Expr, routine *logical.Routine) relation {
	if routine.Query == nil {
		a.fail("NOT_A_TABLE_FUNCTION", "%s gives a value, not a table", quote(call.Name))
	}
	parameters := a.parameters(call, routine, over(nil))
	key := a.callOf(call.Name, parameters)
	if a.tableCalls[key] == nil {
		a.tableCalls[key] = &part{drawsAnew: true}
	}
	r := a.useOf(a.tableCalls[key], func() relation { return a.tableRoutineBody(call, routine, parameters) })
	return qualify(r, strings.Split(call.Name, "."))
}

func (a *analyzer) tableRoutineBody(call expr.Expr, routine *logical.Routine, parameters *scope) relation {
	saved := a.expand(quote(call.Name), routine.Catalog, routine.Semantics)
	r, c := a.correlated(routine.Query, parameters)
	a.restore(saved)
	outer, arguments := a.lowerSubqueries(oneRow(), c.arguments)
	if len(arguments) > 0 {
		r.node = a.applyLateral(outer, a.newApplication(outer, r.exact(), c.parameters, arguments), plan.InnerJoin, nil)
	}
	if routine.Columns != nil && len(routine.Columns) != len(r.columns()) {
		a.fail("USER_DEFINED_FUNCTIONS.RETURN_COLUMN_COUNT_MISMATCH", "%s is declared to return %s, and its query gives %d",
			quote(call.Name), list.Count(len(routine.Columns), "column"), len(r.columns()))
	}
	if routine.Columns != nil && a.err == nil {
		r = a.renameAll(r, routine.Columns.Names(), call.Name)
		r = relationOf(a.castColumns(r.exact(), routine.Columns.Types()))
	}
	return r
}

// parameters returns the scope of a routine's body, in which each parameter stands for its argument.
func (a *analyzer) parameters(call expr.Expr, routine *logical.Routine, s *scope) *scope {
	given := a.matchArguments(call, routine.Params)
	body := &scope{values: algebra.Substitution{}}
	for i, parameter := range routine.Params {
		var value expr.Expr
		switch {
		case given[i] != nil:
			value = a.resolve(*given[i], s)
		case parameter.Default != nil:
			// A default sees the names that the body does, and so cannot call its own function either.
			saved := a.expand(quote(call.Name), routine.Catalog, routine.Semantics)
			value = a.resolve(*parameter.Default, over(nil))
			a.restore(saved)
		case !slices.ContainsFunc(call.Args, isNamedArgument):
			a.failWithout(call, parameter, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION")
		default:
			a.failWithout(call, parameter, "REQUIRED_PARAMETER_NOT_FOUND")
		}
		column := a.newColumn(parameter.Name, parameter.Type)
		body.names = append(body.names, attribute{Column: column, qualifier: strings.Split(call.Name, ".")})
		body.values[column.ID] = a.argumentFor(parameter, value, call, routine)
	}
	return body
}

// argumentFor casts a value as the function's own settings have it.
func (a *analyzer) argumentFor(parameter logical.Parameter, value, call expr.Expr, routine *logical.Routine) expr.Expr {
	defer a.follow(a.follow(cmp.Or(routine.Semantics, a.env.Semantics)))
	if !a.env.Rules().Castable(value.Type, parameter.Type) {
		a.fail("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", "the parameter %s of %s is %s, and %s is %s",
			quote(parameter.Name), quote(call.Name), parameter.Type, value.DefaultName(), value.Type)
	}
	return a.env.Fold(a.cast(value, parameter.Type))
}

// namedParameters are those of the built-ins that take their arguments by name too.
var namedParameters = map[string][]logical.Parameter{
	"explode": {{Name: "collection"}}, "posexplode": {{Name: "collection"}}, "inline": {{Name: "input"}},
	"variant_explode": {{Name: "input"}},
	"mask": {
		{Name: "str"}, {Name: "upperChar", Default: new(expr.Lit("X"))}, {Name: "lowerChar", Default: new(expr.Lit("x"))},
		{Name: "digitChar", Default: new(expr.Lit("n"))}, {Name: "otherChar", Default: new(expr.Lit(nil))},
	},
}

func isNamedArgument(e expr.Expr) bool { return algebra.IsCall(e, "=>") }

// byPosition puts the named arguments of a built-in in their places.
func (a *analyzer) byPosition(call expr.Expr) (args []expr.Expr) {
	parameters := namedParameters[strings.TrimSuffix(call.Name, "_outer")]
	if parameters == nil || !slices.ContainsFunc(call.Args, isNamedArgument) {
		return call.Args
	}
	for i, given := range a.matchArguments(call, parameters) {
		if given = cmp.Or(given, parameters[i].Default); given == nil {
			a.failWithout(call, parameters[i], "REQUIRED_PARAMETER_NOT_FOUND")
			return nil
		}
		args = append(args, *given)
	}
	return args
}

func (a *analyzer) failWithout(call expr.Expr, parameter logical.Parameter, class string) {
	a.fail(class, "%s needs a value for its parameter %s", quote(call.Name), quote(parameter.Name))
}

// matchArguments returns the argument of each parameter, which may be given by position or by name.
func (a *analyzer) matchArguments(call expr.Expr, parameters []logical.Parameter) []*expr.Expr {
	given, named := make([]*expr.Expr, len(parameters)), false
	for i, arg := range call.Args {
		switch {
		case isNamedArgument(arg):
			name := arg.Args[0].Value.Text
			named = true
			arg = arg.Args[1]
			i = slices.IndexFunc(parameters, func(p logical.Parameter) bool { return a.env.SameName(p.Name, name) })
			if i < 0 {
				a.fail("UNRECOGNIZED_PARAMETER_NAME", "%s has no parameter called %s", quote(call.Name), quote(name))
			} else if given[i] != nil {
				a.fail("DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT", "the parameter %s of %s is given twice",
					quote(name), quote(call.Name))
			}
		case named:
			a.fail("UNEXPECTED_POSITIONAL_ARGUMENT", "in a call of %s, the arguments after a named one need names too",
				quote(call.Name))
		case i >= len(parameters):
			a.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s takes %s, not %d",
				quote(call.Name), list.Count(len(parameters), "argument"), len(call.Args))
		}
		if a.err != nil {
			break
		}
		given[i] = &arg
	}
	return given
}
