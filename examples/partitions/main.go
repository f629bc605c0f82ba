// How many partitions, and why
//
// Keel counts partitions as Spark does. Here the default parallelism is 4.
package main

import (
	"context"
	"fmt"

	"github.com/keel/keel/examples/internal/notebook"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/partitioner"
)

func main() { notebook.Run(counts, why, byHash, byRange, retain) }

// Each step has a rule.
func counts(ctx context.Context, eng *frame.Engine) {
	numbers := eng.Range(0, 1000)
	show := func(name string, df frame.DataFrame) {
		fmt.Printf("%-16s %d\n", name, notebook.Must(df.NumPartitions(ctx)))
	}
	show("a range", numbers)
	show("a union of two", numbers.Union(numbers))
	show("Repartition(7)", numbers.Repartition(7))
	show("Coalesce(20)", numbers.Coalesce(20))
	show("a small group-by", numbers.GroupBy("id").Count())
	notebook.Check(eng.Set("spark.sql.adaptive.enabled", "false"))
	show("…not adaptive", numbers.GroupBy("id").Count())
	notebook.Check(eng.Reset())
}

// Explain names the rule behind each count.
func why(ctx context.Context, eng *frame.Engine) {
	fmt.Print(notebook.Must(eng.Range(0, 1000).Repartition(7, "id").Coalesce(3).Explain(ctx)))
}

// A hash spreads keys, not rows. When the keys are few and uneven, so are the partitions.
func byHash(ctx context.Context, eng *frame.Engine) {
	notebook.Check(eng.SQL("SELECT id, int(log2(id + 1)) AS size FROM range(100000)").CreateOrReplaceTempView("items"))
	sizes := notebook.Must(eng.Table("items").Repartition(8, "size").PartitionSizes(ctx))
	fmt.Println(sizes)
	notebook.Bars("hash.svg", "Rows in each partition, by hash", sizes)
}

// Ranges of a key with many values come out even. Their bounds are values, which can be saved and used again.
func byRange(ctx context.Context, eng *frame.Engine) {
	bounds := notebook.Must(eng.Table("items").Bounds(ctx, partitioner.Range(4, expr.Col("id").Asc())))
	fmt.Println(bounds)
	sizes := notebook.Must(eng.Table("items").PartitionWith(partitioner.ByBounds(bounds)).PartitionSizes(ctx))
	notebook.Bars("range.svg", "Rows in each partition, by range", sizes)
}

// With a direct partitioner the numbers are yours, and Retain does no work for those that it leaves out.
func retain(ctx context.Context, eng *frame.Engine) {
	notebook.Check(eng.Table("items").PartitionWith(partitioner.Direct(17, expr.Col("size"))).Retain(0, 1).Show(ctx))
}
