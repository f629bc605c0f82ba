package join_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
)

// writer stores a frame by some layout.
type writer func(t *testing.T, df frame.DataFrame, folder string, options ...frame.WriteOption)

func writing(with ...frame.WriteOption) writer {
	return func(t *testing.T, df frame.DataFrame, folder string, options ...frame.WriteOption) {
		t.Helper()
		if _, err := df.Write(t.Context(), folder, slices.Concat(with, options)...); err != nil {
			t.Fatal(err)
		}
	}
}

func inHiveFolders(key expr.Expr) writer {
	return func(t *testing.T, df frame.DataFrame, folder string, options ...frame.WriteOption) {
		t.Helper()
		writing(frame.PartitionBy("p"), frame.RecordLayout())(t, df.WithColumn("p", key), folder, options...)
	}
}

func splitBy(key expr.Expr) writer {
	return func(t *testing.T, df frame.DataFrame, folder string, options ...frame.WriteOption) {
		t.Helper()
		options = append(slices.Clip(options), frame.RecordLayout())
		if _, err := df.SplitBy("V", key.As("p")).Write(t.Context(), folder+"/{V}/{p}", options...); err != nil {
			t.Fatal(err)
		}
	}
}

var byFour = expr.Col("K").Mod(4)

// stored is two sides of a join, in folders.
type stored struct {
	*recorder
	rows    [2][]row
	folders [2]string
}

func store(t *testing.T, left, right writer) *stored {
	t.Helper()
	s, r := &stored{recorder: start(t, broadcastThreshold, "-1")}, rand.New(rand.NewPCG(1, 2))
	for side, write := range []writer{left, right} {
		s.rows[side], s.folders[side] = skews["uniform"][side].generate(r), t.TempDir()
		write(t, frame.FromSlice(s.Engine, s.rows[side]), s.folders[side])
	}
	s.lastRun()
	return s
}

func (s *stored) join(t *testing.T, m matcher, how frame.JoinType) run {
	t.Helper()
	joined := s.ReadParquet(s.folders[0]).As("l").Join(s.ReadParquet(s.folders[1]).As("r"), frame.On(m.on), how)
	if got, want := collectPairs(t, joined, how), nestedLoop(s.rows[0], s.rows[1], m, how); !slices.Equal(got, want) {
		t.Fatalf("%s: got %d rows, want %d, or other ones", m.name, len(got), len(want))
	}
	return s.lastRun()
}

func TestDatasetsLaidOutAlikeJoinWithNoExchange(t *testing.T) {
	for name, writers := range map[string][2]writer{
		"buckets": {writing(frame.BucketBy(5, "K")), writing(frame.BucketBy(5, "k"))},
		"sorted buckets in folders": {
			writing(frame.BucketBy(5, "K"), frame.PartitionBy("V")), writing(frame.BucketBy(5, "K"), frame.SortBy("S")),
		},
		"an expression": {inHiveFolders(byFour), splitBy(byFour)},
		"sparse groups": {inHiveFolders(expr.Col("K").Mod(170)), inHiveFolders(expr.Col("K").Mod(170))},
	} {
		t.Run(name, func(t *testing.T) {
			s := store(t, writers[0], writers[1])
			for _, m := range matchers() {
				for _, how := range []frame.JoinType{frame.FullJoin, frame.SemiJoin} {
					r := s.join(t, m, how)
					if isOnKey := !slices.Contains([]string{"string", "computed", "no key"}, m.name); isOnKey {
						r.require(t, "partition-wise", 0)
					} else if r.Strategy == "partition-wise" {
						t.Errorf("%s: the layout was used", m.name)
					}
				}
			}
		})
	}
}

