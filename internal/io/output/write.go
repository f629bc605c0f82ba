package output

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/types"
)

// Mode says what becomes of what a target already holds.
type Mode uint8

const (
	// FailIfPresent refuses a target that holds anything.
	FailIfPresent Mode = iota
	// Append keeps it all.
	Append
	// Overwrite removes its rows.
	Overwrite
	// OverwriteLeaves removes the rows in the folders that get new files.
	OverwriteLeaves
)

// Request describes a write.
type Request struct {
	Stores mounts.Stores
	Layout Layout
	Mode   Mode
	// NewFormat returns the format of files with the schema.
	NewFormat func(types.Schema) (Format, error)
	// Format and Options are what NewFormat was made of, for a [Task] to make it again.
	Format  string
	Options map[string]string
	// Sorted says that the rows come in order of the layout's keys, and must stay in their order. Rows with no keys
	// always do.
	Sorted bool
	// MaxFileBytes and MaxFileRows bound each file. Zero is no bound.
	MaxFileBytes, MaxFileRows int64
	// Recorded are the rules to record in a side file.
	Recorded []Recorded
	// IsTable says that a catalog gives the target's place, and the types of its keys.
	IsTable bool
	// BeforeCommit, if set, is told of the files while no reader sees them yet. Its error fails the write.
	BeforeCommit func(Manifest) error
}

// Manifest lists what a write made.
type Manifest struct {
	// Keys are the names and types of the values that tell outputs apart.
	Keys types.Schema
	// Outputs are in order of their folders. A write with no keys has one.
	Outputs     []Output
	Rows, Bytes int64
}

// Output is the rows that share their values of the keys.
type Output struct {
	Values      []types.Value
	Folder      string
	Files       []File
	Rows, Bytes int64
}

// File is one file of an output.
type File struct {
	Path        string
	Rows, Bytes int64
}

// Feed gives all rows of a write to a sink, in one stage.
type Feed func(exec.Sink) error

// Pending is a write whose target is checked and whose files are not yet committed.
type Pending struct{ write *write }

// Stage encodes the rows, and stages their files.
func (p Pending) Stage(feed Feed) error { return p.write.run(feed) }

// Write has fill stage rows of a schema, and commits them. If it fails or is cancelled, the target is left as it was,
// unless the error says that the commit had begun. The next job that reads or writes the target then finishes that.
func Write(job *exec.Job, schema types.Schema, request Request, fill func(Pending) error) (_ Manifest, err error) {
	w := &write{job: job, Request: request, schema: schema, footers: NewFooters(job, job.Threads())}
	w.MaxFileBytes, w.MaxFileRows = cmp.Or(w.MaxFileBytes, math.MaxInt64), cmp.Or(w.MaxFileRows, math.MaxInt64)
	if w.format, err = w.NewFormat(list.Pick(w.schema, w.Layout.stored)); err != nil {
		return Manifest{}, err
	}
	w.outputs = newOutputs(job, &w.Layout, w.schema)
	c := change{mode: w.Mode, outputs: w.outputs, isTable: w.IsTable}
	if w.staging, err = openStaging(job, w.Stores, w.Layout.root, c); err != nil {
		return Manifest{}, err
	}
	defer func() { err = errors.Join(err, w.staging.close()) }()

	err = fill(Pending{w})
	if err == nil && len(w.Layout.keys) == 0 && w.staging.created == 0 {
		err = w.writeEmpty()
	}
	if err != nil {
		return Manifest{}, err
	}
	files, err := w.staging.finishFiles()
	if err != nil {
		return Manifest{}, err
	}
	areBuckets := slices.ContainsFunc(w.Recorded, func(r Recorded) bool { return r.Key == ByPartition })
	nameFiles(files, w.staging.id, w.format.Extension(), areBuckets)
	placed, err := w.withRecord(files)
	if err != nil {
		return Manifest{}, err
	}
	if c.files, err = w.withColumnMarks(placed); err != nil {
		return Manifest{}, err
	}
	manifest := w.manifest(files)
	if w.BeforeCommit != nil {
		if err := w.BeforeCommit(manifest); err != nil {
			return Manifest{}, err
		}
	}
	if err := w.staging.commit(c); err != nil {
		return Manifest{}, err
	}
	return manifest, nil
}

func (w *write) run(feed Feed) error {
	defer w.footers.Close()
	if len(w.Layout.keys) == 0 || w.Sorted {
		return w.runOrdered(feed)
	}
	return w.runSplit(feed)
}

// writeEmpty stages a file of no rows, from which readers learn the columns.
func (w *write) writeEmpty() error {
	empty := stream{write: w, to: &destination{}}
	if err := empty.startFile(); err != nil {
		return err
	}
	return empty.endFile()
}

// write is the state that the workers of one write share.
type write struct {
	Request
	job     *exec.Job
	schema  types.Schema // of the plan, with any computed keys
	format  Format
	staging *staging
	outputs *outputs
	footers *Footers
}

func (w *write) storedTypes() []types.Type { return typesAt(w.schema, w.Layout.stored) }

func typesAt(schema types.Schema, positions []int) []types.Type {
	return list.Map(positions, func(position int) types.Type { return schema[position].Type })
}

// workerShare returns a size for each worker's buffers of one kind, such that all kinds together fit the budget.
func (w *write) workerShare(most int64) int64 {
	return min(max(w.job.Budget()/int64(24*w.job.Threads()), 256<<10), most)
}

func (w *write) manifest(files []stagedFile) Manifest {
	m := Manifest{Keys: w.outputs.keys}
	for i, file := range files {
		if i == 0 || file.folder != files[i-1].folder {
			m.Outputs = append(m.Outputs, Output{Values: file.values, Folder: w.staging.Path(file.folder)})
		}
		o := &m.Outputs[len(m.Outputs)-1]
		o.Files = append(o.Files, File{Path: w.staging.Path(file.name), Rows: file.rows, Bytes: file.bytes})
		o.Rows, o.Bytes, m.Rows, m.Bytes = o.Rows+file.rows, o.Bytes+file.bytes, m.Rows+file.rows, m.Bytes+file.bytes
	}
	return m
}
