package frame_test

import (
	"fmt"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
)

func ExampleDataFrame_Join() {
	joined := payments.Join(accounts, frame.Using("account"), frame.FullJoin)
	show(joined.Select("account", "id", "region").OrderBy("account", "id"))
	// Output:
	// account,id,region
	// 6,,north
	// 7,1,north
	// 7,2,north
	// 8,3,south
	// 9,4,
}

func ExampleDataFrame_Join_hotKey() {
	// The engine finds hot keys by itself. Naming them, or a strategy, never changes the rows.
	fmt.Println(payments.Join(accounts, frame.Using("account"), frame.HotKeys(7)).Count(ctx))
	fmt.Println(payments.Join(accounts, frame.Using("account"), frame.SortMerge).Count(ctx))
	// Output:
	// 3 <nil>
	// 3 <nil>
}

func ExampleDataFrame_As() {
	sameAmount := expr.Col("a.amount").Eq(expr.Col("b.amount")).And(expr.Col("a.id").Lt(expr.Col("b.id")))
	show(payments.As("a").Join(payments.As("b"), frame.On(sameAmount)).Select("a.id", "b.id"))
	// Output:
	// id,id
	// 2,4
}

func ExampleDataFrame_CrossJoin() {
	fmt.Println(payments.CrossJoin(accounts).Count(ctx))
	// Output:
	// 12 <nil>
}

func ExampleDataFrame_LateralJoin() {
	largest := payments.Filter(expr.Col("account").Eq(expr.Col("a.account"))).OrderBy(expr.Col("amount").Desc()).Limit(1)
	show(accounts.As("a").LateralJoin(largest.Select("id"), frame.LeftJoin).OrderBy("account"))
	// Output:
	// account,region,id
	// 6,north,
	// 7,north,2
	// 8,south,3
}

func ExampleDataFrame_Hint() {
	show(payments.Join(accounts.Hint("broadcast"), frame.Natural(), frame.AntiJoin).Select("id"))
	// Output:
	// id
	// 4
}

func ExampleDataFrame_Scalar() {
	mean := payments.Agg(expr.Avg("amount")).Scalar()
	show(payments.Filter(expr.Col("amount").Lt(mean)).Select("id").OrderBy("id"))
	// Output:
	// id
	// 1
	// 3
}

func ExampleDataFrame_Exists() {
	hasPaid := payments.Filter(expr.Col("account").Eq(expr.Col("a.account"))).Exists()
	show(accounts.As("a").Filter(expr.Not(hasPaid)))
	// Output:
	// account,region
	// 6,north
}

func ExampleDataFrame_Contains() {
	southern := accounts.Filter(expr.Col("region").Eq("south")).Select("account")
	show(payments.Filter(southern.Contains("account")).Select("id"))
	// Output:
	// id
	// 3
}

func ExampleDataFrame_Union() {
	show(eng.Range(0, 2).Union(eng.Range(1, 2)))
	// Output:
	// id
	// 0
	// 1
	// 1
}

func ExampleDataFrame_UnionByName() {
	show(accounts.Limit(1).UnionByName(accounts.Select("region", "account").Offset(2)))
	// Output:
	// account,region
	// 6,north
	// 8,south
}

func ExampleDataFrame_UnionByNameAllowMissing() {
	show(accounts.Limit(1).UnionByNameAllowMissing(eng.Range(0, 1)))
	// Output:
	// account,region,id
	// 6,north,
	// ,,0
}

func ExampleDataFrame_Intersect() {
	show(payments.Select("account").Intersect(accounts.Select("account")).OrderBy("account"))
	// Output:
	// account
	// 7
	// 8
}

func ExampleDataFrame_IntersectAll() {
	show(payments.Select("amount").IntersectAll(frame.FromSlice(eng, []int{30, 30, 30})))
	// Output:
	// amount
	// 30
	// 30
}

func ExampleDataFrame_Except() {
	show(payments.Select("account").Except(accounts.Select("account")))
	// Output:
	// account
	// 9
}

func ExampleDataFrame_ExceptAll() {
	show(payments.Select("account").ExceptAll(accounts.Select("account")).OrderBy("account"))
	// Output:
	// account
	// 7
	// 9
}
