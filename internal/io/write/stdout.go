package write

import (
	"io"
	"maps"
	"os"
	"strconv"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/plan"
)

// asOneFile returns the target of a write to standard output.
func (o Target) asOneFile() (Target, error) {
	if o.HasLayout() {
		return o, badArgument(
			"standard output is one file, which cannot be split, partitioned, bucketed or sorted by a write")
	}
	options := map[string]string{}
	maps.Copy(options, o.Options)
	options[maxRowsOption], options[maxBytesOption] = "0", strconv.FormatInt(1<<62, 10)
	o.Options = options
	return o, nil
}

// toStandardOutput writes one temporary file and copies it, so that standard output gets nothing if the query fails.
func (r Resolved) toStandardOutput(job *exec.Job, fill func(output.Pending) error) (output.Manifest, error) {
	folder, err := os.MkdirTemp(job.Settings.SpillFolder, "keel-output-")
	if err != nil {
		return output.Manifest{}, err
	}
	defer os.RemoveAll(folder)
	schema := plan.SchemaOf(r.Input.Output())
	if r.Request.Layout, err = output.Folder("file://"+folder).Bind(schema, len(schema), nil); err != nil {
		return output.Manifest{}, err
	}
	written, err := output.Write(job, schema, r.Request, fill)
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
