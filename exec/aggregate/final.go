package aggregate

import (
	"cmp"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/kernel"
)

const (
	// Small partitions share a task up to taskBytes of table, which stays in the cache.
	taskBytes = 2 << 20
	// A partition that would not fit in memory is cut into this many.
	fanOut = 64
	// Keys that so many rounds of cutting have not parted have the same hash.
	mostRounds = 8
	// usualSwelling is the memory that merging takes for each byte of states, with the slack of growing.
	usualSwelling = 3
)

// tableBytes bounds the memory that merging the states takes.
func tableBytes(states shuffle.Size, swelling int64) int64 {
	return swelling*states.Bytes + 96*states.Rows
}

// Final returns the source of the second stage, over the sealed store of states. It reads each state once. Partition p
// of the store is seen as numbers[p].
func (s Spec) Final(store *shuffle.Store, numbers []int) exec.Source {
	f := &finalSource{Spec: s, store: store}
	var filled shuffle.Size
	for partition, size := range store.Sizes() {
		if size.Rows == 0 && len(s.Keys) > 0 {
			continue
		}
		filled = filled.Plus(size)
		n := len(f.morsels)
		if n == 0 || f.morsels[n-1].Partition != numbers[partition] || tableBytes(filled, usualSwelling) > taskBytes {
			f.morsels = append(f.morsels, shuffle.Morsel{Partition: numbers[partition]})
			filled = size
		}
		last := &f.morsels[len(f.morsels)-1]
		last.Slices = append(last.Slices, store.Whole(partition))
	}
	return f
}

type finalSource struct {
	Spec
	store   *shuffle.Store
	morsels []shuffle.Morsel
}

func (f *finalSource) Morsels() []int { return shuffle.PartitionsOf(f.morsels) }

func (f *finalSource) Open(w *exec.Worker) (exec.Reader, error) {
	calls, err := f.bind(w.Job)
	if err != nil {
		return nil, err
	}
	m := &merger{worker: w, calls: calls, swelling: usualSwelling, limit: w.Job.Budget() / int64(2*w.Job.Threads()),
		table: newTable(w, typesOf(f.Keys), typesOf(slices.Concat(f.Keys, f.Calls)),
			calls, func(c function.BoundAggregate) newAccumulator { return c.NewFinal })}
	for _, call := range calls {
		if call.Bag != nil {
			m.swelling = max(m.swelling, call.Bag.Swelling)
		}
	}
	if w.Job.Settings.ForceSpill {
		m.limit = 16 << 10
	}
	reader := f.store.NewReader(w.Memory)
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		parts := f.morsels[morsel].Slices
		switch {
		case len(parts) > 1 || m.fits(f.store.Sizes()[parts[0].Partition]):
			return m.merge(reader, parts, out)
		case len(f.Keys) == 0:
			return m.mergeLarge(reader, parts[0], out)
		}
		return m.divide(f.store, reader, parts[0], 1, out)
	}), nil
}

// merger turns states into results, for one worker.
type merger struct {
	*table
	worker          *exec.Worker
	calls           []function.BoundAggregate
	limit, swelling int64
	// groupsPerState is what the last merge found. It sizes the next one's table, which then need not grow.
	groupsPerState float64
}

func (m *merger) fits(states shuffle.Size) bool { return tableBytes(states, m.swelling) <= m.limit }

func (m *merger) merge(reader *shuffle.Reader, parts []shuffle.Slice, out exec.Consumer) error {
	var states float64
	for _, part := range parts {
		states += float64(part.To - part.From)
	}
	var err error
	if m.groups == nil {
		err = m.grow(1)
	} else {
		err = m.groups.Reserve(int(min(states*m.groupsPerState, float64(m.limit/256))))
	}
	if err != nil {
		return err
	}
	if err := reader.Read(m, parts...); err != nil {
		return err
	}
	m.groupsPerState = float64(m.len) / max(states, 1)
	for _, key := range m.keys() {
		dropZeroSigns(key)
	}
	defer m.reset()
	return m.emit(m.keys(), m.out.Columns, out.Push)
}

