// Package versioned is what all tables with a log have in common, so that SQL and frames have one path for them.
//
// To add a kind of table, implement [Table], and [Writable] unless it can only be read, and list it in kinds.go.
package versioned

import (
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// Table is a folder that holds a table with versions, or is about to, as one job sees it. The plans that its methods
// take and give are not yet analyzed. If its versions have names, it is also a [logical.NamedVersions].
type Table interface {
	logical.History
	// Format is what USING calls its kind.
	Format() string
	Exists() (bool, error)
	// Rows gives the rows of the last version.
	Rows() (plan.Node, error)
	// Definition describes the last version.
	Definition() (Definition, error)
}

// Definition is what a table says of itself.
type Definition struct {
	Schema types.Schema
	// PartitionBy and NotNull name columns, and the maps are keyed by their names.
	PartitionBy, NotNull []string
	Comments             map[string]string
	// CharTypes has such as "varchar(3)" for the strings that have a length.
	CharTypes   map[string]string
	Description string
	Properties  map[string]string
}

// Writable is a table that Keel can change. Rows are matched with its columns by name.
type Writable interface {
	Table
	// Merge, Update and Delete take the name by which their expressions call the table.
	Merge(name string, source plan.Node, on expr.Expr, clauses []table.Clause) (table.Result, error)
	Update(name string, condition expr.Expr, values map[string]expr.Expr) (table.Result, error)
	Delete(name string, condition expr.Expr) (table.Result, error)
	Apply(changes plan.Node, feed table.Feed) (table.Result, error)

	Insert(rows plan.Node) (table.Result, error)
	Replace(rows plan.Node) (table.Result, error)
	// ReplacePartitions replaces those for which the condition is true or, with onlyWritten, such of them as get rows.
	ReplacePartitions(rows plan.Node, condition expr.Expr, onlyWritten bool) (table.Result, error)
	// ReplaceWhere replaces the rows for which the condition is true, as it must be of all new ones.
	ReplaceWhere(rows plan.Node, condition expr.Expr) (table.Result, error)
	// Takes reports whether a write to the folder is meant for the table. Any other would damage it, and is refused.
	Takes(to write.Target) bool
	// Store makes such a write, with Spark's modes and options.
	Store(rows plan.Node, to write.Target) (table.Result, error)

	History() ([]table.Commit, error)
	RestoreTo(logical.Moment) (table.Result, error)
	Optimize(table.Optimization) (table.Result, error)
	ExpireSequences(retention time.Duration) (table.Result, error)
	VacuumWith(table.Vacuum) (table.Vacuumed, error)
}

// ForChanging refuses a table that can only be read, or that the settings keep Keel from changing.
func ForChanging(t Table) (Writable, error) {
	if files, ok := t.(DeltaTable); ok {
		return files, files.checkSettings()
	} else if writable, ok := t.(Writable); ok {
		return writable, nil
	}
	return nil, fault.Unsupported("changing %s, which is %s", fault.HidePasswords(t.Location()), Mark(t.Format()))
}
