package organized

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/table"
)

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
func (f folder) replay(v *version, b *merge.Batch) (table.Result, error) {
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
			return table.Result{}, b.Reused(number, f.dir.Root)
		}
		return table.Result{Version: number, FilesKept: v.fileCount(), Replayed: true}, nil
	}
	return table.Result{}, nil
}
