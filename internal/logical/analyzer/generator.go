package analyzer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// generator is a resolved call that gives rows: the items of a collection, and the results that are computed from each.
type generator struct {
	plan.Generate
	results []result
}

func isGenerator(e expr.Expr) bool {
	return algebra.IsCall(e,
		"explode", "explode_outer", "posexplode", "posexplode_outer", "inline", "inline_outer", "stack", "json_tuple",
		"variant_explode", "variant_explode_outer")
}

// unwrapTableFunction turns a call of a user's table function into a generator.
func (a *analyzer) unwrapTableFunction(call expr.Expr) expr.Expr {
	if _, ok := a.env.Functions.Scalar(function.TablePrefix + call.Name); !ok {
		return call
	}
	call.Name = function.TablePrefix + call.Name
	return expr.Expr{Kind: expr.KindCall, Name: "inline", Args: []expr.Expr{call}, Origin: call.Origin}
}

// generator resolves a call. Names, if there are any, are for its results.
func (a *analyzer) generator(call expr.Expr, names []string, s *scope) (g generator) {
	defer a.leave(a.at(call.Origin))
	a.refuseClauses(call)
	if slices.ContainsFunc(call.Args, func(arg expr.Expr) bool { return algebra.Any(arg, isGenerator) }) {
		a.fail("UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS",
			"%s cannot hold another generator; use a subquery or a LATERAL VIEW for each", call.Name)
	}
	name, outer := strings.CutSuffix(call.Name, "_outer")
	g.Outer, g.Collection = outer, a.collection(name, a.arguments(a.byPosition(call), s))
	t := g.Collection.Type
	explodes := name == "explode" || name == "posexplode"
	wanted, fits := "an array or a map", t.Kind == types.KindArray || t.Kind == types.KindMap
	if !explodes {
		wanted, fits = "an array of structs", t.Kind == types.KindArray && t.Fields[0].Type.Kind == types.KindStruct
	}
	if !fits {
		a.fail("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "%s takes %s, and %s is %s",
			call.Name, wanted, g.Collection.DefaultName(), t)
	}
	if a.err != nil {
		return generator{}
	}
	g.Position = a.newColumn("pos", types.Int)
	g.Items = list.Map(t.Fields, func(field types.Field) expr.Column { return a.newColumn(field.Name, field.Type) })
	if t.Kind == types.KindArray {
		g.Items[0].Name = "col"
	}
	columns := g.Items
	if name == "posexplode" {
		columns = slices.Concat([]expr.Column{g.Position}, columns)
	}
	g.results = list.Map(columns, func(c expr.Column) result {
		return result{attribute{Column: expr.Column{Name: c.Name}}, c.Ref()}
	})
	if !explodes {
		g.results = a.fieldsOf(g.Items[0].Ref())
	}
	if len(names) > 0 && len(names) != len(g.results) {
		a.fail("UDTF_ALIAS_NUMBER_MISMATCH", "%s gives %s, and has %s",
			call.Name, list.Count(len(g.results), "column"), list.Count(len(names), "name"))
		return g
	}
	for i, name := range names {
		g.results[i].Name = name
	}
	return g
}

// collection returns the array or map whose items a generator gives.
func (a *analyzer) collection(name string, args []expr.Expr) expr.Expr {
	switch several := name == "stack" || name == "json_tuple"; {
	case several && len(args) < 2:
		a.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s takes at least 2 arguments, not %d", name, len(args))
	case name == "stack":
		return a.stacked(args[0], args[1:])
	case name == "json_tuple":
		return a.jsonFields(args[0], args[1:])
	case len(args) != 1:
		a.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s takes 1 argument, not %d", name, len(args))
	case name == "variant_explode":
		return a.call("variant items", args[0])
	default:
		return args[0]
	}
	return expr.Expr{}
}

func (a *analyzer) row(prefix string, values []expr.Expr) expr.Expr {
	fields := make([]result, len(values))
	for i, value := range values {
		fields[i].Name, fields[i].value = fmt.Sprint(prefix, i), value
	}
	return a.structOf(fields)
}

// mostStacked bounds the rows of a stack that has fewer values, and is padded with nulls.
const mostStacked = 100_000

