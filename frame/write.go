package frame

import (
	"cmp"
	"context"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/sqlio"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/table/versioned"
)

// Write stores the rows as files in a folder: Parquet, with a file for each partition that has rows, unless the
// options say otherwise. It fails if the folder holds anything, unless told to [Overwrite] or [Append].
//
// The files appear only once all are complete, and _SUCCESS after them. A write that fails or is cancelled leaves the
// folder as it was. It is safe to overwrite the frame's own input.
//
// A postgres:// URL is written as by [DataFrame.WriteDatabase], and its manifest has only Rows.
func (df DataFrame) Write(ctx context.Context, path string, options ...WriteOption) (Manifest, error) {
	return df.write(ctx, newTarget(path, options))
}

func (df DataFrame) write(ctx context.Context, to write.Target) (manifest Manifest, err error) {
	if err := df.check(); err != nil {
		return Manifest{}, err
	}
	err = df.engine.job(ctx, "Write", func(job *exec.Job) error {
		if sqlio.Serves(to.Format, []string{to.Path}) {
			written, err := df.writeToURL(job, to)
			manifest = newManifest(df.engine, written, job.Settings.Zone)
			return err
		}
		written, isVersioned, err := versioned.Write(df.engine.tables(), job, df.node, to)
		if !isVersioned {
			written, err = df.then("Write", write.To(df.node, to)).runWrite(job)
		} else if err != nil {
			// A mistake in the chain is better told by the step that made it.
			_, mistake := df.analyze(job)
			err = cmp.Or(mistake, err)
		}
		if err == nil {
			manifest = newManifest(df.engine, written, job.Settings.Zone)
		}
		return err
	})
	return manifest, err
}

func (df DataFrame) runWrite(job *exec.Job) (output.Manifest, error) {
	root, err := df.analyze(job)
	if err == nil {
		root, err = df.engine.optimize(job, root)
	}
	if err != nil {
		return output.Manifest{}, err
	}
	return df.engine.runner.Write(job, root)
}
