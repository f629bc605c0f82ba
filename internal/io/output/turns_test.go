package output_test

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

func TestOverwritesWithNoLockLeaveTheRowsOfOne(t *testing.T) {
	for range 5 {
		root := filled(t)
		var running sync.WaitGroup
		for job := 1; job <= 4; job++ {
			running.Go(func() {
				c := update(root, output.Overwrite, bare{unsynced{}})
				c.first, c.key = 10*job, func(id int) any { return "bc"[id%10 : id%10+1] }
				if _, err := c.write(t); err != nil {
					t.Error(err)
				}
			})
		}
		running.Wait()
		got := idsByFolder(t, root)
		if len(got["b/x"]) != 1 || !holds(t, root, map[string][]int{"b/x": got["b/x"], "c/x": {got["b/x"][0] + 1}}) {
			t.Fatalf("got %v", got)
		}
	}
}

func TestOverwritesOfAFolderAndOfOneWithinItTakeTurns(t *testing.T) {
	for range 10 {
		root := t.TempDir()
		var running sync.WaitGroup
		for path, first := range map[string]int{root + "/k={k}": 10, root + "/k=0": 20} {
			running.Go(func() {
				c := &trial{path: path, first: first, partitions: [][]int{{1}}}
				c.Mode, c.Stores = output.Overwrite, mounts.Stores{"": unsynced{}}
				if _, err := c.write(t); err != nil {
					t.Error(err)
				}
			})
		}
		running.Wait()
		if got := idsByFolder(t, root); len(got) != 1 || len(got["k=0"]) != 1 {
			t.Fatalf("got %v", got)
		}
	}
}

func TestStagingOfAnotherMachineStaysForAWeek(t *testing.T) {
	root := filled(t)
	staging := root + "/_keel-write-abc-0123456789ab"
	if err := os.CopyFS(staging, os.DirFS(root+"/a/x")); err != nil {
		t.Fatal(err)
	}
	update(root, output.Overwrite, unsynced{}).mustWrite(t)
	staged, _ := filepath.Glob(staging + "/*")
	if len(staged) != 1 {
		t.Fatalf("the other job has the files %v", staged)
	}
	makeOld(t, 8*24*time.Hour, staging, staged[0])
	update(root, output.Overwrite, unsynced{}).mustWrite(t)
	checkAtRest(t, root)
}

func makeOld(t *testing.T, age time.Duration, names ...string) {
	for _, name := range names {
		if err := os.Chtimes(name, time.Time{}, time.Now().Add(-age)); err != nil {
			t.Error(err)
		}
	}
}

// stalling is a store with no locks, on which a job stops just before it stores its journal.
type stalling struct {
	storage.Store
	stall func()
}

func (s stalling) CreateIfAbsent(ctx context.Context, name string, content []byte) error {
	if strings.HasSuffix(name, "/_commit") {
		s.stall()
	}
	return s.Store.CreateIfAbsent(ctx, name, content)
}

func TestAJobThatLostItsTurnCannotCommit(t *testing.T) {
	root := filled(t)
	slow := update(root, output.Overwrite, stalling{unsynced{}, func() {
		claims, _ := filepath.Glob(root + "/_keel-commit/*")
		makeOld(t, time.Hour, claims...)
		if _, err := update(root, output.Append, bare{unsynced{}}).write(t); err != nil {
			t.Error(err)
		}
	}})
	if _, err := slow.write(t); !fault.HasClass(err, "CONCURRENT_WRITE") || !holds(t, root, after[output.Append]) {
		t.Errorf("got %v and %v", err, idsByFolder(t, root))
	}
	checkAtRest(t, root)
}

func TestAnEmptyStringIsNotWrittenAsNull(t *testing.T) {
	root := t.TempDir()
	_, err := keyed(root+"/k={k}", types.String, "a", "").write(t)
	left := slices.Collect(maps.Keys(snapshot(t, root)))
	if !fault.HasClass(err, "INVALID_FOLDER_NAME") || len(left) != 1 {
		t.Errorf("got %v and %v", err, left)
	}
}
