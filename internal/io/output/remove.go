package output

import (
	"context"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/io/storage"
)

// Remove deletes a folder with all that it holds, even if the job is cancelled. It does not follow links, and a missing
// folder is no error.
func Remove(job *exec.Job, store storage.Store, folder string) error {
	t := target{job: job, store: store, root: folder, ctx: context.WithoutCancel(job.Context())}
	return t.remove("", true)
}
