package expr_test

import (
	"context"
	"log"
	"os"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
)

// show prints columns of two orders as CSV.
func show(columns ...any) {
	eng, err := frame.NewEngine()
	if err != nil {
		log.Fatal(err)
	}
	defer eng.Close()
	orders := eng.SQL(`SELECT * FROM VALUES
		(' ada lovelace', DATE'2024-01-31', 14, array(5, 20, 12), NULL),
		('ALAN TURING ', DATE'2024-12-20', 30, array(8), 'gift-0042') AS t(customer, placed, terms, prices, note)`)
	if err := orders.Select(columns...).Print(context.Background(), os.Stdout, frame.PrintCSV); err != nil {
		log.Print(err)
	}
}

func Example() {
	show(
		expr.InitCap(expr.Trim("customer")).As("name"),
		expr.DateFormat("placed", "MMM yyyy").As("month"),
		expr.RegexpExtract("note", `-(\d+)`, 1).As("voucher"),
	)
	// Output:
	// name,month,voucher
	// Ada Lovelace,Jan 2024,
	// Alan Turing,Dec 2024,0042
}

// The number of days is a constant or an expression.
func ExampleDateAdd() {
	show(expr.DateAdd("placed", 1).As("sent"), expr.DateAdd("placed", expr.Col("terms")).As("due"))
	// Output:
	// sent,due
	// 2024-02-01,2024-02-14
	// 2024-12-21,2025-01-19
}

// A string could be text here as well as a name, so the compiler asks for Lit or Col.
func ExampleNvl() {
	show(expr.Nvl("note", expr.Lit("none")).As("note"))
	// Output:
	// note
	// none
	// gift-0042
}

func ExampleAggregate() {
	dear := expr.Filter("prices", func(price expr.Expr) expr.Expr { return price.Ge(10) })
	show(expr.Aggregate(dear, expr.Lit(0), func(total, price expr.Expr) expr.Expr { return total.Add(price) }).As("total"))
	// Output:
	// total
	// 32
	// 0
}
