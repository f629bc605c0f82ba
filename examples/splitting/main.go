// One dataset into 496, three ways
//
// A month of events is cut by day and by the first hex digit of the user. The ways differ in how many rows they read.
package main

import (
	"context"
	"fmt"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/examples/internal/notebook"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/partitioner"
)

func main() { notebook.Run(makeData, byFilter, byRetain, bySplit) }

var rowsRead []int64

// The data, with the number of each row's output.
func makeData(ctx context.Context, eng *frame.Engine) {
	events := eng.Range(0, 50_000).SelectExpr("int(id % 31) AS day", "md5(string(id)) AS user").
		WithColumn("output", eng.Expr("day * 16 + int(conv(substr(user, 1, 1), 16, 10))"))
	notebook.Must(events.Write(ctx, "events"))
}

// This counts the rows that all tasks of some work read, from files or from a shuffle.
func measure(work func(events frame.DataFrame)) {
	var rows int64
	eng := notebook.Must(frame.NewEngine(frame.WithEventHandler(func(event eventlog.Event) {
		if event.TaskReport != nil {
			rows += event.RowsIn
		}
	})))
	defer eng.Close()
	work(eng.ReadParquet("events"))
	fmt.Println(rows, "rows were read")
	rowsRead = append(rowsRead, rows)
}

// A filter for each output reads the input once for each.
func byFilter(ctx context.Context, _ *frame.Engine) {
	measure(func(events frame.DataFrame) {
		for output := range 496 {
			notebook.Must(events.Filter(expr.Col("output").Eq(output)).Count(ctx))
		}
	})
}

// Shuffle once to known partition numbers, keep the result, and retain one partition for each output.
func byRetain(ctx context.Context, _ *frame.Engine) {
	measure(func(events frame.DataFrame) {
		shuffled := events.PartitionWith(partitioner.Direct(496, expr.Col("output"))).Cache()
		for output := range 496 {
			notebook.Must(shuffled.Retain(output).Count(ctx))
		}
	})
}

// A split is the whole job in one call, with one file for each output and one commit for all.
func bySplit(ctx context.Context, _ *frame.Engine) {
	measure(func(events frame.DataFrame) {
		digit := expr.Col("user").Substr(1, 1).As("digit")
		manifest := notebook.Must(events.SplitBy("day", digit).Write(ctx, "out/{day}/{digit}"))
		first := manifest.Outputs[0]
		fmt.Printf("%d outputs; %s has %d rows in %d file\n",
			len(manifest.Outputs), first.Folder, first.Rows, len(first.Files))
	})
	notebook.Bars("rows.svg", "Rows read", rowsRead, "filter", "retain", "split")
}
