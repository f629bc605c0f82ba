package parts

import (
	"sync"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/hashtable"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/types"
)

// numbering gives each distinct key the same number for all workers.
type numbering struct {
	keyTypes []types.Type

	mu     sync.Mutex
	shared *hashtable.Groups
}

func newNumbering(job *exec.Job, keyTypes []types.Type) *numbering {
	return &numbering{keyTypes: keyTypes, shared: hashtable.NewGroups(job.Memory.Child("the list of parts"), keyTypes, job.Settings.CollideHashes)}
}

// extend appends the numbers of the keys that have none in numbers yet.
func (n *numbering) extend(numbers []int32, keys *vector.Batch) ([]int32, error) {
	if len(numbers) == keys.Len {
		return numbers, nil
	}
	added := vector.NewBatch(n.keyTypes)
	added.View(keys, len(numbers), keys.Len)
	n.mu.Lock()
	defer n.mu.Unlock()
	more, err := n.shared.Assign(added.Columns, added.Len)
	if n.shared.Len() > maxParts {
		return nil, fault.New("TOO_MANY_OUTPUTS", "a split has at most %d parts. Split by fewer values", maxParts)
	}
	return append(numbers, more...), err
}

type sink struct {
	store     *shuffle.Store
	numbering *numbering
	columns   int
	keys      []int
}

func (s *sink) Open(w *exec.Worker) (exec.Consumer, error) {
	groups := hashtable.NewGroups(w.Memory.Child("the list of parts"), s.numbering.keyTypes, w.Job.Settings.CollideHashes)
	return &consumer{sink: s, Writer: s.store.NewWriter(w), groups: groups, numberColumn: vector.New(types.Int)}, nil
}

type consumer struct {
	*sink
	*shuffle.Writer
	groups        *hashtable.Groups
	numberOfGroup []int32

	numbers, buckets []int32
	numberColumn     *vector.Vector
	flatKeys, stored []*vector.Vector
}

func (c *consumer) Push(batch *vector.Batch) error {
	c.flatKeys = c.flatKeys[:0]
	for _, position := range c.keys {
		c.flatKeys = append(c.flatKeys, batch.Columns[position].Flat())
	}
	groups, err := c.groups.Assign(c.flatKeys, batch.Len)
	if err != nil {
		return err
	}
	if c.numberOfGroup, err = c.numbering.extend(c.numberOfGroup, c.groups.Keys()); err != nil {
		return err
	}
	c.numbers, c.buckets = vector.Sized(c.numbers, batch.Len), vector.Sized(c.buckets, batch.Len)
	for i, group := range groups {
		c.numbers[i], c.buckets[i] = c.numberOfGroup[group], c.numberOfGroup[group]%buckets
	}
	vector.Wrap(c.numberColumn, c.numbers, nil)
	c.stored = append(append(c.stored[:0], batch.Columns[:c.columns]...), c.numberColumn)
	return c.Write(&vector.Batch{Columns: c.stored, Len: batch.Len}, c.buckets)
}
