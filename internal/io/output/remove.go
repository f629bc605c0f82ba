package output

import (
	"errors"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/io/commit"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
)

// Clear removes a folder's rows in one commit.
func Clear(job *exec.Job, stores mounts.Stores, folder string) error {
	s, err := openStaging(job, stores, folder, Overwrite)
	if err != nil {
		return err
	}
	err = s.commit(nil, Overwrite, nil)
	return errors.Join(err, s.close())
}

// Remove deletes a folder with all that it holds, even if the job is cancelled. It does not follow links, and a missing
// folder is no error.
func Remove(job *exec.Job, store storage.Store, folder string) error {
	if err := checkPlace(store, folder); err != nil {
		return err
	}
	return commit.At(job, store, folder).Remove("", true)
}
