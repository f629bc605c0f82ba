// Package catalog is the interface through which Keel knows databases, tables and views.
//
// An engine keeps them in its warehouse folder, unless frame.WithCatalog gives it another [Catalog], such as the Hive
// metastore of the package io/metastore. Methods may be added to the interface.
package catalog

import (
	"context"
	"errors"

	"github.com/keel/keel/expr"
)

// Catalog holds databases, and their tables and views. It is used by many goroutines at once. Names are in lower case.
//
// The files of a table that is not external are the catalog's: it gives them a folder, and deletes them with the table.
// A method that takes a table which [Catalog.Table] gave fails with [ErrChanged] if the name now means another.
type Catalog interface {
	Databases(ctx context.Context) ([]string, error)
	Database(ctx context.Context, name string) (Database, error)
	CreateDatabase(ctx context.Context, name string, database Database) error
	// AlterDatabase stores what change makes of a database, perhaps after several calls. Its tables stay where they are.
	AlterDatabase(ctx context.Context, name string, change func(*Database)) error
	// DropDatabase fails with [ErrNotEmpty] if the database holds anything, unless cascade is set.
	DropDatabase(ctx context.Context, name string, cascade bool) error

	// Tables returns the names of a database's tables and views, or only of its views.
	Tables(ctx context.Context, database string, onlyViews bool) ([]string, error)
	Table(ctx context.Context, name Name) (*Table, error)
	// Prepare is called before any row of a new table is written. It refuses a table that the catalog cannot hold, and
	// fills in what the catalog decides, such as the Location of one that is not external.
	Prepare(ctx context.Context, t *Table, replace bool) error
	// CreateTable enters a view, or a prepared table with the keys of its partitions. With replace, it may take the
	// place of one of the same kind.
	CreateTable(ctx context.Context, t *Table, partitions []string, replace bool) error
	// AlterTable stores what change makes of the current entry. It may call change several times. Partitions stay where
	// they are when the Location changes.
	AlterTable(ctx context.Context, t *Table, change func(*Table) error) error
	RenameTable(ctx context.Context, t *Table, to Name) error
	DropTable(ctx context.Context, t *Table) error

	// PartitionKeys returns the keys of a table's partitions. It may leave out those for which a filter is not true.
	// The filters read only partition columns, by Name.
	PartitionKeys(ctx context.Context, t *Table, filters []expr.Expr) ([]string, error)
	// Partitions returns the partitions of those keys that the table has.
	Partitions(ctx context.Context, t *Table, keys []string) ([]Partition, error)
	ChangePartitions(ctx context.Context, t *Table, change PartitionChange) error
	// ForgetStatistics is called just before the files of a table change, with the keys of the partitions that do.
	// No other program may then answer a query from what was counted earlier.
	ForgetStatistics(ctx context.Context, t *Table, keys []string) error
}

// The errors of a [Catalog] that a statement can explain, or excuse with IF EXISTS or IF NOT EXISTS.
var (
	ErrNotFound = errors.New("it is not in the catalog")
	ErrExists   = errors.New("it is in the catalog already")
	ErrNotEmpty = errors.New("the database is not empty")
	ErrChanged  = errors.New("it was dropped, renamed or replaced")
	// ErrUncertain is wrapped by the failure of a change that may have been made all the same.
	ErrUncertain = errors.New("the change may have been made")
)

// DefaultDatabase always exists.
const DefaultDatabase = "default"

// Name is the place of a table or a view.
type Name struct{ Database, Table string }

func (n Name) String() string { return n.Database + "." + n.Table }

// Database is a namespace. Its managed tables lie below Location.
type Database struct {
	Comment string `json:"comment,omitempty"`
	// Location is left empty, in a new database, for the catalog to choose.
	Location   string            `json:"location,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
}

// Partition is a folder of a table.
type Partition struct {
	// Key is the usual folder below the table's, such as "year=2024/region=east". It gives the partition's values.
	Key string
	// Location is empty unless the partition lies elsewhere.
	Location string
	// Refusal, if set, says why Keel can neither read nor append to the partition.
	Refusal string
}

// PartitionChange is what one statement does to the partitions of a table.
type PartitionChange struct {
	// Drop has the keys of partitions to remove, if they exist.
	Drop []string
	// Purge also deletes the files of those that lie in their usual folder.
	Purge bool
	// Add has new partitions. One that exists is kept, unless MustBeNew makes that [ErrExists].
	Add       []Partition
	MustBeNew bool
	// Refilled has the keys of partitions whose rows are now all in their usual folder, in the table's format. They
	// need not exist.
	Refilled []string
	// Moved has partitions that exist, each with a new Location. No file is moved.
	Moved []Partition
	// Measured has the size, and perhaps the rows, of partitions that exist, by their keys. A catalog need not keep it.
	Measured map[string]Statistics
}
