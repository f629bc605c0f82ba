package extend_test

// This file adds one of each kind of extension. TestASeparateModuleNeedsNothingInternal also runs it outside the
// module.

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/keeltest"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

type sale struct {
	Shop   int64
	Amount int64
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// start returns an engine and its view "sales": the amounts from 0 to 9, in the shop amount % 3 and in two partitions.
func start(t *testing.T, options ...frame.Option) (*frame.Engine, frame.DataFrame) {
	options = append([]frame.Option{frame.WithSetting("keel.test.batchRows", "2")}, options...)
	engine := must(frame.NewEngine(options...))(t)
	t.Cleanup(func() { _ = engine.Close() })
	sales := engine.RangeBy(0, 10, 1, 2).SelectExpr("id % 3 AS shop", "id AS amount")
	must(0, sales.CreateOrReplaceTempView("sales"))(t)
	return engine, sales
}

func expect(t *testing.T, df frame.DataFrame, want string) {
	t.Helper()
	rows := must(frame.Collect[[]any](t.Context(), df))(t)
	spelled := make([]string, len(rows))
	for i, row := range rows {
		spelled[i] = fmt.Sprint(row)
	}
	slices.Sort(spelled)
	if strings.Join(spelled, "") != want {
		t.Errorf("got %s, want %s", strings.Join(spelled, ""), want)
	}
}

// weighted is the aggregate sum(value × weight) ÷ sum(weight).
type (
	weighted struct{}
	weighing struct{ Value, Weight float64 }
)

func (weighted) Add(sums *weighing, row weighing) error {
	return weighted{}.Merge(sums, weighing{row.Value * row.Weight, row.Weight})
}

func (weighted) Merge(sums *weighing, other weighing) error {
	sums.Value, sums.Weight = sums.Value+other.Value, sums.Weight+other.Weight
	return nil
}

func (weighted) Result(sums weighing) (*float64, error) {
	if sums.Weight == 0 {
		return nil, nil
	}
	return new(sums.Value / sums.Weight), nil
}

func twice(args []arrow.Array) (arrow.Array, error) {
	values, out := args[0].(*array.Int64), array.NewInt64Builder(memory.DefaultAllocator)
	for i := range values.Len() {
		out.AppendValues([]int64{2 * values.Value(i)}, []bool{values.IsValid(i)})
	}
	return out.NewArray(), nil
}

func TestFunctions(t *testing.T) {
	type word struct{ Word string }
	engine, sales := start(t, frame.WithExtensions(
		extend.Scalar("Shout", func(text string, times *int) string {
			return text + strings.Repeat("!", *cmp.Or(times, new(1)))
		}),
		extend.Kernel("twice", []types.Type{types.Long}, types.Long, twice),
		extend.Aggregate("weighted", weighted{}),
		extend.TableFunction("words", func(text string) (words []word) {
			for field := range strings.FieldsSeq(text) {
				words = append(words, word{field})
			}
			return words
		})))
	expect(t, engine.SQL("SELECT shout('a', 2), shout('b', NULL), shout(NULL, 1), twice(4), twice(NULL)"),
		"[a!! b! <nil> 8 <nil>]")
	expect(t, sales.Filter(expr.Call("twice", expr.Col("amount")).Gt(15)), "[0 9][2 8]")
	expect(t, engine.SQL("SELECT twice(shop), sum(twice(amount)) FROM sales GROUP BY twice(shop)"), "[0 36][2 24][4 30]")
	expect(t, engine.SQL("SELECT count(*) FROM sales a JOIN sales b ON twice(a.amount) = b.amount"), "[5]")
	expect(t, engine.SQL("SELECT shop, weighted(amount, shop) FROM sales GROUP BY shop"), "[0 <nil>][1 4][2 5]")
	expect(t, engine.SQL("SELECT weighted(amount, 1) OVER (ORDER BY amount) FROM sales WHERE shop = 1"), "[1][2.5][4]")
	expect(t, engine.TableFunction("words", "to be"), "[be][to]")
	expect(t, engine.SQL("SELECT n, word FROM VALUES (1, 'a b'), (2, '') t(n, text), LATERAL words(text)"), "[1 a][1 b]")
	expect(t, engine.SQL("SELECT n, w FROM VALUES (1, 'a'), (2, '') t(n, text) LATERAL VIEW OUTER words(text) AS w"),
		"[1 a][2 <nil>]")
}

func TestOnlyAPureFunctionIsComputedOnce(t *testing.T) {
	var calls atomic.Int64
	count := func(n int64) int64 { calls.Add(1); return n }
	engine, _ := start(t, frame.WithExtensions(extend.Scalar("opaque", count), extend.Pure(extend.Scalar("pure", count))))
	expect(t, engine.SQL("SELECT sum(opaque(1)) FROM sales"), "[10]")
	opaque := calls.Swap(0)
	expect(t, engine.SQL("SELECT sum(pure(1)) FROM sales"), "[10]")
	if opaque != 10 || calls.Load() != 1 {
		t.Errorf("the opaque function was called %d times, and the pure one %d", opaque, calls.Load())
	}
}

// total emits the first shop of its rows, and the sum of their amounts.
func total(task *extend.Task, input iter.Seq[arrow.Record]) error {
	var sum *sale
	for record := range input {
		sales, err := extend.Rows[sale](record)
		if err != nil {
			return err
		}
		for _, s := range sales {
			sum = cmp.Or(sum, &sale{Shop: s.Shop})
			sum.Amount += s.Amount
		}
	}
	return extend.Emit(task, *sum)
}

func TestMapping(t *testing.T) {
	engine, sales := start(t)
	schema := extend.SchemaOf[sale]()
	firstRow := func(r arrow.Record) (arrow.Record, error) { return r.NewSlice(0, 1), nil }
	expect(t, sales.MapBatches(schema, firstRow), "[0 0][0 9][1 4][1 7][2 2][2 5]")
	expect(t, sales.MapPartitions(schema, total), "[0 10][2 35]")
	expect(t, sales.MapPartitions(schema, total).Coalesce(1), "[0 10][2 35]")
	expect(t, sales.MapGroups([]string{"shop"}, schema, total), "[0 18][1 12][2 15]")
	expect(t, sales.MapPartitions(extend.SchemaOf[int](), func(task *extend.Task, _ iter.Seq[arrow.Record]) error {
		return extend.Emit(task, task.Partition)
	}), "[0][1]")

	staff := engine.SQL("SELECT * FROM VALUES ('ada', 1L), ('bob', 2L), ('eve', 1L), ('joe', NULL) t(name, shop)")
	small := sales.Filter(expr.Col("amount").Lt(3))
	expect(t, small.MapPartitionsWithIndex(staff, []string{"shop"}, extend.SchemaOf[string](),
		func(task *extend.Task, input iter.Seq[arrow.Record]) error {
			for record := range input {
				found, err := task.Index.Lookup(record.Column(0))
				for row, matches := range found {
					for _, match := range matches {
						name := task.Index.Rows().Column(0).ValueStr(int(match))
						err = cmp.Or(err, extend.Emit(task, record.Column(1).ValueStr(row)+name))
					}
				}
				if err != nil {
					return err
				}
			}
			return nil
		}), "[1ada][1eve][2bob]")
}

func TestPartitionersAndCoalescers(t *testing.T) {
	_, sales := start(t)
	assigner := partitioner.AssignerFunc(func(keys arrow.Record, partitions []int32) error {
		for i, shop := range keys.Column(0).(*array.Int64).Int64Values() {
			partitions[i] = int32(shop)
		}
		return nil
	})
	byShop := sales.PartitionWith(partitioner.Custom(3, assigner, expr.Col("shop")))
	outer := byShop.CoalesceWith(func(n int) ([][]int, error) { return [][]int{{}, {0, n - 1}}, nil })
	if sizes := must(outer.PartitionSizes(t.Context()))(t); !slices.Equal(sizes, []int64{0, 7}) {
		t.Errorf("the partitions have %v rows", sizes)
	}
}

// shops is a source with a partition for each shop, which notes what it is asked for.
type shops struct{ asked sync.Map }

func (*shops) Schema() types.Schema { return extend.SchemaOf[sale]() }

func (s *shops) Partitions(_ context.Context, request extend.Request) (int, error) {
	for _, filter := range request.Filters {
		s.asked.Store(fmt.Sprint(request.Columns, ", ", filter.Args[0].Name, filter.Name, filter.Args[1].Value.Low), true)
	}
	return 3, nil
}

func (*shops) Read(task *extend.Task, _ extend.Request) error {
	return extend.Emit(task, sale{int64(task.Partition), 100})
}

// ledger is a sink that keeps an x for each row of each partition.
type ledger struct{ outcome string }

func (*ledger) Write(_ *extend.Task, rows iter.Seq[arrow.Record]) (receipt []byte, _ error) {
	for record := range rows {
		receipt = append(receipt, strings.Repeat("x", int(record.NumRows()))...)
	}
	return receipt, nil
}

func (l *ledger) Commit(_ context.Context, receipts [][]byte) error {
	l.outcome = fmt.Sprintf("%s", receipts)
	return nil
}

func (l *ledger) Abort(context.Context) error {
	l.outcome = "aborted"
	return nil
}

func TestSourcesAndSinks(t *testing.T) {
	engine, sales := start(t)
	source, good, bad := &shops{}, &ledger{}, &ledger{}
	expect(t, engine.FromSource(source).Filter(expr.Col("shop").Gt(0)).Select("shop"), "[1][2]")
	expect(t, engine.FromSource(source).Retain(2), "[2 100]")
	if _, ok := source.asked.Load("Shop bigint, Shop>0"); !ok {
		t.Error("the source was not told of the column and the filter")
	}
	must(0, sales.WriteTo(t.Context(), good))(t)
	err := sales.SelectExpr("1 / (amount - 8)").WriteTo(t.Context(), bad)
	if good.outcome != "[xxxxx xxxxx]" || bad.outcome != "aborted" || err == nil {
		t.Errorf("the sinks ended with %q and %q, and the error %v", good.outcome, bad.outcome, err)
	}
}

// best is a physical operator that keeps the largest sale of each shop.
type best struct{}

func (best) String() string                                  { return "best of each shop" }
func (best) Schema(input types.Schema) (types.Schema, error) { return input, nil }

func (best) Needs() extend.Needs {
	return extend.Needs{GroupBy: []string{"shop"}, OrderBy: []expr.SortKey{expr.Col("amount").Desc()}}
}

func (best) Run(task *extend.Task, input iter.Seq[arrow.Record]) error {
	if err := task.Reserve(1 << 20); err != nil {
		return err
	}
	for record := range input {
		if record.NumRows() > 0 {
			return task.Emit(record.NewSlice(0, 1))
		}
	}
	return nil
}

// maxima is a logical node that stands for a built-in aggregate.
type maxima struct{ input plan.Node }

func (m maxima) Inputs() []plan.Node                    { return []plan.Node{m.input} }
func (maxima) WithInputs(inputs ...plan.Node) plan.Node { return maxima{inputs[0]} }
func (maxima) Output() []expr.Column                    { return nil }
func (maxima) String() string                           { return "Maxima" }

func (m maxima) Analyze(analysis plan.Analysis) (plan.Node, error) {
	shop, amount := m.input.Output()[0], m.input.Output()[1]
	largest := expr.Expr{Kind: expr.KindAggregate, Name: "max", Args: []expr.Expr{amount.Ref()}, Type: amount.Type}
	most := analysis.NewColumn("most", amount.Type).Define(largest)
	return plan.Aggregate{Input: m.input, Keys: []expr.Expr{shop.Ref()}, Aggregates: []expr.Expr{most}}, nil
}

func TestNodesRulesAndOperators(t *testing.T) {
	var reported atomic.Bool
	engine, sales := start(t, frame.WithEventLog(io.Discard), frame.WithEventHandler(func(event eventlog.Event) {
		for _, step := range event.Steps {
			reported.CompareAndSwap(false, strings.Contains(step.Label, "best of each shop") && step.Rows == 3)
		}
	}), frame.WithExtensions(extend.Rule("use best", func(step plan.Node) (plan.Node, error) {
		if a, ok := step.(plan.Aggregate); ok && len(a.Aggregates) == 1 && a.Aggregates[0].Name == "most" {
			return extend.Replace(step, a.Input, best{})
		}
		return step, nil
	})))
	df := sales.Transform(func(input plan.Node) plan.Node { return maxima{input} })
	expect(t, df, "[0 9][1 7][2 8]")
	if drawn := must(df.Explain(t.Context()))(t); !strings.Contains(drawn, "Pipe best of each shop") || !reported.Load() {
		t.Errorf("the events show the operator: %t. The plan is\n%s", reported.Load(), drawn)
	}
	var records []arrow.Record
	for record, err := range engine.Table("sales").Batches(t.Context()) {
		records = append(records, must(record, err)(t))
	}
	if got := keeltest.Run[sale](t, best{}, records...); len(got) != 3 || !slices.Contains(got, sale{1, 7}) {
		t.Errorf("got %v", got)
	}
}
