package output

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/commit"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// Task is a write that is under way, as plain data, for a task on a cluster to stage its share of the files. The client
// commits those that it is told of, so what a second attempt at a task leaves behind is never seen.
type Task struct {
	Root, Staging string
	Format        string
	Options       map[string]string
	// Levels are those of the template, and Keys and Stored the positions of the columns in names and in files.
	Levels                    []Level
	Keys, Stored              []int
	Sorted                    bool
	MaxFileBytes, MaxFileRows int64
}

// Level is one folder of a template.
type Level struct {
	Text, Keys []string
	Column     string
}

// Staged is a file that a task has made durable.
type Staged struct {
	Name              string
	Values            []types.Value
	Partition, Number int
	Rows, Bytes       int64
}

// Task returns the write as plain data.
func (p Pending) Task() Task {
	w := p.write
	return Task{
		Root: w.staging.Root, Staging: w.staging.folder, Format: w.Format, Options: w.Options,
		Levels: list.Map(w.Layout.levels, func(l level) Level { return Level{l.text, l.keys, l.column} }),
		Keys:   w.Layout.keys, Stored: w.Layout.stored, Sorted: w.Sorted,
		MaxFileBytes: w.MaxFileBytes, MaxFileRows: w.MaxFileRows,
	}
}

// Adopt takes in the files that one task staged. Call it for each task in the order of their rows.
func (p Pending) Adopt(files []Staged) error {
	w := p.write
	// Several tasks may have rows of one partition, and each numbers its files from 0.
	slices.SortStableFunc(files, func(a, b Staged) int { return cmp.Compare(a.Number, b.Number) })
	for _, file := range files {
		// Only here can it show that the outputs of two tasks would share a folder.
		to, err := w.outputs.find(file.Values)
		if err != nil {
			return err
		}
		w.staging.created++
		w.staging.files = append(w.staging.files, stagedFile{staged: file.Name, folder: to.folder, values: to.values,
			partition: file.Partition, number: w.staging.created, rows: file.Rows, bytes: file.Bytes})
	}
	return nil
}

// Stage encodes rows of a schema, and stages their files.
func (t Task) Stage(
	job *exec.Job, schema types.Schema, feed Feed, newFormat func(types.Schema) (Format, error),
) (_ []Staged, err error) {
	w := &write{job: job, schema: schema, footers: NewFooters(job, job.Threads())}
	w.Request = Request{Sorted: t.Sorted, MaxFileBytes: t.MaxFileBytes, MaxFileRows: t.MaxFileRows}
	w.Layout.keys, w.Layout.stored = t.Keys, t.Stored
	w.Layout.levels = list.Map(t.Levels, func(l Level) level { return level{l.Text, l.Keys, l.Column} })
	if w.format, err = newFormat(list.Pick(w.schema, t.Stored)); err != nil {
		return nil, err
	}
	w.outputs = newOutputs(job, &w.Layout, w.schema)
	attempt := strings.ToLower(rand.Text()[:12]) + "-"
	w.staging = &staging{folder: t.Staging, attempt: attempt, open: map[int]storage.Writer{}}
	store, folder, err := dataset.LibraryOf(job).Stores.Find(t.Root)
	if err != nil {
		return nil, err
	}
	w.staging.Folder = commit.At(job, store, folder)
	if _, hasFolders := w.staging.Store.(storage.FolderMaker); hasFolders {
		if _, err := w.staging.Store.Stat(job.Context(), w.staging.Path(t.Staging)); err != nil {
			return nil, fmt.Errorf("an executor does not see the client's %s. A cluster needs S3, HDFS or a shared disk: %w",
				t.Root, err)
		}
	}
	err = w.run(feed)
	files, closeErr := w.staging.finishFiles()
	staged := list.Map(files, func(f stagedFile) Staged {
		return Staged{f.staged, f.values, f.partition, f.number, f.rows, f.bytes}
	})
	return staged, cmp.Or(err, closeErr)
}
