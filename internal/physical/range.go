package physical

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/assign"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/exec/sort"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/operator"
	"github.com/keel/keel/internal/scalar"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// Bounds returns where a range or an organized partitioner cuts the rows of n.Input.
func (r Runner) Bounds(job *exec.Job, n plan.Repartition) (partitioner.Bounds, error) {
	p, by := r.planner(job), n.By
	if by.Count == 0 {
		by.Count = job.Settings.ShufflePartitions
	}
	if err := assign.Check(by, keyTypes(by)); err != nil {
		return partitioner.Bounds{}, err
	}
	if narrow, ok := Narrowed(n.Input, by.Exprs()); ok {
		return p.sampleScan(narrow, by)
	}
	s, by, err := p.planKeys(n.Input, by)
	if err != nil {
		return partitioner.Bounds{}, err
	}
	return p.sampleSorted(s, by)
}

// repartitionByRange is repartition for a partitioner that needs bounds, and has its count.
func (p *planner) repartitionByRange(n plan.Repartition, by partitioner.Partitioner, rule string, wanted []int) (stream, error) {
	if err := assign.Check(by, keyTypes(by)); err != nil {
		return stream{}, err
	}
	s, by, err := p.planKeys(n.Input, by)
	if err != nil {
		return s, err
	}
	var bounds partitioner.Bounds
	if narrow, ok := Narrowed(n.Input, n.By.Exprs()); ok {
		bounds, err = p.sampleScan(narrow, by)
	} else if s, err = p.repeatable(s); err == nil {
		bounds, err = p.sampleSorted(s, by)
	}
	if err != nil {
		return s, err
	}
	by = partitioner.ByBounds(bounds, by.Exprs()...)
	store, err := p.exchange(s, by, wanted)
	if err != nil {
		return s, err
	}
	if rule += ", or fewer if the keys are few"; n.By.Method == partitioner.MethodOrganized {
		rule = "as many as the rows need"
	}
	out := p.exchanged(n, by, rule, store, s)
	if p.dry && !out.measured {
		known := out.by
		out = p.countedBySize(p.fromStore("Exchange "+n.By.String(), store, nil, s), by.Count, rule)
		out.by = known
	}
	out.measured = true
	return out.keeping(n.Output()), nil
}

// planKeys plans the input of a partitioner. Keys that depend on a row's position become columns, so that sampling and
// moving the rows see the same values.
func (p *planner) planKeys(input plan.Node, by partitioner.Partitioner) (stream, partitioner.Partitioner, error) {
	positional := anyHas(by.Exprs(), expr.Positional)
	s, err := p.planExact(input, p.exact && positional)
	if err != nil || !positional {
		return s, by, err
	}
	s, positions, err := p.extend(s, by.Exprs())
	by.Keys = slices.Clone(by.Keys)
	for i, position := range positions {
		by.Keys[i].Expr = s.columns[position].Ref()
	}
	return s, by, err
}

// repeatable returns the stream in a form that is cheap to run twice, and gives the same rows both times.
func (p *planner) repeatable(s stream) (stream, error) {
	for n := s.root; ; n = n.Inputs[0] {
		if _, ok := n.Step.(storeStep); ok {
			return s, nil
		}
		apply, _ := n.Step.(applyStep)
		if _, ok := apply.Operator.(*operator.Project); !ok {
			return p.stored(s)
		}
	}
}

// Narrowed returns a plan that reads no more than the expressions need, if the node is only stored rows, filtered and
// projected. Such a plan is cheap to run a second time, and each row has a position that no other query changes.
func Narrowed(node plan.Node, reads []expr.Expr) (_ plan.Node, ok bool) {
	if anyHas(reads, expr.Positional) {
		return nil, false
	}
	switch n := node.(type) {
	case plan.Range, plan.Values:
		return n, true
	case plan.Scan:
		kept := columnsRead(n.Columns, slices.Concat(reads, n.Filters))
		n.Fields = list.Map(kept, func(c expr.Column) int { return n.Fields[scalar.IndexOf(n.Columns, c.ID)] })
		n.Columns = kept
		return n, true
	case plan.Filter:
		n.Input, ok = Narrowed(n.Input, append(slices.Clip(reads), n.Condition))
		return n, ok
	case plan.Project:
		columns := n.Output()
		n.Exprs = list.Map(columnsRead(columns, reads), func(c expr.Column) expr.Expr { return n.Exprs[scalar.IndexOf(columns, c.ID)] })
		n.Input, ok = Narrowed(n.Input, n.Exprs)
		return n, ok
	}
	return nil, false
}

