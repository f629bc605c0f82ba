package analyzer

import (
	"errors"
	"maps"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// A WITH query, a view or a frame is as a rule analyzed anew for each use, so that the optimizer can filter, prune and
// reorder each copy as its use needs. But where such parts use each other more than once, the copies multiply: twenty
// steps that each join the last with itself make a million. Once that has made a plan large, analysis starts again.
// This time a part that consists mostly of copies is analyzed only once, and each use of it is a [plan.Reuse].
const (
	// A plan of up to manySteps shares nothing.
	manySteps = 1500
	// A part of up to fewSteps is always copied.
	fewSteps = 100
	// A part consists mostly of copies if it has mostCopies times the steps that were first met since the last such part.
	mostCopies = 4
)

var errMustShare = errors.New("the plan is to be analyzed again")

// sharing is what the analyzer knows of the parts that a plan may use more than once.
type sharing struct {
	// mustShare ends the first analysis, and shares is set in the second.
	mustShare, shares bool
	// draws counts the calls that give other random values in each copy.
	draws int
	// size counts the steps that the plan has so far, and newSteps those that are no copies.
	size, newSteps int
	// openParts counts the parts that are under analysis. Copying is set if any of them was analyzed before.
	openParts int
	copying   bool
	// pinned is set beneath a Retain, where rows must stay in the partitions that Spark would give them.
	pinned bool

	// repeated marks the nodes that a frame has in several places, and seen those that were looked at for that.
	repeated, seen map[algebra.Address]bool
	parts          map[partKey]*part
	// shared holds the plan of each shared part, at its number. A part uses only those before it.
	shared []plan.Node
}

// part is a query that may be used more than once.
type part struct {
	wasAnalyzed bool
	// drawsAnew is set if each use has random values of its own.
	drawsAnew bool
	// once is its only analysis, if it is shared.
	once   *relation
	number int
}

// partKey is a node, with all that the meaning of its names depends on.
type partKey struct {
	node    algebra.Address
	catalog catalogKey
	tables  *commonTable
	outer   *correlation
}

// findRepeats marks the nodes that a plan reaches by more than one path.
func (s *sharing) findRepeats(node plan.Node) {
	inputs := node.Inputs()
	if len(inputs) == 0 {
		return
	}
	address := algebra.AddressOf(node)
	if s.seen[address] {
		s.repeated[address] = true
		return
	}
	s.seen[address] = true
	for _, input := range inputs {
		if input != nil {
			s.findRepeats(input)
		}
	}
}

// again returns an analyzer that shares parts, and has the files and tables that this one found.
func (a *analyzer) again() *analyzer {
	next := newAnalyzer(a.job, a.catalog)
	next.shares, next.repeated, next.seen, next.lastID = true, a.repeated, a.seen, a.lastID
	next.reads, next.tablePlans = a.reads, a.tablePlans
	next.semanticsMet, next.catalogEntries = a.semanticsMet, a.catalogEntries
	return next
}

// repeatable analyzes the plan of a view, or a node that a frame repeats.
func (a *analyzer) repeatable(node plan.Node) relation {
	if len(a.hints) > 0 {
		return a.step(node)
	}
	key := partKey{algebra.AddressOf(node), a.catalogKey(), a.tables, a.outer}
	if a.parts[key] == nil {
		a.parts[key] = &part{drawsAnew: true}
	}
	return a.useOf(a.parts[key], func() relation { return a.step(node) })
}

// useOf returns one use of a part.
func (a *analyzer) useOf(p *part, analyze func() relation) relation {
	if p.once != nil && !a.pinned {
		return a.reuse(p)
	}
	before, draws, wasCopying := a.size, a.draws, a.copying
	a.openParts, a.copying, p.wasAnalyzed = a.openParts+1, a.copying || p.wasAnalyzed, true
	r := analyze()
	a.openParts, a.copying = a.openParts-1, wasCopying
	switch {
	case a.size-before <= max(fewSteps, mostCopies*a.newSteps), !a.shares && a.steps <= manySteps:
		return r
	case a.err != nil, a.pinned, p.drawsAnew && a.draws > draws, !isSelfContained(r.node):
		return r
	case !a.shares:
		a.mustShare = true
		return r
	}
	for s := r.beneath; s != nil; s = s.next {
		r.node = reach(r.node, algebra.Refs(s.names.columns())...)
	}
	p.once, p.number = &r, len(a.shared)
	a.shared = append(a.shared, r.node)
	a.size, a.newSteps = before, 0
	return a.reuse(p)
}

// isSelfContained reports whether a plan reads no column of an outer query, and no round of an outer recursion.
func isSelfContained(root plan.Node) bool {
	given, read := algebra.Set{}, algebra.Set{}
	algebra.Walk(root, func(node plan.Node) {
		switch n := node.(type) {
		case plan.Recursion:
			given[n.ID] = true
		case plan.PreviousRound:
			read[n.ID] = true
		case plan.Values:
			read.Add(slices.Concat(n.Rows...)...)
		}
		read.Add(algebra.Exprs(node)...)
		for _, column := range node.Output() {
			given[column.ID] = true
		}
	})
	maps.DeleteFunc(read, func(id expr.ID, _ bool) bool { return given[id] })
	return len(read) == 0
}

// reuse gives a shared part's names columns of their own.
func (a *analyzer) reuse(p *part) relation {
	a.size++
	node, renamed := plan.Reuse{Number: p.number}, map[expr.ID]expr.Column{}
	for _, column := range p.once.node.Output() {
		alias := a.define(column.Name, column.Ref())
		node.Exprs, renamed[column.ID] = append(node.Exprs, alias), alias.Column()
	}
	for id, column := range renamed {
		if twin, ok := renamed[a.twins[id]]; ok {
			a.twins[column.ID] = twin.ID
		}
	}
	rename := func(old names) (given names) {
		for _, attr := range old {
			if column, ok := renamed[attr.ID]; ok {
				attr.ID = column.ID
				given = append(given, attr)
			}
		}
		return given
	}
	r := relation{node: node, names: rename(p.once.names), hint: p.once.hint}
	for s, last := p.once.beneath, &r.beneath; s != nil; s, last = s.next, &(*last).next {
		*last = over(rename(s.names))
	}
	return r
}

// withParts returns a plan that holds the shared parts that it uses. One that it uses only once is put in its place.
func (a *analyzer) withParts(root plan.Node) plan.Node {
	if len(a.shared) == 0 {
		return root
	}
	uses := map[int]int{}
	var count func(node plan.Node)
	count = func(node plan.Node) {
		if n, ok := node.(plan.Reuse); ok {
			uses[n.Number]++
			if uses[n.Number] == 1 {
				count(a.shared[n.Number])
			}
		} else if _, isWhole := node.(plan.Sharing); !isWhole {
			for _, input := range node.Inputs() {
				count(input)
			}
		}
	}
	count(root)
	maps.DeleteFunc(uses, func(_, n int) bool { return n == 1 })
	var inline func(node plan.Node) plan.Node
	inline = func(node plan.Node) plan.Node {
		if n, ok := node.(plan.Reuse); ok && uses[n.Number] == 0 {
			return plan.Project{Input: inline(a.shared[n.Number]), Exprs: n.Exprs}
		} else if _, isWhole := node.(plan.Sharing); isWhole {
			return node
		}
		return algebra.MapInputs(node, inline)
	}
	if len(uses) == 0 {
		return inline(root)
	}
	numbers := slices.Sorted(maps.Keys(uses))
	slices.Reverse(numbers)
	parts := list.Map(numbers, func(number int) plan.Node { return inline(a.shared[number]) })
	return plan.Sharing{Input: inline(root), Parts: parts, Numbers: numbers}
}
