// Package dataset makes files into a table: it lists them, finds their Hive partitions, merges their schemas and
// shares them out among tasks. What is inside a file is left to its [Format].
package dataset

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// Library is the stores and formats of an engine.
type Library struct {
	Stores mounts.Stores
	// Formats are keyed by their names, in lower case.
	Formats map[string]Format
	// OrganizedVersion returns the last version of an organized table, once its files are in place.
	OrganizedVersion func(job *exec.Job, folder string) (int64, error)
}

type libraryKey struct{}

// Within returns a context from which [LibraryOf] gets the library. An engine gives its jobs such a one.
func (l Library) Within(ctx context.Context) context.Context {
	return context.WithValue(ctx, libraryKey{}, l)
}

// LibraryOf returns the library of a job's engine, for operators that are plain data and so cannot hold it.
func LibraryOf(job *exec.Job) Library {
	l, _ := job.Context().Value(libraryKey{}).(Library)
	return l
}

// Spec says which files make a dataset.
type Spec struct {
	// Format is empty to go by the first file's extension, or else to read Parquet.
	Format string
	// Paths are files, folders and globs.
	Paths []string
	// Files are read too, and are neither listed nor checked beforehand. Each needs its Name and Size.
	Files []storage.Entry
	// Options have keys in lower case. Beside the format's own, there are "mergeschema" and those that choose files.
	Options map[string]string
	// Schema, if set, is the dataset's columns, those of partitions included. There then need not be any file.
	Schema types.Schema
	// Hints give some columns their types, in a format that otherwise infers them.
	Hints types.Schema
	// Partitions take the place of Paths and Files for a table whose catalog knows them. They need a Schema.
	Partitions []Partition
	// Buckets is set if a catalog says that the files are in Spark's buckets.
	Buckets *Buckets
}

// Partition is a folder whose rows all have Values in the last columns of the schema. One that is missing is empty.
type Partition struct {
	Folder string
	Values []types.Value
}

// Dataset is the files that a [Spec] named when it was opened. It implements [exec.Dataset].
type Dataset struct {
	name       string
	formatName string
	format     Format
	options    map[string]string
	findings   []byte
	files      []*file
	schema     types.Schema
	// partitionFields gives the position in schema of each partition column.
	partitionFields []int
	// counting has the position in schema of the one of those that numbers the rows instead, if there is one.
	counting    []int
	mapping     evolve.Mapping
	isUnsized   bool
	wholeFolder bool
	buckets     *Buckets
}

// keptShare is the part of the memory budget, as a divisor, that a dataset's footers may take.
const keptShare = 32

// Open lists a dataset's files and finds its schema.
func (l Library) Open(job *exec.Job, spec Spec) (_ *Dataset, err error) {
	d := &Dataset{
		name: strings.Join(spec.Paths, ", "), options: spec.Options, schema: spec.Schema,
		wholeFolder: spec.isWholeFolder(), buckets: spec.Buckets,
	}
	if len(spec.Partitions) > 0 {
		if err := d.takePartitions(spec); err != nil {
			return nil, err
		}
	}
	var recorded types.Schema
	if d.files, recorded, err = l.list(job, spec); err != nil {
		return nil, err
	}
	if d.name == "" {
		d.name = cmp.Or(spec.Options["basepath"], list.Count(len(d.files), "file"))
	}
	if len(d.files) == 0 && spec.Schema == nil {
		return nil, fault.New("UNABLE_TO_INFER_SCHEMA",
			"there are no data files in %s. Names that start with _ or . are skipped", d.name)
	}
	shareRoom(job, d.files)
	if d.formatName = strings.ToLower(spec.Format); d.formatName == "" {
		if d.formatName, err = guessFormat(job, d.files); err != nil {
			return nil, err
		}
	}
	if d.format, err = l.format(d.formatName, d.name); err != nil {
		return nil, err
	}
	if d.options, err = l.CompleteOptions(job, d.formatName, d.options); err != nil {
		return nil, err
	}
	if spec.Schema == nil {
		if d.schema, err = d.survey(job, nil, spec.Hints); err != nil {
			return nil, err
		}
	}
	if len(spec.Partitions) == 0 {
		if err := d.findPartitions(job, spec.Schema != nil, spec.Hints, recorded); err != nil {
			return nil, err
		}
	}
	if spec.Schema != nil {
		if _, err := d.survey(job, d.stored(), nil); err != nil {
			return nil, err
		}
	}
	if err := d.checkCase(job); err != nil {
		return nil, err
	}
	return d, nil
}

func (l Library) format(name, of string) (Format, error) {
	if format, ok := l.Formats[name]; ok {
		return format, nil
	}
	known := list.Join(slices.Sorted(maps.Keys(l.Formats)))
	return nil, fault.Unsupported("the format %s, of %s. It reads %s", name, of, known)
}

// CompleteOptions returns a copy of the options, which the format has completed if it is an [OptionCompleter].
func (l Library) CompleteOptions(job *exec.Job, format string, given map[string]string) (map[string]string, error) {
	options := map[string]string{}
	maps.Copy(options, given)
	if completer, ok := l.Formats[strings.ToLower(format)].(OptionCompleter); ok {
		return options, completer.CompleteOptions(job, options)
	}
	return options, nil
}

// Schema implements [exec.Dataset].
func (d *Dataset) Schema() types.Schema { return d.schema }

// PartitionColumns returns the columns whose values come from the names of folders, outermost first.
func (d *Dataset) PartitionColumns() types.Schema { return list.Pick(d.schema, d.partitionFields) }

// Files returns the dataset's files, in the order of their rows.
func (d *Dataset) Files() []storage.Entry {
	return list.Map(d.files, func(f *file) storage.Entry { return f.Entry })
}

func (d *Dataset) String() string { return d.formatName + " " + d.name }

// Inspect calls look on many files at once, without making a dataset of them.
func Inspect[T any](job *exec.Job, entries []storage.Entry, look func(File) (T, error)) ([]T, error) {
	return InspectEach(job, entries, func(_ int, file File) (T, error) { return look(file) })
}

// InspectEach is [Inspect] for a function that also takes the place of each file among the entries.
func InspectEach[T any](job *exec.Job, entries []storage.Entry, look func(int, File) (T, error)) ([]T, error) {
	files, _, err := LibraryOf(job).list(job, Spec{Files: entries})
	if err != nil {
		return nil, err
	}
	shareRoom(job, files)
	return eachNumberedFile(job, files, look)
}

// eachFile calls work on many files at once.
func eachFile[T any](job *exec.Job, files []*file, work func(File) (T, error)) ([]T, error) {
	return eachNumberedFile(job, files, func(_ int, file File) (T, error) { return work(file) })
}

func eachNumberedFile[T any](job *exec.Job, files []*file, work func(int, File) (T, error)) ([]T, error) {
	results := make([]T, len(files))
	return results, job.IO(len(files), func(ctx context.Context, i int) error {
		return files[i].explain(files[i].use(ctx, func(f File) (err error) {
			results[i], err = work(i, f)
			return err
		}))
	})
}