// planAlike plans what Narrowed gave, cut into the same morsels whatever the number of cores.
func (p *planner) planAlike(narrow plan.Node) (stream, error) {
	const parallelism = 64
	config := &p.job.Settings
	defer func(before int) { config.DefaultParallelism = before }(config.DefaultParallelism)
	config.DefaultParallelism = parallelism
	return p.plan(narrow)
}

// sampleScan finds bounds in one pass over the keys of what Narrowed gave.
func (p *planner) sampleScan(narrow plan.Node, by partitioner.Partitioner) (partitioner.Bounds, error) {
	s, err := p.planAlike(narrow)
	if err != nil {
		return partitioner.Bounds{}, err
	}
	const morselBits = 40
	return p.sample(s, by, func(morsel int) uint64 { return uint64(morsel) << morselBits })
}

// sampleSorted finds bounds for rows that may come in another order each time. It sorts their keys, so that the sample
// depends on nothing but those. The stream stays fit to run.
func (p *planner) sampleSorted(s stream, by partitioner.Partitioner) (partitioner.Bounds, error) {
	exprs, keys := make([]expr.Expr, len(by.Keys)), make([]sort.Key, len(by.Keys))
	by.Keys = slices.Clone(by.Keys)
	for i, key := range by.Keys {
		column := p.newColumn(assign.NameOf(key.Expr), key.Expr.Type)
		exprs[i], keys[i], by.Keys[i].Expr = column.Define(key.Expr.Unaliased()), sort.Key{Column: i}, column.Ref()
	}
	s = s.computing("", exprs).asOne()
	store := shuffle.New(p.job, s.types(), 1, forSort)
	if err := p.peek("gather the keys", s, store.Sink(nil)); err != nil {
		return partitioner.Bounds{}, err
	}
	store.Seal()
	sorted, err := sort.Sort{Keys: keys, Owns: true}.Partitions(p.job, store)
	if err != nil {
		return partitioner.Bounds{}, err
	}
	firsts := []uint64{0}
	for i, size := range sorted.Sizes() {
		firsts = append(firsts, firsts[i]+uint64(size.Rows))
	}
	return p.sample(p.fromSorted("Sort the keys", sorted, s), by, func(morsel int) uint64 { return firsts[morsel] })
}

// sample runs a stream for its bounds. First gives the position of a morsel's first row.
func (p *planner) sample(s stream, by partitioner.Partitioner, first func(morsel int) uint64) (partitioner.Bounds, error) {
	scope := p.job.Memory.Child("the sample of the keys")
	defer scope.Close()
	sampler := assign.NewSampler(scope, by, keyTypes(by))
	if err := p.run("sample the keys", s, &sampling{sampler, by.Exprs(), s.columns, first}); err != nil {
		return partitioner.Bounds{}, err
	}
	return sampler.Bounds()
}

// sampling is the sink of a stage that samples keys.
type sampling struct {
	sampler *assign.Sampler
	keys    []expr.Expr
	columns []expr.Column
	first   func(morsel int) uint64
}

func (s *sampling) Open(w *exec.Worker) (exec.Consumer, error) {
	keys, err := w.Job.Env().CompileAll(s.keys, s.columns, &w.Position)
	return &sampleFeed{Feed: s.sampler.NewFeed(w.Memory), sampling: s, worker: w, evaluate: keys.EvalFlat}, err
}

type sampleFeed struct {
	*assign.Feed
	*sampling
	worker   *exec.Worker
	evaluate func(*vector.Batch) ([]*vector.Vector, error)
	// row counts the rows of the morsel so far.
	row uint64
}

func (f *sampleFeed) Push(batch *vector.Batch) error {
	keys, err := f.evaluate(batch)
	if err != nil {
		return err
	}
	first := f.first(f.worker.Morsel) + f.row
	f.row += uint64(batch.Len)
	return f.Add(keys, batch.Len, first)
}

func (f *sampleFeed) Flush() error {
	f.row = 0
	return nil
}
