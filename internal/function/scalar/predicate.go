package scalar

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/types"
)

// Conjuncts returns the conditions that e joins with AND, in order.
func Conjuncts(e expr.Expr) []expr.Expr { return operands(e, "and") }

// operands takes a chain of AND or of OR apart. A shared part of it that comes again decides nothing, and is left out.
func operands(e expr.Expr, operator string) (found []expr.Expr) {
	if e.Kind != expr.KindCall || e.Name != operator {
		return []expr.Expr{e}
	}
	var seen expr.Memo[bool]
	var add func(e *expr.Expr)
	add = func(e *expr.Expr) {
		seen.Of(e, func() bool {
			if e.Kind != expr.KindCall || e.Name != operator {
				found = append(found, *e)
				return true
			}
			for i := range e.Args {
				add(&e.Args[i])
			}
			return true
		})
	}
	add(&e)
	return found
}

// Conjunction joins typed conditions with AND, and is nil if there are none.
func Conjunction(conditions []expr.Expr) *expr.Expr {
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return &conditions[0]
	}
	return &expr.Expr{Kind: expr.KindCall, Name: "and", Args: conditions, Type: types.Boolean}
}

// Predicate finds the rows for which a condition is true. Each conjunct sees only the rows that passed those before.
type Predicate struct {
	pacer     *pacer
	numbered  *numbering
	conjuncts []*subset
	rows      rowSets
	marks     []bool
	passed    []int32
}

// CompilePredicate prepares a typed condition for batches of the input columns.
func (env Env) CompilePredicate(e expr.Expr, input []expr.Column, position *function.Position) (*Predicate, error) {
	e = unpacked(e)[0]
	c, numbered := env.newCompiler(input, position).sharing(e)
	conjuncts, err := list.TryMap(Conjuncts(e), c.subset)
	return &Predicate{pacer: c.pacer, numbered: numbered, conjuncts: conjuncts}, err
}

// Select returns the rows that pass, in ascending order. They are valid until the next call, and not to be changed.
func (p *Predicate) Select(batch *vector.Batch) ([]int32, error) {
	p.passed = p.passed[:0]
	for from := 0; from < batch.Len; {
		piece, err := p.pacer.next(batch, from, p.narrow)
		if err != nil {
			return nil, err
		}
		if piece.Len == batch.Len {
			return p.rows.remaining, nil
		}
		for _, row := range p.rows.remaining {
			p.passed = append(p.passed, int32(from)+row)
		}
		from += piece.Len
	}
	return p.passed, nil
}

// narrow leaves the rows that pass as the remaining ones.
func (p *Predicate) narrow(batch *vector.Batch) error {
	batch = p.numbered.begin(batch)
	p.rows.start(batch.Len)
	for _, conjunct := range p.conjuncts {
		if len(p.rows.remaining) == 0 {
			break
		}
		passed, err := conjunct.eval(batch, p.rows.remaining)
		if err != nil {
			return err
		}
		p.rows.keep(known(&p.marks, passed, true), true)
	}
	return nil
}
