package join

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

// loader builds a table on all cores. Each partition of the store is a region of the index, and a range of the rows.
type loader struct {
	*table
	spec    *Spec
	job     *exec.Job
	scope   *memory.Scope
	store   *shuffle.Store
	regions []shuffle.Slice
	firsts  []int
	stored  []int
	// growing holds the builders of nested columns, whose size is not known ahead.
	growing []*vector.Builder
}

// load fills the table from a slice of each partition of a store that an [Exchange] routed by Keel's own hash.
func (s *Spec) load(job *exec.Job, scope *memory.Scope, t *table, store *shuffle.Store, regions []shuffle.Slice) error {
	l := &loader{table: t, spec: s, job: job, scope: scope, store: store, regions: regions, stored: s.stored(job, t.side)}
	if err := l.allocate(); err != nil {
		return err
	}
	tasks := min(len(regions), 4*job.Threads(), 1+t.rows/(16<<10))
	if slices.ContainsFunc(l.growing, func(b *vector.Builder) bool { return b != nil }) {
		tasks = 1
	}
	err := job.Compute(tasks, func(task int) error {
		return l.fill(task*len(regions)/tasks, (task+1)*len(regions)/tasks)
	})
	t.repeats, t.unique = t.index.Repeats, t.index.IsUnique()
	for _, c := range l.stored {
		t.columns[c].Seal()
	}
	return err
}

func (l *loader) allocate() error {
	sizes := list.Map(l.regions, func(region shuffle.Slice) int { return int(region.To - region.From) })
	l.rows = 0
	for _, rows := range sizes {
		l.firsts = append(l.firsts, l.rows)
		l.rows += rows
	}
	columnTypes := l.store.Types()
	l.columns = make([]*vector.Vector, len(columnTypes))
	l.growing = make([]*vector.Builder, len(columnTypes))
	for _, c := range l.stored {
		var err error
		if columnTypes[c].IsNested() {
			l.growing[c] = vector.NewBuilder(l.scope, columnTypes[c])
			l.columns[c] = l.growing[c].Vector()
		} else if l.columns[c], err = newColumn(l.scope, columnTypes[c], l.rows, l.store.HasNulls(c)); err != nil {
			return err
		}
	}
	l.noteKeys(l.spec.keyReader(l.job, l.side))
	l.conditions.reset(l.spec, l.scope)
	l.marks.scope = l.scope
	if l.spec.Sides[l.side].Keep != KeepNone {
		if err := l.marks.grow(int64(l.rows)); err != nil {
			return err
		}
	}
	return l.index.Reset(l.scope, sizes...)
}

func newColumn(scope *memory.Scope, t types.Type, rows int, nullable bool) (*vector.Vector, error) {
	column := vector.New(t)
	var nulls []bool
	if nullable {
		var err error
		if nulls, err = memory.AllocZeroed[bool](scope, rows); err != nil {
			return nil, err
		}
	}
	if column.Layout() == vector.String {
		values, err := memory.AllocZeroed[string](scope, rows)
		vector.Wrap(column, values, nulls)
		return column, err
	}
	words, err := memory.Alloc[uint64](scope, rows*column.Layout().Width()/8+1)
	if err == nil {
		column.WrapBytes(memory.Reinterpret[byte](words), rows, nulls)
	}
	return column, err
}

// fill loads and indexes the regions from from up to to.
func (l *loader) fill(from, to int) error {
	scratch := l.scope.Child("the join's hash table")
	defer scratch.Close()
	reader := l.store.NewReader(scratch)
	keys := l.spec.keyReader(l.job, l.side)
	hashes := hashList{scope: scratch}
	text := memory.Arena{Scope: l.scope}
	for region := from; region < to; region++ {
		hashes.reset()
		err := reader.Read(exec.PushFunc(func(batch *vector.Batch) error {
			if err := l.copyRows(batch, l.firsts[region]+len(hashes.hashes), &text); err != nil {
				return err
			}
			if err := hashes.add(keys.read(batch)); err != nil {
				return err
			}
			return l.job.Context().Err()
		}), l.regions[region])
		if err != nil {
			return err
		}
		l.findCollisions(l.index.Fill(region, hashes.hashes, hashes.unmatchable), hashes.hashes, l.firsts[region])
	}
	return nil
}

func (l *loader) copyRows(batch *vector.Batch, first int, text *memory.Arena) error {
	for _, c := range l.stored {
		src, dst := batch.Columns[c], l.columns[c]
		l.noteWidth(src)
		if l.growing[c] != nil {
			if err := l.growing[c].Append(src); err != nil {
				return err
			}
			continue
		}
		if dst.Nulls != nil {
			copy(dst.Nulls[first:], src.Nulls)
		}
		if dst.Layout() != vector.String {
			copy(dst.Bytes()[first*dst.Layout().Width():], src.Bytes())
			continue
		}
		if err := vector.CloneStrings(vector.Values[string](dst)[first:], vector.Values[string](src), text); err != nil {
			return err
		}
	}
	return nil
}
