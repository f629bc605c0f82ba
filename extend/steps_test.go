package extend_test

// This file adds one of each kind of step over the engine's own batches. It too is also run outside the module.

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/custom"
	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/sort"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/keeltest"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

type opener = func(*exec.Worker, exec.Consumer) (exec.Consumer, error)

func streaming(open opener) func(custom.Run) (exec.Operator, error) {
	return func(custom.Run) (exec.Operator, error) { return exec.OpenFunc(open), nil }
}

// consumer is an operator's part in a worker, as two functions.
type consumer struct {
	exec.PushFunc
	flush func() error
}

func (c consumer) Flush() error { return c.flush() }

// firsts keeps the least amount of each shop.
type firsts struct{}

func (firsts) Plan(inputs []types.Schema) (custom.Plan, error) {
	return custom.Plan{
		Output: inputs[0],
		Needs:  []custom.Needs{{GroupBy: []string{"shop"}, OrderBy: []expr.SortKey{expr.Col("amount").Asc()}, Encoded: true}},
		Keeps:  []string{"shop", "amount"}, KeepsOrder: true,
		Operator: streaming(func(_ *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
			groups, out := sort.Groups{Keys: []int{0}}, vector.BatchOf(inputs[0])
			return consumer{func(batch *vector.Batch) error {
				starts, err := groups.Starts(batch)
				if err != nil {
					return err
				}
				out.Select(batch, starts)
				return next.Push(out)
			}, func() error { groups.Reset(); return nil }}, nil
		}),
	}, nil
}

// known keeps the rows whose shop is in its second input.
type known struct{}

func (known) Plan(inputs []types.Schema) (custom.Plan, error) {
	return custom.Plan{Output: inputs[0], Operator: func(run custom.Run) (exec.Operator, error) {
		shops, err := run.Inputs[1].Load(run.Memory, run.Inputs[1].Whole(0))
		if err != nil {
			return nil, err
		}
		index, err := join.NewIndex(run.Memory, shops.Columns[0])
		return exec.OpenFunc(func(_ *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
			finder, out := &join.Finder{}, vector.BatchOf(inputs[0])
			return exec.PushFunc(func(batch *vector.Batch) error {
				keys, err := finder.Find(index, batch.Columns[0])
				var rows []int32
				for row, key := range keys {
					if key != join.NoKey {
						rows = append(rows, int32(row))
					}
				}
				out.Select(batch, rows)
				return errors.Join(err, next.Push(out))
			}), nil
		}), err
	}}, nil
}

// lastHalf holds each partition in a store, and gives the second half of it.
type lastHalf struct{}

func (lastHalf) Plan(inputs []types.Schema) (custom.Plan, error) {
	return custom.Plan{Output: inputs[0], Needs: []custom.Needs{{WholePartitions: true}},
		Operator: streaming(func(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
			var store *shuffle.Store
			var writer *shuffle.Writer
			return consumer{func(batch *vector.Batch) error {
				if store == nil {
					store = shuffle.New(w.Job, inputs[0].Types(), 1, shuffle.Options{})
					writer = store.NewWriter(w)
				}
				return writer.WriteTo(batch, 0)
			}, func() error {
				if store == nil {
					return nil
				}
				if !w.LastOfPartition {
					return writer.Flush()
				}
				defer func() { store.Close(); store = nil }()
				if err := writer.Finish(); err != nil {
					return err
				}
				store.Seal()
				return store.NewReader(w.Memory).Read(next, store.Whole(0).Cut(2)[1:]...)
			}}, nil
		})}, nil
}

// sizes gives, for each partition of its first input, how many rows that has and how many its second has in all.
type sizes struct{}

func (sizes) Plan([]types.Schema) (custom.Plan, error) {
	return custom.Plan{Output: extend.SchemaOf[sale](), Source: func(run custom.Run) (exec.Source, error) {
		rows := constants{Fields: []int{0, 1}}
		for _, size := range run.Inputs[0].Sizes() {
			rows.Rows = append(rows.Rows, [2]int64{size.Rows, run.Inputs[1].Total().Rows})
		}
		return rows, nil
	}}, nil
}

// constants is a dataset with a partition for each row, and the source of some of its fields.
type constants struct {
	Rows   [][2]int64
	Fields []int
}

func (constants) String() string       { return "constants" }
func (constants) Schema() types.Schema { return extend.SchemaOf[sale]() }

func (c constants) Scan(_ *exec.Job, request plan.ScanRequest) (exec.Scan, error) {
	return exec.Scan{Source: constants{c.Rows, request.Fields}, Partitions: len(c.Rows)}, nil
}

func (c constants) Morsels() (partitions []int) {
	for i := range c.Rows {
		partitions = append(partitions, i)
	}
	return partitions
}

