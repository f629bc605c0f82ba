package organized_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/testing/feedtest"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// work changes the table at a path.
type work func(engine *frame.Engine, path string) error

// failEachOperation runs work on copies of a folder, so that each storage operation fails once alone, and once with all
// that follow it, as after a kill. It calls check with the copy and the error, unless both are like earlier ones.
func failEachOperation(t *testing.T, pristine string, do work, check func(t *testing.T, path string, failure error)) {
	for name, isKilled := range map[string]bool{"failed": false, "killed": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var untilFailure atomic.Int64 // counts the operations down, to 0 at the one that fails
			faulty := start(t, frame.WithStore("", testkit.Breaking(&untilFailure, isKilled)))
			path, failAt := filepath.ToSlash(filepath.Join(t.TempDir(), "copy")), int64(1)
			seen := map[string]bool{}
			defer func() { t.Log("the last operation that failed was number", failAt) }()
			for reached := true; reached; failAt += 1 + 6*int64(vector.Bit(testing.Short())) {
				must(0, errors.Join(os.RemoveAll(path), os.CopyFS(path, os.DirFS(pristine))))(t)
				untilFailure.Store(failAt)
				failure := do(faulty, path)
				reached = untilFailure.Load() <= 0
				outcome := fmt.Sprint(failure == nil, fault.HasClass(failure, "TABLE_COMMIT"), namesIn(t, path))
				if !seen[outcome] {
					seen[outcome] = true
					check(t, path, failure)
				}
			}
		})
	}
}

var randomPart = regexp.MustCompile(`-[a-z2-7]{12}|[a-z2-7]{6}(\.|$)`)

// namesIn lists all that is in a folder, without the random parts of the names.
func namesIn(t *testing.T, folder string) (names []string) {
	must(0, fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, randomPart.ReplaceAllString(name, ""))
		return err
	}))(t)
	slices.Sort(names)
	return names
}

func TestAFailureAtAnyOperationLeavesTheOldTableOrTheNew(t *testing.T) {
	rows, layout := accounts(40), table.Layout{Key: []string{"id"}, PartitionBy: []string{"day"}, RowsPerFile: 10}
	changes := []change{{account{ID: 2, Day: 7}, "U", 0}, {account{ID: 40, Day: 2}, "D", 0}}
	changed := slices.Concat(rows[:1], rows[2:20], rows[21:], []account{changes[0].account})
	healthy := start(t, unsynced())
	apply := func(engine *frame.Engine, path string) error {
		how := table.Feed{OpColumn: "op", BatchID: "b"}
		_, err := engine.OrganizedTable(path).Apply(t.Context(), feed(engine, changes...), how)
		return err
	}
	_, pristine := newOrganized(t, healthy, rows, layout)
	failEachOperation(t, pristine, apply, func(t *testing.T, path string, failure error) {
		tbl := healthy.OrganizedTable(path)
		got := rowsOf(t, tbl.Read())
		if isNew := slices.Equal(got, spell(changed)); failure == nil || isNew {
			requireRows(t, got, spell(changed))
			requireHonest(t, failure)
		} else {
			requireRows(t, got, spell(rows))
		}
		requireRows(t, rowsOf(t, outside(healthy, path)), got)
		must(0, apply(healthy, path))(t)
		requireRows(t, rowsOf(t, tbl.Read()), spell(changed))
		requireSound(t, tbl)
	})
}

// requireHonest takes the error of a change that was made.
func requireHonest(t *testing.T, failure error) {
	t.Helper()
	if failure != nil && !fault.HasClass(failure, "TABLE_COMMIT") {
		t.Fatalf("the change was made, and its error does not say that it may be: %v", failure)
	}
}

// Each step of a stream's story is tried with a fault at each operation. It must then have happened whole or not at
// all, with what the table remembers: once it has been run again, the stream's old events change nothing.
func TestAFailureAtAnyOperationOfAStreamLosesNothing(t *testing.T) {
	ctx, healthy := t.Context(), start(t, unsynced())
	s := feedtest.NewStream(t, healthy, 2)
	target := healthy.OrganizedTable(s.Path)
	onTable := func(do func(frame.OrganizedTable) (table.Result, error)) work {
		return func(engine *frame.Engine, path string) error {
			_, err := do(engine.OrganizedTable(path))
			return err
		}
	}
	takingNewFiles := func(renames map[string]string) work {
		s.Produce(6)
		s.Deliver(t, 8)
		how := s.Feed()
		how.NewFiles, how.RenameColumns = true, renames
		return func(engine *frame.Engine, path string) error {
			_, err := engine.OrganizedTable(path).Apply(ctx, engine.ReadJSON(s.Inbox), how)
			return err
		}
	}
	var merged feedtest.Received
	for _, step := range []struct {
		name string
		plan func() work
	}{
		{"adopt", func() work {
			return onTable(func(tbl frame.OrganizedTable) (table.Result, error) { return tbl.Adopt(ctx, byID(100)) })
		}},
		{"merge", func() work { return takingNewFiles(nil) }},
		{"optimize", func() work {
			merged = s.Clone()
			once := table.Optimization{Steps: 1}
			return onTable(func(tbl frame.OrganizedTable) (table.Result, error) { return tbl.Optimize(ctx, once) })
		}},
		{"merge late and rename", func() work {
			s.Names[1] = "renamed"
			return takingNewFiles(map[string]string{"a": "renamed"})
		}},
		{"widen the key", func() work {
			return onTable(func(tbl frame.OrganizedTable) (table.Result, error) {
				return tbl.WidenColumn(ctx, "id", types.Long)
			})
		}},
		{"restore", func() work {
			s.Received = merged
			return onTable(func(tbl frame.OrganizedTable) (table.Result, error) { return tbl.Restore(ctx, 3) })
		}},
	} {
		before := *s
		before.Received = s.Clone()
		history, _ := target.History(ctx) // there is none before the adoption
		do := step.plan()
		repeats := s.Repeats(t)
		t.Run(step.name, func(t *testing.T) {
			failEachOperation(t, s.Path, do, func(t *testing.T, path string, failure error) {
				tbl := healthy.OrganizedTable(path)
				if now, _ := tbl.History(ctx); len(now) > len(history) {
					requireHonest(t, failure)
				} else {
					requireRows(t, before.RowsIn(t, outside(healthy, path)), before.Expected())
					must(0, do(healthy, path))(t)
				}
				if len(s.Events) > 0 {
					r := must(tbl.Apply(ctx, healthy.ReadJSON(repeats), s.Feed()))(t)
					if r.Version != int64(len(history)+1) {
						t.Fatalf("after %v, old events gave %+v", failure, r)
					}
				}
				requireRows(t, s.RowsIn(t, outside(healthy, path)), s.Expected())
				requireSound(t, tbl)
			})
		})
		must(0, do(healthy, s.Path))(t)
	}
}
