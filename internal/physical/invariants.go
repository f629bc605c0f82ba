package physical

import (
	"slices"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/partitioner"
)

// claims is what the planner takes to be true of a step's rows.
type claims struct {
	Columns []expr.Column
	By      *partitioner.Partitioner
	Hashed  *hashing
	Order   ordering
}

func (s stream) claims() *claims {
	c := &claims{Columns: s.columns, By: s.by, Hashed: s.hashed, Order: s.order}
	if s.by != nil && s.by.Assigner != nil {
		c.By = nil // a user's code is not called twice
	}
	return c
}

// checker is the operator that fails a stage whose rows belie a claim.
type checker struct {
	*claims
	label string
	// rereading is set if a morsel may come more than once.
	rereading bool
	// inTask is set on a cluster, where a task may number only its own cells.
	inTask bool

	mu sync.Mutex
	// ends has the first and the last keys of each morsel, and morselOf the morsel of each group's hash.
	ends     map[int]*morselEnds
	morselOf map[uint64]int
}

type morselEnds struct {
	partition   int
	first, last []*vector.Vector
}

func (c *claims) newChecker(label string, r *stageRun) *checker {
	return &checker{claims: c, label: label, rereading: r.rereading, inTask: r.task != nil,
		ends: map[int]*morselEnds{}, morselOf: map[uint64]int{}}
}

func (c *checker) fail(claim string) error {
	return fault.Internal("the rows of the step %q are not %s, as the planner claims", c.label, claim)
}

func (c *checker) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	checks, err := list.TryMap([]func(*exec.Worker) (exec.PushFunc, error){c.partitions, c.hashes, c.order},
		func(open func(*exec.Worker) (exec.PushFunc, error)) (exec.PushFunc, error) { return open(w) })
	return exec.PushFunc(func(batch *vector.Batch) error {
		for _, check := range checks {
			if err := check(batch); err != nil {
				return err
			}
		}
		return next.Push(batch)
	}), err
}

func passes(*vector.Batch) error { return nil }

func (c *checker) partitions(w *exec.Worker) (exec.PushFunc, error) {
	if c.By == nil {
		return passes, nil
	}
	route, err := newRoutingRule(*c.By, c.Columns).newRouter(w)
	return func(batch *vector.Batch) error {
		partitions, err := route(batch)
		if slices.ContainsFunc(partitions, func(partition int32) bool { return int(partition) != w.Partition }) {
			return c.fail("partitioned by " + c.By.String())
		}
		return err
	}, err
}

// hashes checks the first key. A morsel is known by its number only where a later join reads it.
func (c *checker) hashes(w *exec.Worker) (exec.PushFunc, error) {
	if c.Hashed == nil || !c.rereading || c.inTask || c.Hashed.BySpark {
		return passes, nil
	}
	keys, err := w.Env().CompileAll(c.Hashed.Keys[0], c.Columns, &w.Position)
	route := shuffle.ByHash(w.Job, len(c.Hashed.Keys[0]), c.Hashed.Partitions, 0)
	return func(batch *vector.Batch) error {
		flat, err := keys.EvalFlat(batch)
		if err != nil {
			return err
		}
		partitions, err := route(&vector.Batch{Columns: flat, Len: batch.Len})
		for row, partition := range partitions {
			hasNull := slices.ContainsFunc(flat, func(key *vector.Vector) bool { return key.IsNull(row) })
			if !hasNull && !slices.Contains(c.Hashed.Morsels[w.Morsel].Hashed, int(partition)) {
				return c.fail("hashed by " + list.Join(c.Hashed.Keys[0]))
			}
		}
		return err
	}, err
}

func (c *checker) order(w *exec.Worker) (exec.PushFunc, error) {
	if c.rereading || len(c.Order.Keys) == 0 && !c.Order.Grouped {
		return passes, nil
	}
	keys, err := w.Env().CompileAll(algebra.KeyExprs(c.Order.Keys), c.Columns, &w.Position)
	return func(batch *vector.Batch) error {
		flat, err := keys.EvalFlat(batch)
		if err != nil {
			return err
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if !c.isSorted(w, flat, batch.Len) {
			return c.fail("sorted by " + list.Join(c.Order.Keys))
		}
		if c.Order.Grouped && !c.isGrouped(w.Morsel, flat[:c.Order.Groups], batch.Len) {
			return c.fail("together in their groups")
		}
		return nil
	}, err
}

// isSorted compares each row with the one before it, and the batch with the other morsels that the order reaches.
func (c *checker) isSorted(w *exec.Worker, keys []*vector.Vector, rows int) bool {
	orders := scalar.OrdersOf(c.Order.Keys)
	for row := 1; row < rows; row++ {
		if sortkey.Compare(orders, keys, row-1, keys, row) > 0 {
			return false
		}
	}
	first, last := copyRow(keys, 0), copyRow(keys, rows-1)
	for morsel, other := range c.ends {
		reaches := c.Order.Reach == overall || c.Order.Reach == withinPartitions && other.partition == w.Partition
		if (morsel == w.Morsel || morsel < w.Morsel && reaches) && sortkey.Compare(orders, other.last, 0, first, 0) > 0 ||
			morsel > w.Morsel && reaches && sortkey.Compare(orders, last, 0, other.first, 0) > 0 {
			return false
		}
	}
	if c.ends[w.Morsel] == nil {
		c.ends[w.Morsel] = &morselEnds{partition: w.Partition, first: first}
	}
	c.ends[w.Morsel].last = last
	return true
}

func copyRow(columns []*vector.Vector, row int) []*vector.Vector {
	return list.Map(columns, func(v *vector.Vector) *vector.Vector { return vector.FromValues(v.Type, v.Value(row)) })
}

func (c *checker) isGrouped(morsel int, groups []*vector.Vector, rows int) bool {
	var hasher kernel.Hasher
	for row, hash := range hasher.Hash(groups, rows) {
		if len(groups) == 1 && groups[0].IsNull(row) {
			continue // null may share its hash with a value
		}
		if seen, ok := c.morselOf[hash]; ok && seen != morsel {
			return false
		}
		c.morselOf[hash] = morsel
	}
	return true
}
