package physical

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle/placement"
	"github.com/keel/keel/exec/sort"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// planAlike plans what narrowed gave, cut into the same morsels whatever the number of cores.
func (p *planner) planAlike(narrow plan.Node) (stream, error) {
	const parallelism = 64
	config := &p.job.Settings
	defer func(before int) { config.DefaultParallelism = before }(config.DefaultParallelism)
	config.DefaultParallelism = parallelism
	return p.plan(narrow)
}

// sampleScan finds bounds in one pass over the keys of what narrowed gave.
func (p *planner) sampleScan(narrow plan.Node, by partitioner.Partitioner) (partitioner.Bounds, error) {
	s, err := p.planAlike(narrow)
	if err != nil {
		return partitioner.Bounds{}, err
	}
	return p.sample(s, sampleSink{By: by, FirstMorsels: firstMorsels(s)})
}

// firstMorsels counts the morsels before each partition of a stream that only filters and projects a source.
func firstMorsels(s stream) []int {
	nodes := s.root.all()
	scan := nodes[len(nodes)-1]
	step, ok := scan.Step.(sourceStep)
	if !ok {
		return nil
	}
	source := scan.source
	if step.Plain != nil {
		source = step.Plain
	}
	firsts := make([]int, s.partitions+1)
	for _, partition := range source.Morsels() {
		firsts[partition+1]++
	}
	for partition := range s.partitions {
		firsts[partition+1] += firsts[partition]
	}
	return firsts
}

// sampleComputed finds bounds for rows that may come in another order each time. The stream stays fit to run.
func (p *planner) sampleComputed(s stream, by partitioner.Partitioner) (partitioner.Bounds, error) {
	if p.isDistributed() {
		return p.sample(s, sampleSink{By: by})
	}
	// One machine can afford to sort the keys, so that the sample depends on nothing but those.
	exprs, keys := make([]expr.Expr, len(by.Keys)), make([]sort.Key, len(by.Keys))
	by.Keys = slices.Clone(by.Keys)
	for i, key := range by.Keys {
		column := p.newColumn(placement.NameOf(key.Expr), key.Expr.Type)
		exprs[i] = column.Define(key.Expr.Unaliased())
		keys[i].Column, by.Keys[i].Expr = i, column.Ref()
	}
	s = s.computing("", exprs).asOne()
	gathered, err := p.peek("gather the keys", s, exchangeSink{Partitions: 1, Purpose: forSort})
	if err != nil {
		return partitioner.Bounds{}, err
	}
	s, sorted, err := p.sortHere("Sort the keys", s, gathered.asInput(), sort.Sort{Keys: keys})
	if err != nil {
		return partitioner.Bounds{}, err
	}
	defer func() {
		for _, in := range s.root.Reads {
			in.rows.Close()
		}
	}()
	firsts := []uint64{0}
	for i, size := range sorted.Sizes() {
		firsts = append(firsts, firsts[i]+uint64(size.Rows))
	}
	return p.sample(s, sampleSink{By: by, Firsts: firsts})
}

func (p *planner) sample(s stream, to sampleSink) (partitioner.Bounds, error) {
	scope := p.job.Memory.Child("the sample of the keys")
	defer scope.Close()
	to.sampler = placement.NewSampler(scope, to.By, keyTypes(to.By))
	result, err := p.peek("sample the keys", s, to)
	if err != nil {
		return partitioner.Bounds{}, err
	}
	for _, sample := range result.Samples {
		if err := to.sampler.Merge(sample); err != nil {
			return partitioner.Bounds{}, err
		}
	}
	return to.sampler.Bounds()
}

// sampleSink draws a sample of a partitioner's keys, in which a row's lot comes from its position.
type sampleSink struct {
	By partitioner.Partitioner
	// One of these may be set. Firsts has the position of each morsel's first row. FirstMorsels has the number of each
	// partition's first morsel, by which a task that reads only some gives them the positions that one machine does.
	Firsts       []uint64
	FirstMorsels []int
	// sampler is the planner's. Another process has its own, and reports what that found.
	sampler *placement.Sampler
}

// positionOf returns that of the first row of a worker's morsel.
func (s sampleSink) positionOf(w *exec.Worker) uint64 {
	const morselBits = 40
	switch {
	case s.Firsts != nil:
		return s.Firsts[w.Morsel]
	case s.FirstMorsels != nil:
		return uint64(s.FirstMorsels[w.Partition]+w.Sequence) << morselBits
	}
	return simd.Mix(uint64(w.Partition)<<32 | uint64(w.Sequence))
}

func (s sampleSink) run(r *stageRun, feed output.Feed) error {
	if s.sampler != nil {
		return feed(sampling{s, r.Columns})
	}
	scope := r.job.Memory.Child("the sample of the keys")
	defer scope.Close()
	s.sampler = placement.NewSampler(scope, s.By, keyTypes(s.By))
	if r.task != nil {
		s.sampler.ShareAmong(r.task.siblings)
	}
	if err := feed(sampling{s, r.Columns}); err != nil {
		return err
	}
	r.outcome.Samples = []placement.Sample{s.sampler.Export()}
	return nil
}

type sampling struct {
	sampleSink
	columns []expr.Column
}

func (s sampling) Open(w *exec.Worker) (exec.Consumer, error) {
	keys, err := w.Env().CompileAll(s.By.Exprs(), s.columns, &w.Position)
	return &sampleFeed{Feed: s.sampler.NewFeed(w.Memory), sink: s.sampleSink, worker: w, keys: keys}, err
}

type sampleFeed struct {
	*placement.Feed
	sink   sampleSink
	worker *exec.Worker
	keys   *scalar.Projection
	// row counts the rows of the morsel so far.
	row uint64
}

func (f *sampleFeed) Push(batch *vector.Batch) error {
	return f.keys.Each(batch, func(_, keys *vector.Batch) error {
		first := f.sink.positionOf(f.worker) + f.row
		f.row += uint64(keys.Len)
		return f.Add(keys.Flatten(), keys.Len, first)
	})
}

func (f *sampleFeed) Flush() error {
	f.row = 0
	return nil
}
