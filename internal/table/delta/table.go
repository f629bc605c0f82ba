// Package delta reads and changes Delta Lake tables. Package deltalog has their log, and this one makes plans of it.
package delta

import (
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/plans"
)

// Table is a folder that holds a Delta table, or is about to, as one job sees it. The plans that its methods take and
// give are not yet analyzed.
type Table struct {
	job    *exec.Job
	engine plans.Engine
	log    deltalog.Log
}

// At returns the table at a path, and reads nothing.
func At(engine plans.Engine, job *exec.Job, path string) (*Table, error) {
	if path == "" {
		return nil, fault.New("INVALID_PARAMETER_VALUE", "the path of the table is empty")
	}
	store, name, err := dataset.LibraryOf(job).Stores.Find(path)
	if trimmed := strings.TrimRight(name, "/"); trimmed != "" {
		name = trimmed
	}
	return &Table{job, engine, deltalog.Log{Dir: folderops.At(job, store, name)}}, err
}

// Exists reports whether the folder holds a Delta table.
func (t *Table) Exists() (bool, error) { return t.log.Exists() }

// Location implements [logical.History].
func (t *Table) Location() string { return t.log.Dir.Root }

// Describe returns the last version, for its columns, properties and protocol. It reads no list of files.
func (t *Table) Describe() (*deltalog.Snapshot, error) { return t.latest() }

// latest fails if there is no table.
func (t *Table) latest() (*deltalog.Snapshot, error) {
	s, err := t.log.Latest()
	if err == nil && !s.Exists() {
		return nil, t.log.ErrNoTable()
	}
	return s, err
}
