package aggregate

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/sort/mergesort"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/types"
)

// One group may have more states than fit in memory, as under the median of a whole table, and no hash can divide it.
// Each call that keeps rows then has the entries of its states copied to a store, which can spill. The calls take turns
// to finish, by passes over their entries and an external sort.

// mergeLarge is merge for the states of one group.
func (m *merger) mergeLarge(reader *shuffle.Reader, states shuffle.Slice, out exec.Consumer) error {
	// Calls whose entries are alike share a store, and so its buffers.
	var stores []*entryStore
	for i, call := range m.calls {
		if call.Bag == nil || call.Bag.FinishLarge == nil {
			continue
		}
		alike := slices.IndexFunc(stores, func(s *entryStore) bool {
			return slices.EqualFunc(s.Types(), call.Bag.Columns, types.Type.Equal)
		})
		if alike < 0 {
			options := shuffle.Options{Purpose: "a large group's values", Unordered: true, Owner: m.worker.Memory}
			store := shuffle.New(m.job, call.Bag.Columns, len(m.calls), options)
			defer store.Close()
			alike = len(stores)
			stores = append(stores, &entryStore{store, store.NewWriter(nil), vector.NewBatch(call.Bag.Columns)})
		}
		m.accumulators[i] = &largeBag{Bag: call.Bag, worker: m.worker, scope: m.scope, store: stores[alike], partition: i}
	}
	return m.merge(reader, []shuffle.Slice{states}, out)
}

// entryStore has a partition for each call.
type entryStore struct {
	*shuffle.Store
	// writer is nil once the store is sealed.
	writer *shuffle.Writer
	piece  *vector.Batch
}

func (s *entryStore) seal() error {
	if s.writer == nil {
		return nil
	}
	err := s.writer.Finish()
	s.Seal()
	s.writer = nil
	return err
}

// largeBag is the final accumulator of one call, for one group.
type largeBag struct {
	*function.Bag
	worker    *exec.Worker
	scope     *memory.Scope
	store     *entryStore
	partition int
}

func (*largeBag) Grow(int) error { return nil }

func (b *largeBag) Update(_ []int32, args []*vector.Vector, n int) error {
	states, piece := args[0], b.store.piece
	entries := &vector.Batch{Columns: states.Children[0].Children}
	for row, span := range vector.Values[vector.Span](states)[:n] {
		for from, end := int(span.Start), int(span.Start+span.Len); from < end && !states.IsNull(row); from += piece.Len {
			rows := vector.RowsWithin(entries.Columns, from, min(from+vector.BatchRows, end), vector.BatchBytes)
			piece.View(entries, from, from+rows)
			if err := b.store.writer.WriteTo(piece, b.partition); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *largeBag) Emit(out *vector.Vector, _, _ int) error {
	if err := b.store.seal(); err != nil {
		return err
	}
	sorter := mergesort.New(b.worker, b.Columns, b.FirstKey, b.Orders)
	defer sorter.Close()
	out.Reset(1)
	return b.FinishLarge(b.scope, out, b.scan, sorter.Sorting(b.scan))
}

func (b *largeBag) scan(visit func(*vector.Batch) error) error {
	scope := b.scope.Child("a large group's values")
	defer scope.Close()
	return b.store.NewReader(scope).Read(exec.PushFunc(func(entries *vector.Batch) error {
		if err := b.worker.Err(); err != nil {
			return err
		}
		return visit(entries)
	}), b.store.Whole(b.partition))
}
