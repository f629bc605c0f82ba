package physical

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical/algebra"
)

// ordering is what a stream is known to be sorted by. The zero ordering claims nothing.
type ordering struct {
	Keys  []expr.SortKey
	Reach reach
	// Grouped says that all rows that are equal in the first Groups keys lie in one morsel.
	Grouped bool
	Groups  int
}

// reach says how far an order holds.
type reach uint8

const (
	withinMorsels reach = iota
	withinPartitions
	overall
)

// carry restates the order over the columns that the expressions define, as far as they decide it.
func (o ordering) carry(defined []expr.Expr) ordering {
	restated := restatePrefix(algebra.KeyExprs(o.Keys), defined)
	o.Keys = slices.Clone(o.Keys[:len(restated)])
	for i, e := range restated {
		o.Keys[i].Expr = e
	}
	o.Grouped = o.Grouped && o.Groups <= len(o.Keys)
	return o
}

// isSortedBy reports whether the order starts with the keys, and holds at least as far as wanted.
func (o ordering) isSortedBy(keys []expr.SortKey, wanted reach) bool {
	return o.Reach >= wanted && startsWith(o.Keys, keys)
}

func startsWith(all, first []expr.SortKey) bool {
	return len(first) <= len(all) && slices.EqualFunc(all[:len(first)], first, func(a, b expr.SortKey) bool {
		return a.Expr.SameAs(b.Expr.Unaliased()) && a.Descending == b.Descending && a.NullsFirst == b.NullsFirst
	})
}

// keepsTogether reports whether rows that are equal in the groups lie in one morsel.
func (o ordering) keepsTogether(groups []expr.Expr) bool {
	return o.Grouped && includes(groups, algebra.KeyExprs(o.Keys[:o.Groups]))
}

// isGroupedBy reports whether such rows also follow each other, sorted by the keys. The groups may be in any order.
func (o ordering) isGroupedBy(groups []expr.Expr, keys []expr.SortKey) bool {
	if !o.keepsTogether(groups) || len(groups) > len(o.Keys) {
		return false
	}
	leading := algebra.KeyExprs(o.Keys[:len(groups)])
	return includes(leading, groups) && includes(groups, leading) && startsWith(o.Keys[len(groups):], keys)
}

func includes(all, some []expr.Expr) bool {
	return !slices.ContainsFunc(some, func(e expr.Expr) bool { return !slices.ContainsFunc(all, e.Unaliased().SameAs) })
}
