package frame

import (
	"io"
	"maps"
	"os"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/plan"
)

// writeStandard writes one temporary file and copies it to standard output, which gets nothing if the query fails.
func (e *Engine) writeStandard(job *exec.Job, analyzed plan.Node, options writeOptions) (output.Manifest, error) {
	if len(options.keys()) > 0 || options.buckets != nil || options.recordLayout {
		return output.Manifest{}, badArgument("standard output is one file, which cannot be split, partitioned, bucketed or sorted by a write")
	}
	folder, err := os.MkdirTemp(job.Settings.SpillFolder, "keel-output-")
	if err != nil {
		return output.Manifest{}, err
	}
	defer os.RemoveAll(folder)
	options.options = maps.Clone(options.options)
	MaxRowsPerFile(0)(&options)
	MaxBytesPerFile(1 << 62)(&options)
	written, err := e.writeAnalyzed(job, plan.Coalesce{Input: analyzed, Count: 1}, "file://"+folder, options)
	for _, o := range written.Outputs {
		for i := 0; i < len(o.Files) && err == nil; i++ {
			err = copyToStandard(o.Files[i].Path)
			o.Files[i].Path = mounts.Standard
		}
	}
	return written, err
}

func copyToStandard(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(os.Stdout, file)
	return err
}
