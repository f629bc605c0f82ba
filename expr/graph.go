package expr

import (
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/types"
)

// An expression is a graph: copies of a node have the same Args, and so share all that is below it. Twenty rounds of
// e = When(e.Gt(0), e).Otherwise(0) make sixty nodes, which a walk of every path would meet a million times. So each
// pass goes through a [Memo], which has it work on a shared part once, and keeps the part shared in what it makes.

// Identity is the same for all copies of a node that has arguments, and differs for any other node.
type Identity struct {
	args      *Expr
	count     int
	kind      Kind
	name      string
	id        ID
	distinct  bool
	clauses   *Clauses
	semantics *settings.Semantics
	typeKind  types.Kind
}

// Identity returns that of a node that has arguments.
func (e *Expr) Identity() Identity {
	return Identity{&e.Args[0], len(e.Args), e.Kind, e.Name, e.ID, e.Distinct, e.Clauses, e.Semantics, e.Type.Kind}
}

// largePart is the nodes from which a part is remembered. A smaller one is quicker to visit again, so a pass over an
// ordinary expression allocates nothing.
const largePart = 32

// Memo keeps what one pass has made of the large parts of expressions. The zero Memo is ready.
type Memo[T any] struct {
	visits int
	known  map[Identity]T
}

// Of returns what compute gave for a copy of the node, or else calls it. Compute may use the memo for the arguments.
func (m *Memo[T]) Of(e *Expr, compute func() T) T {
	m.visits++
	if len(e.Args) == 0 {
		return compute()
	}
	if m.known != nil {
		if value, ok := m.known[e.Identity()]; ok {
			m.visits += largePart
			return value
		}
	}
	before := m.visits
	value := compute()
	if e.Traits&Positional != 0 {
		m.visits += largePart // all copies of one call of rand() must stay one
	}
	if m.visits-before >= largePart {
		if m.known == nil {
			m.known = map[Identity]T{}
		}
		m.known[e.Identity()] = value
	}
	return value
}

// AddVisits counts nodes that were visited on behalf of the pass without the memo, and returns those of all so far.
func (m *Memo[T]) AddVisits(nodes int) int {
	m.visits += nodes
	return m.visits
}

// walk yields the nodes until yield gives false, and reports whether it never did.
func (e *Expr) walk(seen *Memo[bool], yield func(Expr) bool) bool {
	return seen.Of(e, func() bool {
		if !yield(*e) {
			return false
		}
		for i := range e.Args {
			if !e.Args[i].walk(seen, yield) {
				return false
			}
		}
		return true
	})
}

func (e *Expr) has(seen *Memo[bool], traits Traits) bool {
	return e.Traits&traits != 0 || seen.Of(e, func() bool {
		for i := range e.Args {
			if e.Args[i].has(seen, traits) {
				return true
			}
		}
		return false
	})
}

func (e *Expr) rewrite(done *Memo[Expr], rewrite func(Expr) Expr) Expr {
	if len(e.Args) == 0 {
		done.visits++
		return rewrite(*e)
	}
	return done.Of(e, func() Expr {
		node := *e
		node.Args = make([]Expr, len(e.Args))
		for i := range e.Args {
			node.Args[i] = e.Args[i].rewrite(done, rewrite)
		}
		return rewrite(node)
	})
}

// comparison finds whether two expressions are the same computation.
type comparison struct {
	visits int
	// same holds the large lists of arguments that have proved equal.
	same map[[2]*Expr]int
}

func (c *comparison) nodes(a, b *Expr) bool {
	c.visits++
	if a.Kind == KindColumn && b.Kind == KindColumn {
		return a.ID == b.ID
	}
	return a.Kind == b.Kind && a.Name == b.Name && a.ID == b.ID && a.Distinct == b.Distinct &&
		a.Clauses == b.Clauses && len(a.Args) == len(b.Args) && a.Type.Equal(b.Type) && a.Value.Equal(b.Value) &&
		(a.Semantics == nil || b.Semantics == nil || a.Semantics.Equal(b.Semantics)) &&
		(len(a.Args) == 0 || c.args(a.Args, b.Args))
}

func (c *comparison) args(a, b []Expr) bool {
	pair := [2]*Expr{&a[0], &b[0]}
	if pair[0] == pair[1] || c.same != nil && c.same[pair] == len(a) {
		c.visits += largePart
		return true
	}
	before := c.visits
	for i := range a {
		if !c.nodes(&a[i], &b[i]) {
			return false
		}
	}
	if c.visits-before >= largePart {
		if c.same == nil {
			c.same = map[[2]*Expr]int{}
		}
		c.same[pair] = len(a)
	}
	return true
}

// IsTangled reports whether e shares so many parts that it must not be written out as a tree.
func (e Expr) IsTangled() bool { return len(e.Args) > 0 && isTangled(e.Args) }

func isTangled(args []Expr) bool {
	const harmless, mostGrowth = 10_000, 16
	var sizes Memo[float64]
	nodes := 0
	var size func(e *Expr) float64
	size = func(e *Expr) float64 {
		return sizes.Of(e, func() float64 {
			nodes++
			total := 1.0
			for i := range e.Args {
				total += size(&e.Args[i])
			}
			return total
		})
	}
	return size(&Expr{Args: args}) > float64(harmless+mostGrowth*nodes)
}