func (c constants) Open(*exec.Worker) (exec.Reader, error) {
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		batch := &vector.Batch{Len: 1}
		for _, field := range c.Fields {
			batch.Columns = append(batch.Columns, vector.FromValues(types.Long, types.IntValue(c.Rows[morsel][field])))
		}
		return out.Push(batch)
	}), nil
}

// summed is what all sinks of the type adder have finished with.
var summed atomic.Int64

type adder struct{}

func (adder) Plan([]types.Schema) (custom.Plan, error) {
	return custom.Plan{Needs: []custom.Needs{{Columns: []string{"amount"}}},
		Sink: func(custom.Run) (exec.Sink, error) { return &adding{}, nil }}, nil
}

type adding struct{ sum atomic.Int64 }

func (a *adding) Open(*exec.Worker) (exec.Consumer, error) {
	return exec.PushFunc(func(batch *vector.Batch) error {
		for _, amount := range vector.Values[int64](batch.Columns[0]) {
			a.sum.Add(amount)
		}
		return nil
	}), nil
}

func (a *adding) Finish() error {
	summed.Add(a.sum.Load())
	return nil
}

func shopTotal(rows []sale) ([]sale, error) {
	total := sale{Shop: rows[0].Shop}
	for _, row := range rows {
		total.Amount = 10*total.Amount + row.Amount
	}
	return []sale{total}, nil
}

func TestStepsHereAndOnACluster(t *testing.T) {
	digits := extend.Groups([]string{"shop"}, shopTotal, expr.Col("amount").Desc())
	portable := frame.WithExtensions(extend.Portable(firsts{}, known{}, lastHalf{}, sizes{}, constants{}, adder{}, digits))
	for name, options := range map[string][]frame.Option{
		"here":         {frame.WithSetting("keel.test.forceSpill", "true")},
		"on a cluster": {portable, frame.WithCluster(cluster.InProcess(portable))},
	} {
		t.Run(name, func(t *testing.T) {
			engine, sales := start(t, options...)
			shops := engine.FromDataset(constants{Rows: [][2]int64{{1, 10}, {7, 70}, {1, 11}}})
			expect(t, shops.Select("amount"), "[10][11][70]")
			expect(t, sales.Apply(firsts{}), "[0 0][1 1][2 2]")
			expect(t, sales.Apply(firsts{}).Filter(expr.Col("amount").Gt(1)), "[2 2]")
			expect(t, sales.Apply(known{}, shops), "[1 1][1 4][1 7]")
			expect(t, sales.Apply(known{}, shops.Limit(0)), "")
			expect(t, sales.Apply(lastHalf{}).Coalesce(1).Select("amount"), "[2][3][4][7][8][9]")
			expect(t, sales.Filter(expr.Col("amount").Gt(1)).Apply(sizes{}, shops), "[3 3][5 3]")
			expect(t, sales.Filter(expr.Col("amount").Gt(6)).Apply(sizes{}, shops), "[0 3][3 3]")
			expect(t, sales.Apply(digits), "[0 9630][1 741][2 852]")

			sink := sales.Apply(adder{})
			drawn := must(sink.Explain(t.Context()))(t)
			must(0, sink.Run(t.Context()))(t)
			if sum := summed.Swap(0); sum != 45 || !strings.Contains(drawn, "adder") {
				t.Errorf("the sink added up to %d, and the plan is\n%s", sum, drawn)
			}
		})
	}
}

func TestAKeptOrderSparesTheNextSort(t *testing.T) {
	_, sales := start(t)
	ranked := sales.Apply(firsts{}).SelectExpr("shop", "rank() OVER (PARTITION BY shop ORDER BY amount)")
	expect(t, ranked, "[0 1][1 1][2 1]")
	if drawn := must(ranked.Explain(t.Context()))(t); strings.Count(drawn, "Sort") != 1 {
		t.Errorf("want one sort, got\n%s", drawn)
	}
}

func TestGroupsCanComeInWholePartitions(t *testing.T) {
	counter := planned{Output: extend.SchemaOf[int](),
		Needs: []custom.Needs{{GroupBy: []string{"id"}, WholePartitions: true}},
		Operator: streaming(func(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
			var rows int64
			return consumer{func(batch *vector.Batch) error {
				rows += int64(batch.Len)
				return nil
			}, func() error {
				if !w.LastOfPartition {
					return nil
				}
				count := vector.FromValues(types.Long, types.IntValue(rows))
				rows = 0
				return next.Push(&vector.Batch{Columns: []*vector.Vector{count}, Len: 1})
			}}, nil
		})}
	engine, _ := start(t, frame.WithThreads(4), frame.WithSetting("keel.test.batchRows", "1024"))
	expect(t, engine.Range(0, 1_000_000).Apply(counter).SelectExpr("sum(value)"), "[1000000]")
}

// planned is a step with a fixed plan.
type planned custom.Plan

