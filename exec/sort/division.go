package sort

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/types"
)

// sampledPerRange makes a range of twice the size aimed at rare.
const sampledPerRange = 16

// division is how one piece is cut into ranges.
type division struct {
	piece
	// index is the piece's place among all pieces, and first the partition of its first range in the new store.
	index, first int
	keys         []Key
	cuts         *vector.Batch
	// ranges holds, for each cut, the range of the rows just before it and of those equal to it, and then the last range.
	ranges []int32
	// isolated tells, for each range, whether it holds only the rows equal to a cut.
	isolated []bool
}

// chooseCuts always makes progress: a cut is either isolated, or has a sampled row after it.
func (d *division) chooseCuts(job *exec.Job, keep *memory.Scope, ranges int64) error {
	scope := keep.Child("the sort's sample")
	defer scope.Close()
	keyTypes := list.Map(d.keys, func(key Key) types.Type { return d.store.Types()[key.Column] })
	sample := vector.NewBatchBuilder(scope, keyTypes)
	// Very wide rows get a smaller sample, so that it fits in memory.
	size := d.size()
	affordable := job.Budget() / int64(16*job.Threads()) / (size.Bytes/size.Rows + 1)
	count := max(2, min(ranges*sampledPerRange, size.Rows, affordable))
	if err := d.sample(job, scope, sample, count); err != nil {
		return err
	}
	orders := ordersOf(d.keys)
	columns := sample.Batch().Columns
	order, err := sortkey.NewSorter(scope, orders).Sort(columns, sample.Len())
	if err != nil {
		return err
	}
	equal := func(i, j int) bool {
		return sortkey.Compare(orders, columns, int(order[i]), columns, int(order[min(j, len(order)-1)])) == 0
	}
	var cuts []int32
	step := max(1, int(count/ranges))
	for i := step - 1; i < len(order)-step; i += step {
		if i >= step && equal(i-step, i) {
			continue
		}
		cuts = append(cuts, order[i])
		d.addRange(false)
		if equal(i, i+(step+1)/2) {
			d.addRange(true)
		} else {
			d.ranges = append(d.ranges, int32(len(d.isolated)-1))
		}
	}
	d.addRange(false)
	kept := vector.NewBatchBuilder(keep, keyTypes)
	d.cuts = kept.Batch()
	return kept.AppendRows(sample.Batch(), cuts)
}

func (d *division) addRange(isolated bool) {
	d.ranges = append(d.ranges, int32(len(d.isolated)))
	d.isolated = append(d.isolated, isolated)
}

// sample takes the keys of one row from each of count equal stretches of the piece.
func (d *division) sample(job *exec.Job, scope *memory.Scope, sample *vector.BatchBuilder, count int64) error {
	reader := d.store.NewReader(scope)
	defer reader.Release()
	var keys []*vector.Vector
	rest := d.Slices
	passed := int64(0)
	rows := d.size().Rows
	for i := range count {
		from, to := rows*i/count, rows*(i+1)/count
		row := from + int64(simd.Mix(uint64(i+1))%uint64(to-from))
		for ; row-passed >= rest[0].To-rest[0].From; rest = rest[1:] {
			passed += rest[0].To - rest[0].From
		}
		row += rest[0].From - passed
		reader.Start(shuffle.Slice{Partition: rest[0].Partition, From: row, To: row + 1})
		batch, err := reader.Next()
		if err != nil {
			return err
		}
		keys = flatKeys(keys, batch, d.keys)
		if err := sample.Append(&vector.Batch{Columns: keys, Len: 1}); err != nil {
			return err
		}
		if err := job.Context().Err(); err != nil {
			return err
		}
	}
	return nil
}

// router sends rows to their ranges, for one worker.
type router struct {
	division *division
	locator  *sortkey.Locator
	keys     []*vector.Vector
}

func (r *router) route(d *division, batch *vector.Batch) (_ []int32, err error) {
	if r.division != d {
		if r.locator, err = sortkey.NewLocator(ordersOf(d.keys), d.cuts.Columns, d.cuts.Len); err != nil {
			return nil, err
		}
		r.division = d
	}
	r.keys = flatKeys(r.keys, batch, d.keys)
	if err := r.locator.Locate(r.keys, batch.Len); err != nil {
		return nil, err
	}
	// High exceeds Low by one for a row that equals a cut, and otherwise equals it.
	partitions := r.locator.Low
	first := int32(d.first)
	for row, high := range r.locator.High {
		partitions[row] = first + d.ranges[partitions[row]+high]
	}
	return partitions, nil
}
