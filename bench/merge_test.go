package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

// BenchmarkSmallMerge applies ten changes to a table of 2,000 partitions and 100,000 files, whose ids grow with the
// partition. Making the table takes minutes.
func BenchmarkSmallMerge(b *testing.B) {
	const filesPerPartition, rowsPerFile, changes = 50, 10, 10
	partitions := int64(2000)
	if testing.Short() {
		partitions = 4
	}
	eng, err := frame.NewEngine()
	if err != nil {
		b.Fatal(err)
	}
	defer eng.Close()
	rows, path := partitions*filesPerPartition*rowsPerFile, filepath.Join(folder, "organized")
	accounts := func(ids frame.DataFrame, balance int) frame.DataFrame {
		day := fmt.Sprint("id DIV ", filesPerPartition*rowsPerFile, " AS day")
		return ids.SelectExpr("id", fmt.Sprint(balance, " AS balance"), day)
	}
	layout := table.Layout{Key: []string{"id"}, PartitionBy: []string{"day"}, RowsPerFile: rowsPerFile}
	made, err := accounts(eng.Range(0, rows), 0).Organize(b.Context(), path, layout, frame.Overwrite())
	if err != nil {
		b.Fatal(err)
	}
	for round := 1; b.Loop(); round++ {
		feed := accounts(eng.RangeBy(int64(round%rowsPerFile), rows, rows/changes, 1), round).WithColumn("op", expr.Lit("U"))
		result, err := eng.OrganizedTable(path).Apply(b.Context(), feed, table.Feed{OpColumn: "op"})
		if err := expect([2]int{changes, changes})([2]int{int(result.Updated), result.FilesRewritten}, err); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(made.FilesWritten), "files")
}
