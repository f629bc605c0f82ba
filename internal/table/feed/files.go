package feed

import (
	"maps"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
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