func (m *merger) Push(states *vector.Batch) error {
	if err := m.worker.Err(); err != nil {
		return err
	}
	keys := len(m.keyTypes)
	groups, err := m.assign(states.Columns[:keys], states.Len)
	for i := 0; err == nil && i < len(m.accumulators); i++ {
		err = m.accumulators[i].Update(groups, states.Columns[keys+i:keys+i+1], states.Len)
	}
	return err
}

// divide merges a partition that might not fit in memory, by repartitioning it with another hash first.
func (m *merger) divide(
	store *shuffle.Store, reader *shuffle.Reader, whole shuffle.Slice, round int, out exec.Consumer,
) error {
	options := shuffle.Options{Purpose: "an aggregate's states", Owner: m.worker.Memory}
	parts := shuffle.New(m.job, store.Types(), fanOut, options)
	defer parts.Close()
	writer := parts.NewWriter(nil)
	route := shuffle.ByHash(m.job, len(m.keyTypes), fanOut, round)
	err := reader.Read(exec.PushFunc(func(states *vector.Batch) error {
		if err := m.worker.Err(); err != nil {
			return err
		}
		numbers, err := route(states)
		if err != nil {
			return err
		}
		return writer.Write(states, numbers)
	}), whole)
	if err == nil {
		err = writer.Finish()
	}
	if err != nil {
		return err
	}
	parts.Seal()
	scope := m.worker.Memory.Child("an aggregate's states")
	defer scope.Close()
	reader = parts.NewReader(scope)
	for part := range fanOut {
		if err := m.mergePart(parts, reader, parts.Whole(part), round, out); err != nil {
			return err
		}
	}
	return nil
}

// mergePart merges a partition that a round of dividing has made.
func (m *merger) mergePart(
	store *shuffle.Store, reader *shuffle.Reader, part shuffle.Slice, round int, out exec.Consumer,
) error {
	if part.To == 0 {
		return nil
	}
	if m.fits(store.Sizes()[part.Partition]) || round == mostRounds {
		return m.merge(reader, []shuffle.Slice{part}, out)
	}
	switch isOne, err := m.isOneGroup(reader, part); {
	case err != nil:
		return err
	case isOne:
		return m.mergeLarge(reader, part, out)
	}
	return m.divide(store, reader, part, round+1, out)
}

// isOneGroup reports whether all states have the same key.
func (m *merger) isOneGroup(reader *shuffle.Reader, part shuffle.Slice) (bool, error) {
	scope := m.worker.Memory.Child("an aggregate's states")
	defer scope.Close()
	defer reader.Release()
	first := vector.NewBatchBuilder(scope, m.keyTypes)
	for reader.Start(part); ; {
		states, err := reader.Next()
		if states == nil {
			return true, err
		}
		if first.Len() == 0 {
			err = first.AppendRows(states, []int32{0})
		}
		if err = cmp.Or(err, m.worker.Err()); err != nil {
			return false, err
		}
		for row := range states.Len {
			if kernel.CompareRows(first.Batch().Columns, 0, states.Columns, row) != 0 {
				return false, nil
			}
		}
	}
}

// dropZeroSigns makes the key of the group of 0.0 and -0.0 the same whichever came first, as Spark does.
func dropZeroSigns(key *vector.Vector) {
	switch key.Layout() {
	case vector.Float32:
		dropSigns(vector.Values[float32](key))
	case vector.Float64:
		dropSigns(vector.Values[float64](key))
	default:
		for _, child := range key.Children {
			dropZeroSigns(child)
		}
	}
}

func dropSigns[T float32 | float64](values []T) {
	for i, value := range values {
		if value == 0 {
			values[i] = 0
		}
	}
}
