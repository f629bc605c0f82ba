package bench

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/partitioner"
)

// run times a query from its files to its checked answer, on an engine of its own.
func run(b *testing.B, data *tables, query func(facts, dimensions frame.DataFrame) error, options ...frame.Option) {
	b.Helper()
	eng, err := frame.NewEngine(options...)
	if err != nil {
		b.Fatal(err)
	}
	defer eng.Close()
	for b.Loop() {
		if err := query(eng.ReadParquet(data.facts), eng.ReadParquet(data.dimensions)); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(data.rows)*float64(b.N)/b.Elapsed().Seconds()/1e6, "Mrows/s")
}

func expect[T comparable](want T) func(got T, err error) error {
	return func(got T, err error) error {
		if err == nil && got != want {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		return err
	}
}

type total struct{ Rows, Amount int64 }

var totals = []expr.Expr{expr.Count("*").As("rows"), expr.Coalesce(expr.Sum("amount"), expr.Lit(0)).As("amount")}

const noRegion = -1

// joinedTotals is the reference for an inner or a full join, by region.
func (t *tables) joinedTotals(joinType frame.JoinType) map[int]total {
	byRegion := map[int]total{}
	for rank, count := range t.counts {
		region := noRegion
		if hasDimension(rank) {
			region = rank % regions
		}
		if joinType == frame.FullJoin && region != noRegion {
			count = max(count, 1)
		}
		if count > 0 && (joinType == frame.FullJoin || region != noRegion) {
			byRegion[region] = total{byRegion[region].Rows + count, byRegion[region].Amount + t.amounts[rank]}
		}
	}
	return byRegion
}

func runJoin(b *testing.B, s shape, key string, joinType frame.JoinType, strategy frame.JoinStrategy, options ...frame.Option) {
	b.Helper()
	data := tablesOf(b, s)
	want := data.joinedTotals(joinType)
	run(b, data, func(facts, dimensions frame.DataFrame) error {
		joined := facts.Join(dimensions, frame.Using(key), joinType, strategy)
		groups, err := frame.Collect[struct {
			Region int
			total
		}](b.Context(), joined.GroupBy("region").Agg(totals...).FillNa(noRegion))
		got := map[int]total{}
		for _, group := range groups {
			got[group.Region] = group.total
		}
		if err == nil && !maps.Equal(got, want) {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		return err
	}, options...)
}

func BenchmarkJoin(b *testing.B) {
	for _, s := range shapes {
		b.Run(string(s)+"/inner", func(b *testing.B) { runJoin(b, s, "key", frame.InnerJoin, frame.AutoStrategy) })
		b.Run(string(s)+"/full", func(b *testing.B) { runJoin(b, s, "key", frame.FullJoin, frame.AutoStrategy) })
		b.Run(string(s)+"/string", func(b *testing.B) { runJoin(b, s, "name", frame.InnerJoin, frame.AutoStrategy) })
	}
}

// BenchmarkStrategies runs a full join by each strategy, with a budget that holds the smaller side and one that does not.
func BenchmarkStrategies(b *testing.B) {
	strategies := []frame.JoinStrategy{frame.AutoStrategy, frame.Broadcast, frame.ShuffleHash, frame.SortMerge, frame.Salted,
		frame.IterativeBroadcast, frame.BroadcastMapPartitions}
	for _, s := range shapes {
		for _, mebibytes := range []int64{2048, 128} {
			for _, strategy := range strategies {
				b.Run(fmt.Sprintf("%s/%dMiB/%s", s, mebibytes, strategy), func(b *testing.B) {
					runJoin(b, s, "key", frame.FullJoin, strategy, frame.WithMemoryLimit(mebibytes<<20))
				})
			}
		}
	}
}

func BenchmarkGroupBy(b *testing.B) {
	for _, s := range shapes {
		for _, key := range []string{"key", "name"} {
			b.Run(string(s)+"/"+key, func(b *testing.B) {
				data := tablesOf(b, s)
				check := expect(total{slices.Max(data.counts), slices.Max(data.amounts)})
				run(b, data, func(facts, _ frame.DataFrame) error {
					largest := facts.GroupBy(key).Agg(totals...).Agg(expr.Max("rows").As("rows"), expr.Max("amount").As("amount"))
					return check(frame.First[total](b.Context(), largest))
				})
			})
		}
	}
}

func BenchmarkFilter(b *testing.B) {
	const rank = 100
	data := tablesOf(b, uniform)
	values := map[string]any{"key": keyOf(rank), "name": nameOf(rank)}
	for _, column := range slices.Sorted(maps.Keys(values)) {
		b.Run(column, func(b *testing.B) {
			run(b, data, func(facts, _ frame.DataFrame) error {
				found := facts.Filter(expr.Col(column).Eq(values[column])).Agg(totals...)
				return expect(total{data.counts[rank], data.amounts[rank]})(frame.First[total](b.Context(), found))
			})
		})
	}
}

// BenchmarkManyOutputs sets three ways of cutting one dataset into 100 side by side.
func BenchmarkManyOutputs(b *testing.B) {
	const outputs = 100
	data, to, part := tablesOf(b, uniform), filepath.Join(folder, "outputs"), expr.Col("amount").Mod(outputs)
	oneByOne := func(b *testing.B, output func(number int) frame.DataFrame) error {
		var rows int64
		for number := range outputs {
			manifest, err := output(number).Write(b.Context(), fmt.Sprint(to, "/", number), frame.Overwrite())
			if err != nil {
				return err
			}
			rows += manifest.Rows
		}
		return expect(int64(data.rows))(rows, nil)
	}
	b.Run("filter", func(b *testing.B) {
		run(b, data, func(facts, _ frame.DataFrame) error {
			return oneByOne(b, func(number int) frame.DataFrame { return facts.Filter(part.Eq(number)) })
		})
	})
	b.Run("retain", func(b *testing.B) {
		run(b, data, func(facts, _ frame.DataFrame) error {
			shuffled := facts.PartitionWith(partitioner.Direct(outputs, part)).Cache()
			defer shuffled.Unpersist()
			return oneByOne(b, func(number int) frame.DataFrame { return shuffled.Retain(number) })
		})
	})
	b.Run("split", func(b *testing.B) {
		run(b, data, func(facts, _ frame.DataFrame) error {
			manifest, err := facts.SplitBy(part.As("part")).Write(b.Context(), to+"/{part}", frame.Overwrite())
			return expect(int64(data.rows))(manifest.Rows, err)
		})
	})
}

func BenchmarkWrite(b *testing.B) {
	data, to := tablesOf(b, zipf), filepath.Join(folder, "written")
	writes := map[string]func(*testing.B, frame.DataFrame) (frame.Manifest, error){
		"plain": func(b *testing.B, facts frame.DataFrame) (frame.Manifest, error) {
			return facts.Write(b.Context(), to+"/plain", frame.Overwrite())
		},
		"sorted": func(b *testing.B, facts frame.DataFrame) (frame.Manifest, error) {
			return facts.OrderBy("key").Write(b.Context(), to+"/sorted", frame.Overwrite())
		},
		"split500": func(b *testing.B, facts frame.DataFrame) (frame.Manifest, error) {
			return facts.SplitBy(expr.Col("amount").Mod(500).As("part")).Write(b.Context(), to+"/split/{part}", frame.Overwrite())
		},
	}
	for _, name := range slices.Sorted(maps.Keys(writes)) {
		b.Run(name, func(b *testing.B) {
			run(b, data, func(facts, _ frame.DataFrame) error {
				manifest, err := writes[name](b, facts)
				return expect(int64(data.rows))(manifest.Rows, err)
			})
		})
	}
}
