package physical

import (
	"slices"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/hashtable"
	"github.com/keel/keel/types"
)

// partBuckets is how many partitions hold the rows until the number of parts is known. Part n is in n % partBuckets.
const partBuckets = 1024

// cutAsKeysCome cuts rows in one pass, in which the workers number each key when they first meet it. The store has a
// partition for each part, and after the given columns one with the part's number.
func (p *planner) cutAsKeysCome(s stream, columns int, keys []int) (shuffle.Rows, *vector.Batch, error) {
	stored := slices.Concat(s.types()[:columns], []types.Type{types.Int})
	options := shuffle.Options{Purpose: "the parts of a split"}
	store, numbers := shuffle.New(p.job, stored, partBuckets, options), newNumbering(p.job, list.Pick(s.types(), keys))
	if err := p.deliver(s, &partsSink{store: store, numbering: numbers, columns: columns, keys: keys}); err != nil {
		return nil, nil, err
	}
	store.Seal()
	if count := numbers.shared.Len(); count > partBuckets {
		mixed := store
		defer mixed.Close()
		store = shuffle.New(p.job, stored, count, options)
		if err := separateParts(p.job, mixed, store); err != nil {
			return nil, nil, err
		}
	}
	values := vector.NewBatchBuilder(nil, numbers.keyTypes)
	err := values.Append(numbers.shared.Keys())
	return store, values.Batch(), err
}

// separateParts moves rows from shared buckets to the partitions of their parts.
func separateParts(job *exec.Job, from, to *shuffle.Store) error {
	from.ReadOnce()
	byNumber := func(batch *vector.Batch) ([]int32, error) {
		return vector.Values[int32](batch.Columns[len(batch.Columns)-1]), nil
	}
	err := job.Run(exec.Stage{
		Name:      "separate the parts",
		Pipelines: []exec.Pipeline{{Source: from.Source(from.Morsels(nil))}},
		Sink:      to.Sink(func(*exec.Worker) (shuffle.Router, error) { return byNumber, nil }),
	})
	if err == nil {
		to.Seal()
	}
	return err
}

// numbering gives each distinct key the same number for all workers.
type numbering struct {
	keyTypes []types.Type

	mu     sync.Mutex
	shared *hashtable.Groups
}

func newNumbering(job *exec.Job, keyTypes []types.Type) *numbering {
	shared := hashtable.NewGroups(job.Memory.Child("the list of parts"), keyTypes, job.Settings.CollideHashes)
	return &numbering{keyTypes: keyTypes, shared: shared}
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
		return nil, errTooManyParts()
	}
	return append(numbers, more...), err
}

type partsSink struct {
	store     *shuffle.Store
	numbering *numbering
	columns   int
	keys      []int
}

func (s *partsSink) Open(w *exec.Worker) (exec.Consumer, error) {
	groups := hashtable.NewGroups(w.Memory.Child("the list of parts"), s.numbering.keyTypes, w.Job.Settings.CollideHashes)
	return &partsConsumer{partsSink: s, Writer: s.store.NewWriter(w), groups: groups,
		numberColumn: vector.New(types.Int)}, nil
}

type partsConsumer struct {
	*partsSink
	*shuffle.Writer
	groups        *hashtable.Groups
	numberOfGroup []int32

	numbers, buckets []int32
	numberColumn     *vector.Vector
	flatKeys, stored []*vector.Vector
}

func (c *partsConsumer) Push(batch *vector.Batch) error {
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
		c.numbers[i], c.buckets[i] = c.numberOfGroup[group], c.numberOfGroup[group]%partBuckets
	}
	vector.Wrap(c.numberColumn, c.numbers, nil)
	c.stored = append(append(c.stored[:0], batch.Columns[:c.columns]...), c.numberColumn)
	return c.Write(&vector.Batch{Columns: c.stored, Len: batch.Len}, c.buckets)
}
