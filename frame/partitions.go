package frame

import (
	"slices"

	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// Repartition moves the rows into n partitions: by Spark's hash of the keys or, with no keys, evenly. If n is 0, the
// setting spark.sql.shuffle.partitions gives the number, and small partitions may be merged.
func (df DataFrame) Repartition(n int, keys ...any) DataFrame {
	if exprs := columns(keys); len(exprs) > 0 {
		return df.partition("Repartition", partitioner.Hash(n, exprs...))
	}
	return df.partition("Repartition", partitioner.RoundRobin(n))
}

// RepartitionByRange moves the rows into at most n partitions of about equal size, each holding one range of the keys.
// A key is a column or an [expr.SortKey]. It does not sort within partitions.
func (df DataFrame) RepartitionByRange(n int, keys ...any) DataFrame {
	order := sortKeys(keys)
	if len(order) == 0 {
		return df.refuse("RepartitionByRange", badArgument("it needs a key"))
	}
	return df.partition("RepartitionByRange", partitioner.Range(n, order...))
}

// PartitionWith moves each row to the partition that the partitioner gives it.
func (df DataFrame) PartitionWith(by partitioner.Partitioner) DataFrame {
	return df.partition("PartitionWith", by)
}

func (df DataFrame) partition(name string, by partitioner.Partitioner) DataFrame {
	if err := checkPartitions(by.Count, 0); err != nil {
		return df.refuse(name, err)
	}
	by.Keys = slices.Clone(by.Keys)
	return df.then(name, plan.Repartition{Input: df.node, By: by})
}

// Coalesce joins neighbouring partitions until at most n are left. It moves no row, and unlike in Spark it does not
// reduce the number of cores that work.
func (df DataFrame) Coalesce(n int) DataFrame {
	if err := checkPartitions(n, 1); err != nil {
		return df.refuse("Coalesce", err)
	}
	return df.then("Coalesce", plan.Coalesce{Input: df.node, Count: n})
}

// Retain keeps the given partitions, numbered from 0 in the order given, and does no work for the others.
func (df DataFrame) Retain(partitions ...int) DataFrame {
	return df.then("Retain", plan.Retain{Input: df.node, Partitions: slices.Clone(partitions)})
}

func checkPartitions(n, least int) error {
	if n < least || n > settings.MaxPartitions {
		return badArgument("the number of partitions must be from %d to %d, not %d", least, settings.MaxPartitions, n)
	}
	return nil
}
