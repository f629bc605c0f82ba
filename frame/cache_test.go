package frame_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/partitioner"
)

func TestRetainsOfACachedShuffleCostOneShuffleAndOneRead(t *testing.T) {
	const parts, rows = 496, 496 * 20
	e := startWatched(t)
	cached := e.Range(0, rows).PartitionWith(partitioner.Direct(parts, expr.Col("id").Mod(parts))).Cache()
	requireSame(t, "partitions", succeed(cached.NumPartitions(t.Context()))(t), parts)
	requireSame(t, "tasks before any rows are asked for", e.effort().tasks, 0)
	for part := range int64(parts) {
		ids := rowsAs[int64](t, cached.Retain(int(part)))
		if len(ids) != rows/parts || slices.ContainsFunc(ids, func(id int64) bool { return id%parts != part }) {
			t.Fatalf("partition %d holds %v", part, ids)
		}
	}
	spent := e.effort()
	requireSame(t, "stages", len(spent.stages), 1+parts)
	requireSame(t, "rows read", spent.rowsIn, 2*rows)
}

func TestCachedFramesAnswerAsOthersDo(t *testing.T) {
	inEachMode(t, func(t *testing.T, e *watched) {
		all := scores(e, 3000)
		for _, df := range []frame.DataFrame{all, all.Repartition(5, "team"), all.OrderBy("name"), scores(e, 0)} {
			df = df.As("s")
			cached := df.Cache()
			for _, query := range []func(frame.DataFrame) frame.DataFrame{
				func(df frame.DataFrame) frame.DataFrame { return df.Limit(3) },
				func(df frame.DataFrame) frame.DataFrame { return df },
				func(df frame.DataFrame) frame.DataFrame { return df.Agg(expr.Count("*")) },
				func(df frame.DataFrame) frame.DataFrame { return df.Filter(expr.Col("s.team").Lt(9)).Select("s.name") },
				func(df frame.DataFrame) frame.DataFrame { return df.GroupBy("team").Count().OrderBy("team") },
				func(df frame.DataFrame) frame.DataFrame {
					return df.RepartitionByRange(3, "id").SortWithinPartitions("id")
				},
				func(df frame.DataFrame) frame.DataFrame { return df.Join(df, frame.Using("id")).OrderBy("id") },
				func(df frame.DataFrame) frame.DataFrame { return df.Union(df).Cache().OrderBy("id") },
			} {
				succeed(query(cached).Explain(t.Context()))(t)
				requireSame(t, "rows", rowsAs[[]any](t, query(cached)), rowsAs[[]any](t, query(df)))
			}
		}
	})
}

func TestCacheKeepsItsPartitioning(t *testing.T) {
	e := startWatched(t)
	counts := scores(e, 100).Repartition(5, "team").Cache().GroupBy("team").Count()
	for range 2 {
		steps := succeed(counts.Explain(t.Context()))(t)
		if !strings.Contains(steps, "5 partitions (the input is partitioned by the keys)") {
			t.Fatal(steps)
		}
		requireSame(t, "partitions", len(partitionSizes(t, counts)), 5)
	}
}

func TestCacheOutlivesItsFilesUntilUnpersisted(t *testing.T) {
	e, folder := startWatched(t), filepath.Join(t.TempDir(), "ids")
	write := func(n int64) { succeed(e.Range(0, n).Write(t.Context(), folder, frame.Overwrite()))(t) }
	write(10)
	cached := e.ReadParquet(folder).Cache()
	count := func() int64 { return succeed(cached.Count(t.Context()))(t) }

	// A failure leaves nothing behind, not even the list of the files.
	succeed(cached.Schema(t.Context()))(t)
	write(20)
	if _, err := cached.Count(t.Context()); err == nil {
		t.Fatal("files that are gone were read")
	}
	requireSame(t, "at first", count(), 20)
	if err := os.RemoveAll(folder); err != nil {
		t.Fatal(err)
	}
	requireSame(t, "without files", count(), 20)
	cached.Unpersist()
	for _, n := range []int64{30, 40} {
		write(n)
		requireSame(t, "once unpersisted", count(), n)
	}
}

func TestCacheSpillsAndIsFreed(t *testing.T) {
	const rows = 5_000_000
	e := startWatched(t, "keel.memory=32MiB")
	cached := e.Range(0, rows).Select("id", expr.Col("id").Mul(3).As("triple")).Cache()
	for range 2 {
		requireSame(t, "sum", rowsAs[int64](t, cached.Agg(expr.Sum("triple"))), []int64{3 * rows * (rows - 1) / 2})
	}
	if spent := e.effort(); spent.spilled == 0 || spent.memory < 8<<20 {
		t.Fatalf("the cache spilled %d bytes, and holds %d", spent.spilled, spent.memory)
	}
	// A reader that is under way keeps the rows.
	read := int64(0)
	for batch, err := range cached.Batches(t.Context()) {
		cached.Unpersist()
		read += succeed(batch, err)(t).NumRows()
	}
	requireSame(t, "rows", read, rows)
	rowsAs[int64](t, e.Range(0, 1))
	if held := e.effort().memory; held > 1<<20 {
		t.Fatalf("%d bytes are still held", held)
	}
}

func TestJobsAtOnceFillACacheOnce(t *testing.T) {
	e := startWatched(t)
	cached := e.Range(0, 80_000).PartitionWith(partitioner.Direct(8, expr.Col("id").Mod(8))).Cache()
	var jobs sync.WaitGroup
	for part := range 8 {
		jobs.Go(func() {
			if ids, err := frame.Collect[int64](t.Context(), cached.Retain(part)); len(ids) != 10_000 || err != nil {
				t.Errorf("partition %d has %d rows: %v", part, len(ids), err)
			}
		})
	}
	jobs.Wait()
	requireSame(t, "rows read", e.effort().rowsIn, 160_000)
}
