package output

import (
	"errors"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
)

// Clear removes, in one commit, the rows in some folders of a table, of which "." is the whole. The folders are then
// empty.
func Clear(job *exec.Job, stores mounts.Stores, table string, folders []string) error {
	c := change{mode: OverwriteLeaves, emptied: folders, isTable: true}
	s, err := openStaging(job, stores, table, c)
	if err != nil {
		return err
	}
	err = s.commit(c)
	return errors.Join(err, s.close())
}

// Remove deletes a folder with all that it holds, even if the job is cancelled. It does not follow links, and a missing
// folder is no error.
func Remove(job *exec.Job, store storage.Store, folder string) error {
	if err := checkPlace(job.Context(), store, folder); err != nil {
		return err
	}
	return folderops.At(job, store, folder).Uncancelled().RemoveAll(".")
}
