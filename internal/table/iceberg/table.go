// Package iceberg reads Apache Iceberg tables, of the format versions 1 to 3.
//
//	metadata file   the schemas, the partition specs and the snapshots
//	manifest list   one for each snapshot: its manifests, with the range of partitions in each
//	manifest        data files or delete files of one partition spec, with bounds of their columns
//
// A scan prunes manifests and then files. Rows that were deleted by position are dropped as their file is read. Those
// that were deleted by value are dropped by anti joins, which keep to the memory budget.
package iceberg

import (
	"maps"
	"strings"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Table is an Iceberg table as one job sees it. The plans that its methods give are not yet analyzed.
type Table struct {
	job   *exec.Job
	store storage.Store
	// path is the table's folder, or one of its metadata files.
	path string
	// load reads the metadata file once, so that the job sees one state of the table.
	load func() (*metadata, error)
}

// At returns the table in a folder, or the state of one that a metadata file describes. It reads nothing.
func At(job *exec.Job, path string) (*Table, error) {
	if path == "" {
		return nil, fault.New("INVALID_PARAMETER_VALUE", "the path of the table is empty")
	}
	store, name, err := dataset.LibraryOf(job).Stores.Find(path)
	if trimmed := strings.TrimRight(name, "/"); trimmed != "" {
		name = trimmed
	}
	t := &Table{job: job, store: store, path: name}
	t.load = sync.OnceValues(t.readCurrent)
	return t, err
}

// Location implements [logical.History]. It is the path by which the table was asked for.
func (t *Table) Location() string { return t.path }

// Exists reports whether the path is that of a table.
func (t *Table) Exists() (bool, error) {
	if !IsMetadataFile(t.path) {
		return marks.Is(t.job.Context(), t.store, t.path, marks.Iceberg), nil
	}
	_, err := t.store.Stat(t.job.Context(), t.path)
	return err == nil, folderops.UnlessMissing(err)
}

// Rows gives the rows of the current snapshot, with the current schema.
func (t *Table) Rows() (plan.Node, error) {
	m, err := t.load()
	if err != nil {
		return nil, err
	}
	return t.rowsOf(m, m.current, &files{schema: m.schema, currentOf: t.path})
}

// Description is what a table says of itself.
type Description struct {
	Schema types.Schema
	// PartitionBy has the columns that are partitions as they are, without a transform.
	PartitionBy, NotNull []string
	// Comments is keyed by the names of columns.
	Comments   map[string]string
	Comment    string
	Properties map[string]string
}

// Describe reads only the metadata file.
func (t *Table) Describe() (Description, error) {
	m, err := t.load()
	if err != nil {
		return Description{}, err
	}
	d := Description{
		Schema: m.schema.dataType().Fields, Comments: map[string]string{},
		Comment: m.Properties["comment"], Properties: maps.Clone(m.Properties),
	}
	delete(d.Properties, "comment")
	for _, column := range m.schema.parts {
		if column.isRequired {
			d.NotNull = append(d.NotNull, column.name)
		}
		if column.doc != "" {
			d.Comments[column.name] = column.doc
		}
	}
	for _, f := range m.specs[m.DefaultSpecID] {
		if path := m.schema.pathTo(f.sourceID); f.transform == identity && len(path) == 1 {
			d.PartitionBy = append(d.PartitionBy, path[0].name)
		}
	}
	return d, nil
}
