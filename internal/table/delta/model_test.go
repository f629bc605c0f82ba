package delta_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/delta"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/testing/testkit"
)

var histories = flag.Int("histories", 6, "the number of random histories to try")

// model is a table as a map, which orders change by plain loops.
type model map[int64]item

// condition is SQL, and the same in Go.
type condition struct {
	sql   string
	holds func(item) bool
}

type story struct {
	*testkit.Random
	model
	path string
}

const storyKeys = 80

var partitions = []*string{new("a"), new("b b"), new("é=%"), nil}

func (s *story) item(id int64) item {
	tags := testkit.OneOf(s.Random, nil, []string{"x"}, []string{strings.Repeat("long ", 9), "y"})
	return item{ID: id, P: testkit.OneOf(s.Random, partitions...), N: s.Int64N(50), Tags: tags}
}

// items returns rows of distinct keys, of which it keeps those that are wanted.
func (s *story) items(wanted func(item) bool) (rows []item) {
	first, count := s.Int64N(storyKeys), testkit.OneOf[int64](s.Random, 1, 5, 30)
	step := testkit.OneOf[int64](s.Random, 1, 1, 7)
	for i := range count {
		if row := s.item(first + i*step); wanted(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (s *story) condition() condition {
	id, n, p := s.Int64N(storyKeys), s.Int64N(50), *partitions[s.IntN(3)]
	isIn := func(i item) bool { return i.P != nil && *i.P == p }
	return testkit.OneOf(s.Random,
		condition{fmt.Sprintf("id >= %d AND id < %d", id, id+12), func(i item) bool { return id <= i.ID && i.ID < id+12 }},
		condition{fmt.Sprintf("p = '%s'", p), isIn},
		condition{fmt.Sprintf("p = '%s' AND n > %d", p, n), func(i item) bool { return isIn(i) && i.N > n }},
		condition{fmt.Sprint("n = ", n), func(i item) bool { return i.N == n }})
}

// next returns an order that changes rows or files, and applies it to the model.
func (s *story) next() order {
	where := s.condition()
	o := order{Path: s.path, Where: where.sql}
	o.Do = testkit.OneOf(s.Random, "append", "append", "merge", "merge", "merge", "update", "delete", "replace",
		"optimize", "checkpoint")
	isNew := func(i item) bool { _, exists := s.model[i.ID]; return !exists }
	switch o.Do {
	case "append":
		o.Rows = s.items(isNew)
	case "merge":
		o.Rows = s.items(func(item) bool { return true })
		for i := range o.Rows {
			if old, exists := s.model[o.Rows[i].ID]; exists && s.IntN(3) > 0 {
				o.Rows[i].P = old.P
			}
			o.Rows[i].N -= 10 // a negative number deletes
		}
	case "update":
		for id, row := range s.model {
			if where.holds(row) {
				row.N++
				s.model[id] = row
			}
		}
	case "delete", "replace":
		maps.DeleteFunc(s.model, func(_ int64, i item) bool { return where.holds(i) })
		if o.Do == "replace" {
			o.Rows = s.items(func(i item) bool { return isNew(i) && where.holds(i) })
		}
	}
	for _, row := range o.Rows {
		s.model[row.ID] = row
		if row.N < 0 {
			delete(s.model, row.ID)
		}
	}
	return o
}

func spellItems(rows []item) []string {
	return slices.Sorted(slices.Values(list.Map(rows, func(i item) string {
		text, _ := json.Marshal(i) // an item holds nothing that JSON cannot
		return string(text)
	})))
}

func (m model) spell(where condition) []string {
	return spellItems(list.Filter(slices.Collect(maps.Values(m)), where.holds))
}

var always = condition{"true", func(item) bool { return true }}

func readItems(t *testing.T, reader writer, path string, where condition) []string {
	t.Helper()
	rows := must(reader(order{Do: "read", Path: path, Where: where.sql}))(t)
	return spellItems(list.Map(rows, func(c itemChange) item { return c.item }))
}

func requireItems(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func newStory(t *testing.T, engine *frame.Engine, seed int, clauses string) *story {
	s := &story{Random: testkit.NewRandom(seed), model: model{}, path: filepath.ToSlash(t.TempDir())}
	run(t, engine, "CREATE TABLE delta.`"+s.path+"` (id BIGINT, p STRING, n BIGINT, tags ARRAY<STRING>) "+
		"USING delta "+clauses)
	return s
}

// replayed returns the rows that a change data feed leaves, and fails if it takes away a row that was not there.
func replayed(t *testing.T, changes []itemChange) []string {
	adds := func(c itemChange) int { return vector.Bit(c.Type == "insert" || c.Type == "update_postimage") }
	slices.SortFunc(changes, func(a,
		b itemChange) int {
		return cmp.Or(cmp.Compare(a.Version, b.Version), adds(a)-adds(b))
	})
	var rows []string
	for _, change := range changes {
		row := spellItems([]item{change.item})[0]
		switch at := slices.Index(rows, row); {
		case adds(change) == 1:
			rows = append(rows, row)
		case at >= 0:
			rows = slices.Delete(rows, at, at+1)
		default:
			t.Fatalf("version %d has the %s of %s, which the table lacked", change.Version, change.Type, row)
		}
	}
	slices.Sort(rows)
	return rows
}

func TestHistoriesOfKeelAndDeltaRSMatchAModel(t *testing.T) {
	delta.Shrink(t, 4, 6<<10)
	deltaRS := startDeltaRS(t)
	for seed := range *histories {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			engine := startVaried(t, seed)
			keel, peer := asWriter(t.Context(), engine), deltaRS
			if peer == nil {
				peer = keel
			}
			hasFeed := seed%3 > 0
			s := newStory(t, engine, seed, []string{"", "PARTITIONED BY (p)"}[seed%2]+
				fmt.Sprintf(" TBLPROPERTIES (delta.checkpointInterval = 4, delta.enableChangeDataFeed = %t)", hasFeed))
			versions := map[int64]model{0: {}}
			for step := range 24 {
				var o order
				if earlier := s.Int64N(int64(len(versions))); s.IntN(12) == 0 && earlier < int64(len(versions))-1 {
					o, s.model = order{Do: "restore", Path: s.path, Version: earlier}, maps.Clone(versions[earlier])
				} else {
					o = s.next()
				}
				must([]writer{keel, peer}[(step+seed/2)%2](o))(t)
				history := must(engine.DeltaTable(s.path).History(t.Context()))(t)
				versions[history[len(history)-1].Version] = maps.Clone(s.model)
				for name, reader := range map[string]writer{"Keel": keel, "delta-rs": peer} {
					for _, where := range []condition{always, s.condition()} {
						what := fmt.Sprintf("%s where %s, after step %d (%s where %s)", name, where.sql, step, o.Do, o.Where)
						requireItems(t, what, readItems(t, reader, s.path, where), s.spell(where))
					}
				}
			}
			for version, then := range versions {
				got := must(frame.Collect[item](t.Context(), engine.DeltaTable(s.path).ReadVersion(version)))(t)
				requireItems(t, fmt.Sprint("version ", version), spellItems(got), then.spell(always))
			}
			for _, reader := range []writer{keel, peer}[:2*vector.Bit(hasFeed)] {
				requireItems(t, "the changes", replayed(t, must(reader(order{Do: "changes", Path: s.path}))(t)), s.spell(always))
			}
			must([]writer{keel, peer}[seed%2](order{Do: "vacuum", Path: s.path}))(t)
			requireItems(t, "Keel after a vacuum", readItems(t, keel, s.path, always), s.spell(always))
			requireItems(t, "delta-rs after a vacuum", readItems(t, peer, s.path, always), s.spell(always))
		})
	}
}

// Each writer adds rows of its own, counts in a row that all share, and tidies up. Whatever it was told is committed
// must be there once.
func TestRacingWritersLoseNothing(t *testing.T) {
	engine := startVaried(t, 0)
	keel := asWriter(t.Context(), engine)
	writers := []writer{keel, asWriter(t.Context(), startVaried(t, 0))}
	for range 2 {
		if peer := startDeltaRS(t); peer != nil {
			writers = append(writers, peer)
		}
	}
	s := newStory(t, engine, 0, "PARTITIONED BY (p) TBLPROPERTIES (delta.checkpointInterval = 5)")
	s.model[0] = item{P: partitions[0]}
	must(keel(order{Do: "append", Path: s.path, Rows: []item{s.model[0]}}))(t)
	var racers sync.WaitGroup
	var turn sync.Mutex
	for number, write := range writers {
		racers.Go(func() {
			for round := range 12 {
				row := item{ID: int64(100*number + round + 1), P: partitions[round%2]}
				o := order{Do: []string{"append", "update", "merge", "update", "optimize"}[round%5], Path: s.path, Where: "id = 0",
					Rows: []item{row}}
				_, err := write(o)
				turn.Lock()
				switch counter := s.model[0]; {
				case errors.Is(err, errLost) && (o.Do != "append" || number >= 2): // no append of Keel's conflicts
				case err != nil:
					t.Error(err)
				case o.Do == "update":
					counter.N++
					s.model[0] = counter
				case o.Do != "optimize":
					s.model[row.ID] = row
				}
				turn.Unlock()
			}
		})
	}
	racers.Wait()
	for _, reader := range writers {
		requireItems(t, "the rows", readItems(t, reader, s.path, always), s.spell(always))
	}
}

// Each of Keel's steps in a history is tried with a fault at each storage operation, once alone and once with all that
// follow it, as after a kill.
func TestAFaultAtAnyOperationLeavesTheOldVersionOrTheNew(t *testing.T) {
	delta.Shrink(t, 4, 6<<10)
	healthy := startVaried(t, 0)
	keel, peer := asWriter(t.Context(), healthy), startDeltaRS(t)
	if peer == nil {
		peer = keel
	}
	s := newStory(t, healthy, 3,
		"PARTITIONED BY (p) TBLPROPERTIES (delta.checkpointInterval = 3, delta.enableChangeDataFeed = true)")
	for _, operation := range []string{"append", "merge", "update", "optimize", "replace", "delete"} {
		must(peer(s.nextThatChanges("append")))(t)
		before := s.spell(always)
		o := s.nextThatChanges(operation)
		failEachOperation(t, s.path, func(engine *frame.Engine, path string) error {
			o.Path = path
			_, err := asWriter(t.Context(), engine)(o)
			return err
		}, func(path string, failure error) {
			got, want := readItems(t, keel, path, always), before
			if failure == nil || errors.Is(failure, deltalog.ErrUnknownOutcome) && !slices.Equal(got, before) {
				want = s.spell(always)
			}
			requireItems(t, fmt.Sprintf("Keel after the %s gave %v", operation, failure), got, want)
			requireItems(t, fmt.Sprintf("delta-rs after the %s gave %v", operation, failure), readItems(t, peer, path, always),
				want)
		})
		o.Path = s.path
		must(keel(o))(t)
	}
}

// nextThatChanges is next, for an order of one kind that does something.
func (s *story) nextThatChanges(operation string) order {
	for before := s.model; ; {
		s.model = maps.Clone(before)
		if o := s.next(); o.Do == operation && (o.Do == "optimize" || !slices.Equal(s.spell(always), before.spell(always))) {
			return o
		}
	}
}

// failEachOperation runs work on copies of a folder, and calls check for each outcome that is unlike earlier ones.
func failEachOperation(
	t *testing.T, pristine string, work func(*frame.Engine, string) error, check func(path string, failure error),
) {
	path, seen := filepath.ToSlash(filepath.Join(t.TempDir(), "copy")), map[string]bool{}
	for _, isKilled := range []bool{false, true} {
		var untilFailure atomic.Int64
		faulty := start(t, frame.WithStore("", testkit.Breaking(&untilFailure, isKilled)))
		for failAt, reached := int64(1), true; reached; failAt += 1 + 6*int64(vector.Bit(testing.Short())) {
			must(0, errors.Join(os.RemoveAll(path), os.CopyFS(path, os.DirFS(pristine))))(t)
			untilFailure.Store(failAt)
			failure := work(faulty, path)
			reached = untilFailure.Load() <= 0
			files := map[string]int{}
			must(0, fs.WalkDir(os.DirFS(path), ".", func(name string, _ fs.DirEntry, err error) error {
				files[filepath.Dir(name)]++
				return err
			}))(t)
			if outcome := fmt.Sprint(failure == nil, errors.Is(failure, deltalog.ErrUnknownOutcome), files); !seen[outcome] {
				seen[outcome] = true
				check(path, failure)
			}
		}
	}
}

// startVaried returns an engine that, by the seed, has tiny batches, spills, or runs its tasks on a cluster.
func startVaried(t *testing.T, seed int) *frame.Engine {
	options := []frame.Option{
		frame.WithStore("", testkit.Hooked{Before: func(string, string) error { return nil }}),
		frame.WithSetting("keel.test.forceSpill", fmt.Sprint(seed%5 == 4)),
		frame.WithSetting("keel.test.batchRows", []string{"1024", "3"}[seed/2%2]),
	}
	if seed%4 == 1 {
		options = append(options, frame.WithCluster(cluster.InProcess()))
	}
	return start(t, options...)
}
