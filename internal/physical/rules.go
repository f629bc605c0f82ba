package physical

import (
	"reflect"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/partitioner"
)

// carry restates a rule over the columns that the expressions define. It returns nil if they do not decide it.
func carry(by *partitioner.Partitioner, defined []expr.Expr) *partitioner.Partitioner {
	if by == nil {
		return nil
	}
	carried := *by
	carried.Keys = slices.Clone(by.Keys)
	for i, key := range by.Keys {
		var ok bool
		if carried.Keys[i].Expr, ok = restate(key.Expr.Unaliased(), defined); !ok {
			return nil
		}
	}
	return &carried
}

func restate(e expr.Expr, defined []expr.Expr) (_ expr.Expr, ok bool) {
	if e.Has(expr.Positional) {
		return e, false
	}
	for _, definition := range defined {
		if definition.Unaliased().SameAs(e) {
			return definition.Column().Ref(), true
		}
	}
	e.Args = slices.Clone(e.Args)
	for i, arg := range e.Args {
		if e.Args[i], ok = restate(arg, defined); !ok {
			return e, false
		}
	}
	return e, e.Kind != expr.KindColumn
}

// carryTo restates a rule over the given columns, each of which holds the value of one expression.
func carryTo(by *partitioner.Partitioner, columns []expr.Column, values []expr.Expr) *partitioner.Partitioner {
	defined := make([]expr.Expr, len(columns))
	for i, column := range columns {
		defined[i] = column.Define(values[i])
	}
	return carry(by, defined)
}

// alike reports whether two rules over the same columns send every row to the same partition.
func alike(a, b *partitioner.Partitioner) bool {
	if a == nil || b == nil || a.Method != b.Method || a.Count != b.Count {
		return false
	}
	switch a.Method {
	case partitioner.MethodHash, partitioner.MethodDirect:
	case partitioner.MethodBounds:
		if !reflect.DeepEqual(a.Bounds, b.Bounds) {
			return false
		}
	case partitioner.MethodCustom:
		// Functions cannot be compared, so only assigners of other types can be known to be the same.
		if !reflect.ValueOf(a.Assigner).Comparable() || a.Assigner != b.Assigner {
			return false
		}
	default:
		return false
	}
	return slices.EqualFunc(a.Exprs(), b.Exprs(), expr.Expr.SameAs)
}

// sharedRule returns the hash rule that all parts of a union follow, over its columns, or nil.
func sharedRule(parts []stream, columns []expr.Column) (shared *partitioner.Partitioner) {
	for i, part := range parts {
		if part.traits&sequential != 0 || part.by == nil || part.by.Method != partitioner.MethodHash {
			return nil
		}
		by := carryTo(part.by, columns, list.Map(part.columns, expr.Column.Ref))
		if i > 0 && !alike(shared, by) {
			return nil
		}
		shared = by
	}
	return shared
}
