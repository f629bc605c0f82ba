package operator

import (
	"math/bits"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

// share returns where the i-th of n equal parts of total begins.
func share(total uint64, i, n int) uint64 {
	high, low := bits.Mul64(total, uint64(i))
	start, _ := bits.Div64(high, low, uint64(n))
	return start
}

// Range counts Rows numbers from Start by Step, and gives each partition an equal share.
type Range struct {
	Start, Step int64
	Rows        uint64
	Partitions  int
}

const (
	rangeMorselRows = 128 << 10
	// mostRangeMorsels keeps a huge range under a limit cheap to schedule.
	mostRangeMorsels = 4 << 10
)

func (r *Range) morselsPerPartition() int {
	return 1 + int(min(r.Rows/rangeMorselRows, mostRangeMorsels))/max(r.Partitions, 1)
}

// Morsels implements [exec.Source].
func (r *Range) Morsels() []int {
	each := r.morselsPerPartition()
	partitions := make([]int, r.Partitions*each)
	for i := range partitions {
		partitions[i] = i / each
	}
	return partitions
}

// Open implements [exec.Source].
func (r *Range) Open(w *exec.Worker) (exec.Reader, error) {
	batch := vector.NewBatch([]types.Type{types.Long})
	morsels := r.Partitions * r.morselsPerPartition()
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		end := share(r.Rows, morsel+1, morsels)
		for row := share(r.Rows, morsel, morsels); row < end; row += uint64(batch.Len) {
			batch.Len = int(min(end-row, uint64(w.Job.Settings.BatchRows)))
			batch.Columns[0].Reset(batch.Len)
			values := vector.Values[int64](batch.Columns[0])
			first := r.Start + int64(row)*r.Step
			for i := range values {
				values[i] = first + int64(i)*r.Step
			}
			if err := out.Push(batch); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

// Values gives rows that the plan spells out, and each partition an equal share.
type Values struct {
	Types []types.Type
	// Columns holds Rows values for each type.
	Columns          [][]types.Value
	Rows, Partitions int
}

// Morsels implements [exec.Source].
func (v *Values) Morsels() []int {
	partitions := make([]int, v.Partitions)
	for i := range partitions {
		partitions[i] = i
	}
	return partitions
}

// Open implements [exec.Source].
func (v *Values) Open(w *exec.Worker) (exec.Reader, error) {
	batch := vector.NewBatch(v.Types)
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		for row, end := morsel*v.Rows/v.Partitions, (morsel+1)*v.Rows/v.Partitions; row < end; row += batch.Len {
			batch.Len = min(end-row, w.Job.Settings.BatchRows)
			for i, column := range v.Columns {
				batch.Columns[i] = vector.FromValues(v.Types[i], column[row:row+batch.Len]...)
			}
			if err := out.Push(batch); err != nil {
				return err
			}
		}
		return nil
	}), nil
}
