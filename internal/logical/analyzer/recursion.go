package analyzer

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// recursion is what the name of a recursive table means within its own query.
type recursion struct {
	// columns are nil within the first part of the union.
	columns []expr.Column
	id      expr.ID
	uses    int
}

// recursive analyzes a query that may use itself. If it does, it is a UNION ALL whose last part reads the rows that
// the round before gave.
func (a *analyzer) recursive(t *commonTable) relation {
	self := &commonTable{CommonTable: t.CommonTable, context: t.context, recursion: &recursion{}}
	a.tables = self
	query := t.Query
	if inner, ok := query.(plan.With); ok {
		inner.Input = recursiveUnion{inner.Input, self}
		return a.relation(inner)
	}
	return a.recursiveUnion(recursiveUnion{query, self})
}

// recursiveUnion is the body of a recursive table, beneath any WITH of its own.
type recursiveUnion struct {
	plan.Node
	self *commonTable
}

func (a *analyzer) recursiveUnion(n recursiveUnion) relation {
	t, state := n.self, n.self.recursion
	union, ok := n.Node.(plan.Union)
	if !ok || len(union.Parts) < 2 || union.ByName {
		return a.named(a.relation(n.Node), t)
	}
	last := len(union.Parts) - 1
	first := a.named(a.union(plan.Union{Parts: union.Parts[:last]}), t)
	if a.err != nil {
		return first
	}
	state.columns, state.id = first.columns(), a.newColumn("", first.columns()[0].Type).ID
	next := a.relation(union.Parts[last])
	nodes := a.alignTypes([]relation{first, next}, "UNION")
	if state.uses == 0 || a.err != nil {
		return relationOf(plan.Union{Parts: nodes, Columns: a.renewed(nodes[0].Output())})
	}
	for i, column := range next.columns() {
		wanted := state.columns[i]
		if !coerce.Assignable(column.Type, wanted.Type) || !nodes[0].Output()[i].Type.Equal(wanted.Type) {
			a.fail("CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE",
				"%s of %s is %s at first, and %s in later rounds; cast the first to that",
				quote(wanted.Name), quote(t.Name), wanted.Type, column.Type)
		}
	}
	return relationOf(plan.Recursion{
		First: first.exact(), Next: a.castColumns(next.exact(), scalar.TypesOf(state.columns)),
		ID: state.id, Enough: plan.NoLimit, MaxRounds: t.MaxRounds, Columns: a.renewed(state.columns),
	})
}

func (a *analyzer) previousRound(t *commonTable) relation {
	state := t.recursion
	state.uses++
	if state.columns == nil {
		class := "INVALID_RECURSIVE_CTE"
		if _, isDistinct := t.Query.(plan.Distinct); isDistinct {
			class = "UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE"
		}
		a.fail(class, "%s can use itself only in the last part of a UNION ALL", quote(t.Name))
	}
	return relationOf(plan.PreviousRound{ID: state.id, Columns: a.renewed(state.columns)})
}

// refuseRecursion is for the places in which Spark lets no recursive table use itself.
func (a *analyzer) refuseRecursion(node plan.Node, place string) {
	for t := a.tables; t != nil; t = t.context.tables {
		if t.recursion == nil || t.recursion.uses == 0 {
			continue
		}
		algebra.Walk(node, func(node plan.Node) {
			if round, ok := node.(plan.PreviousRound); ok && round.ID == t.recursion.id {
				a.fail("INVALID_RECURSIVE_REFERENCE.PLACE", "%s cannot use itself %s", quote(t.Name), place)
			}
		})
	}
}

// stoppingAfter tells a recursion at the top of a plan that it need give no more than so many rows.
func stoppingAfter(node plan.Node, rows int64) plan.Node {
	switch n := node.(type) {
	case plan.Recursion:
		if n.Enough == plan.NoLimit || rows < n.Enough {
			n.Enough = rows
		}
		return n
	case plan.Project:
		return n.WithInputs(stoppingAfter(n.Input, rows))
	}
	return node
}
