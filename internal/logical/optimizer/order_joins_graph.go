package optimizer

import (
	"cmp"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// graph is a join graph: the inputs and conditions of a tree of inner joins, without their order.
type graph struct {
	inputs     []input
	conditions []writtenCondition

	// The conditions become these three. Those that are late can fail, and so wait for all that might guard them.
	classes    []*class
	predicates []predicate
	late       []writtenCondition
	// bySize lists the inputs by their rows before any filter, the largest first.
	bySize []int
}

// writtenCondition is a condition, with all inputs of the join at which the query has it.
type writtenCondition struct {
	condition expr.Expr
	within    inputSet
}

type input struct {
	node plan.Node
	estimate
	given algebra.Set
	hint  inputHint
}

// inputSet has a bit for each input.
type inputSet uint64

func (s inputSet) has(other inputSet) bool { return other&^s == 0 }
func (s inputSet) isSingle() bool          { return s != 0 && s&(s-1) == 0 }

// class is an equivalence class: values of single inputs that the conditions make all equal, so that any two of them
// can be a key. After a.k = b.k AND b.k = c.k, a can be joined with c.
type class struct {
	members  []member
	inputs   inputSet
	nullSafe bool
	domain   float64
}

type member struct {
	value expr.Expr
	input inputSet
}

// predicate is a safe condition that is no key, with the inputs that it reads and the share of rows that pass it.
type predicate struct {
	condition expr.Expr
	inputs    inputSet
	share     float64
}

// add takes in the joins at the top of a plan, and returns their order.
func (g *graph) add(node plan.Node) *tree {
	n, ok := asJoin(node)
	if !ok || n.Type != plan.InnerJoin || isFixedByHint(n) {
		return g.addInput(input{node: node})
	}
	addSide := func(node plan.Node, other plan.Side) *tree {
		if n.Hint.Strategy == "" || n.Hint.Side == other {
			return g.add(node)
		}
		return g.addInput(input{node: node, hint: inputHint{join: &n}})
	}
	left, right := addSide(n.Left, plan.RightSide), addSide(n.Right, plan.LeftSide)
	for _, condition := range algebra.Conditions(n.Condition) {
		g.conditions = append(g.conditions, writtenCondition{condition, left.inputs | right.inputs})
	}
	return &tree{inputs: left.inputs | right.inputs, left: left, right: right, written: n}
}

func (g *graph) addInput(in input) *tree {
	g.inputs = append(g.inputs, in)
	return &tree{inputs: 1 << (len(g.inputs) - 1)}
}

func (g *graph) inputsOf(e expr.Expr) (set inputSet) {
	for i, in := range g.inputs {
		if in.given.Touches(e) {
			set |= 1 << i
		}
	}
	return set
}

// connect estimates the inputs, and sorts the conditions.
func (g *graph) connect(x estimator) {
	whole := estimate{rows: largestGuess, columns: map[expr.ID]profile{}}
	for i := range g.inputs {
		in := &g.inputs[i]
		in.estimate = x.estimate(in.node)
		in.given = algebra.SetOf(in.node.Output())
		g.bySize = append(g.bySize, i)
		for _, column := range in.node.Output() {
			whole.columns[column.ID] = in.of(column.Ref())
		}
	}
	slices.SortStableFunc(g.bySize, func(a, b int) int { return cmp.Compare(g.inputs[b].size(), g.inputs[a].size()) })
	for _, written := range g.conditions {
		c := written.condition
		inputs := g.inputsOf(c)
		isKey := isEquality(c) && !inputs.isSingle() && g.inputsOf(c.Args[0]).isSingle() && g.inputsOf(c.Args[1]).isSingle()
		switch {
		case isKey && (isSafe(c) || len(g.late) == 0):
			g.equate(c)
		case isSafe(c) && inputs != 0:
			g.predicates = append(g.predicates, predicate{c, inputs, whole.share(c)})
		default:
			g.late = append(g.late, written)
		}
	}
	for _, c := range g.classes {
		c.domain = sharedDomain(list.Map(c.members, func(m member) profile { return whole.of(m.value) })...)
	}
	g.findPartners()
}

func (g *graph) equate(equality expr.Expr) {
	merged := &class{nullSafe: equality.Name == "<=>"}
	for _, value := range equality.Args {
		holds := func(c *class) bool {
			return c.nullSafe == merged.nullSafe &&
				slices.ContainsFunc(c.members, func(m member) bool { return m.value.SameAs(value) })
		}
		if i := slices.IndexFunc(g.classes, holds); i >= 0 {
			merged.members = append(merged.members, g.classes[i].members...)
			g.classes = slices.Delete(g.classes, i, i+1)
		} else if !holds(merged) {
			merged.members = append(merged.members, member{value, g.inputsOf(value)})
		}
	}
	for _, m := range merged.members {
		merged.inputs |= m.input
	}
	g.classes = append(g.classes, merged)
}

func (g *graph) hasKey(left, right inputSet) bool {
	return slices.ContainsFunc(g.classes, func(c *class) bool { return c.inputs&left != 0 && c.inputs&right != 0 })
}

// equalities returns the keys of a join of two sets of inputs.
func (g *graph) equalities(left, right inputSet) (conditions []expr.Expr) {
	for _, c := range g.classes {
		if c.inputs&left == 0 || c.inputs&right == 0 {
			continue
		}
		lefts, rights := c.unequated(left), c.unequated(right)
		operator := "="
		if c.nullSafe {
			operator = "<=>"
		}
		for _, m := range rights {
			conditions = append(conditions, algebra.Test(operator, lefts[0].value, m.value))
		}
		for _, m := range lefts[1:] {
			conditions = append(conditions, algebra.Test(operator, m.value, rights[0].value))
		}
	}
	return conditions
}

// unequated returns the members on one side, or only one of them if a join there has already made them equal.
func (c *class) unequated(side inputSet) []member {
	members := list.Filter(c.members, func(m member) bool { return side.has(m.input) })
	if (c.inputs & side).isSingle() {
		return members
	}
	return members[:1]
}

// rows estimates the join of some inputs, the same for any order. Each input is taken to be looked up by the larger
// ones before it.
func (g *graph) rows(set inputSet) float64 {
	rows, seen := 1.0, inputSet(0)
	var keys []compositeKey
	for _, i := range g.bySize {
		own := inputSet(1) << i
		if !set.has(own) {
			continue
		}
		keys = keys[:0]
		for _, c := range g.classes {
			if !c.inputs.has(own) || c.inputs&seen == 0 {
				continue
			}
			at := slices.IndexFunc(keys, func(key compositeKey) bool { return key.with&c.inputs != 0 })
			if at < 0 {
				at = len(keys)
				keys = append(keys, compositeKey{with: seen})
			}
			keys[at].with &= c.inputs
			keys[at].add(c.domain)
		}
		rows *= max(g.inputs[i].rows, 1)
		seen |= own
		for _, key := range keys {
			rows /= key.domain(g.inputs[i].size())
		}
	}
	for _, p := range g.predicates {
		if set.has(p.inputs) {
			rows *= p.share
		}
	}
	return min(max(rows, 1), largestGuess)
}

// compositeKey is the equalities between two inputs.
type compositeKey struct {
	with             inputSet
	product, largest float64
}

func (k *compositeKey) add(domain float64) {
	k.product = max(k.product, 1) * domain
	k.largest = max(k.largest, domain)
}

// domain counts the key's values. Its parts are seldom independent: together they name a row of the smaller table.
func (k *compositeKey) domain(smallerRows float64) float64 {
	return max(min(k.product, max(k.largest, smallerRows)), 1)
}
