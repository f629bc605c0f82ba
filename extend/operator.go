package extend

import (
	"iter"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/types"
)

// Operator turns rows into other rows. It may also be a [fmt.Stringer], which names it in plans and errors, and any of
// [Arranged], [Narrow], [Transparent], [Borrower] and [Encoded].
type Operator interface {
	// Schema returns the columns that the operator gives for those of its input, or refuses them.
	Schema(input types.Schema) (types.Schema, error)
	// Run reads some of the input, which can be ranged over once, and emits any number of records. Unless the operator
	// is [Arranged], those are any run of one partition's rows. It is never called for no rows.
	Run(task *Task, input iter.Seq[arrow.Record]) error
}

// Arranged is an operator that needs its rows in a certain way. The planner adds the exchanges and sorts that are
// missing.
type Arranged interface{ Needs() Needs }

// Needs says which rows each call of an operator's Run gets.
type Needs struct {
	// WholePartitions gives it all rows of one partition.
	WholePartitions bool
	// GroupBy gives it all rows that are equal in the named columns.
	GroupBy []string
	// OrderBy sorts the rows of each group or, with no groups, each partition. Its keys are plain columns.
	OrderBy []expr.SortKey
}

// Narrow is an operator that needs only some columns. Its input has those, in that order, and no others are read.
type Narrow interface{ Reads() []string }

// Transparent is an operator whose rows each keep some columns of one input row, and depend on no other row. Filters on
// those columns are then applied before it.
type Transparent interface{ Keeps() []string }

// Borrower is an operator or a sink that changes no record, and is done with each, its strings included, by the end of
// the loop's body. If Borrows is true they are lent to it, and not copied. keeltest.Run fails one that breaks the
// promise.
type Borrower interface{ Borrows() bool }

// Encoded is an operator or a sink that takes some columns as Arrow dictionaries, with int32 indices. Where the engine
// has a dictionary, as of most strings from Parquet, records share it, and it may have values that no row has.
type Encoded interface{ Dictionaries() []string }
