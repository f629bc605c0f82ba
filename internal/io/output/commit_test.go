package output_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// Each test starts with the ids 0 and 1 in the folders a and b, and writes 10 and 11 to b and c.
var (
	before = map[string][]int{"a/x": {0}, "b/x": {1}}
	after  = map[output.Mode]map[string][]int{
		output.Append:          {"a/x": {0}, "b/x": {1, 10}, "c/x": {11}},
		output.Overwrite:       {"b/x": {10}, "c/x": {11}},
		output.OverwriteLeaves: {"a/x": {0}, "b/x": {10}, "c/x": {11}},
	}
)

func filled(t *testing.T) (root string) {
	root = t.TempDir()
	c := keyed(root+"/{k}/x", types.String, "a", "b")
	c.Stores = mounts.Stores{"": unsynced{}}
	c.mustWrite(t)
	return root
}

func update(root string, mode output.Mode, store storage.Store) *trial {
	return &trial{Request: output.Request{Mode: mode, Stores: mounts.Stores{"": store}}, path: root + "/{k}/x", first: 10,
		partitions: [][]int{{1, 1}}, keyType: types.String, key: func(id int) any { return "bc"[id-10 : id-9] }}
}

func holds(t *testing.T, root string, want map[string][]int) bool {
	got := idsByFolder(t, root)
	for _, ids := range got {
		slices.Sort(ids)
	}
	return reflect.DeepEqual(got, want)
}

func checkAtRest(t *testing.T, root string) {
	t.Helper()
	names := slices.Sorted(maps.Keys(snapshot(t, root)))
	if !slices.Contains(names, "/_SUCCESS") || strings.Contains(fmt.Sprint(names), "_keel") {
		t.Errorf("the target is not at rest: %v", names)
	}
}

// bare has none of the optional abilities, like an object store.
type bare struct{ storage.Store }

func TestModes(t *testing.T) {
	for _, store := range []storage.Store{storage.Local{}, bare{storage.Local{}}} {
		for mode, want := range after {
			root := filled(t)
			update(root, mode, store).mustWrite(t)
			checkAtRest(t, root)
			if !holds(t, root, want) {
				t.Errorf("%T, mode %d: got %v, want %v", store, mode, idsByFolder(t, root), want)
			}
		}
		root := filled(t)
		_, err := update(root, output.FailIfPresent, store).write(t)
		if !fault.HasClass(err, "PATH_ALREADY_EXISTS") || !holds(t, root, before) {
			t.Errorf("%T: got %v and %v", store, err, idsByFolder(t, root))
		}
	}
}

func TestOverwriteLeavesAloneWhatALinkPointsTo(t *testing.T) {
	root, elsewhere := filled(t), filled(t)
	if err := os.Symlink(elsewhere, root+"/link"); err != nil {
		t.Skip(err)
	}
	update(root, output.Overwrite, unsynced{}).mustWrite(t)
	if !holds(t, elsewhere, before) {
		t.Errorf("the other folder now holds %v", idsByFolder(t, elsewhere))
	}
}

func TestFailedOrCancelledJobChangesNothing(t *testing.T) {
	for want, hook := range map[error]func(int, func()) error{
		errBroken:        func(int, func()) error { return errBroken },
		context.Canceled: func(_ int, cancel func()) error { cancel(); return nil }, //nolint:unparam // a hook's signature
	} {
		root := filled(t)
		old, c := snapshot(t, root), &trial{path: root + "/a/x", partitions: [][]int{{40_000}, {40_000, 1}}}
		c.Mode, c.hook = output.Overwrite, func(morsel int, cancel func()) error {
			if morsel < 2 {
				return nil
			}
			return hook(morsel, cancel)
		}
		if _, err := c.write(t); !errors.Is(err, want) || !maps.Equal(snapshot(t, root), old) {
			t.Errorf("got %v and %v", err, slices.Collect(maps.Keys(snapshot(t, root))))
		}
	}
}

var errBroken = errors.New("the disk is broken")

// faulty fails one call that would change something or, like a process that was killed, all from that one on.
type faulty struct {
	unsynced
	failAt int64
	killed bool
	calls  atomic.Int64
}

func (f *faulty) do(call func() error) error {
	if n := f.calls.Add(1); n == f.failAt || f.killed && n > f.failAt {
		return errBroken
	}
	return call()
}

func (f *faulty) Create(ctx context.Context, name string) (w storage.Writer, err error) {
	err = f.do(func() error { w, err = f.unsynced.Create(ctx, name); return err })
	return faultyWriter{w, f}, err
}

