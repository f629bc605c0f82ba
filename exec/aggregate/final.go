package aggregate

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function"
)

const (
	// Small partitions share a task up to taskBytes of table, which stays in the cache.
	taskBytes = 2 << 20
	// A partition that would not fit in memory is cut into this many.
	fanOut = 64
)

// tableBytes bounds the memory that merging the states takes, with the slack of growing.
func tableBytes(states shuffle.Size) int64 { return 3*states.Bytes + 96*states.Rows }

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
		if n == 0 || f.morsels[n-1].Partition != numbers[partition] || tableBytes(filled) > taskBytes {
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
	m := &merger{worker: w, limit: w.Job.Budget() / int64(2*w.Job.Threads()),
		table: newTable(w, typesOf(f.Keys), typesOf(slices.Concat(f.Keys, f.Calls)),
			list.Map(calls, func(c function.BoundAggregate) newAccumulator { return c.NewFinal }))}
	if w.Job.Settings.ForceSpill {
		m.limit = 16 << 10
	}
	reader := f.store.NewReader(w.Memory)
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		parts := f.morsels[morsel].Slices
		if len(parts) == 1 && len(f.Keys) > 0 && tableBytes(f.store.Sizes()[parts[0].Partition]) > m.limit {
			return m.divide(f.store, reader, parts[0], 1, out)
		}
		return m.merge(reader, parts, out)
	}), nil
}

// merger turns states into results, for one worker.
type merger struct {
	*table
	worker *exec.Worker
	limit  int64
	// groupsPerState is what the last merge found. It sizes the next one's table, which then need not grow.
	groupsPerState float64
}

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
	return m.emit(m.keys(), out.Push)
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
	for part, size := range parts.Sizes() {
		// A part that kept all of the rows is one key, which cutting cannot help.
		if tableBytes(size) > m.limit && size.Rows < whole.To {
			err = m.divide(parts, reader, parts.Whole(part), round+1, out)
		} else if size.Rows > 0 {
			err = m.merge(reader, []shuffle.Slice{parts.Whole(part)}, out)
		}
		if err != nil {
			return err
		}
	}
	return nil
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
