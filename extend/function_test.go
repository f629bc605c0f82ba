package extend_test

import (
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/google/uuid"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/types"
)

// mixed has nulls in each column, at different rows.
const mixed = `SELECT nullif(id % 7, 3) AS n, nullif(id % 5, 0) / 2 AS x, nullif(repeat('ab', id % 4), 'ab') AS s,
	nullif(id % 3 = 0, id % 11 = 0) AS b FROM range(200)`

func TestEachFormOfFunctionAgreesWithSQL(t *testing.T) {
	type label string
	engine, _ := start(t, frame.WithSetting("keel.test.batchRows", "16"), frame.WithExtensions(
		extend.Scalar("direct", func(n int64, s string) string { return fmt.Sprint(n, s) }),
		extend.Scalar("reflected", func(n int8, s label) (label, error) { return label(fmt.Sprint(n)) + s, nil }),
		extend.Scalar("none", func() int32 { return 7 }),
		extend.Func1("one", func(x float64) float64 { return -x }),
		extend.Func2("two", func(n *int, s sql.NullString) *int {
			if s.Valid {
				return n
			}
			return new(-1)
		}),
		extend.TryFunc3("three", func(n int, s string, b *bool) ([]string, error) {
			if b == nil {
				return nil, nil
			}
			return []string{s, fmt.Sprint(n)}, nil
		}),
		extend.Func4("four", func(n int64, x float64, s []byte, b bool) bool { return b && x < float64(int(n)+len(s)) }),
		extend.TryFunc4("four_ints", func(a, b, c, d int) (int, error) { return 1000*a + 100*b + 10*c + d, nil }),
		extend.Borrowing(extend.Func1("tail", func(s string) string { return s[len(s)/2:] })),
	))
	for own, builtIn := range map[string]string{
		"direct(n, s)":                  "concat(n, s)",
		"reflected(tinyint(n), s)":      "concat(n, s)",
		"four_ints(1, n, 3, length(s))": "1030 + 100 * n + length(s)",
		"none()":                        "7",
		"one(x)":                        "-x",
		"one(NULL)":                     "NULL",
		"two(n, s)":                     "if(s IS NULL, -1, n)",
		"three(n, s, b)":                "if(n + length(s) + int(b) IS NULL, NULL, array(s, string(n)))",
		"four(n, x, binary(s), b)":      "if(n + x + int(b) IS NULL, NULL, b AND x < n + length(nvl(s, '')))",
		"concat(tail(s), tail(s || n))": "concat(substr(s, length(s) div 2 + 1), substr(s || n, length(s || n) div 2 + 1))",
	} {
		query := fmt.Sprintf("SELECT '%s', count_if(%[1]s <=> %s) FROM (%s)", own, builtIn, mixed)
		expect(t, engine.SQL(query), fmt.Sprintf("[%s 200]", own))
	}
}

func TestATypedFunctionsErrorIsTheQuerys(t *testing.T) {
	errOdd := errors.New("it is odd")
	_, sales := start(t, frame.WithExtensions(extend.TryFunc1("half", func(n int) (int, error) {
		if n == 7 {
			return 0, errOdd
		}
		return n / 2, nil
	})))
	if err := sales.SelectExpr("half(amount)").Run(t.Context()); !errors.Is(err, errOdd) {
		t.Errorf("got the error %v", err)
	}
}

func TestArgumentsStayValidWhileTheyAreHeld(t *testing.T) {
	var held sync.Map
	engine, _ := start(t, frame.WithSetting("keel.test.poisonBatches", "true"), frame.WithExtensions(
		extend.Func3("hold", func(id int, s string, b []byte) bool { held.Store(id, []any{s, b}); return true })))
	rows := frame.FromSlice(engine, strings.Split("012345678", ""))
	must(0, rows.SelectExpr("hold(int(value), value, binary(value))").Run(t.Context()))(t)
	for id := range 9 {
		if got, _ := held.Load(id); fmt.Sprintf("%s", got) != fmt.Sprintf("[%d %[1]d]", id) {
			t.Errorf("row %d now holds %q", id, got)
		}
	}
}

func TestAPureFunctionRunsOnceForEachValueOfADictionary(t *testing.T) {
	const rows, values = 60_000, 3_000
	var calls atomic.Int64
	shout := func(city *string, mark string) (string, error) {
		calls.Add(1)
		if city == nil {
			return mark, nil
		} else if *city == "city 7" {
			return "", errors.New("a filter has removed it")
		}
		return *city + mark, nil
	}
	engine, _ := start(t, frame.WithSetting("keel.test.batchRows", "1024"),
		frame.WithExtensions(extend.Pure(extend.TryFunc2("shout", shout))))
	path := filepath.Join(t.TempDir(), "cities")
	cities := engine.RangeBy(0, rows, 1, 1).SelectExpr(fmt.Sprintf("concat('city ', nullif(id %% %d, 1)) AS city", values))
	must(cities.Write(t.Context(), path))(t)
	expect(t, engine.ReadParquet(path).Filter(expr.Col("city").IsNull().Or(expr.Col("city").Ne("city 7"))).
		SelectExpr("count_if(shout(city, '!') = concat(nvl(city, ''), '!'))"), fmt.Sprintf("[%d]", rows-rows/values))
	if got := calls.Load(); got > values {
		t.Errorf("it was called %d times for %d values", got, values)
	}
}

