// Package partitioner says which partition each row goes to.
//
// Pass a [Partitioner] to a frame's PartitionWith when partition numbers must mean something: to retain some of them,
// to match another dataset's, or to decide the files of a write. Joins and aggregates need none.
package partitioner

import (
	"fmt"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/list"
)

// Method is how a partitioner decides.
type Method uint8

// The methods, each named after the function that describes it.
const (
	MethodHash Method = iota
	MethodRoundRobin
	MethodDirect
	MethodRange
	MethodOrganized
	MethodBounds
	MethodCustom
)

// Partitioner is a rule from a row to a partition number. It is a value: build it with this package's functions.
type Partitioner struct {
	Method Method
	// Count is the number of partitions. If it is 0, the setting spark.sql.shuffle.partitions gives the number, and
	// adaptive execution may merge small ones.
	Count int
	// Keys are what the rule reads of a row. Only ranges heed their direction.
	Keys []expr.SortKey
}

// Hash sends a row to pmod(hash(keys), count), exactly as Spark does.
func Hash(count int, keys ...expr.Expr) Partitioner {
	return Partitioner{Method: MethodHash, Count: count, Keys: list.Map(keys, expr.Expr.Asc)}
}

// RoundRobin deals the rows out evenly.
func RoundRobin(count int) Partitioner { return Partitioner{Method: MethodRoundRobin, Count: count} }

// Direct sends a row to the partition that number gives. A number that is null or out of range fails the query.
func Direct(count int, number expr.Expr) Partitioner {
	return Partitioner{Method: MethodDirect, Count: count, Keys: []expr.SortKey{number.Asc()}}
}

// Range cuts the order of the keys into at most count ranges of about equal size, which a sample of the rows decides.
func Range(count int, keys ...expr.SortKey) Partitioner {
	return Partitioner{Method: MethodRange, Count: count, Keys: keys}
}

// Exprs returns the keys without their directions.
func (p Partitioner) Exprs() []expr.Expr {
	return list.Map(p.Keys, func(key expr.SortKey) expr.Expr { return key.Expr })
}

func (p Partitioner) String() string {
	text := [...]string{"hash", "round-robin", "direct", "range", "organized", "bounds", "custom"}[p.Method]
	if len(p.Keys) > 0 {
		text += "(" + list.Join(p.Keys) + ")"
	}
	if p.Count > 0 {
		text += fmt.Sprintf(" into %d", p.Count)
	}
	return text
}
