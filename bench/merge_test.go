package main

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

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

// mergeBench is a table of accounts in files of 100,000 rows, which takes feeds from files.
type mergeBench struct {
	*testing.B
	eng  *frame.Engine
	rows int64
}

func newMergeBench(b *testing.B, rows int64) mergeBench {
	eng, err := frame.NewEngine()
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { eng.Close() })
	return mergeBench{b, eng, rows}
}

func (m mergeBench) accounts(ids frame.DataFrame, round int) frame.DataFrame {
	return ids.SelectExpr("id", fmt.Sprintf("pmod(xxhash64(id, %d), 1000000) AS balance", round),
		"concat('owner ', id % 50000) AS owner", "id % 7 AS kind",
		fmt.Sprintf("pmod(xxhash64(%d, id), 9999) / 7 AS rate", round))
}

func (m mergeBench) organize(name string, rowsPerFile int64) frame.OrganizedTable {
	path, layout := filepath.Join(folder, name), table.Layout{Key: []string{"id"}, RowsPerFile: rowsPerFile}
	if _, err := m.accounts(m.eng.Range(0, m.rows), 0).Organize(m.Context(), path, layout, frame.Overwrite()); err != nil {
		m.Fatal(err)
	}
	return m.eng.OrganizedTable(path)
}

// These say how many rounds a change's sequence is ahead of its own.
const (
	unsequenced = ""
	inOrder     = "0L"
	someLate    = "if(pmod(xxhash64(id), 100) = 0, -2L, 0L)"
)

// timeMerge writes a round's updates of some ids to a file, and returns how long their merge takes.
func (m mergeBench) timeMerge(
	target frame.OrganizedTable, ids frame.DataFrame, round int, sequence string,
) time.Duration {
	feed, how := m.accounts(ids, round).WithColumn("op", expr.Lit("U")), table.Feed{OpColumn: "op"}
	if sequence != unsequenced {
		feed = feed.SelectExpr("*", fmt.Sprintf("(%d + %s) * %d + id AS lsn", round, sequence, m.rows))
		how.SequenceColumn = "lsn"
	}
	path := filepath.Join(folder, "feed")
	written, err := feed.Write(m.Context(), path, frame.Overwrite())
	if err != nil {
		m.Fatal(err)
	}
	start := time.Now()
	result, err := target.Apply(m.Context(), m.eng.ReadParquet(path), how)
	elapsed := time.Since(start)
	if err := expect(written.Rows)(result.Updated, err); err != nil {
		m.Fatal(err)
	}
	return elapsed
}

func milliseconds(times []time.Duration) float64 { return median(times).Seconds() * 1000 }

// BenchmarkSequencedMerge gives two tables the same feeds in turn, one with a sequence and one without. Each round
// changes other keys, so what the first table remembers keeps growing.
func BenchmarkSequencedMerge(b *testing.B) {
	rows := int64(5_000_000)
	if testing.Short() {
		rows = 50_000
	}
	for _, c := range []struct {
		name, sequence string
		// A feed changes one in every few rows, of the table's last part.
		every, part int64
	}{
		{"scattered", inOrder, 100, 1}, {"clustered", inOrder, 10, 10}, {"small", inOrder, 1000, 50},
		{"scattered late", someLate, 100, 1}, {"clustered late", someLate, 10, 10}, {"small late", someLate, 1000, 50},
	} {
		b.Run(c.name, func(b *testing.B) {
			m := newMergeBench(b, rows)
			plain, sequenced := m.organize("plain", rows/50), m.organize("sequenced", rows/50)
			var without, with []time.Duration
			for round := 1; b.Loop(); round++ {
				ids := m.eng.RangeBy(rows-rows/c.part+int64(round)%c.every, rows, c.every, 1)
				without = append(without, m.timeMerge(plain, ids, round, unsequenced))
				with = append(with, m.timeMerge(sequenced, ids, round, c.sequence))
			}
			b.ReportMetric(milliseconds(without), "ms-without")
			b.ReportMetric(milliseconds(with), "ms-with")
			b.ReportMetric(milliseconds(with)/milliseconds(without), "ratio")
		})
	}
}

// BenchmarkThousandthMerge times a table's merges from the thousandth on, in turn with another's from the tenth on.
// Each has a sequence, and changes 20 keys of one file.
func BenchmarkThousandthMerge(b *testing.B) {
	const rows, rowsPerFile, changes = 1_000_000, 10_000, 20
	age := 1000
	if testing.Short() {
		age = 20
	}
	m := newMergeBench(b, rows)
	merge := func(target frame.OrganizedTable, round int) time.Duration {
		start := int64(round*37%(rows/rowsPerFile)*rowsPerFile + round%(rowsPerFile/changes))
		ids := m.eng.RangeBy(start, start/rowsPerFile*rowsPerFile+rowsPerFile, rowsPerFile/changes, 1)
		return m.timeMerge(target, ids, round, inOrder)
	}
	young, old := m.organize("young", rowsPerFile), m.organize("old", rowsPerFile)
	for round := 1; round < age; round++ {
		merge(old, round)
	}
	for round := 1; round < 10; round++ {
		merge(young, round)
	}
	var tenth, thousandth []time.Duration
	for i := 0; b.Loop(); i++ {
		tenth, thousandth = append(tenth, merge(young, 10+i)), append(thousandth, merge(old, age+i))
	}
	b.ReportMetric(milliseconds(tenth), "ms-tenth")
	b.ReportMetric(milliseconds(thousandth), "ms-thousandth")
}
