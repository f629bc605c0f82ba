package frame

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/plan"
)

// Filter keeps the rows for which the condition is true, and not those for which it is null.
func (df DataFrame) Filter(condition expr.Expr) DataFrame {
	return df.then("Filter", plan.Filter{Input: df.node, Condition: condition})
}

// Limit keeps the first n rows, in the order of the partitions.
func (df DataFrame) Limit(n int64) DataFrame {
	if n < 0 {
		return df.refuse("Limit", badArgument("a limit cannot be %d", n))
	}
	return df.then("Limit", plan.Limit{Input: df.node, Count: n})
}

// Offset skips the first n rows.
func (df DataFrame) Offset(n int64) DataFrame {
	if n < 0 {
		return df.refuse("Offset", badArgument("an offset cannot be %d", n))
	}
	return df.then("Offset", plan.Limit{Input: df.node, Count: plan.NoLimit, Offset: n})
}

// OrderBy sorts all rows. A key is an [expr.SortKey], or a column to sort upwards by, with nulls first.
func (df DataFrame) OrderBy(keys ...any) DataFrame { return df.sort("OrderBy", keys, false) }

// SortWithinPartitions sorts each partition by itself, and moves no row to another. Its keys are as for OrderBy.
func (df DataFrame) SortWithinPartitions(keys ...any) DataFrame {
	return df.sort("SortWithinPartitions", keys, true)
}

func (df DataFrame) sort(name string, keys []any, withinPartitions bool) DataFrame {
	order := sortKeys(keys)
	if len(order) == 0 {
		return df.refuse(name, badArgument("it needs a key"))
	}
	return df.then(name, plan.Sort{Input: df.node, Keys: order, WithinPartitions: withinPartitions})
}

// Distinct keeps one of each set of equal rows.
func (df DataFrame) Distinct() DataFrame { return df.then("Distinct", plan.Distinct{Input: df.node}) }

// DropDuplicates keeps one row for each value of the named columns. Which one is not defined. With no names, it is
// Distinct.
func (df DataFrame) DropDuplicates(names ...string) DataFrame {
	return df.then("DropDuplicates", plan.Distinct{Input: df.node, On: slices.Clone(names)})
}

// Sample keeps each row with the probability fraction. The same seed over the same partitions keeps the same rows.
func (df DataFrame) Sample(fraction float64, seed int64) DataFrame {
	if !(0 <= fraction && fraction <= 1) {
		return df.refuse("Sample", badArgument("the fraction must be from 0 to 1, not %g", fraction))
	}
	return df.then("Sample", plan.Sample{Input: df.node, Fraction: fraction, Seed: seed})
}
