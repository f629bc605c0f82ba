package feed

import (
	"maps"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// Files lists the files of a feed. A tool's may lie in folders at any depth.
func Files(job *exec.Job, format table.FeedFormat, read plan.Read) ([]storage.Entry, error) {
	if read.Files != nil {
		return read.Files, nil
	}
	options := map[string]string{}
	if format != "" {
		options["recursivefilelookup"] = "true"
	}
	maps.Copy(options, read.Options)
	return dataset.LibraryOf(job).List(job, dataset.Spec{Paths: read.Paths, Options: options})
}

// folderOptions have no say once files are listed, if their folders give no columns.
var folderOptions = []string{"basePath", "recursiveFileLookup"}

// without returns a copy of the options that lacks some.
func without(options map[string]string, names ...string) map[string]string {
	rest := map[string]string{}
	maps.Copy(rest, options)
	for _, name := range names {
		delete(rest, strings.ToLower(name))
	}
	return rest
}

// fileColumn has the name of a row's file, for messages.
const fileColumn = "file of the change"

// withNames adds [fileColumn] to the dataset of some files.
func withNames(d *dataset.Dataset, files []storage.Entry) *dataset.Dataset {
	field := types.Field{Name: fileColumn, Type: types.String}
	return d.WithConstant(field, func(i int) types.Value { return types.TextValue(files[i].Name) })
}