func (planned) String() string                             { return "planned" }
func (p planned) Plan([]types.Schema) (custom.Plan, error) { return custom.Plan(p), nil }

func pushing(output types.Schema, change func(*vector.Batch) *vector.Batch) planned {
	return planned{Output: output, Operator: streaming(func(_ *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
		return exec.PushFunc(func(batch *vector.Batch) error {
			_ = next.Push(change(batch)) // an error that is ignored still counts
			return nil
		}), nil
	})}
}

func TestABadStepFailsByName(t *testing.T) {
	_, sales := start(t)
	schema, same := extend.SchemaOf[sale](), func(batch *vector.Batch) *vector.Batch { return batch }
	longer := func(batch *vector.Batch) *vector.Batch { return &vector.Batch{Columns: batch.Columns, Len: 9} }
	byShop := []custom.Needs{{GroupBy: []string{"shop"}}, {GroupBy: []string{"shop"}}}
	named := sales.SelectExpr("'a' AS shop")
	byField := extend.Groups([]string{"shop"}, shopTotal, expr.Col("s.amount").Asc())
	stray := func(custom.Run) (exec.Source, error) { return constants{Rows: make([][2]int64, 3)}, nil }
	for want, df := range map[string]frame.DataFrame{
		"<nil> failed: it is nil":               sales.Apply(nil),
		"planned failed: its plan must have":    sales.Apply(planned{}),
		"planned failed: it gave 2 columns":     sales.Apply(pushing(schema[:1], same)),
		"gave `Shop` as int, and declared":      sales.SelectExpr("1", "2").Apply(pushing(schema, same)),
		"a batch of 9 rows":                     sales.Apply(pushing(schema, longer)),
		"planned panicked: runtime error":       sales.Apply(pushing(schema, nil)),
		"a morsel in partition 2":               sales.Apply(planned{Source: stray}),
		"s.amount, which is not a plain column": sales.SelectExpr("*", "struct(-amount AS amount) AS s").Apply(byField),
		"it has needs of 2 inputs":              sales.Apply(planned{Source: stray, Needs: byShop}),
		"must have the same types":              sales.Apply(planned{Source: stray, Needs: byShop}, named),
		"only a Source can have a second input": sales.Apply(planned{Operator: streaming(nil), Needs: byShop}, sales),
	} {
		if err := df.Run(t.Context()); !errors.Is(err, frame.ErrExtensionFailed) || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %.300v, want one with %q", err, want)
		}
	}
	err := sales.Apply(pushing(schema, same)).SelectExpr("1 / shop").Run(t.Context())
	if !errors.Is(err, frame.ErrDivideByZero) || errors.Is(err, frame.ErrExtensionFailed) {
		t.Errorf("the failure of a later step is given as %v", err)
	}
}

// verdict notes the failures that keeltest finds.
type verdict struct {
	testing.TB
	failures []string
}

func (v *verdict) Errorf(format string, args ...any) {
	v.failures = append(v.failures, fmt.Sprintf(format, args...))
}

func (v *verdict) saysKeptTooLong() bool {
	return slices.ContainsFunc(v.failures, func(s string) bool { return strings.Contains(s, "kept too long") })
}

func TestKeeltestCatchesABatchThatIsKept(t *testing.T) {
	// It gives its batches at the end of the morsel. Rows in memory are still there by then, so only a test can tell.
	delayed := func(keep func(*vector.Batch) *vector.Batch) planned {
		return planned{Output: extend.SchemaOf[string](),
			Operator: streaming(func(_ *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
				var kept []*vector.Batch
				return consumer{func(batch *vector.Batch) error {
					kept = append(kept, keep(batch))
					return nil
				}, func() (err error) {
					for ; len(kept) > 0 && err == nil; kept = kept[1:] {
						err = next.Push(kept[0])
					}
					return err
				}}, nil
			})}
	}
	stringsOnly := func(batch *vector.Batch) *vector.Batch {
		kept := vector.New(types.String)
		kept.Copy(batch.Columns[0])
		return &vector.Batch{Columns: []*vector.Vector{kept}, Len: batch.Len}
	}
	whole := func(batch *vector.Batch) *vector.Batch {
		kept := vector.NewBatchBuilder(nil, []types.Type{types.String})
		must(0, kept.Append(batch))(t)
		return kept.Batch()
	}
	for i, step := range []planned{delayed(whole), delayed(stringsOnly)} {
		v := &verdict{TB: t}
		got := keeltest.Query[string](v, func(e *frame.Engine) frame.DataFrame {
			return frame.FromSlice(e, []string{"oak", "elm"}).Apply(step)
		})
		if isWrong := i == 1; !slices.Equal(got, []string{"oak", "elm"}) || v.saysKeptTooLong() != isWrong {
			t.Errorf("step %d gives %v, and the failures %q", i, got, v.failures)
		}
	}
}
