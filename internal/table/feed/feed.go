// Package feed turns the output of change-capture tools into changes of one form, which any table can merge.
package feed

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// The columns that changes have beside the source's own. No user types their names.
const (
	// OpColumn holds I, U or D, or [Truncate].
	OpColumn = "op of the change"
	// SequenceColumn orders a key's changes, also across batches. It is a number, or a struct that orders by its fields.
	// An event has the same sequence however often and in whatever batch it is read.
	SequenceColumn = "sequence of the change"
	// UnchangedColumn names, in lower case, the columns whose values the source withheld since they did not change.
	UnchangedColumn = "unchanged by the change"
)

// Truncate is the op that deletes all rows whose changes came before it.
const Truncate = "T"

// Target is what a feed needs to know of the table that it is for.
type Target struct {
	Schema types.Schema
	Key    []string
	// PartitionBy names the columns that the table has moved to its end, so that its order may not be the source's.
	PartitionBy []string
	// Renamed has the name that a column has now, under an earlier one in lower case.
	Renamed map[string]string
	// Widens is set if the table may take a wider type from the feed, so that no value is to be refused for its size.
	Widens bool
}

// Engine is what a feed needs of the job that reads it. The plans that it takes are not yet analyzed.
type Engine struct {
	Job      *exec.Job
	SchemaOf func(plan.Node) (types.Schema, error)
	// Collect returns the rows of a plan that has few, in any order.
	Collect func(plan.Node) ([][]types.Value, error)
	// Hold runs a plan, and returns one that gives the same rows as often as it is read.
	Hold func(plan.Node) (plan.Node, error)
}

// Changes is a feed in the form that a table merges.
type Changes struct {
	// Rows has the source's columns by name, [OpColumn] and [SequenceColumn]. It may have [UnchangedColumn], and
	// [lineage.OmittedColumn] for the columns that the source lacked at the time. It is nil if there is no change.
	Rows plan.Node
	// Ordering names what the sequence counts, such as "Debezium's PostgreSQL positions". A table stores it, and compares
	// only sequences of one ordering, so neither it nor the sequence's type may ever change.
	Ordering string
}

// Read returns the changes in a tool's output.
func Read(engine Engine, format table.FeedFormat, source plan.Node, target Target) (Changes, error) {
	switch format {
	case table.Debezium:
		return readDebezium(engine, source, target)
	case table.DMS:
		return readDMS(engine, source, target)
	case table.Delta:
		return readDelta(engine, source, target)
	}
	return Changes{}, fault.Unsupported("the feed %q. It reads debezium, dms and delta", format)
}

const classInvalid = "INVALID_CHANGE_FEED"
