// First steps
//
// Make some rows, store them as Parquet, and ask questions of them from Go and from SQL.
package main

import (
	"context"
	"fmt"
	"os"

	"gonum.org/v1/gonum/mat"

	"github.com/keel/keel/examples/internal/notebook"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
)

func main() { notebook.Run(store, query, inSQL, collect, mistake, elsewhere) }

// A frame is a query that has not run. An action, such as Write, runs it.
func store(ctx context.Context, eng *frame.Engine) {
	rides := eng.Range(0, 100_000).SelectExpr("id", "int(id * id % 24) AS hour", "double(id % 37) / 2 + 1 AS km")
	fmt.Println(notebook.Must(rides.Write(ctx, "rides")).Rows, "rows")
	notebook.Check(eng.ReadParquet("rides").CreateOrReplaceTempView("rides"))
}

// The verbs have Spark's names and Spark's meaning.
func query(ctx context.Context, eng *frame.Engine) {
	byHour := eng.ReadParquet("rides").
		Filter(expr.Col("km").Gt(5)).
		GroupBy("hour").
		Agg(expr.Count("*").As("rides"), expr.Max("km").As("longest")).
		OrderBy("hour")
	notebook.Check(byHour.Show(ctx))
	notebook.Bars("hours.svg", "Rides of over 5 km", notebook.Must(frame.Collect[int64](ctx, byHour.Select("rides"))),
		notebook.Must(frame.Collect[string](ctx, byHour.SelectExpr("hour || ':00'")))...)
}

// SQL gives frames too. A parameter is bound as a value, and never becomes part of the text.
func inSQL(ctx context.Context, eng *frame.Engine) {
	notebook.Check(eng.SQL("SELECT * FROM rides WHERE hour = ? ORDER BY km DESC, id", 9).Limit(3).Show(ctx))
}

// Collect fills structs by the names of their fields.
func collect(ctx context.Context, eng *frame.Engine) {
	type ride struct {
		ID int
		Km float64
	}
	fmt.Printf("%+v\n", notebook.Must(frame.Collect[ride](ctx, eng.Table("rides").OrderBy("id").Limit(2))))
}

// A mistake surfaces at the action, and names its step.
func mistake(ctx context.Context, eng *frame.Engine) {
	fmt.Println(eng.ReadParquet("rides").Select("hour", "km").OrderBy("huor").Show(ctx))
}

// A frame becomes a gonum matrix, or an HTML table. In GoNB, pass that to `gonbui.DisplayHtml`.
func elsewhere(ctx context.Context, eng *frame.Engine) {
	few := eng.Table("rides").OrderBy("id").Limit(2).Select("hour", "km")
	fmt.Println(mat.Formatted(notebook.Must(few.Matrix(ctx))))
	notebook.Check(few.Print(ctx, os.Stdout, frame.PrintHTML))
}