func TestDifferentLayoutsAreExchanged(t *testing.T) {
	for name, writers := range map[string][2]writer{
		"counts":      {writing(frame.BucketBy(5, "K")), writing(frame.BucketBy(6, "K"))},
		"columns":     {writing(frame.BucketBy(5, "K")), writing(frame.BucketBy(5, "V"))},
		"expressions": {inHiveFolders(byFour), inHiveFolders(expr.Col("K").Mod(5))},
		"none":        {inHiveFolders(byFour), writing()},
	} {
		t.Run(name, func(t *testing.T) {
			store(t, writers[0], writers[1]).join(t, matchers()[0], frame.FullJoin).require(t, "shuffle-hash", 2)
		})
	}
}

func TestALayoutSurvivesWritesByTheSameRule(t *testing.T) {
	write := inHiveFolders(byFour)
	s := store(t, write, write)
	added := []row{{ID: 1000, K: new(int64(5)), Notes: []string{"note 1000"}}}
	write(t, frame.FromSlice(s.Engine, added), s.folders[0], frame.Append())
	write(t, frame.FromSlice(s.Engine, added), s.folders[1], frame.OverwritePartitions())
	s.rows[0] = append(s.rows[0], added...)
	s.rows[1] = append(slices.DeleteFunc(s.rows[1], func(r row) bool { return r.K != nil && *r.K%4 == 1 }), added...)
	s.lastRun()
	s.join(t, matchers()[0], frame.FullJoin).require(t, "partition-wise", 0)
}

func TestALayoutThatNoLongerHoldsIsIgnoredWithAWarning(t *testing.T) {
	first := func(t *testing.T, pattern string) string {
		t.Helper()
		names, err := filepath.Glob(pattern)
		if err != nil || len(names) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		return names[0]
	}
	rewrite := func(content string) func(*testing.T, *stored) error {
		return func(t *testing.T, s *stored) error {
			return os.WriteFile(first(t, s.folders[0]+"/_keel-layout-*"), []byte(content), 0o600)
		}
	}
	for warning, change := range map[string]func(*testing.T, *stored) error{
		"was added": func(t *testing.T, s *stored) error {
			added := []row{{ID: 1000, K: new(int64(5)), Notes: []string{"note 1000"}}}
			s.rows[0] = append(s.rows[0], added...)
			df := frame.FromSlice(s.Engine, added).WithColumn("p", expr.Lit(0))
			_, err := df.Write(t.Context(), s.folders[0], frame.PartitionBy("p"), frame.Append())
			return err
		},
		"is gone": func(t *testing.T, s *stored) error {
			s.rows[0] = slices.DeleteFunc(s.rows[0], func(r row) bool { return r.K != nil && *r.K%4 == 2 })
			return os.Remove(first(t, s.folders[0]+"/p=2/*"))
		},
		"damaged":   rewrite(`{"version":1,"rules":[`),
		"version 2": rewrite(`{"version":2,"rules":7}`),
	} {
		t.Run(warning, func(t *testing.T) {
			s := store(t, inHiveFolders(byFour), inHiveFolders(byFour))
			if err := change(t, s); err != nil {
				t.Fatal(err)
			}
			s.lastRun()
			r := s.join(t, matchers()[0], frame.FullJoin)
			r.require(t, "shuffle-hash", 2)
			if len(r.warnings) != 1 || !strings.Contains(r.warnings[0], warning) {
				t.Errorf("got warnings %q", r.warnings)
			}
		})
	}
}

func TestALayoutThatCannotBeRecordedIsRefused(t *testing.T) {
	df := start(t).Range(0, 10).WithColumn("x", expr.Col("id").Div(3))
	for want, keyed := range map[string]frame.DataFrame{
		"needs a key":      df.WithColumn("p", expr.Lit(1)),
		"not in the files": df.WithColumn("p", expr.Col("id").Mod(2)).Select("p", expr.Lit(1).As("one")),
		"no built-in":      df.WithColumn("p", expr.Call("spark_partition_id")),
	} {
		_, err := keyed.Write(t.Context(), t.TempDir(), frame.PartitionBy("p"), frame.RecordLayout())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
}
