package organized

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/table"
)

// batch is the user's name for a change, and the sum of what the change held.
type batch struct {
	ID      string      `json:"id"`
	Content plans.Tally `json:"content"`
}

// batchFolder holds an empty file for each version that applied the batch, so that no history need be read to find it.
func batchFolder(id string) string {
	return fmt.Sprintf("%s/%x", batchesFolder, sha256.Sum256([]byte(id)))
}

func (f folder) noteBatch(commit commitRecord) error {
	if commit.Batch == nil {
		return nil
	}
	name := batchFolder(commit.Batch.ID)
	if err := f.dir.WriteIfAbsent(fmt.Sprint(name, "/", commit.Number), nil); unlessExists(err) != nil {
		return err
	}
	return f.dir.SyncUpToRoot(name)
}

// replay returns a result with Replayed set if the version already includes the batch.
func (f folder) replay(v *version, b *batch) (table.Result, error) {
	entries, err := f.dir.List(batchFolder(b.ID))
	if err != nil {
		return table.Result{}, err
	}
	for _, entry := range entries {
		number, err := strconv.ParseInt(path.Base(entry.Name), 10, 64)
		undoes := func(versions [2]int64) bool { return versions[0] <= number && number <= versions[1] }
		if err != nil || slices.ContainsFunc(v.Undone, undoes) {
			continue
		}
		if number > v.Number {
			return table.Result{}, errOvertaken
		}
		commit, err := f.readCommit(number)
		if err != nil {
			return table.Result{}, err
		}
		if commit.Batch == nil || commit.Batch.Content != b.Content {
			return table.Result{}, fault.New("BATCH_ID_REUSED",
				"version %d of %s applied the batch %q, which had other content. Nothing was changed", number, f.dir.Root, b.ID)
		}
		return table.Result{Version: number, FilesKept: v.fileCount(), Replayed: true}, nil
	}
	return table.Result{}, nil
}
