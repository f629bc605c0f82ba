// A custom operator: a geofence
//
// Find each time that a vehicle enters a circle. That needs a vehicle's positions in order, and a little state.
package main

import (
	"context"
	"fmt"
	"iter"
	"math"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/examples/internal/notebook"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/types"
)

func main() { notebook.Run(drive, explain, entries) }

// An operator is a value. With exported fields it can also travel to a cluster.
type geofence struct{ X, Y, Radius float64 }

// Its rows can be plain structs.
type (
	position struct {
		Vehicle, Minute int64
		X, Y            float64
	}
	entry struct{ Vehicle, Minute int64 }
)

// It declares the columns that it gives,
func (geofence) Schema(types.Schema) (types.Schema, error) { return extend.SchemaOf[entry](), nil }

// and how it needs its rows. The planner adds the shuffle and the sort.
func (geofence) Needs() extend.Needs {
	return extend.Needs{GroupBy: []string{"vehicle"}, OrderBy: []expr.SortKey{expr.Col("minute").Asc()}}
}

// Run is then called once for each vehicle, on all cores.
func (g geofence) Run(task *extend.Task, input iter.Seq[arrow.Record]) error {
	var entries []entry
	wasInside := false
	for record := range input {
		positions, err := extend.Rows[position](record)
		if err != nil {
			return err
		}
		for _, p := range positions {
			isInside := math.Hypot(p.X-g.X, p.Y-g.Y) <= g.Radius
			if isInside && !wasInside {
				entries = append(entries, entry{p.Vehicle, p.Minute})
			}
			wasInside = isInside
		}
	}
	return extend.Emit(task, entries...)
}

// Vehicle n drives round a ring n + 1 times in 1,000 minutes, and the fence is on that ring.
func drive(ctx context.Context, eng *frame.Engine) {
	notebook.Check(eng.Exec(ctx, `CREATE TEMP VIEW positions AS
		SELECT vehicle, minute, cos(angle) AS x, sin(angle) AS y
		FROM (SELECT id % 6 AS vehicle, id DIV 6 AS minute, 2 * pi() * minute / 1000 * (vehicle + 1) AS angle
		      FROM range(6000))`))
	notebook.Check(eng.Table("positions").Pipe(geofence{X: -1, Radius: 0.1}).CreateOrReplaceTempView("entries"))
}

// The operator shows in the plan, above the steps that it asked for.
func explain(ctx context.Context, eng *frame.Engine) {
	for line := range strings.Lines(notebook.Must(eng.Table("entries").Explain(ctx))) {
		if strings.Contains(line, "Pipe") || strings.Contains(line, "Sort") {
			fmt.Print(line)
		}
	}
}

// Its rows are a frame like any other.
func entries(ctx context.Context, eng *frame.Engine) {
	laps := eng.SQL(`
		SELECT vehicle, count(*) AS entries, min(minute) AS first
		FROM entries GROUP BY vehicle ORDER BY vehicle`)
	notebook.Check(laps.Show(ctx))
	counts := notebook.Must(frame.Collect[int64](ctx, laps.Select("entries")))
	notebook.Bars("entries.svg", "Entries of each vehicle", counts)
}