func TestDecimalsLoseNothing(t *testing.T) {
	ofJanuary := func(day int) time.Time { return time.Date(2020, 1, day, 0, 0, 0, 0, time.UTC) }
	same := func(d types.BigDecimal) types.BigDecimal { return d }
	engine, _ := start(t, frame.WithExtensions(
		extend.Func1("spell", types.BigDecimal.String),
		extend.Func1("same", same),
		extend.Returning(types.Decimal(12, 2), extend.Func1("money", same)),
		extend.Returning(types.Date, extend.Func1("of_january", ofJanuary)),
	))
	const wide, fine = "12345678901234567890123456789012345678", "0.12345678901234567890123456789012345678"
	expect(t, engine.SQL("SELECT spell("+wide+"), spell("+fine+"), typeof(money(1.5)), money(1.5), string(of_january(2))"),
		"["+wide+" "+fine+" decimal(12,2) 1.50 2020-01-02]")
	for _, lossy := range []string{"same(" + wide + ")", "same(" + fine + ")", "money(1.505)"} {
		if err := engine.SQL("SELECT " + lossy).Run(t.Context()); !errors.Is(err, frame.ErrExtensionFailed) {
			t.Errorf("%s gives the error %v", lossy, err)
		}
	}
}

func TestAUUIDIsReadFromTextAndFromBytes(t *testing.T) {
	engine, _ := start(t, frame.WithExtensions(extend.Func1("same", func(id uuid.UUID) uuid.UUID { return id })))
	const id = "00ff1020-3040-5060-7080-90a0b0c0d0e0"
	expect(t, engine.SQL("SELECT same(?), same(unhex(replace(?, '-'))), same(NULL)", id, id), "["+id+" "+id+" <nil>]")
}

// longest keeps the longest text whose weight is not null, and of those the greatest.
type (
	longest  struct{}
	sentence struct {
		Text   string
		Weight *int
		Skip   bool
	}
)

func (longest) Add(kept *string, s sentence) error {
	if s.Weight == nil || s.Skip {
		return nil
	}
	return longest{}.Merge(kept, s.Text)
}

func (longest) Merge(kept *string, other string) error {
	if len(other) > len(*kept) || len(other) == len(*kept) && other > *kept {
		*kept = other
	}
	return nil
}

func (longest) Result(kept string) (string, error) { return kept, nil }

func TestAnAggregateOfTextAgreesWithSQL(t *testing.T) {
	engine, _ := start(t, frame.WithSetting("keel.test.batchRows", "1024"),
		frame.WithExtensions(extend.Aggregate("longest", longest{})))
	expect(t, engine.SQL(`SELECT count(*), count_if(own = builtIn) FROM (
		SELECT longest(text, weight, skip) AS own,
			nvl(substr(max(if(weight IS NULL OR skip, NULL, concat(length(text), text))), 4), '') AS builtIn
		FROM (SELECT id % 5000 AS k, if(id % 13 = 0, NULL, repeat(md5(string(id)), 5 + id % 7)) AS text,
			nullif(id % 3, 0) AS weight, id % 11 = 0 AS skip FROM range(0, 60000, 1, 1))
		GROUP BY k)`), "[5000 5000]")
}

func TestAnActionOnTheSameEngineIsRefused(t *testing.T) {
	var engine *frame.Engine
	other, _ := start(t)
	count := func(e *frame.Engine) (int64, error) { return e.Range(0, 5).Count(t.Context()) }
	aside := func(work func() (int64, error)) (n int64, err error) {
		var running sync.WaitGroup
		running.Go(func() { n, err = work() })
		running.Wait()
		return n, err
	}
	stream := func() (int64, error) {
		for n, err := range frame.Rows[int64](t.Context(), engine.Range(0, 5)) {
			return n, err
		}
		return 0, nil
	}
	engine, sales := start(t, frame.WithThreads(1), frame.WithExtensions(
		extend.Scalar("within", func() (int64, error) { return count(engine) }),
		extend.Scalar("aside", func() (int64, error) { return aside(stream) }),
		extend.Scalar("elsewhere", func() (int64, error) { return count(other) })))
	mapped := func(work func(*extend.Task) (int64, error)) frame.DataFrame {
		return sales.MapPartitions(nil, func(task *extend.Task, _ iter.Seq[arrow.Record]) error {
			_, err := aside(func() (int64, error) { return work(task) })
			return err
		})
	}
	for i, df := range []frame.DataFrame{
		sales.SelectExpr("within()"), sales.SelectExpr("aside()"),
		mapped(func(*extend.Task) (int64, error) { return count(engine) }),
		mapped(func(task *extend.Task) (int64, error) {
			return aside(func() (int64, error) { return sales.Count(task.Context()) })
		}),
	} {
		if err := df.Run(t.Context()); !errors.Is(err, frame.ErrNestedAction) {
			t.Errorf("query %d gives the error %v", i, err)
		}
	}
	expect(t, sales.SelectExpr("sum(elsewhere())"), "[50]")
}
