package analyzer

import (
	"slices"

	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/plan"
)

// commonTable is a query that WITH named. Each use has columns of its own.
type commonTable struct {
	plan.CommonTable
	recursive bool
	// context is the one in which it was named, and so leads to the tables named before it.
	context context
	// seed makes each use draw the same random numbers.
	seed uint64
	// unused is the analysis that checked the query, until the first use takes it. It has so many steps.
	unused *relation
	steps  int
	part   part
	// recursion is set while the query of a recursive table is analyzed.
	recursion *recursion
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
		before := a.size
		t.unused = new(a.instance(t))
		t.steps, a.size = a.size-before, before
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
	case t.unused != nil && (!a.pinned || len(a.shared) == 0):
		r := *t.unused
		t.unused, a.size = nil, a.size+t.steps
		return r, true
	default:
		return a.instance(t), true
	}
}

func (a *analyzer) instance(t *commonTable) relation {
	return a.useOf(&t.part, func() relation { return a.copyOf(t) })
}

func (a *analyzer) copyOf(t *commonTable) relation {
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
