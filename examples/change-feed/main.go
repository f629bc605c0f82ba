// A day's changes into an organized table
//
// A copy of a database table gets a feed that touches a few hundred of its rows.
package main

import (
	"context"
	"fmt"

	"github.com/keel/keel/examples/internal/notebook"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

func main() { notebook.Run(organize, makeFeed, merge, refuse, compare, undo) }

// Lay the table out once: a folder for each year, and ranges of the key within it.
func organize(ctx context.Context, eng *frame.Engine) {
	source := eng.Range(0, 400_000).SelectExpr("id", "id % 1000 AS balance", "int(2022 + id / 100000) AS year")
	notebook.Check(source.CreateOrReplaceTempView("source"))
	layout := table.Layout{Key: []string{"id"}, PartitionBy: []string{"year"}, RowsPerFile: 10_000}
	notebook.Must(eng.Table("source").Organize(ctx, "accounts", layout))
	notebook.Check(eng.OrganizedTable("accounts").Files().GroupBy("partition.year").Count().OrderBy("year").Show(ctx))
}

// Recent accounts change most, one old account is closed, and a new year begins.
func makeFeed(ctx context.Context, eng *frame.Engine) {
	notebook.Check(eng.Exec(ctx, `CREATE TEMP VIEW changes AS
		SELECT id, balance + 1 AS balance, year, 'U' AS op FROM source WHERE id >= 399500
		UNION ALL VALUES (17, NULL, NULL, 'D'), (400000, 0, 2026, 'I')`))
}

// The map leads from each key to its file, and no other file is opened. The batch ID makes a second run harmless.
func merge(ctx context.Context, eng *frame.Engine) {
	accounts, feed := eng.OrganizedTable("accounts"), table.Feed{OpColumn: "op", BatchID: "2026-01-01"}
	r := notebook.Must(accounts.Apply(ctx, eng.Table("changes"), feed))
	fmt.Printf("inserted %d, updated %d, deleted %d; created %s\n", r.Inserted, r.Updated, r.Deleted, r.PartitionsCreated)
	fmt.Println("replayed:", notebook.Must(accounts.Apply(ctx, eng.Table("changes"), feed)).Replayed)
	notebook.Bars("files.svg", "Files", []int64{int64(r.FilesKept), int64(r.FilesRewritten)}, "kept", "rewritten")
}

// Without the ID, the checks notice that the feed no longer fits.
func refuse(ctx context.Context, eng *frame.Engine) {
	_, err := eng.OrganizedTable("accounts").Apply(ctx, eng.Table("changes"), table.Feed{OpColumn: "op"})
	fmt.Println(err)
}

// Checksums tell where the table differs from a source, here the one from before the feed.
func compare(ctx context.Context, eng *frame.Engine) {
	check := table.Check{LastMerge: true}
	report := notebook.Must(eng.OrganizedTable("accounts").VerifyAgainst(ctx, eng.Table("source"), check))
	for _, problem := range report.Problems {
		fmt.Printf("%.110s\n", problem)
	}
}

// A restore takes the change back.
func undo(ctx context.Context, eng *frame.Engine) {
	accounts := eng.OrganizedTable("accounts")
	notebook.Must(accounts.Restore(ctx, 1))
	fmt.Println(len(notebook.Must(accounts.VerifyAgainst(ctx, eng.Table("source"), table.Check{})).Problems), "problems")
}
