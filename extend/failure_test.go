package extend_test

import (
	"cmp"
	"errors"
	"iter"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"go.uber.org/goleak"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/types"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type run = func(*extend.Task, iter.Seq[arrow.Record]) error

func TestAFailureNamesItsExtensionAndHarmsNothing(t *testing.T) {
	errOwn := errors.New("no luck")
	engine, sales := start(t, frame.WithMemoryLimit(8<<20), frame.WithExtensions(
		extend.Scalar("crash", func(n int) int { return 1 / (n - 7) }),
		extend.Kernel("wrong", []types.Type{types.Long}, types.String, twice)))
	mapped := func(f run) frame.DataFrame { return sales.MapPartitions(extend.SchemaOf[int](), f) }
	greedy := func(task *extend.Task, _ iter.Seq[arrow.Record]) error { return task.Reserve(1 << 30) }
	totals := sales.MapGroups([]string{"shop"}, extend.SchemaOf[sale](), total)
	twiceOver := func(int) ([][]int, error) { return [][]int{{1}, {1}}, nil }
	for want, df := range map[string]frame.DataFrame{
		"the function crash panicked: runtime error: integer divide": engine.SQL("SELECT crash(amount) FROM sales"),
		"the function wrong failed: it gave the columns":             engine.SQL("SELECT wrong(amount) FROM sales"),
		"extend_test.total failed: it gave the columns":              mapped(total),
		"panicked: oops":         mapped(func(*extend.Task, iter.Seq[arrow.Record]) error { panic("oops") }),
		"failed: no luck":        mapped(func(*extend.Task, iter.Seq[arrow.Record]) error { return errOwn }),
		"over its memory budget": mapped(greedy),
		"and declared (value bigint)": mapped(func(task *extend.Task, _ iter.Seq[arrow.Record]) error {
			_ = extend.Emit(task, "an error that is ignored still counts")
			return nil
		}),
		"[DIVIDE_BY_ZERO]":                     totals.SelectExpr("1 / shop"),
		"it needs one column `store`":          sales.MapGroups([]string{"store"}, nil, total),
		"the coalescer failed: no luck":        sales.CoalesceWith(func(int) ([][]int, error) { return nil, errOwn }),
		"partition 1 is retained twice":        sales.CoalesceWith(twiceOver),
		"the source <nil> panicked":            engine.FromSource(nil),
		"the operator <nil> failed: it is nil": sales.Pipe(nil),
	} {
		_, err := frame.Collect[[]any](t.Context(), df)
		lostItsCause := strings.Contains(want, "no luck") && !errors.Is(err, errOwn)
		if err == nil || !strings.Contains(err.Error(), want) || lostItsCause {
			t.Errorf("got the error %.300v, want one with %q", err, want)
		}
		expect(t, sales.MapPartitions(extend.SchemaOf[sale](), total), "[0 10][2 35]")
	}
}

type secretive struct{}

type secret struct{ Shown, n int }

func (secretive) Add(s *secret, n int) error          { s.n += n; return nil }
func (secretive) Merge(s *secret, other secret) error { s.n += other.n; return nil }
func (secretive) Result(s secret) (int, error)        { return s.n, nil }

func TestAnEngineRefusesABadExtension(t *testing.T) {
	for want, extension := range map[string]extend.Extension{
		"of that name already":     extend.Scalar("SUM", func() int { return 0 }),
		"letters, digits":          extend.Scalar("a b", func() int { return 0 }),
		"must be a function":       extend.Scalar("f", 7),
		"chan int has no SQL type": extend.Scalar("f", func(chan int) int { return 0 }),
		"a slice of structs":       extend.TableFunction("f", func() []int { return nil }),
		"field n must be exported": extend.Aggregate("f", secretive{}),
		"is a closure":             extend.Portable(func() {}),
	} {
		if _, err := frame.NewEngine(frame.WithExtensions(extension)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

// counting passes its rows on, and counts them.
type counting struct{ rows *atomic.Int64 }

func (counting) Schema(input types.Schema) (types.Schema, error) { return input, nil }

func (c counting) Run(task *extend.Task, input iter.Seq[arrow.Record]) (err error) {
	for record := range input {
		c.rows.Add(record.NumRows() * record.NumCols())
		err = cmp.Or(err, task.Emit(record))
	}
	return err
}

type optedIn struct{ counting }

func (optedIn) Reads() []string { return []string{"amount"} }
func (optedIn) Keeps() []string { return []string{"amount"} }

func TestAnOperatorIsOpaqueUntilItOptsIn(t *testing.T) {
	_, sales := start(t)
	c := counting{new(atomic.Int64)}
	for cells, operator := range map[int64]extend.Operator{20: c, 2: optedIn{c}} {
		expect(t, sales.Pipe(operator).Filter(expr.Col("amount").Gt(7)).Select("amount"), "[8][9]")
		if got := c.rows.Swap(0); got != cells {
			t.Errorf("%T saw %d values, want %d", operator, got, cells)
		}
	}
}
