package physical

import (
	"reflect"
	"slices"

	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/partitioner"
)

// A stream's distribution says which rows lie together. Users see one kind: the partitioner that its partitions follow.
// Once small partitions are merged, all that is left of that is that equal keys lie together. A third kind is within
// partitions, and is known only after a shuffled join: see [hashing].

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
	if e.IsTangled() || e.Has(expr.Positional) {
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

// hashing says that each morsel of a stream is a cell of a shuffled join, and so has the keys of only a few partitions
// of that join's exchange. A later join on the same key need not move the rows again.
type hashing struct {
	// Keys are lists of columns, each of which holds the join's key. A row with a null in one may lie anywhere.
	Keys [][]expr.Expr
	// Whole is set if all rows of a key lie in one morsel: no partition was split, and no row is given unmatched.
	Whole bool
	// Partitions is the number that the exchange has. BySpark is set if it used Spark's hash, and not Keel's own.
	Partitions int
	BySpark    bool
	Morsels    []hashedMorsel
}

type hashedMorsel struct {
	// Partition is the one that users see the morsel in, and Hashed are those of the exchange.
	Partition int
	Hashed    []int
	// Size is an estimate.
	Size shuffle.Size
}

// carry restates the hashing over the columns that the expressions define. It returns nil if no key is among them.
func (h *hashing) carry(defined []expr.Expr) *hashing {
	if h == nil {
		return nil
	}
	carried := *h
	carried.Keys = nil
	for _, key := range h.Keys {
		if restated := restateAll(key, defined); restated != nil {
			carried.Keys = append(carried.Keys, restated)
		}
	}
	if len(carried.Keys) == 0 {
		return nil
	}
	return &carried
}

// keepsTogether reports whether rows that are equal in the groups lie in one morsel.
func (h *hashing) keepsTogether(groups []expr.Expr) bool {
	return h != nil && h.Whole && slices.ContainsFunc(h.Keys, func(key []expr.Expr) bool { return includes(groups, key) })
}

// isBy reports whether the columns hold the key.
func (h *hashing) isBy(columns []expr.Column) bool {
	return h != nil && slices.ContainsFunc(h.Keys, func(key []expr.Expr) bool {
		return slices.EqualFunc(key, algebra.Refs(columns), expr.Expr.SameAs)
	})
}

// keepsTogether reports whether rows that are equal in the groups lie in one partition.
func (s stream) keepsTogether(groups []expr.Expr) bool {
	return carry(s.by, groups) != nil || restateAll(s.together, groups) != nil
}

// restateAll restates expressions, or returns nil if the definitions do not decide them all.
func restateAll(exprs, defined []expr.Expr) []expr.Expr {
	if restated := restatePrefix(exprs, defined); len(restated) == len(exprs) {
		return restated
	}
	return nil
}

// restatePrefix restates expressions, up to the first that the definitions do not decide.
func restatePrefix(exprs, defined []expr.Expr) (restated []expr.Expr) {
	for _, e := range exprs {
		same, ok := restate(e, defined)
		if !ok {
			break
		}
		restated = append(restated, same)
	}
	return restated
}
