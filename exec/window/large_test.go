package window_test

import (
	"fmt"
	"testing"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/exec/window"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/testing/exectest"
	"github.com/keel/keel/types"
)

const (
	manyRows  = 2 << 20
	wideFrame = 300_000
)

// A large table has each row's partition, its number, and the number wideFrame rows before it.
var largeColumns = []expr.Column{{ID: 0, Type: types.Long}, {ID: 1, Type: types.Long}, {ID: 2, Type: types.Long}}

func largeTable(partitionRows int64) exec.Source {
	return exectest.Generated{Count: 1, Read: func(_ int, out exec.Consumer) error {
		batch := vector.NewBatch([]types.Type{types.Long, types.Long, types.Long})
		batch.Len = vector.BatchRows
		for first := int64(0); first < manyRows; first += vector.BatchRows {
			var columns [3][]int64
			for c, column := range batch.Columns {
				column.Reset(batch.Len)
				columns[c] = vector.Values[int64](column)
			}
			for i := range int64(batch.Len) {
				columns[0][i], columns[1][i], columns[2][i] = (first+i)/partitionRows, first+i, first+i-wideFrame
			}
			if err := out.Push(batch); err != nil {
				return err
			}
		}
		return nil
	}}
}

type largeCase struct {
	name string
	call window.Call
	// want gives the result for a row, if all rows are in one partition.
	want func(row int64) int64
}

func largeCases() []largeCase {
	number := largeColumns[1].Ref()
	over := func(name string, start, end expr.Bound) window.Call {
		return window.Call{
			Call:  expr.Expr{Kind: expr.KindAggregate, Name: name, Args: []expr.Expr{number}},
			Frame: expr.Frame{Range: start.Offset.Kind == expr.KindColumn, Start: start, End: end},
		}
	}
	preceding := func(offset expr.Expr) expr.Bound { return expr.Bound{Kind: expr.Preceding, Offset: offset} }
	first, current, last := expr.Bound{}, expr.Bound{Kind: expr.CurrentRow}, expr.Bound{Kind: expr.UnboundedFollowing}
	total := func(from, to int64) int64 { return (max(from, 0) + to) * (to - max(from, 0) + 1) / 2 }
	lead := expr.Expr{Kind: expr.KindCall, Name: "lead", Args: []expr.Expr{number, literal(types.Int, wideFrame), number}}
	return []largeCase{
		{"whole sum", over("sum", first, last), func(int64) int64 { return total(0, manyRows-1) }},
		{"running sum", over("sum", first, current), func(row int64) int64 { return total(0, row) }},
		{"remaining sum", over("sum", current, last), func(row int64) int64 { return total(row, manyRows-1) }},
		{"narrow sum", over("sum", preceding(literal(types.Long, 6)), current),
			func(row int64) int64 { return total(row-6, row) }},
		{"wide range min", over("min", preceding(largeColumns[2].Ref()), current),
			func(row int64) int64 { return max(0, row-wideFrame) }},
		{"far lead", window.Call{Call: lead, IgnoreNulls: true}, func(row int64) int64 {
			return row + wideFrame*int64(vector.Bit(row+wideFrame < manyRows))
		}},
	}
}

func (c largeCase) window() *window.Window {
	return &window.Window{
		Input: largeColumns, PartitionBy: []expr.Expr{largeColumns[0].Ref()},
		OrderBy: []expr.SortKey{largeColumns[1].Ref().Asc()}, Calls: []window.Call{c.call},
	}
}

func TestPartitionOfManyTimesTheBudget(t *testing.T) {
	for _, c := range largeCases() {
		t.Run(c.name, func(t *testing.T) {
			config := settings.Default()
			config.Threads, config.MemoryLimit = 1, 10<<20
			job, row := exectest.Start(t, config), int64(0)
			exectest.Run(t, job, exectest.Sink(func(_ *exec.Worker, batch *vector.Batch) error {
				for _, got := range vector.Values[int64](batch.Columns[3].Flat()) {
					if got != c.want(row) {
						return fmt.Errorf("row %d: got %d, want %d", row, got, c.want(row))
					}
					row++
				}
				return nil
			}), largeTable(manyRows), c.window())
			if row != manyRows || job.Spilled() == 0 {
				t.Errorf("got %d rows of %d, and spilled %d bytes", row, manyRows, job.Spilled())
			}
		})
	}
}

func BenchmarkWindow(b *testing.B) {
	for _, partitionRows := range []int64{100, manyRows} {
		for _, c := range largeCases() {
			b.Run(fmt.Sprintf("%s/partitions of %d", c.name, partitionRows), func(b *testing.B) {
				job := exectest.Start(b, settings.Default())
				for b.Loop() {
					discard := exectest.Sink(func(*exec.Worker, *vector.Batch) error { return nil })
					exectest.Run(b, job, discard, largeTable(partitionRows), c.window())
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*manyRows), "ns/row")
			})
		}
	}
}
