// Package aggregate groups rows by hash, on all cores and within the memory budget.
//
// In the partial stage each worker folds its rows into a hash table of its own, and flushes the groups' states to a
// [shuffle.Store] whenever that is full. The final stage merges the states of each partition. For avg(x) by k, a state
// is the row (k, sum, count). States are ordinary columns, so the store spills them like any other rows. A
// partition whose states would not fit in memory is divided by further hashes, down to a single group if need be.
//
// This package is the engine's own, and its names may change in any release.
package aggregate

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/kernel/hashtable"
	"github.com/keel/keel/types"
)

// Spec is an aggregation, as plain data. Its rows, of states or of results, are the keys and then the calls.
type Spec struct {
	Input       []expr.Column
	Keys, Calls []expr.Expr
}

func (s Spec) bind(job *exec.Job) ([]function.BoundAggregate, error) {
	return list.TryMap(s.Calls, func(call expr.Expr) (function.BoundAggregate, error) {
		return job.Env().BindAggregate(call.Unaliased())
	})
}

func typesOf(exprs []expr.Expr) []types.Type {
	return list.Map(exprs, func(e expr.Expr) types.Type { return e.Type })
}

// StateTypes returns the column types of the store between the two stages.
func (s Spec) StateTypes(job *exec.Job) ([]types.Type, error) {
	calls, err := s.bind(job)
	return append(typesOf(s.Keys), list.Map(calls, func(c function.BoundAggregate) types.Type { return c.State })...), err
}

// table is groups and their accumulators, for one worker.
type table struct {
	job      *exec.Job
	scope    *memory.Scope
	keyTypes []types.Type
	makers   []newAccumulator

	// groups is nil if there are no keys.
	groups *hashtable.Groups
	// direct is nil where keys seldom repeat, and are flat.
	direct       *hashtable.Direct
	accumulators []function.Accumulator
	len          int
	// step is the most groups that are made or emitted at once.
	step   int
	out    *vector.Batch
	cutter vector.Cutter
}

// newAccumulator makes an accumulator that takes its memory from a scope.
type newAccumulator = func(*memory.Scope) function.Accumulator

// callBytes is what a call such as a sum takes for each row or group of a batch.
const callBytes = 40

// rowsOf returns how many rows a batch may have if each takes so many bytes.
func rowsOf(job *exec.Job, rowBytes int) int {
	return min(vector.BatchBytes/max(rowBytes, 1)+1, job.Settings.BatchRows)
}

func newTable(
	w *exec.Worker, keyTypes, outputTypes []types.Type,
	calls []function.BoundAggregate, maker func(function.BoundAggregate) newAccumulator,
) *table {
	groupBytes := 0
	for _, call := range calls {
		groupBytes += max(call.GroupBytes, callBytes)
	}
	t := &table{job: w.Job, scope: w.Memory.Child("an aggregate's table"), keyTypes: keyTypes,
		makers: list.Map(calls, maker), accumulators: make([]function.Accumulator, len(calls)),
		step: rowsOf(w.Job, groupBytes), out: vector.NewBatch(outputTypes)}
	t.reset()
	return t
}

func (t *table) reset() {
	t.resetAccumulators()
	if len(t.keyTypes) > 0 {
		t.groups = hashtable.NewGroups(t.scope, t.keyTypes, t.job.Settings.CollideHashes)
	}
}

// resetAccumulators frees all of the table's memory, so it is enough only while no key has been assigned.
func (t *table) resetAccumulators() {
	t.scope.Reset()
	t.len = 0
	for i, maker := range t.makers {
		t.accumulators[i] = maker(t.scope)
	}
}

// assign returns the group of each row, or nil if there is only one.
func (t *table) assign(keys []*vector.Vector, n int) (groups []int32, err error) {
	if t.groups == nil {
		return nil, t.grow(1)
	}
	if t.direct != nil {
		groups, err = t.direct.Assign(t.groups, keys, n)
	} else {
		groups, err = t.groups.Assign(keys, n)
	}
	if err != nil {
		return nil, err
	}
	return groups, t.grow(t.groups.Len())
}

func (t *table) grow(groups int) error {
	if groups == t.len {
		return nil
	}
	t.len = groups
	for _, accumulator := range t.accumulators {
		if err := accumulator.Grow(groups); err != nil {
			return err
		}
	}
	return nil
}

// emit pushes the groups, whose keys are given. It measures the given columns of out, to keep batches small.
func (t *table) emit(keys, measured []*vector.Vector, push func(*vector.Batch) error) error {
	for from := 0; from < t.len; from += t.out.Len {
		t.out.Len = min(t.len-from, t.step)
		for i, key := range keys {
			t.out.Columns[i].View(key, from, from+t.out.Len)
		}
		for i, accumulator := range t.accumulators {
			if err := accumulator.Emit(t.out.Columns[len(keys)+i], from, from+t.out.Len); err != nil {
				return err
			}
		}
		if err := t.cutter.Cut(t.out, measured, push); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) keys() []*vector.Vector {
	if t.groups == nil {
		return nil
	}
	return t.groups.Keys().Columns
}
