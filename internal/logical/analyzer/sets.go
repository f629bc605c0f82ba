package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

func (a *analyzer) union(n plan.Union) relation {
	parts := list.Map(n.Parts, a.relation)
	if len(parts) == 0 {
		a.fail("NUM_COLUMNS_MISMATCH", "a union needs at least one input")
		return relation{}
	}
	if n.ByName {
		parts = a.alignByName(parts, n.AllowMissing)
	}
	nodes := a.alignTypes(parts, "UNION")
	return qualifiedLike(parts[0], plan.Union{Parts: nodes, Columns: a.renewed(nodes[0].Output())})
}

// qualifiedLike names the columns of a set operation, which keep the qualifiers of its first input.
func qualifiedLike(first relation, node plan.Node) relation {
	r := relationOf(node)
	for i, attr := range first.names.visible() {
		r.names[i].qualifier = attr.qualifier
	}
	return r
}

// alignTypes casts the columns of all parts to their common types.
func (a *analyzer) alignTypes(parts []relation, operation string) []plan.Node {
	common := scalar.TypesOf(parts[0].columns())
	nodes := list.Map(parts, relation.exact)
	for p, part := range parts {
		columns := part.columns()
		if len(columns) != len(common) {
			a.fail("NUM_COLUMNS_MISMATCH", "the first input of %s has %s, and input %d has %d",
				operation, list.Count(len(common), "column"), p+1, len(columns))
			return nodes
		}
		before := slices.Clone(common)
		for i, column := range columns {
			t, ok := a.env.Rules().Common(common[i], column.Type)
			if !ok {
				a.fail("INCOMPATIBLE_COLUMN_TYPE", "column %d of %s, %s, is %s in input %d, and %s before that",
					i+1, operation, quote(column.Name), column.Type, p+1, common[i])
			}
			common[i] = t
		}
		// A chain is typed from the left, which shows where it turns to text: 1 after 1.5 is spelled 1.0.
		if a.env.ANSIOff && !slices.EqualFunc(before, common, func(a, b types.Type) bool { return !coerce.MakesText(a, b) }) {
			for i, earlier := range nodes[:p] {
				nodes[i] = a.castColumns(earlier, before)
			}
		}
	}
	return list.Map(nodes, func(node plan.Node) plan.Node { return a.castColumns(node, common) })
}

func (a *analyzer) castColumns(node plan.Node, to []types.Type) plan.Node {
	columns := node.Output()
	if slices.EqualFunc(scalar.TypesOf(columns), to, types.Type.Equal) {
		return node
	}
	exprs := algebra.Refs(columns)
	for i, column := range columns {
		if !column.Type.Equal(to[i]) {
			exprs[i] = a.define(column.Name, a.cast(column.Ref(), to[i]))
		}
	}
	return plan.Project{Input: node, Exprs: exprs}
}

// alignByName puts the columns, and the fields of structs, of all parts in the order of the first.
func (a *analyzer) alignByName(parts []relation, allowMissing bool) []relation {
	var all []types.Field
	for _, part := range parts {
		all = a.mergeFields(all, plan.SchemaOf(part.columns()))
	}
	return list.Map(parts, func(part relation) relation {
		given := list.Map(part.names.visible(), func(attr attribute) result { return result{attr, attr.Ref()} })
		picked := a.pickByName(given, all, allowMissing)
		return part.project(list.Map(picked, func(r result) expr.Expr { return a.define(r.Name, r.value) }))
	})
}

func (a *analyzer) mergeFields(fields, more []types.Field) []types.Field {
	fields = slices.Clone(fields)
	for _, field := range more {
		i := slices.IndexFunc(fields, func(f types.Field) bool { return a.env.SameName(f.Name, field.Name) })
		if i < 0 {
			fields = append(fields, field)
		} else if fields[i].Type.Kind == types.KindStruct && field.Type.Kind == types.KindStruct {
			fields[i].Type = types.Struct(a.mergeFields(fields[i].Type.Fields, field.Type.Fields)...)
		}
	}
	return fields
}

func (a *analyzer) pickByName(given []result, wanted []types.Field, allowMissing bool) []result {
	return list.Map(wanted, func(field types.Field) (picked result) {
		found := list.Filter(given, func(r result) bool { return a.env.SameName(r.Name, field.Name) })
		picked.Name, picked.value = field.Name, algebra.Null(types.Void)
		switch {
		case len(found) > 1:
			a.fail("COLUMN_ALREADY_EXISTS", "an input of a union by name has two columns called %s", quote(field.Name))
		case len(found) == 1:
			picked.value = found[0].value
		case !allowMissing:
			a.fail("UNRESOLVED_COLUMN_AMONG_FIELD_NAMES", "an input of a union by name has no %s, only %s",
				quote(field.Name), list.Join(list.Map(given, func(r result) string { return quote(r.Name) })))
		}
		value := picked.value
		if value.Type.Kind == types.KindStruct && field.Type.Kind == types.KindStruct && !value.Type.Equal(field.Type) {
			fields := a.pickByName(a.fieldsOf(value), field.Type.Fields, allowMissing)
			picked.value = a.call("case", a.call("isnotnull", value), a.structOf(fields))
		}
		return picked
	})
}

// setOperation is a semi or anti join in which nulls match. With ALL, each side first numbers its duplicates.
func (a *analyzer) setOperation(n plan.SetOperation) relation {
	join, operation := plan.Join{Type: plan.SemiJoin}, "INTERSECT"
	if n.Except {
		join.Type, operation = plan.AntiJoin, "EXCEPT"
	}
	left, right := a.relation(n.Left), a.relation(n.Right)
	join.Hint = a.joinHint(plan.JoinHint{}, left.hint, right.hint)
	sides := a.alignTypes([]relation{left, right}, operation)
	r := qualifiedLike(left, sides[0])
	a.requireSetTypes(r.columns())
	if a.err != nil {
		return r
	}
	if n.All {
		sides = list.Map(sides, func(side plan.Node) plan.Node {
			numbered, _ := a.numbered(side, algebra.Refs(side.Output()), nil)
			return numbered
		})
	}
	join.Left, join.Right = sides[0], sides[1]
	join.Condition = scalar.Conjunction(sameValues(algebra.Refs(join.Left.Output()), algebra.Refs(join.Right.Output())))
	r.node = join
	if n.All {
		return r
	}
	return a.distinct(r, nil)
}

// sameValues returns the conditions under which two rows of the same types are the same, nulls included.
func sameValues(left, right []expr.Expr) []expr.Expr {
	conditions := make([]expr.Expr, len(left))
	for i := range left {
		conditions[i] = algebra.Test("<=>", left[i], right[i])
	}
	return conditions
}
