// Package merge is the one merge: SQL's MERGE INTO, UPDATE and DELETE, and change feeds with all their checks, for any
// kind of table.
//
// Each of them becomes an edit: a plan of rows to add, and of the addresses of rows to remove. An address is the number
// of a file and of a row in it. A kind of table only has to find the files that may hold some values, write an edit,
// and commit it together with what the table remembers of its feeds. This file has those duties.
package merge

import (
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
)

// Table is a table of any kind, as one job changes it. The plans that its methods take are not yet analyzed.
type Table struct {
	plans.Runner
	// Path names the table in messages.
	Path string
	// Change runs work on the current version, and again on a newer one whenever another writer comes first.
	Change func(work func(Version) (table.Result, error)) (table.Result, error)
}

// Attempts is how many other writers a change can lose to before it fails.
const Attempts = 10

// Version is a table as one commit left it.
type Version interface {
	Shape() *Shape
	// Unchanged returns the result of a change that does nothing.
	Unchanged() table.Result
	HasRows() bool
	// Rows returns the table's columns, and then [plans.FileField] and [plans.RowField].
	Rows() (plan.Node, error)
	// Near is Rows of only the files that may hold a row that equals one of the given rows in the known columns. Those
	// are given by position, and are named as [plans.Column] does.
	Near(rows plan.Node, known []int) (plan.Node, error)
	// Begin starts the next version. The operation is one that [table.Commit] names.
	Begin(operation string) Draft
}

// Draft is a version that is being made. Nothing of it shows before Commit.
type Draft interface {
	Ledgers
	Number() int64
	// Memories are those of the version before, and what is changed in them is committed.
	Memories() (*Memories, error)
	// Name says which batch the draft applies. If the table has taken it before, the result has Replayed set.
	Name(batch Batch) (table.Result, error)
	// Reshape changes the table's columns, and returns the version so far. It comes before Edit, and Unshape takes it
	// back.
	Reshape(Reshaping) (Version, error)
	Unshape()
	// Edit finds out what an edit does, and refuses one that the table cannot take. It writes nothing. The plan must
	// give the same rows each time that it is read.
	Edit(rows plan.Node) (Edit, error)
	Commit(table.Result) (table.Result, error)
	// Close deletes what was written for a version that was not made.
	Close()
}

// Edit is an edit on its way into a draft.
type Edit interface {
	IsEmpty() bool
	// Write makes the edit's files, and checks that their rows add up.
	Write() error
	// Result is an estimate until Write is called.
	Result() table.Result
}

// Batch is the user's name for a change, and the sum of what the change held.
type Batch struct {
	ID      string      `json:"id"`
	Content plans.Tally `json:"content"`
}

// Reused returns the error for a batch whose ID a version has taken with other content.
func (b Batch) Reused(version int64, location string) error {
	return fault.New("BATCH_ID_REUSED",
		"version %d of %s applied the batch %q, which had other content. Nothing was changed", version, location, b.ID)
}
