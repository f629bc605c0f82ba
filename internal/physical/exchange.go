package physical

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/assign"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/settings"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/types"
)

type newRouter = func(*exec.Worker) (shuffle.Router, error)

func checkCount(partitions int) error {
	if partitions < 1 || partitions > shuffle.MaxPartitions {
		return fault.New("INVALID_PARTITION_COUNT", "the number of partitions must be from 1 to %d, not %d",
			shuffle.MaxPartitions, partitions)
	}
	return nil
}

func keyTypes(by partitioner.Partitioner) []types.Type {
	return list.Map(by.Exprs(), func(key expr.Expr) types.Type { return key.Type })
}

// routeBy returns routers for a partitioner that has its count, and its bounds if it needs them.
func routeBy(by partitioner.Partitioner, columns []expr.Column) newRouter {
	return func(w *exec.Worker) (shuffle.Router, error) {
		keys, err := w.Job.Env().CompileAll(by.Exprs(), columns, &w.Position)
		if err != nil {
			return nil, err
		}
		number, err := assign.New(by, keyTypes(by), &w.Position)
		return func(batch *vector.Batch) ([]int32, error) {
			flat, err := keys.EvalFlat(batch)
			if err != nil {
				return nil, err
			}
			return number(flat, batch.Len)
		}, err
	}
}

// only makes routers drop the rows of all partitions but the wanted ones.
func only(wanted []int, partitions int, all newRouter) newRouter {
	kept := slices.Repeat([]int32{shuffle.Drop}, partitions)
	for _, partition := range wanted {
		if 0 <= partition && partition < partitions {
			kept[partition] = int32(partition)
		}
	}
	return func(w *exec.Worker) (shuffle.Router, error) {
		route, err := all(w)
		return func(batch *vector.Batch) ([]int32, error) {
			numbers, err := route(batch)
			for i, number := range numbers {
				numbers[i] = kept[number]
			}
			return numbers, err
		}, err
	}
}

// fill runs a stream into a new store, and seals it. With no router, rows stay in their partitions.
func (p *planner) fill(name string, s stream, partitions int, options shuffle.Options, route newRouter) (*shuffle.Store, error) {
	store := shuffle.New(p.job, s.types(), partitions, options)
	if err := p.run(name, s, store.Sink(route)); err != nil {
		return nil, err
	}
	store.Seal()
	return store, nil
}

// exchange runs a stream into a store, by a partitioner as [routeBy] takes it. If wanted is not nil, the other
// partitions stay empty.
func (p *planner) exchange(s stream, by partitioner.Partitioner, wanted []int) (*shuffle.Store, error) {
	err := checkCount(by.Count)
	if err == nil {
		err = assign.Check(by, keyTypes(by))
	}
	if err == nil && (assign.IsSequential(by) || anyHas(by.Exprs(), expr.Sequential)) {
		s, err = p.inSequence(s)
	}
	if err != nil {
		return nil, err
	}
	route := routeBy(by, s.columns)
	if wanted != nil {
		route = only(wanted, by.Count, route)
	}
	return p.fill("shuffle by "+by.String(), s, by.Count, shuffle.Options{}, route)
}

// without returns the stream free of the traits. If it has any of them, its stage ends here.
func (p *planner) without(s stream, unwanted traits) (stream, error) {
	if s.traits&unwanted == 0 {
		return s, nil
	}
	return p.stored(s)
}

// stored ends a stream's stage, and returns one that reads what it gave.
func (p *planner) stored(s stream) (stream, error) {
	store, err := p.fill("hold rows", s, s.partitions, shuffle.Options{Purpose: "rows between stages"}, nil)
	if err != nil {
		return s, err
	}
	return p.fromStore("Hold", store, store.Morsels(nil), s).partitionedLike(s), nil
}

// fromStore starts a stage that reads the morsels of a store that an earlier stream filled.
func (p *planner) fromStore(label string, store *shuffle.Store, morsels []shuffle.Morsel, earlier stream) stream {
	return leaf(label, storeStep{hold(p, store), morsels}, earlier.columns, earlier).consuming(store)
}

// ownStore returns the stream's only step, if that reads the one of its stores, which nothing else does.
func (s stream) ownStore() (storeStep, bool) {
	read, ok := s.root.Step.(storeStep)
	return read, ok && len(s.stores) == 1 && s.stores[0].once
}

type storeStep struct {
	Store   handle[*shuffle.Store]
	Morsels []shuffle.Morsel
}

func (r storeStep) pipelines(s *stage, _ []*node) ([]exec.Pipeline, error) {
	return []exec.Pipeline{{Source: r.Store.in(s).Source(r.Morsels)}}, nil
}

const (
	byShuffleSetting = "spark.sql.shuffle.partitions"
	byMerging        = "adaptive execution merges small ones"

	// These two are Spark's defaults.
	advisoryBytes = 64 << 20
	smallestBytes = 1 << 20
)

// partitionBytes returns the size that adaptive execution aims at for the partitions of an exchange.
func (p *planner) partitionBytes(sizes []shuffle.Size) int64 {
	var total int64
	for _, size := range sizes {
		total += size.Bytes
	}
	advisory := p.job.Settings.AdvisoryPartitionBytes
	if advisory == settings.Unset {
		advisory = advisoryBytes
	}
	return max(min(advisory, max(total/int64(p.job.Settings.Parallelism())+1, smallestBytes)), 1)
}

// merged returns the number of each partition once small neighbours are merged, and how many that leaves.
func (p *planner) merged(sizes []shuffle.Size) (numbers []int, count int) {
	target, filled, last := p.partitionBytes(sizes), int64(0), 0
	numbers = make([]int, len(sizes))
	for i, size := range sizes {
		if filled > 0 && size.Bytes > 0 && filled+size.Bytes > target {
			last, filled = last+1, 0
		}
		numbers[i], filled = last, filled+size.Bytes
	}
	// A small remainder joins the partition before it.
	if last > 0 && filled < min(smallestBytes, target/5) {
		last--
		for i := range numbers {
			numbers[i] = min(numbers[i], last)
		}
	}
	return numbers, last + 1
}

func numbersFrom(first, n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = first + i
	}
	return numbers
}