func (f *faulty) CreateIfAbsent(ctx context.Context, name string, content []byte) error {
	return f.do(func() error { return f.unsynced.CreateIfAbsent(ctx, name, content) })
}

func (f *faulty) Delete(ctx context.Context, name string) error {
	return f.do(func() error { return f.unsynced.Delete(ctx, name) })
}

func (f *faulty) Rename(ctx context.Context, from, to string) error {
	return f.do(func() error { return f.unsynced.Rename(ctx, from, to) })
}

func (f *faulty) MakeFolder(ctx context.Context, name string) error {
	return f.do(func() error { return f.unsynced.MakeFolder(ctx, name) })
}

func (f *faulty) Sync(context.Context, string) error { return f.do(func() error { return nil }) }

type faultyWriter struct {
	storage.Writer
	store *faulty
}

func (w faultyWriter) Write(p []byte) (n int, err error) {
	err = w.store.do(func() error { n, err = w.Writer.Write(p); return err })
	return n, err
}

func (w faultyWriter) Close() error { return w.store.do(w.Writer.Close) }

func TestAFaultAtAnyStepLeavesTheOldRowsOrTheNew(t *testing.T) {
	for _, killed := range []bool{false, true} {
		for mode, want := range after {
			for failAt := int64(1); ; failAt++ {
				root, store := filled(t), &faulty{failAt: failAt, killed: killed}
				old := snapshot(t, root)
				_, err := update(root, mode, store).write(t)
				if store.calls.Load() < failAt {
					break
				}
				name := fmt.Sprintf("mode %d, call %d, killed %t, error %v", mode, failAt, killed, err)
				begun := fault.HasClass(err, "COMMIT_INTERRUPTED")
				if err != nil && !begun && !killed && !maps.Equal(snapshot(t, root), old) {
					t.Fatalf("%s: the target changed", name)
				}
				if _, missing := os.Stat(root + "/_SUCCESS"); missing == nil && !holds(t, root, before) && !holds(t, root, want) {
					t.Fatalf("%s: _SUCCESS stands beside %v", name, idsByFolder(t, root))
				}
				next := update(root, output.Append, unsynced{})
				next.partitions = nil
				next.mustWrite(t)
				checkAtRest(t, root)
				// A job that was killed while storing its journal cannot know whether it did.
				isNew, isOld := holds(t, root, want), holds(t, root, before)
				if !isNew && !isOld || isNew != (err == nil || begun) && !(killed && begun) {
					t.Fatalf("%s: got %v", name, idsByFolder(t, root))
				}
			}
		}
	}
}

func TestJobsThatWriteAtOnce(t *testing.T) {
	for mode, wantWinners := range map[output.Mode]int{output.Append: 6, output.FailIfPresent: 1} {
		root := t.TempDir() + "/new"
		var winners atomic.Int64
		var running sync.WaitGroup
		for range 6 {
			running.Go(func() {
				if _, err := update(root, mode, unsynced{}).write(t); err == nil {
					winners.Add(1)
				} else if !fault.HasClass(err, "PATH_ALREADY_EXISTS") {
					t.Error(err)
				}
			})
		}
		running.Wait()
		want := map[string][]int{"b/x": slices.Repeat([]int{10}, wantWinners), "c/x": slices.Repeat([]int{11}, wantWinners)}
		checkAtRest(t, root)
		if int(winners.Load()) != wantWinners || !holds(t, root, want) {
			t.Errorf("mode %d: %d jobs succeeded, and gave %v", mode, winners.Load(), idsByFolder(t, root))
		}
	}
}

// caseBlind refuses a folder whose name differs from another's only in case.
type caseBlind struct{ unsynced }

func (c caseBlind) MakeFolder(ctx context.Context, name string) error {
	siblings, _ := c.List(ctx, path.Dir(name))
	if slices.ContainsFunc(siblings, func(e storage.Entry) bool { return strings.EqualFold(e.Name, name) }) {
		return fs.ErrExist
	}
	return c.unsynced.MakeFolder(ctx, name)
}

func TestNamesThatTheFileSystemCannotTellApart(t *testing.T) {
	root := t.TempDir()
	c := keyed(root+"/{k}", types.String, "us", "US")
	c.Stores = mounts.Stores{"": caseBlind{}}
	_, err := c.write(t)
	text := fmt.Sprint(err)
	if !strings.Contains(text, "/us") || !strings.Contains(text, "/US") || len(snapshot(t, root)) != 1 {
		t.Errorf("got %v and %v", err, snapshot(t, root))
	}
}
