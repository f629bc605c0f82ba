package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

// inputs are what a job works with. Out is a folder of its own.
type inputs struct {
	engine *frame.Engine
	*tables
	out string
}

func (in inputs) readFacts() frame.DataFrame { return in.engine.ReadParquet(in.facts) }

// step fails if its answer is not the one that plain Go worked out.
type step func(context.Context, inputs) error

type job struct {
	name  string
	shape shape
	// Only run is timed. Check reads back what that wrote. It and prepare may be nil.
	prepare, run, check step
}

func (s step) ifAny(ctx context.Context, in inputs) error {
	if s == nil {
		return nil
	}
	return s(ctx, in)
}

func suite() (jobs []job) {
	for _, s := range shapes {
		jobs = append(jobs,
			job{name: "skew/" + string(s) + "/inner", shape: s, run: join("key", frame.InnerJoin, frame.AutoStrategy)},
			job{name: "skew/" + string(s) + "/full", shape: s, run: join("key", frame.FullJoin, frame.AutoStrategy)},
			job{name: "skew/" + string(s) + "/string", shape: s, run: join("name", frame.InnerJoin, frame.AutoStrategy)})
	}
	return append(jobs,
		job{name: "split/24", shape: zipf, run: split(24), check: checkSplit(24)},
		job{name: "split/500", shape: zipf, run: split(500), check: checkSplit(500)},
		job{name: "merge/clustered", shape: uniform, prepare: organize, run: merge(1), check: checkMerge},
		job{name: "merge/scattered", shape: uniform, prepare: organize, run: merge(rowsPerChange), check: checkMerge},
		job{name: "general/group/integer", shape: uniform, run: groupBy("key")},
		job{name: "general/group/string", shape: uniform, run: groupBy("name")},
		job{name: "general/filter", shape: uniform, run: filter},
		job{name: "general/sort", shape: uniform, run: sorted, check: checkSorted},
	)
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

func join(key string, joinType frame.JoinType, strategy frame.JoinStrategy) step {
	var want map[int]total
	return func(ctx context.Context, in inputs) error {
		if want == nil {
			want = in.joinedTotals(joinType)
		}
		joined := in.readFacts().Join(in.engine.ReadParquet(in.dimensions), frame.Using(key), joinType, strategy)
		groups, err := frame.Collect[struct {
			Region int
			total
		}](ctx, joined.GroupBy("region").Agg(totals...).FillNa(noRegion))
		got := map[int]total{}
		for _, group := range groups {
			got[group.Region] = group.total
		}
		if err == nil && !maps.Equal(got, want) {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		return err
	}
}

func split(outputs int) step {
	return func(ctx context.Context, in inputs) error {
		part := expr.Col("amount").Mod(outputs).As("part")
		manifest, err := in.readFacts().SplitBy(part).Write(ctx, in.out+"/{part}", frame.Overwrite())
		return expect(int64(in.rows))(manifest.Rows, err)
	}
}

func checkSplit(outputs int) step {
	return func(ctx context.Context, in inputs) error {
		folder := in.engine.Expr("int(split(input_file_name(), '/')[size(split(input_file_name(), '/')) - 2])")
		placed := in.engine.ReadParquet(in.out + "/*").Filter(expr.Col("amount").Mod(outputs).Eq(folder))
		return expect(int64(in.rows))(placed.Count(ctx))
	}
}

const tableFiles, rowsPerChange = 100, 1000

func accounts(ids frame.DataFrame) frame.DataFrame {
	return ids.SelectExpr("id", "pmod(hash(id), 100000) / 100 AS balance", "'city-' || pmod(hash(id, 1), 2000) AS city")
}

func organize(ctx context.Context, in inputs) error {
	layout := table.Layout{Key: []string{"id"}, RowsPerFile: int64(in.rows/tableFiles + 1)}
	_, err := accounts(in.engine.Range(0, int64(in.rows))).Organize(ctx, in.out+"/table", layout)
	return err
}

// merge updates rows that lie a stride apart.
func merge(stride int64) step {
	var round int
	return func(ctx context.Context, in inputs) error {
		changes := int64(in.rows / rowsPerChange)
		round++
		feed := accounts(in.engine.RangeBy(0, changes*stride, stride, 1)).
			WithColumn("city", expr.Lit(fmt.Sprint("moved-", round))).
			WithColumn("op", expr.Lit("U"))
		result, err := in.engine.OrganizedTable(in.out+"/table").Apply(ctx, feed, table.Feed{OpColumn: "op"})
		return expect(changes)(result.Updated, err)
	}
}

func checkMerge(ctx context.Context, in inputs) error {
	found := in.engine.ReadParquet(in.out+"/table").
		SelectExpr("count(*) AS rows", "count_if(city LIKE 'moved-%') AS amount")
	return expect(total{int64(in.rows), int64(in.rows / rowsPerChange)})(frame.First[total](ctx, found))
}

func groupBy(key string) step {
	return func(ctx context.Context, in inputs) error {
		groups := in.readFacts().GroupBy(key).Agg(totals...)
		largest := groups.Agg(expr.Max("rows").As("rows"), expr.Max("amount").As("amount"))
		return expect(total{slices.Max(in.counts), slices.Max(in.amounts)})(frame.First[total](ctx, largest))
	}
}

func filter(ctx context.Context, in inputs) error {
	const rank = 7
	found := in.readFacts().Filter(expr.Col("name").Eq(nameOf(rank))).Agg(totals...)
	return expect(total{in.counts[rank], in.amounts[rank]})(frame.First[total](ctx, found))
}

func sorted(ctx context.Context, in inputs) error {
	manifest, err := in.readFacts().OrderBy("key").Write(ctx, in.out+"/sorted", frame.Overwrite())
	return expect(int64(in.rows))(manifest.Rows, err)
}

func checkSorted(ctx context.Context, in inputs) error {
	files, err := filepath.Glob(filepath.Join(in.out, "sorted", "*.parquet"))
	last := int64(math.MinInt64)
	for _, file := range files {
		for key, err := range frame.Rows[int64](ctx, in.engine.ReadParquet(file).Select("key")) {
			if err != nil || key < last {
				return cmp.Or(err, fmt.Errorf("%s has the key %d after %d", file, key, last))
			}
			last = key
		}
	}
	return err
}
