package delta_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/table/delta"
	"github.com/keel/keel/internal/testing/feedtest"
	"github.com/keel/keel/table"
)

func newStreamTable(t *testing.T, engine *frame.Engine, s *feedtest.Stream) (frame.DeltaTable, string) {
	path := filepath.ToSlash(t.TempDir())
	run(t, engine, "CREATE TABLE delta.`"+path+"` USING delta PARTITIONED BY (shop) TBLPROPERTIES "+
		"(delta.columnMapping.mode = 'name', delta.enableTypeWidening = true) AS SELECT * FROM parquet.`"+s.Path+"`")
	return engine.DeltaTable(path), path
}

func TestBatchesInAnyOrderGiveTheSourcesRows(t *testing.T) {
	delta.Shrink(t, 4, 6<<10)
	for seed := range *histories {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			ctx, engine := t.Context(), startVaried(t, seed)
			s := feedtest.NewStream(t, engine, seed)
			target, _ := newStreamTable(t, engine, s)
			versions := map[int64]feedtest.Received{0: s.Clone()}
			for step := range 20 {
				var r table.Result
				switch s.IntN(11) {
				case 0, 1:
					r = must(s.ChangeColumns(t, target))(t)
				case 2:
					r = must(target.Optimize(ctx, table.Optimization{}))(t)
				case 3:
					earlier := s.Int64N(int64(len(versions)))
					r, s.Received = must(target.Restore(ctx, earlier))(t), versions[earlier].Clone()
				default:
					r = must(s.Merge(t, target))(t)
				}
				if _, ok := versions[r.Version]; !ok {
					versions[r.Version] = s.Clone()
				}
				requireItems(t, fmt.Sprint("step ", step), s.RowsIn(t, target.Read()), s.Expected())
			}
			must(target.VacuumWith(ctx, table.Vacuum{Retain: new(time.Duration(0)), Force: true}))(t)
			must(s.Merge(t, target))(t)
			requireItems(t, "after a vacuum", s.RowsIn(t, target.Read()), s.Expected())
		})
	}
}

// The rows and what the table remembers change together, so that the events' second delivery changes nothing.
func TestAFaultAtAnyOperationOfAFeedLosesNothing(t *testing.T) {
	ctx, healthy := t.Context(), startVaried(t, 0)
	s := feedtest.NewStream(t, healthy, 2)
	target, pristine := newStreamTable(t, healthy, s)
	must(s.Merge(t, target))(t)
	s.Produce(6)
	file, how := s.Deliver(t, 8), s.Feed()
	how.BatchID, how.NewFiles = "second", true
	apply := func(engine *frame.Engine, path string) error {
		_, err := engine.DeltaTable(path).Apply(ctx, engine.ReadJSON(file), how)
		return err
	}
	repeats := s.Repeats(t)
	failEachOperation(t, pristine, apply, func(path string, failure error) {
		must(0, apply(healthy, path))(t)
		if r := must(healthy.DeltaTable(path).Apply(ctx, healthy.ReadJSON(repeats), s.Feed()))(t); r.Version != 2 {
			t.Fatalf("after %v, old events gave %+v", failure, r)
		}
		requireItems(t, fmt.Sprint("after ", failure), s.RowsIn(t, healthy.DeltaTable(path).Read()), s.Expected())
	})
}
