package organized_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/internal/testing/feedtest"
	"github.com/keel/keel/table"
)

var streams = flag.Int("streams", 6, "the number of random streams to try")

func TestBatchesInAnyOrderGiveTheSourcesRows(t *testing.T) {
	organized.Shrink(t, 3, 4)
	for seed := range *streams {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			options := []frame.Option{unsynced(), frame.WithSetting("keel.test.forceSpill", fmt.Sprint(seed%5 == 4)),
				frame.WithSetting("keel.test.batchRows", []string{"1024", "5"}[seed/2%2])}
			if seed%7 == 1 {
				options = append(options, frame.WithCluster(cluster.InProcess()))
			}
			engine := start(t, options...)
			s := feedtest.NewStream(t, engine, seed)
			target := engine.OrganizedTable(s.Path)
			must(target.Adopt(ctx, byID([]int64{4, 10, 100}[s.IntN(3)])))(t)
			versions := map[int64]feedtest.Received{1: s.Clone()}
			for range 24 {
				var r table.Result
				switch s.IntN(12) {
				case 0, 1:
					r = must(s.ChangeColumns(t, target))(t)
				case 2:
					r = must(target.Optimize(ctx, table.Optimization{Steps: 1}))(t)
				case 3:
					numbers := slices.Sorted(maps.Keys(versions))
					earlier := numbers[s.IntN(len(numbers))]
					r, s.Received = must(target.Restore(ctx, earlier))(t), versions[earlier].Clone()
				case 4:
					requireSound(t, target)
					continue
				default:
					r = must(s.Merge(t, target))(t)
				}
				if _, ok := versions[r.Version]; !ok {
					versions[r.Version] = s.Clone()
				}
				requireRows(t, s.RowsIn(t, target.Read()), s.Expected())
			}
			must(target.Vacuum(ctx, 0))(t)
			requireSound(t, target)
			must(target.Optimize(ctx, table.Optimization{}))(t)
			if loose := must(target.Files().Filter(engine.Expr("loose")).Count(ctx))(t); loose > 0 {
				t.Errorf("%d files are loose after an optimize", loose)
			}
			must(s.Merge(t, target))(t)
			requireRows(t, s.RowsIn(t, target.Read()), s.Expected())
			requireSound(t, target)
		})
	}
}
