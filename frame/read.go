package frame

import (
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/formats"
	"github.com/keel/keel/internal/io/sqlio"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/plan"
)

// ReadParquet returns the rows of Parquet files. A path is a file, a folder, a glob or a URL. In a folder, Hive
// partitions become columns, and names that start with "_" or "." are skipped.
func (e *Engine) ReadParquet(paths ...string) DataFrame {
	if len(paths) == 0 {
		return e.failed(badArgument("ReadParquet needs a path"))
	}
	return e.source("ReadParquet", plan.Read{Format: "parquet", Paths: slices.Clone(paths)})
}

// ReadCSV is like ReadParquet for CSV files, whose separator, header and types it infers. [Engine.Read] takes the
// options that docs/csv.md lists.
func (e *Engine) ReadCSV(paths ...string) DataFrame { return e.Read("csv", nil, paths...) }

// ReadJSON is like ReadParquet for JSON Lines, and for files that are an array of objects.
func (e *Engine) ReadJSON(paths ...string) DataFrame { return e.Read("json", nil, paths...) }

// Read is like ReadParquet for any format, or for the one that the files' names suggest if format is empty.
// The path "-" is standard input, and a postgres:// URL or the format "jdbc" is a database. The name of a
// [WithConnector] is a format that needs no path, and the scheme of URLs.
// The options, such as "schema" and "basePath", are listed in docs/formats.md.
func (e *Engine) Read(format string, options map[string]string, paths ...string) DataFrame {
	if len(paths) == 0 && !sqlio.Serves(format, nil) && !e.connectors.knows(format) {
		return e.failed(badArgument("Read needs a path"))
	}
	read := plan.Read{Format: format, Paths: slices.Clone(paths), Options: map[string]string{}}
	for key, value := range options {
		read.Options[strings.ToLower(key)] = value
	}
	return e.source("Read", read)
}

// files returns the engine's stores and formats.
func (e *Engine) files() dataset.Library { return e.filesUnder(e.configuration().Settings) }

func (e *Engine) filesUnder(config exec.Settings) dataset.Library {
	stores := e.stores.Under(config)
	return dataset.Library{Stores: stores, OrganizedVersion: e.organizedVersion, Formats: formats.Readers()}
}

// Open implements [logical.Catalog].
func (l *library) Open(job *exec.Job, read plan.Read) (_ exec.Dataset, err error) {
	if found, _, err := l.engine.connect(job, read, nil); found != nil || err != nil {
		return found, err
	}
	spec := dataset.Spec{Format: read.Format, Paths: read.Paths, Options: read.Options}
	if read.Files != nil {
		spec.Paths, spec.Files = nil, read.Files
	}
	if text, ok := read.Options["schema"]; ok {
		if spec.Schema, err = parser.ParseSchema(text); err != nil {
			return nil, err
		}
	}
	if text, ok := read.Options["schemahints"]; ok {
		if spec.Hints, err = parser.ParseSchema(text); err != nil {
			return nil, err
		}
	}
	if sqlio.Serves(read.Format, read.Paths) {
		return sqlio.Open(job, read.Paths, read.Options, spec.Hints)
	}
	return dataset.LibraryOf(job).Open(job, spec)
}
