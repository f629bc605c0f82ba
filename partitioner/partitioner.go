// Package partitioner says which partition each row goes to.
//
// Pass a [Partitioner] to a frame's PartitionWith when partition numbers must mean something: to retain some of them,
// to match another dataset's, or to decide the files of a write. Joins and aggregates need none.
package partitioner

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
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
	// adaptive execution may merge small ones. An organized partitioner has as many as its rows need.
	Count int
	// Keys are what the rule reads of a row. Only ranges heed their direction.
	Keys []expr.SortKey

	// Rows is the size of an organized partition. Its last key is the ordering column, and the others make groups.
	Rows int64
	// Bounds and Assigner are set for the methods that take them.
	Bounds   *Bounds
	Assigner Assigner
}

// Assigner is a user's rule from rows to partitions.
type Assigner interface {
	// Assign sets partitions[i] for each row i of keys. It is called from many goroutines, and must give equal keys
	// the same number every time.
	Assign(keys arrow.Record, partitions []int32) error
}

// AssignerFunc makes a function an [Assigner].
type AssignerFunc func(keys arrow.Record, partitions []int32) error

// Assign calls f.
func (f AssignerFunc) Assign(keys arrow.Record, partitions []int32) error { return f(keys, partitions) }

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

// Organized gives each value of the groups partitions of its own, and cuts them by ranges of order into about rows rows
// each. Equal values of order in a group stay together, however many they are.
func Organized(rows int64, order expr.SortKey, groups ...expr.Expr) Partitioner {
	return Partitioner{Method: MethodOrganized, Rows: rows, Keys: append(list.Map(groups, expr.Expr.Asc), order)}
}

// ByBounds sends a row to the partition whose bounds hold it, so that frames partitioned by the same bounds match.
// The keys stand for the bounds' group columns and then their order columns. If there are none, they are the columns of
// those names.
func ByBounds(bounds Bounds, keys ...expr.Expr) Partitioner {
	columns := bounds.Columns()
	if len(keys) == 0 {
		keys = list.Map(columns, func(c Column) expr.Expr { return expr.Expr{Kind: expr.KindName, Path: []string{c.Name}} })
	}
	p := Partitioner{Method: MethodBounds, Count: bounds.Count(), Keys: list.Map(keys, expr.Expr.Asc), Bounds: &bounds}
	for i := range min(len(keys), len(columns)) {
		p.Keys[i].Descending, p.Keys[i].NullsFirst = columns[i].Descending, columns[i].NullsFirst
	}
	return p
}

// Custom sends a row to the partition that the assigner gives its keys. A number out of range fails the query.
func Custom(count int, assigner Assigner, keys ...expr.Expr) Partitioner {
	return Partitioner{Method: MethodCustom, Count: count, Keys: list.Map(keys, expr.Expr.Asc), Assigner: assigner}
}

// Exprs returns the keys without their directions.
func (p Partitioner) Exprs() []expr.Expr {
	return list.Map(p.Keys, func(key expr.SortKey) expr.Expr { return key.Expr })
}

func (p Partitioner) String() string {
	names := [...]string{"hash", "round-robin", "direct", "range", "organized", "bounds", "custom", "unknown"}
	text := names[min(p.Method, MethodCustom+1)]
	if len(p.Keys) > 0 {
		text += "(" + list.Join(p.Keys) + ")"
	}
	if p.Count > 0 {
		text += fmt.Sprintf(" into %d", p.Count)
	}
	if p.Rows > 0 {
		text += " by " + list.Count(p.Rows, "row")
	}
	return text
}