func (a *analyzer) stacked(count expr.Expr, values []expr.Expr) expr.Expr {
	count = a.evaluate(count, "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", "the number of rows of stack")
	if count.Type.Kind != types.KindInt || count.Value.Low < 1 || count.Value.Low > int64(max(mostStacked, len(values))) {
		a.fail("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "stack takes a number of rows from 1 to %d first, not %s",
			mostStacked, count)
		return expr.Expr{}
	}
	rows := int(count.Value.Low)
	columnTypes := make([]types.Type, (len(values)+rows-1)/rows)
	for i, value := range values {
		switch t := &columnTypes[i%len(columnTypes)]; {
		case t.Kind == types.KindVoid:
			*t = value.Type
		case value.Type.Kind != types.KindVoid && !value.Type.Equal(*t):
			a.fail("DATATYPE_MISMATCH.STACK_COLUMN_DIFF_TYPES", "column %d of stack is %s, and %s is %s",
				i%len(columnTypes)+1, *t, value.DefaultName(), value.Type)
		}
	}
	padded := make([]expr.Expr, rows*len(columnTypes))
	copy(padded, values)
	var items []expr.Expr
	for row := range slices.Chunk(padded, len(columnTypes)) {
		for i, t := range columnTypes {
			row[i] = a.cast(row[i], t)
		}
		items = append(items, a.row("col", row))
	}
	return a.call("array", items...)
}

func (a *analyzer) jsonFields(text expr.Expr, keys []expr.Expr) expr.Expr {
	for _, arg := range append([]expr.Expr{text}, keys...) {
		if arg.Type.Kind != types.KindString {
			a.fail("DATATYPE_MISMATCH.NON_STRING_TYPE", "json_tuple takes strings, and %s is %s", arg.DefaultName(), arg.Type)
		}
	}
	return a.call("array", a.row("c", list.Map(keys, func(key expr.Expr) expr.Expr {
		return a.call("json member", text, key)
	})))
}

// generatedResults resolves a generator that is an item of a SELECT.
func (a *analyzer) generatedResults(e expr.Expr, s *selection, visible *scope) []result {
	var names []string
	if e.Kind == expr.KindAlias {
		if names = e.Path; names == nil {
			names = []string{e.Name}
		}
	}
	g := a.generator(e.Unaliased(), names, visible)
	for _, column := range g.Output() {
		s.late[column.ID] = true
	}
	s.generators = append(s.generators, g)
	return g.results
}

func (a *analyzer) generate(node plan.Node, g generator) plan.Node {
	g.Keep = node.Output()
	node, values := a.lower(node, []expr.Expr{g.Collection})
	g.Input, g.Collection = node, values[0]
	return g.Generate
}

// generated adds the rows and the results of a generator to a relation.
func (a *analyzer) generated(r relation, g generator, qualifier []string) relation {
	a.requireRowValue(g.Collection, "UNSUPPORTED_EXPR_FOR_OPERATOR", "a generator in FROM")
	definitions := list.Map(g.results, func(r result) expr.Expr { return a.define(r.Name, r.value) })
	r.node, r.beneath = algebra.Extend(a.generate(r.node, g), definitions...), nil
	r.names = slices.Concat(r.names, list.Map(definitions, func(e expr.Expr) attribute {
		return attribute{Column: e.Column(), qualifier: qualifier}
	}))
	return r
}

func (a *analyzer) lateralView(n plan.LateralView) relation {
	r := a.relation(n.Input)
	if n.Call = a.unwrapTableFunction(n.Call); !isGenerator(n.Call) {
		a.resolve(n.Call, over(r.names))
		a.failAt(n.Call.Origin, "UNSUPPORTED_GENERATOR.NOT_GENERATOR",
			"LATERAL VIEW takes a generator, such as explode, and %s is not one", n.Call.Name)
		return r
	}
	g := a.generator(n.Call, n.Columns, over(r.names))
	g.Outer = g.Outer || n.Outer
	return a.generated(r, g, []string{n.Name})
}

func (a *analyzer) tableFunction(call expr.Expr) relation {
	defer a.leave(a.at(call.Origin))
	a.refuseClauses(call)
	if call.Name == "range" {
		return a.rangeCall(call)
	}
	if call = a.unwrapTableFunction(call); isGenerator(call) {
		return a.generated(relation{node: oneRow()}, a.generator(call, nil, over(nil)), nil)
	}
	if routine := a.routine(call.Name); routine != nil {
		return a.tableRoutine(call, routine)
	}
	if call.Name == "table_changes" || call.Name == "table_changes_by_path" {
		return a.tableChanges(call)
	}
	a.fail("UNRESOLVABLE_TABLE_VALUED_FUNCTION", "there is no function called %s that gives a table", quote(call.Name))
	return relation{}
}
