package asof

import (
	"sort"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
)

// matching is the source of the join's rows. Each task is a morsel.
type matching struct {
	layout
	sorted *shuffle.Store
	tasks  []task
}

func (m *matching) Morsels() []int {
	partitions := make([]int, len(m.tasks))
	for i, t := range m.tasks {
		partitions[i] = t.chunk.Partition
	}
	return partitions
}

func (m *matching) Open(w *exec.Worker) (exec.Reader, error) {
	return &matcher{matching: m, memory: w.Memory.Child("the as-of join"), out: vector.BatchOf(m.output)}, nil
}

// matcher is one worker's part of the join.
type matcher struct {
	*matching
	memory *exec.Scope

	// The chunk at hand, its rows and their index.
	chunk shuffle.Slice
	rows  *vector.Batch
	index *join.Index

	finder    join.Finder
	matches   []int32
	unmatched []bool
	out       *vector.Batch
}

func (m *matcher) Read(morsel int, next exec.Consumer) error {
	t := m.tasks[morsel]
	if err := m.load(t.chunk); err != nil {
		return err
	}
	buffers := m.memory.Child("the as-of join")
	defer buffers.Close()
	return t.store.NewReader(buffers).Read(exec.PushFunc(func(left *vector.Batch) error {
		if err := m.match(left); err != nil {
			return err
		}
		return next.Push(m.joined(left))
	}), t.rows)
}

func (m *matcher) load(chunk shuffle.Slice) (err error) {
	if m.index != nil && chunk == m.chunk {
		return nil
	}
	m.memory.Reset()
	m.chunk = chunk
	if m.rows, err = m.sorted.Load(m.memory, chunk); err != nil {
		return err
	}
	m.index, err = join.NewIndex(m.memory, m.right.keysOf(m.rows)...)
	return err
}

// match finds each left row's right row. Those of a key are in order of time, with nulls first.
func (m *matcher) match(left *vector.Batch) error {
	keys, err := m.finder.Find(m.index, m.left.keysOf(left)...)
	if err != nil {
		return err
	}
	leftTime, rightTime := left.Columns[m.left.time], m.rows.Columns[m.right.time]
	leftTimes, rightTimes := vector.Values[int64](leftTime), vector.Values[int64](rightTime)
	m.matches, m.unmatched = vector.Sized(m.matches, left.Len), vector.Sized(m.unmatched, left.Len)
	for row, key := range keys {
		candidates := m.index.Rows(key)
		earlier := sort.Search(len(candidates), func(i int) bool {
			return rightTimes[candidates[i]] > leftTimes[row] && !rightTime.IsNull(int(candidates[i]))
		})
		m.matches[row] = 0
		m.unmatched[row] = earlier == 0 || leftTime.IsNull(row) || rightTime.IsNull(int(candidates[earlier-1]))
		if !m.unmatched[row] {
			m.matches[row] = candidates[earlier-1]
		}
	}
	return nil
}

// joined moves no value: the left columns pass as they are, and the right ones are dictionaries over the chunk.
func (m *matcher) joined(left *vector.Batch) *vector.Batch {
	m.out.Len = left.Len
	added := m.out.Columns[copy(m.out.Columns, left.Columns):]
	for i, column := range added {
		if m.rows.Len > 0 {
			column.SetDictionary(m.rows.Columns[m.added[i]], m.matches, m.unmatched)
		} else {
			column.Reset(left.Len)
			column.AddNulls(m.unmatched)
		}
	}
	return m.out
}
