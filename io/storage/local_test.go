package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"
)

func TestOneCallerWinsWithoutHardLinks(t *testing.T) {
	folder := t.TempDir()
	name, outcomes := filepath.Join(folder, "version"), make([]error, 8)
	var racers sync.WaitGroup
	for i := range outcomes {
		racers.Go(func() {
			draft := filepath.Join(folder, strconv.Itoa(i))
			if outcomes[i] = os.WriteFile(draft, []byte(strconv.Itoa(i)), 0o666); outcomes[i] == nil {
				outcomes[i] = renameIfAbsent(t.Context(), draft, name)
			}
		})
	}
	racers.Wait()
	winner := slices.Index(outcomes, nil)
	if content, err := os.ReadFile(name); string(content) != strconv.Itoa(winner) {
		t.Errorf("caller %d won, and the file holds %q (%v)", winner, content, err)
	}
	for i, err := range outcomes {
		if i != winner && !errors.Is(err, fs.ErrExist) {
			t.Errorf("caller %d got %v", i, err)
		}
	}
}

func TestAFolderThatCannotBeSyncedIsNoError(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it takes /proc for such a file system")
	}
	if err := (Local{}).Sync(t.Context(), "/proc"); err != nil {
		t.Error(err)
	}
}
