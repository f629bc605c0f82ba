package asof_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/examples/asof"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/keeltest"
)

type (
	trade struct {
		Symbol *string
		At     *int64
		ID     int
	}
	quote struct {
		Symbol *string
		At     *int64
		Price  string
	}
	priced struct {
		ID    int
		Price *string
	}
)

var bySymbol = asof.Join{By: []string{"symbol"}, On: "at"}

func newEngine(t *testing.T, options ...frame.Option) *frame.Engine {
	t.Helper()
	engine, err := frame.NewEngine(options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

// randomRows has one hot symbol, symbols that only one side has, ties and nulls.
func randomRows(seed uint64, trades, quotes int) (left []trade, right []quote) {
	random := rand.New(rand.NewPCG(seed, 0))
	draw := func(prefix string) (symbol *string, at *int64) {
		switch n := random.IntN(40); {
		case n < 24:
			symbol = new("hot")
		case n < 36:
			symbol = new(fmt.Sprint(random.IntN(20)))
		case n < 39:
			symbol = new(fmt.Sprint(prefix, random.IntN(20)))
		}
		if random.IntN(20) > 0 {
			at = new(random.Int64N(int64(quotes/2+1)) - 5)
		}
		return symbol, at
	}
	for id := range trades {
		symbol, at := draw("left")
		left = append(left, trade{symbol, at, id})
	}
	for id := range quotes {
		symbol, at := draw("right")
		right = append(right, quote{symbol, at, fmt.Sprint("price ", id)})
	}
	return left, right
}

func expectNestedLoop(t *testing.T, got []priced, trades []trade, quotes []quote) {
	t.Helper()
	if len(got) != len(trades) {
		t.Fatalf("got %d rows for %d trades", len(got), len(trades))
	}
	slices.SortFunc(got, func(a, b priced) int { return a.ID - b.ID })
	for id, trade := range trades {
		var best *quote
		for i, q := range quotes {
			matches := trade.Symbol != nil && q.Symbol != nil && *trade.Symbol == *q.Symbol &&
				trade.At != nil && q.At != nil && *q.At <= *trade.At
			if matches && (best == nil || *q.At >= *best.At) {
				best = &quotes[i]
			}
		}
		if row := got[id]; row.ID != id || (row.Price == nil) != (best == nil) || best != nil && *row.Price != best.Price {
			t.Fatalf("trade %d got %+v, want the quote %+v", id, row, best)
		}
	}
}

func TestAgainstANestedLoop(t *testing.T) {
	for seed, size := range [][2]int{{0, 5}, {5, 0}, {1, 1}, {400, 300}} {
		trades, quotes := randomRows(uint64(seed), size[0], size[1])
		got := keeltest.Query[priced](t, func(engine *frame.Engine) frame.DataFrame {
			return frame.FromSlice(engine, trades).Apply(bySymbol, frame.FromSlice(engine, quotes))
		})
		expectNestedLoop(t, got, trades, quotes)
	}
}

func TestInChunksAndOnACluster(t *testing.T) {
	small := []frame.Option{frame.WithMemoryLimit(16 << 20), frame.WithThreads(4)}
	portable := frame.WithExtensions(extend.Portable(asof.Join{}))
	trades, quotes := randomRows(9, 2_000, 20_000)
	for _, options := range [][]frame.Option{small, {portable, frame.WithCluster(cluster.InProcess(portable))}} {
		engine := newEngine(t, options...)
		got, err := frame.Collect[priced](t.Context(),
			frame.FromSlice(engine, trades).Apply(bySymbol, frame.FromSlice(engine, quotes)))
		if err != nil {
			t.Fatal(err)
		}
		expectNestedLoop(t, got, trades, quotes)
	}
}

func TestThePlannerUsesWhatItKeeps(t *testing.T) {
	engine := newEngine(t)
	trades, quotes := randomRows(1, 10, 10)
	drawn, err := frame.FromSlice(engine, trades).Apply(bySymbol, frame.FromSlice(engine, quotes)).
		Filter(expr.Col("id").Gt(3)).SelectExpr("rank() OVER (PARTITION BY symbol ORDER BY price)").Explain(t.Context())
	_, beneath, _ := strings.Cut(drawn, "as-of join by symbol on at")
	if err != nil || strings.Count(strings.ToLower(drawn), "exchange") != 2 || !strings.Contains(beneath, "Filter") {
		t.Errorf("want an exchange for each side only, and the filter beneath the join; got %v and\n%s", err, drawn)
	}
}

// Seven rows in eight have one key. Each side holds five times the budget.
func TestAHotKeyAtTenTimesTheBudget(t *testing.T) {
	const budget, rowBytes = 32 << 20, 3*8 + 40
	const rows = 5 * budget / rowBytes
	var mu sync.Mutex
	var spilled, mostMemory int64
	var joinedByTask []int64
	var lastStage int64
	engine := newEngine(t, frame.WithMemoryLimit(budget), frame.WithThreads(2),
		frame.WithEventHandler(func(event eventlog.Event) {
			mu.Lock()
			defer mu.Unlock()
			if event.Event == "stage_start" && strings.Contains(fmt.Sprint(event.Steps), "as-of join by") {
				lastStage = event.Stage
			}
			if task := event.TaskReport; task != nil {
				spilled, mostMemory = spilled+task.SpilledBytes, max(mostMemory, task.MemoryBytes)
				if event.Stage == lastStage {
					joinedByTask = append(joinedByTask, task.RowsIn)
				}
			}
		}))
	// Row n of each side has the same key, and trade n comes between quote n and any later one.
	const symbol = "if(id % 8 = 0, id % 1000, -1) AS symbol"
	trades := engine.Range(0, rows).SelectExpr(symbol, "2 * id + 1 AS at", "id", "lpad(id, 40, 't') AS note")
	quotes := engine.Range(0, rows).SelectExpr(symbol, "2 * id AS at", "id AS price", "lpad(id, 40, 't') AS remark")
	type counts struct{ Rows, Right int64 }
	got, err := frame.First[counts](t.Context(), trades.Apply(bySymbol, quotes).
		SelectExpr("count(*) AS rows", "count_if(price = id AND remark = note) AS right"))
	if err != nil || got != (counts{rows, rows}) {
		t.Fatalf("got %+v and %v, want %d rows that all match", got, err, rows)
	}
	if spilled == 0 || mostMemory > budget || slices.Max(joinedByTask) > rows/20 {
		t.Errorf("it spilled %d bytes and took %d, and its largest task had %d rows",
			spilled, mostMemory, slices.Max(joinedByTask))
	}
}

func TestAColumnThatBothSidesHave(t *testing.T) {
	engine := newEngine(t)
	side := func(price int) frame.DataFrame {
		return engine.SQL("SELECT 'OAK' AS symbol, 1L AS at, ? AS price", price)
	}
	type prices struct{ Price, PriceRight int }
	if got, err := frame.First[prices](t.Context(), side(3).Apply(bySymbol, side(4))); got != (prices{3, 4}) {
		t.Errorf("got %v and %v", got, err)
	}
}
