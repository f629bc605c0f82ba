package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// commonTable is a query that WITH named. Each use has columns of its own, and so is analyzed anew.
type commonTable struct {
	plan.CommonTable
	recursive bool
	// context is the one in which it was named, and so leads to the tables named before it.
	context context
	// seed makes each use draw the same random numbers.
	seed uint64
	// unused is the analysis that checked the query, until the first use takes it.
	unused *relation
	// recursion is set while the query of a recursive table is analyzed.
	recursion *recursion
}

// recursion is what the name of a recursive table means within its own query.
type recursion struct {
	// columns are nil within the first part of the union.
	columns []expr.Column
	id      expr.ID
	outer   *correlation
	uses    int
}

func (a *analyzer) with(n plan.With) relation {
	defer a.restore(a.context)
	if a.env.CTEPrecedence == settings.Legacy && n.Recursive {
		a.fail("RECURSIVE_CTE_IN_LEGACY_MODE", "WITH RECURSIVE needs %s to be CORRECTED", settings.CTEPolicyKey)
	}
	for i, table := range n.Tables {
		if slices.ContainsFunc(n.Tables[:i], func(t plan.CommonTable) bool { return a.env.SameName(t.Name, table.Name) }) {
			a.failAt(table.Origin, "DUPLICATED_CTE_NAMES", "WITH names two queries %s", quote(table.Name))
		}
		t := &commonTable{CommonTable: table, recursive: n.Recursive, context: a.context, seed: a.nextSeed()}
		t.unused = new(a.instance(t))
		a.tables = t
	}
	return a.relation(n.Input)
}

// nest enters the query of a common table or of an expression. If that starts with WITH, a setting may forbid it to
// reuse an outer name.
func (a *analyzer) nest(query plan.Node) {
	a.nesting++
	n, ok := query.(plan.With)
	if !ok || a.env.CTEPrecedence != settings.Exception {
		return
	}
	for _, table := range n.Tables {
		if a.findCommonTable(table.Name) != nil {
			a.failAt(table.Origin, "AMBIGUOUS_ALIAS_IN_NESTED_CTE",
				"an outer WITH also names %s. Rename one, or set %s to CORRECTED for the inner, or to LEGACY for the outer",
				quote(table.Name), settings.CTEPolicyKey)
		}
	}
}

// findCommonTable returns the innermost table of a name, or nil. Spark 2 instead put tables in place one level of
// nesting at a time: the outer level wins, and the definitions of an inner level do not see it.
func (a *analyzer) findCommonTable(name string) (found *commonTable) {
	for t := a.tables; t != nil; t = t.context.tables {
		switch {
		case !a.env.SameName(t.Name, name):
		case a.env.CTEPrecedence != settings.Legacy:
			return t
		case t.context.nesting >= a.definedAt && (found == nil || t.context.nesting < found.context.nesting):
			found = t
		}
	}
	return found
}

func (a *analyzer) commonTable(name []string) (relation, bool) {
	if len(name) != 1 {
		return relation{}, false
	}
	switch t := a.findCommonTable(name[0]); {
	case t == nil:
		return relation{}, false
	case t.recursion != nil:
		return a.previousRound(t), true
	case t.unused != nil:
		r := *t.unused
		t.unused = nil
		return r, true
	default:
		return a.instance(t), true
	}
}

func (a *analyzer) instance(t *commonTable) relation {
	defer a.leave(a.at(t.Origin))
	defer a.restore(a.context)
	defer func(seed uint64) { a.seed = seed }(a.seed)
	a.context, a.seed = t.context, t.seed
	a.hints, a.definedAt = nil, a.nesting
	a.nest(t.Query)
	if t.recursive {
		return a.recursive(t)
	}
	return a.named(a.relation(t.Query), t)
}

func (a *analyzer) named(r relation, t *commonTable) relation {
	if t.Columns == nil || a.err != nil {
		return r
	}
	return a.renameAll(r, t.Columns, t.Name)
}

// recursive analyzes a query that may use itself. If it does, it is a UNION ALL whose last part reads the rows that
// the round before gave.
func (a *analyzer) recursive(t *commonTable) relation {
	self := &commonTable{CommonTable: t.CommonTable, context: t.context, recursion: &recursion{outer: a.outer}}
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
	a.requireRecursable(nodes[1], state.id)
	return relationOf(plan.Recursion{
		First: first.exact(), Next: a.castColumns(next.exact(), scalar.TypesOf(state.columns)),
		ID: state.id, Enough: plan.NoLimit, Columns: a.renewed(state.columns),
	})
}

func (a *analyzer) previousRound(t *commonTable) relation {
	state := t.recursion
	switch state.uses++; {
	case state.columns == nil:
		class := "INVALID_RECURSIVE_CTE"
		if _, isDistinct := t.Query.(plan.Distinct); isDistinct {
			class = "UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE"
		}
		a.fail(class, "%s can use itself only in the last part of a UNION ALL", quote(t.Name))
	case state.outer != a.outer:
		a.fail("INVALID_RECURSIVE_REFERENCE.PLACE", "%s cannot use itself within a subquery", quote(t.Name))
	}
	return relationOf(plan.PreviousRound{ID: state.id, Columns: a.renewed(state.columns)})
}

// requireRecursable refuses the places in which more rows of the round before would give fewer or other rows.
func (a *analyzer) requireRecursable(node plan.Node, id expr.ID) {
	recurses := func(node plan.Node) (found bool) {
		algebra.Walk(node, func(node plan.Node) {
			round, ok := node.(plan.PreviousRound)
			found = found || ok && round.ID == id
		})
		return found
	}
	algebra.Walk(node, func(node plan.Node) {
		var refused bool
		switch n := node.(type) {
		case plan.Aggregate:
			refused = len(n.Aggregates) > 0 && recurses(n)
		case plan.Join:
			refused = n.Type != plan.InnerJoin && n.Type != plan.RightJoin && recurses(n.Right) ||
				(n.Type == plan.RightJoin || n.Type == plan.FullJoin) && recurses(n.Left)
		}
		if refused {
			a.fail("INVALID_RECURSIVE_REFERENCE.PLACE",
				"a recursive query cannot use itself within an aggregate, or on the side of a join whose rows may be left out")
		}
	})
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
