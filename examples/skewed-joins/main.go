// Five ways to join skewed data, and auto
//
// One customer has 70% of the orders. Each way gives the same answer, and they differ in what their busiest task does.
package main

import (
	"context"
	"fmt"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/examples/internal/notebook"
	"github.com/keel/keel/frame"
)

func main() { notebook.Run(makeData, plain, cures, automatic) }

// Profile the key first.
func makeData(ctx context.Context, eng *frame.Engine) {
	orders := eng.RangeBy(0, 1_000_000, 1, 16).
		SelectExpr("if(id % 10 < 7, 42, id % 50000) AS customer", "id % 100 AS amount")
	notebook.Must(orders.Write(ctx, "orders"))
	notebook.Must(eng.Range(0, 60_000).SelectExpr("id AS customer", "id % 7 AS discount").Write(ctx, "customers"))
	profile := notebook.Must(eng.ReadParquet("orders").Skew(ctx, "customer"))
	fmt.Printf("key %s has %.0f%% of the rows; Gini %.2f\n", profile.Top[0].Key[0], 100*profile.Top[0].Share, profile.Gini)
}

// This runs a full outer join under some settings, and finds the busiest task in its events.
func busiest(ctx context.Context, strategy frame.JoinStrategy, settings ...frame.Option) (rows int64) {
	watch := frame.WithEventHandler(func(event eventlog.Event) {
		if event.TaskReport != nil && event.RowsJoined != nil {
			rows = max(rows, *event.RowsJoined)
		}
	})
	eng := notebook.Must(frame.NewEngine(append(settings, frame.WithThreads(4), watch)...))
	defer eng.Close()
	orders, customers := eng.ReadParquet("orders"), eng.ReadParquet("customers")
	joined := orders.Join(customers, frame.Using("customer"), frame.FullJoin, strategy)
	total := notebook.Must(frame.First[int64](ctx, joined.SelectExpr("sum(amount - discount)")))
	fmt.Printf("%-25s total %d, busiest task %d rows\n", strategy, total, rows)
	return rows
}

// A shuffle that does not split, as in Spark for a full outer join, gives one task all of the hot key.
func plain(ctx context.Context, _ *frame.Engine) {
	busiest(ctx, frame.SortMerge, frame.WithSetting("spark.sql.adaptive.skewJoin.enabled", "false"))
}

// The five cures. In Keel each of them serves every type of join. With shuffle-hash it is adaptive execution that
// splits the hot partition. Map-partitions keeps each input partition as one task.
func cures(ctx context.Context, _ *frame.Engine) {
	var rows []int64
	for _, strategy := range []frame.JoinStrategy{
		frame.Broadcast, frame.IterativeBroadcast, frame.Salted, frame.ShuffleHash, frame.BroadcastMapPartitions,
	} {
		rows = append(rows, busiest(ctx, strategy))
	}
	notebook.Bars("busiest.svg", "Rows of the busiest task", rows,
		"broadcast", "iterative", "salted", "adaptive", "map-partitions")
}

// You need choose none. Auto broadcasts a side that fits, and otherwise shuffles and splits.
func automatic(ctx context.Context, _ *frame.Engine) {
	busiest(ctx, frame.AutoStrategy)
	busiest(ctx, frame.AutoStrategy, frame.WithSetting("spark.sql.autoBroadcastJoinThreshold", "-1"))
}
