package frame_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
)

// The examples share an engine, two small frames and some helpers.

type Payment struct {
	ID      int
	Account int
	Amount  int
	Note    *string
}

type Account struct {
	Account int
	Region  string
}

var (
	ctx = context.Background()
	eng = must(frame.NewEngine(frame.WithThreads(2)))

	payments = frame.FromSlice(eng, []Payment{
		{1, 7, 10, new("rent")}, {2, 7, 30, nil}, {3, 8, 5, new("tea")}, {4, 9, 30, nil},
	}).ToDF("id", "account", "amount", "note")
	accounts = frame.FromSlice(eng, []Account{{6, "north"}, {7, "north"}, {8, "south"}}).ToDF("account", "region")
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// show prints a frame as CSV, in which null is an empty cell.
func show(df frame.DataFrame) { check(df.Print(ctx, os.Stdout, frame.PrintCSV)) }

// inScratchFolder runs an example in an empty working folder.
func inScratchFolder() (leave func()) {
	before, folder := must(os.Getwd()), must(os.MkdirTemp("", "keel-example-"))
	check(os.Chdir(folder))
	return func() { check(errors.Join(os.Chdir(before), os.RemoveAll(folder))) }
}

func Example() {
	defer inScratchFolder()()
	must(payments.Write(ctx, "payments"))
	must(accounts.Write(ctx, "accounts"))

	eng, err := frame.NewEngine(frame.WithMemoryLimit(512 << 20))
	check(err)
	defer eng.Close()

	totals := eng.ReadParquet("payments").
		Join(eng.ReadParquet("accounts"), frame.Using("account"), frame.LeftJoin).
		GroupBy("region").
		Agg(expr.Sum("amount").As("total")).
		OrderBy(expr.Col("total").Desc())
	check(totals.Show(ctx))
	// Output:
	// +------+-----+
	// |region|total|
	// +------+-----+
	// | north|   40|
	// |  NULL|   30|
	// | south|    5|
	// +------+-----+
}

func ExampleError() {
	_, err := payments.Select("id", "amount").Filter(expr.Col("amuont").Gt(0)).Limit(1).Count(ctx)
	if mistake, ok := errors.AsType[*frame.Error](err); ok {
		fmt.Println(mistake.Class)
		fmt.Println(strings.Split(err.Error(), ":")[0])
	}
	// Output:
	// UNRESOLVED_COLUMN.WITH_SUGGESTION
	// step 4, Filter
}

func ExampleEngine_Range() {
	show(eng.Range(0, 2))
	// Output:
	// id
	// 0
	// 1
}

func ExampleEngine_RangeBy() {
	show(eng.RangeBy(10, 0, -5, 1))
	// Output:
	// id
	// 10
	// 5
}

func ExampleFromSlice() {
	type Reading struct {
		Taken  time.Time `keel:"at"`
		Values []float64
	}
	readings := frame.FromSlice(eng, []Reading{{time.Unix(60, 0), []float64{1.5}}})
	show(readings.SelectExpr("minute(at) AS m", "values[0] AS v"))
	// Output:
	// m,v
	// 1,1.5
}

func ExampleEngine_FromRecords() {
	for record, err := range accounts.Limit(1).Batches(ctx) {
		check(err)
		show(eng.FromRecords(record))
	}
	// Output:
	// account,region
	// 6,north
}

func ExampleEngine_Expr() {
	show(payments.Filter(eng.Expr("note LIKE 't%'")).Select("id"))
	// Output:
	// id
	// 3
}

func ExampleDataFrame_CreateOrReplaceTempView() {
	check(payments.CreateOrReplaceTempView("payments"))
	large := eng.SQL("SELECT id, amount FROM payments WHERE amount > :least", frame.Param{Name: "least", Value: 10})
	show(large.Select("id"))
	// Output:
	// id
	// 2
	// 4
}

func ExampleCollect() {
	type Row struct {
		ID   int64
		Note *string
	}
	rows := must(frame.Collect[Row](ctx, payments.Limit(2)))
	fmt.Println(rows[0].ID, *rows[0].Note, rows[1].Note)
	fmt.Println(must(frame.Collect[string](ctx, accounts.Select("region"))))
	fmt.Println(must(frame.Collect[map[string]any](ctx, accounts.Limit(1))))
	// Output:
	// 1 rent <nil>
	// [north north south]
	// [map[account:6 region:north]]
}

func ExampleFirst() {
	fmt.Println(frame.First[int](ctx, payments.Agg(expr.Max("amount"))))
	// Output:
	// 30 <nil>
}

func ExampleRows() {
	for id, err := range frame.Rows[int](ctx, eng.Range(0, 1<<60)) {
		check(err)
		if id == 2 {
			break
		}
		fmt.Println(id)
	}
	// Output:
	// 0
	// 1
}

func ExampleDataFrame_Batches() {
	sum := int64(0)
	for record, err := range eng.Range(0, 10_000).Batches(ctx) {
		check(err)
		for _, id := range record.Column(0).(*array.Int64).Int64Values() {
			sum += id
		}
	}
	fmt.Println(sum)
	// Output:
	// 49995000
}

func ExampleDataFrame_Count() {
	fmt.Println(payments.Count(ctx))
	// Output:
	// 4 <nil>
}

func ExampleDataFrame_IsEmpty() {
	fmt.Println(payments.Filter(expr.Col("amount").Lt(0)).IsEmpty(ctx))
	// Output:
	// true <nil>
}

func ExampleDataFrame_Schema() {
	for _, field := range must(accounts.Schema(ctx)) {
		fmt.Println(field.Name, field.Type)
	}
	// Output:
	// account bigint
	// region string
}

func ExampleDataFrame_Print() {
	check(payments.Select("id", "note").Limit(2).Print(ctx, os.Stdout, frame.PrintJSONL))
	// Output:
	// {"id":1,"note":"rent"}
	// {"id":2,"note":null}
}

func ExampleDataFrame_Write() {
	defer inScratchFolder()()
	manifest := must(payments.Write(ctx, "out",
		frame.PartitionBy("account"), frame.SortBy("amount"), frame.Compression("zstd")))
	for _, output := range manifest.Outputs {
		fmt.Println(output.Folder, output.Rows)
	}
	show(eng.ReadParquet("out").Filter(expr.Col("account").Eq(8)))
	// Output:
	// out/account=7 2
	// out/account=8 1
	// out/account=9 1
	// id,amount,note,account
	// 3,5,tea,8
}

func ExampleDataFrame_SplitBy() {
	defer inScratchFolder()()
	split := payments.SplitBy("amount", expr.Col("id").Mod(2).As("odd"))
	for _, output := range must(split.Write(ctx, "out/{amount}/{odd}")).Outputs {
		fmt.Println(output.Folder, output.Rows)
	}
	// Output:
	// out/10/1 1
	// out/30/0 2
	// out/5/1 1
}

func ExampleEngine_Read() {
	defer inScratchFolder()()
	must(accounts.Write(ctx, "accounts"))
	show(eng.Read("parquet", map[string]string{"schema": "account tinyint, opened date"}, "accounts/*.parquet"))
	// Output:
	// account,opened
	// 6,
	// 7,
	// 8,
}
