package scalar

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/types"
)

// Conjuncts returns the conditions that e joins with AND, in order.
func Conjuncts(e expr.Expr) []expr.Expr { return operands(nil, e, "and") }

func operands(found []expr.Expr, e expr.Expr, operator string) []expr.Expr {
	if e.Kind != expr.KindCall || e.Name != operator {
		return append(found, e)
	}
	for _, arg := range e.Args {
		found = operands(found, arg, operator)
	}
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
	conjuncts []*subset
	rows      rowSets
	marks     []bool
}

// CompilePredicate prepares a typed condition for batches of the input columns.
func (env Env) CompilePredicate(e expr.Expr, input []expr.Column, position *function.Position) (*Predicate, error) {
	conjuncts, err := list.TryMap(Conjuncts(e), compiler{env, input, position}.subset)
	return &Predicate{conjuncts: conjuncts}, err
}

// Select returns the rows that pass, in ascending order. They are valid until the next call, and not to be changed.
func (p *Predicate) Select(batch *vector.Batch) ([]int32, error) {
	p.rows.start(batch.Len)
	for _, conjunct := range p.conjuncts {
		if len(p.rows.remaining) == 0 {
			break
		}
		passed, err := conjunct.eval(batch, p.rows.remaining)
		if err != nil {
			return nil, err
		}
		p.rows.keep(known(&p.marks, passed, true), true)
	}
	return p.rows.remaining, nil
}
