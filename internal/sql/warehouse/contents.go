package warehouse

import (
	"github.com/keel/keel/io/catalog"
)

// contents is all that a catalog holds. Its maps are keyed by names in lower case.
type contents struct {
	Databases map[string]*database `json:"databases"`
}

// database has no Location if it lies in the usual folder of the warehouse.
type database struct {
	catalog.Database
	Tables    map[string]*table   `json:"tables"`
	Functions map[string]Function `json:"functions"`
}

func newDatabase() *database {
	return &database{Tables: map[string]*table{}, Functions: map[string]Function{}}
}

type table struct {
	catalog.Table
	// Partitions has, for each key, nothing or the location of a partition that lies elsewhere.
	Partitions map[string]string `json:"partitions,omitempty"`
}

// Function is a function written in SQL.
type Function struct {
	// Text is the CREATE FUNCTION statement.
	Text string `json:"text"`
	// Database, Zone and Settings are as for a view.
	Database string            `json:"database"`
	Zone     string            `json:"zone,omitempty"`
	Settings map[string]string `json:"settings,omitempty"`
}

func (all *contents) database(name string) (*database, error) {
	if d := all.Databases[name]; d != nil {
		return d, nil
	}
	return nil, catalog.ErrNotFound
}

func (all *contents) table(name catalog.Name) (*table, error) {
	if d := all.Databases[name.Database]; d != nil && d.Tables[name.Table] != nil {
		d.Tables[name.Table].Name = name
		return d.Tables[name.Table], nil
	}
	return nil, catalog.ErrNotFound
}

// current returns the entry of a table, which must still be the one that was found.
func (all *contents) current(t *catalog.Table) (*table, error) {
	if entry, err := all.table(t.Name); err == nil && entry.ID == t.ID {
		return entry, nil
	}
	return nil, catalog.ErrChanged
}
