package frame_test

import (
	"fmt"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/partitioner"
)

func ExampleDataFrame_Repartition() {
	fmt.Println(eng.RangeBy(0, 9, 1, 1).Repartition(3).PartitionSizes(ctx))
	// Output:
	// [3 3 3] <nil>
}

func ExampleDataFrame_RepartitionByRange() {
	show(eng.Range(0, 4).RepartitionByRange(2, expr.Col("id").Desc()).Retain(0).OrderBy("id"))
	// Output:
	// id
	// 2
	// 3
}

func ExampleDataFrame_PartitionWith() {
	fmt.Println(payments.PartitionWith(partitioner.Direct(3, expr.Col("account").Sub(7))).PartitionSizes(ctx))
	// Output:
	// [2 1 1] <nil>
}

func ExampleDataFrame_Coalesce() {
	fmt.Println(eng.RangeBy(0, 100, 1, 10).Coalesce(2).NumPartitions(ctx))
	// Output:
	// 2 <nil>
}

func ExampleDataFrame_Retain() {
	show(eng.RangeBy(0, 4, 1, 4).Retain(3, 1))
	// Output:
	// id
	// 3
	// 1
}

func ExampleDataFrame_SortWithinPartitions() {
	show(eng.RangeBy(0, 4, 1, 2).SortWithinPartitions(expr.Col("id").Desc()))
	// Output:
	// id
	// 1
	// 0
	// 3
	// 2
}

func ExampleDataFrame_Cache() {
	totals := payments.GroupBy("account").Agg(expr.Sum("amount").As("total")).Cache()
	defer totals.Unpersist()
	fmt.Println(totals.Count(ctx))
	show(totals.Agg(expr.Max("total")))
	// Output:
	// 3 <nil>
	// max(total)
	// 40
}

func ExampleDataFrame_ExplainExtended() {
	for line := range strings.Lines(must(payments.Filter(expr.Col("id").Eq(1)).ExplainExtended(ctx))) {
		if strings.HasPrefix(line, "==") {
			fmt.Print(line)
		}
	}
	// Output:
	// == Analyzed Logical Plan ==
	// == Optimized Logical Plan ==
	// == Physical Plan ==
}
