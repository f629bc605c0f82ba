package optimizer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// use is a leaf that stands for one use of a part while the rules run. They leave above it the conditions that the use
// puts on the part, and leave in it the columns that the use reads.
type use struct {
	// number is that of the shared part.
	number  int
	part    plan.Node
	columns []expr.Column
}

func (use) Inputs() []plan.Node                 { return nil }
func (u use) WithInputs(...plan.Node) plan.Node { return u }
func (u use) Output() []expr.Column             { return u.columns }
func (use) String() string                      { return "Use" }

// Prune implements [logical.Prunable].
func (u use) Prune(keep []expr.Column) plan.Node {
	u.columns = keep
	return u
}

// markUses returns the plan with a [use] in the place of each part that has one of the shapes. It is false if any of
// them is used less than twice outside the others.
func markUses(whole algebra.Part, shapes []*algebra.Shape) (plan.Node, bool) {
	counts := make([]int, len(shapes))
	var mark func(p algebra.Part, limited bool) plan.Node
	mark = func(p algebra.Part, limited bool) plan.Node {
		if _, pins := p.Node.(plan.Retain); pins || len(p.Inputs) == 0 {
			return p.Node
		}
		limited = mayStopEarly(p.Node, limited)
		if i := slices.Index(shapes, p.Shape); i >= 0 && !limited {
			counts[i]++
			return use{number: i + 1, part: p.Node, columns: p.Node.Output()}
		}
		return p.Node.WithInputs(list.Map(p.Inputs, func(input algebra.Part) plan.Node { return mark(input, limited) })...)
	}
	marked := mark(whole, false)
	return marked, slices.Min(counts) > 1
}

// shareUses replaces each [use] in a plan by a shared part that meets all demands on it.
func (o *optimizer) shareUses(root plan.Node, demands map[int][]demand) plan.Node {
	filters := map[int]expr.Expr{}
	for number := range demands {
		filters[number] = connect("or", list.Map(demands[number], demand.filter))
	}
	// No use repeats a test that the shared rows have all passed, so a column that only such tests read is not held.
	root = o.pruneColumns(plan.Rewrite(root, func(node plan.Node) plan.Node {
		u, conditions, ok := filteredUse(node)
		if !ok {
			return node
		}
		passed := u.conditionsFrom(filters[u.number])
		safe, rest := divide(conditions, isSafe)
		safe = slices.DeleteFunc(safe, func(e expr.Expr) bool { return slices.ContainsFunc(passed, e.SameAs) })
		// The safe conditions go first, as they would have if they had been pushed into the part.
		return where(u, slices.Concat(safe, rest))
	}))
	demands = demandsOf(root)
	return plan.Rewrite(root, func(node plan.Node) plan.Node {
		u, ok := node.(use)
		if !ok {
			return node
		}
		rows := passingAll(u.part, u.conditionsFrom(filters[u.number]))
		held := algebra.Only(rows, u.anyColumns(demands[u.number]))
		return algebra.Only(plan.Shared{Input: held, Number: u.number}, u.columns)
	})
}

// passingAll filters a part. An aggregate also gets what the conditions require of its keys, which can go beneath it:
// (year = 1 AND total > 0) OR year = 2 requires year = 1 OR year = 2.
func passingAll(part plan.Node, conditions []expr.Expr) plan.Node {
	if n, ok := part.(plan.Aggregate); ok {
		keys := algebra.SetOf(list.Map(n.Keys, expr.Expr.Column))
		if weaker, ok := implied(connect("and", conditions), keys); ok {
			conditions = slices.Concat(scalar.Conjuncts(weaker), conditions)
		}
	}
	return where(part, conditions)
}

// filteredUse returns the use that a filter reads, and the filter's conditions.
func filteredUse(node plan.Node) (u use, conditions []expr.Expr, ok bool) {
	filter, ok := node.(plan.Filter)
	if !ok {
		return u, nil, false
	}
	u, ok = filter.Input.(use)
	return u, scalar.Conjuncts(filter.Condition), ok
}

