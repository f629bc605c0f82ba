package organized

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/internal/table/plans"
)

// patch writes a file anew, without some of its rows and with others in their sorted places. It decodes only the row
// groups that change. It is given the rows to remove first, and then those to add, both in order.
type patch struct {
	*fileWriter
	worker *exec.Worker
	old    *fileReader
	// reading is the memory of the row group that is being decoded.
	reading *memory.Scope

	// removals has a bit for each row of the old file, and changed marks the row groups in which one is set.
	removals []uint64
	changed  []bool
	starts   []int64
	removed  plans.Tally
	copied   int64

	// rowGroup is the first that is not finished. Next is nil until it is decoded, and row counts the file's rows so far.
	rowGroup int
	next     func() (*vector.Batch, error)
	row      int64
	// kept are decoded rows that stay, of which those before at have been passed on.
	kept     *vector.Batch
	keptKeys []*vector.Vector
	at       int

	runs           *plans.Gatherer
	stay, selected *vector.Batch
	rows           []int32
	marks          []bool
}

func newPatch(w *exec.Worker, writer *fileWriter, old *fileReader, scope *memory.Scope) (p *patch, err error) {
	stored := writer.schema[:writer.stored].Types()
	p = &patch{
		fileWriter: writer,
		worker:     w,
		old:        old,
		reading:    scope.Child("reading a table's file"),
		starts:     []int64{0},
		changed:    make([]bool, len(old.note.RowGroups)),
		kept:       &vector.Batch{},
		stay:       vector.NewBatch(stored),
		selected:   vector.NewBatch(stored),
	}
	p.runs = plans.NewGatherer(scope, stored, p.encode)
	for i, note := range old.note.RowGroups {
		p.starts = append(p.starts, p.starts[i]+note.Rows)
	}
	p.removals, err = memory.AllocZeroed[uint64](scope, int(p.starts[len(p.changed)]/64+1))
	return p, err
}

func (p *patch) remove(rows []int64) {
	for _, row := range rows {
		p.removals[row/64] |= 1 << (row % 64)
		after, _ := slices.BinarySearch(p.starts, row+1)
		p.changed[after-1] = true
	}
}

// insert adds the rows of a batch that starts with the stored columns, beginning at the row from.
func (p *patch) insert(batch *vector.Batch, from int) error {
	keys, notes := p.sorting.Of(batch), p.old.note.RowGroups
	for from < batch.Len {
		to := batch.Len
		if p.rowGroup+1 < len(notes) {
			next := notes[p.rowGroup+1].Start
			to = search(from, to, func(row int) bool { return p.compareSorting(plans.TupleAt(keys, row), next) >= 0 })
		}
		if err := p.mix(batch, keys, from, to); err != nil {
			return err
		}
		from = to
		if from < batch.Len {
			if err := p.finishRowGroup(); err != nil {
				return err
			}
		}
	}
	return nil
}

// search is [sort.Search] over [from, to). It gallops, and so is quickest when the answer is near from.
func search(from, to int, passes func(int) bool) int {
	reach := 1
	for ; from+reach <= to && !passes(from+reach-1); reach *= 2 {
		from += reach
	}
	return from + sort.Search(min(reach-1, to-from), func(i int) bool { return passes(from + i) })
}

// mix passes on new rows that belong in the current row group, and the old ones that come before them.
func (p *patch) mix(batch *vector.Batch, keys []*vector.Vector, from, to int) error {
	for from < to {
		if more, err := p.decode(); err != nil {
			return err
		} else if !more {
			return p.runs.Pass(batch, from, to)
		}
		isOldFirst := func(old, added int) bool { return sortkey.Compare(p.sortingOrders, p.keptKeys, old, keys, added) <= 0 }
		end := search(p.at, p.kept.Len, func(old int) bool { return !isOldFirst(old, from) })
		if err := p.runs.Pass(p.kept, p.at, end); err != nil {
			return err
		}
		p.at = end
		if end < p.kept.Len {
			end = search(from+1, to, func(added int) bool { return isOldFirst(p.at, added) })
			if err := p.runs.Pass(batch, from, end); err != nil {
				return err
			}
			from = end
		}
	}
	return nil
}

// decode makes sure that there are kept rows to pass on, unless the row group has no more.
func (p *patch) decode() (more bool, err error) {
	if p.next == nil {
		p.row = p.starts[p.rowGroup]
		if p.next, err = p.old.Open(p.worker, p.reading, p.rowGroup, p.schema[:p.stored], p.old.readAhead); err != nil {
			return false, err
		}
	}
	for p.at == p.kept.Len {
		batch, err := p.next()
		if batch == nil {
			return false, err
		}
		p.kept, p.at = p.withoutRemoved(batch), 0
		p.keptKeys = p.sorting.Of(p.kept)
	}
	return true, nil
}

func (p *patch) withoutRemoved(batch *vector.Batch) *vector.Batch {
	p.marks = vector.Sized(p.marks, batch.Len)
	for i := range p.marks {
		row := uint64(p.row) + uint64(i)
		p.marks[i] = p.removals[row/64]>>(row%64)&1 != 0
	}
	p.row += int64(batch.Len)
	if p.rows = vector.Where(p.rows, p.marks, true); len(p.rows) == 0 {
		p.stay.Slice(batch, 0, batch.Len)
		return p.stay
	}
	p.selected.Select(batch, p.rows)
	p.removed.Add(p.hasher.Tally(p.selected))
	p.rows = vector.Where(p.rows, p.marks, false)
	p.stay.Select(batch, p.rows)
	return p.stay
}

// encode lets a row group grow by half before it ends it, so that a few inserts leave no tiny one behind.
func (p *patch) encode(batch *vector.Batch) error {
	if err := p.add(batch); err != nil || p.open.Rows < p.groupRows()*3/2 {
		return err
	}
	return p.endRowGroup()
}

func (p *patch) finishRowGroup() error {
	defer func() {
		p.reading.Reset()
		p.rowGroup++
		p.next = nil
		p.kept, p.at = &vector.Batch{}, 0
	}()
	note := p.old.note.RowGroups[p.rowGroup]
	joinsOpenRows := p.open.Rows > 0 && p.open.Rows+note.Rows <= p.groupRows()
	if p.next == nil && !p.changed[p.rowGroup] && !joinsOpenRows {
		if err := p.copyRowGroup(note); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	for {
		more, err := p.decode()
		if more {
			err = p.runs.Pass(p.kept, p.at, p.kept.Len)
			p.at = p.kept.Len
		}
		if err != nil {
			return err
		} else if !more {
			break
		}
	}
	if err := p.runs.Flush(); err != nil || p.open.Rows < p.groupRows()/2 {
		return err
	}
	return p.endRowGroup()
}

func (p *patch) copyRowGroup(note groupNote) error {
	block, err := p.old.Copy(p.writer, p.scope, p.rowGroup)
	if err == nil {
		err = p.endRowGroup()
	}
	if err != nil {
		return err
	}
	p.copied++
	return p.addRowGroup(block, note)
}

// finishRowGroups passes on all that is left of the old file.
func (p *patch) finishRowGroups() error {
	for p.rowGroup < len(p.changed) {
		if err := cmp.Or(p.worker.Err(), p.finishRowGroup()); err != nil {
			return err
		}
	}
	return nil
}
