package frame_test

import (
	"fmt"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/types"
)

func ExampleDataFrame_Select() {
	show(payments.Select("id", expr.Col("amount").Div(4).Cast(types.Decimal(4, 2)).As("quarter")).Limit(2))
	// Output:
	// id,quarter
	// 1,2.50
	// 2,7.50
}

func ExampleDataFrame_Select_explode() {
	stock := frame.FromSlice(eng, []map[string]int{{"tea": 3}})
	show(stock.Select(expr.Explode("value").AsColumns("item", "count")))
	// Output:
	// item,count
	// tea,3
}

func ExampleDataFrame_SelectExpr() {
	show(accounts.SelectExpr("upper(region)", "account * 2 AS twice").Limit(1))
	// Output:
	// upper(region),twice
	// NORTH,12
}

func ExampleDataFrame_WithColumn() {
	age := expr.When(expr.Col("account").Gt(6), "new").Otherwise("old")
	show(accounts.WithColumn("age", age))
	// Output:
	// account,region,age
	// 6,north,old
	// 7,north,new
	// 8,south,new
}

func ExampleDataFrame_WithColumn_window() {
	soFar := expr.PartitionBy("account").OrderedBy("id").RowsBetween(expr.UnboundedPreceding, expr.CurrentRow)
	show(payments.WithColumn("balance", expr.Sum("amount").Over(soFar)).OrderBy("id").Select("id", "balance"))
	// Output:
	// id,balance
	// 1,10
	// 2,40
	// 3,5
	// 4,30
}

func ExampleDataFrame_WithColumnRenamed() {
	show(accounts.WithColumnRenamed("account", "id").Limit(1))
	// Output:
	// id,region
	// 6,north
}

func ExampleDataFrame_Drop() {
	show(payments.Drop("note", "account").Limit(1))
	// Output:
	// id,amount
	// 1,10
}

func ExampleDataFrame_ToDF() {
	show(accounts.ToDF("a", "b").Limit(1))
	// Output:
	// a,b
	// 6,north
}

func ExampleDataFrame_Filter() {
	wanted := []int{7, 9}
	show(payments.Filter(expr.Col("account").In(wanted).And(expr.Col("note").IsNull())).Select("id"))
	// Output:
	// id
	// 2
	// 4
}

func ExampleDataFrame_OrderBy() {
	show(payments.OrderBy(expr.Col("amount").Desc(), "id").Select("id"))
	// Output:
	// id
	// 2
	// 4
	// 1
	// 3
}

func ExampleDataFrame_Limit() {
	show(eng.Range(0, 100).Limit(2))
	// Output:
	// id
	// 0
	// 1
}

func ExampleDataFrame_Offset() {
	show(eng.Range(0, 100).Offset(98))
	// Output:
	// id
	// 98
	// 99
}

func ExampleDataFrame_Distinct() {
	show(accounts.Select("region").Distinct().OrderBy("region"))
	// Output:
	// region
	// north
	// south
}

func ExampleDataFrame_DropDuplicates() {
	fmt.Println(payments.DropDuplicates("account").Count(ctx))
	// Output:
	// 3 <nil>
}

func ExampleDataFrame_Sample() {
	kept := must(eng.Range(0, 100_000).Sample(0.1, 42).Count(ctx))
	fmt.Println(9_500 < kept && kept < 10_500)
	// Output:
	// true
}

func ExampleDataFrame_FillNa() {
	show(payments.FillNa("none").Select("note"))
	// Output:
	// note
	// rent
	// none
	// tea
	// none
}

func ExampleDataFrame_DropNa() {
	show(payments.DropNa().Select("id"))
	// Output:
	// id
	// 1
	// 3
}

func ExampleDataFrame_Describe() {
	show(accounts.Describe())
	// Output:
	// summary,account,region
	// count,3,3
	// mean,7.0,
	// stddev,1.0,
	// min,6,north
	// max,8,south
}

func ExampleDataFrame_Agg() {
	show(payments.Agg(expr.CountDistinct("account").As("accounts"), expr.Avg("amount")))
	// Output:
	// accounts,avg(amount)
	// 3,18.75
}

func ExampleDataFrame_GroupBy() {
	noted := expr.Sum("amount").Filter(expr.Col("note").IsNotNull())
	show(payments.GroupBy("account").Agg(expr.Sum("amount").As("total"), noted.As("noted")).OrderBy("account"))
	// Output:
	// account,total,noted
	// 7,40,10
	// 8,5,5
	// 9,30,
}

func ExampleGrouped_Count() {
	show(accounts.GroupBy("region").Count().OrderBy("region"))
	// Output:
	// region,count
	// north,2
	// south,1
}

func ExampleDataFrame_Rollup() {
	counts := accounts.Rollup("region").Agg(expr.Count("*").As("accounts"), expr.Grouping("region").As("is_total"))
	show(counts.OrderBy("region"))
	// Output:
	// region,accounts,is_total
	// ,3,1
	// north,2,0
	// south,1,0
}

func ExampleDataFrame_Cube() {
	north := accounts.Filter(expr.Col("region").Eq("north"))
	show(north.Cube("region", "account").Count().OrderBy("region", "account"))
	// Output:
	// region,account,count
	// ,,2
	// ,6,1
	// ,7,1
	// north,,2
	// north,6,1
	// north,7,1
}

func ExampleDataFrame_GroupingSets() {
	show(accounts.GroupingSets([]any{"region"}, []any{}).Count().OrderBy("region"))
	// Output:
	// region,count
	// ,3
	// north,2
	// south,1
}

func ExampleGrouped_Pivot() {
	show(payments.GroupBy("amount").Pivot("account", 7, expr.Lit(9).As("nine")).Agg(expr.Max("id")).OrderBy("amount"))
	show(accounts.GroupBy().Pivot("region").Count())
	// Output:
	// amount,"7",nine
	// 5,,
	// 10,1,
	// 30,2,4
	// north,south
	// 2,1
}

func ExampleDataFrame_Unpivot() {
	show(payments.Limit(1).Unpivot([]string{"id"}, "measure", "value", "account", "amount"))
	// Output:
	// id,measure,value
	// 1,account,7
	// 1,amount,10
}