// demand is what one use wants of a part.
type demand struct {
	use
	// conditions are those of the filter right above the use, if there is one.
	conditions []expr.Expr
}

// demandsOf returns the demands on each part, by its number.
func demandsOf(root plan.Node) map[int][]demand {
	demands := map[int][]demand{}
	var visit func(plan.Node)
	visit = func(node plan.Node) {
		u, conditions, ok := filteredUse(node)
		if !ok {
			u, ok = node.(use)
		}
		if ok {
			demands[u.number] = append(demands[u.number], demand{u, conditions})
			return
		}
		for _, input := range node.Inputs() {
			visit(input)
		}
	}
	visit(root)
	return demands
}

// filter returns the AND of the safe conditions. It reads the part's columns by position.
func (d demand) filter() expr.Expr {
	safe, _ := divide(d.conditions, isSafe)
	return algebra.ByPosition(d.part.Output())(connect("and", safe))
}

// conditionsFrom returns the conjuncts of a filter that reads columns by position, over this use's own columns.
func (u use) conditionsFrom(filter expr.Expr) []expr.Expr {
	columns := u.part.Output()
	return scalar.Conjuncts(filter.Rewrite(func(e expr.Expr) expr.Expr {
		if isColumn(e) {
			return columns[e.ID].Ref()
		}
		return e
	}))
}

// anyColumns returns those of this use's columns that are at a position that any of the demands reads.
func (u use) anyColumns(demands []demand) []expr.Column {
	var read []int
	for _, d := range demands {
		read = append(read, positions(d.part.Output(), algebra.SetOf(d.columns))...)
	}
	slices.Sort(read)
	return list.Pick(u.part.Output(), slices.Compact(read))
}

// canShare reports whether there are several demands, and each expression in their part that can fail would see only
// rows that it sees for one of them alone. Any filter may be what guards such an expression.
func (o *optimizer) canShare(demands []demand) bool {
	if len(demands) < 2 {
		return false
	}
	part := demands[0].part
	needed := o.countFallible(part, demands[0].anyColumns(demands))
	computesAll := func(d demand) bool { return o.countFallible(d.part, d.columns) == needed }
	unfiltered := list.Filter(demands, func(d demand) bool { return len(d.conditions) == 0 })
	if needed == 0 || len(unfiltered) == len(demands) || slices.ContainsFunc(unfiltered, computesAll) {
		return true
	}
	// An aggregate sees only the groups that some use wants, if the conditions on its keys can all go beneath it.
	n, ok := part.(plan.Aggregate)
	if !ok || slices.ContainsFunc(n.Keys, holdsFloats) || slices.ContainsFunc(n.Keys, canFail) {
		return false
	}
	read := algebra.Reads(algebra.Exprs(n)...)
	return o.countFallible(n.Input, list.Filter(n.Input.Output(), read.Has)) == 0 &&
		all(demands, func(d demand) bool { return computesAll(d) && all(d.conditions, isSafe) })
}

// countFallible counts the expressions that can fail among those that it takes to give some columns of a plan.
func (o *optimizer) countFallible(root plan.Node, columns []expr.Column) (count int) {
	algebra.Walk(o.simplifyExpressions(exactly(root, columns)), func(node plan.Node) {
		count += len(list.Filter(algebra.Exprs(node), canFail))
		if n, ok := node.(plan.Window); ok {
			count += len(n.Calls)
		}
	})
	return count
}

// canFail also counts most aggregates, since a sum may overflow.
func canFail(e expr.Expr) bool {
	e = e.Unaliased()
	mayOverflow := e.Kind == expr.KindAggregate && !slices.Contains([]string{"count", "min", "max"}, e.Name)
	return mayOverflow || e.Has(expr.Fallible)
}
