package physical

import (
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/sort"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

const forSort = "the sort"

func (p *planner) sort(n plan.Sort) (stream, error) {
	// A sort of all rows places them anew, so the partitions beneath it matter only to keys such as rand().
	dependsOnPartitions := n.WithinPartitions || anyHas(algebra.KeyExprs(n.Keys), expr.Positional)
	wanted := needs{order: n.Keys, overall: !n.WithinPartitions, label: n.String(), origin: n.Input}
	s, err := p.planExact(n.Input, p.exact && dependsOnPartitions)
	if err == nil {
		s, err = p.provide(s, wanted)
	}
	if err != nil {
		return s, err
	}
	return s.keeping(n.Output()), nil
}

// withSortKeys returns the stream with a column for each key, and the sort by those.
func (p *planner) withSortKeys(s stream, keys []expr.SortKey) (_ stream, order sort.Sort, err error) {
	s, positions, err := p.extend(s, algebra.KeyExprs(keys))
	for i, position := range positions {
		key := sort.Key{Column: position, Descending: keys[i].Descending, NullsFirst: keys[i].NullsFirst}
		order.Keys = append(order.Keys, key)
	}
	return s, order, err
}

// keysOf returns a sort's keys as expressions over the stream's columns.
func (s stream) keysOf(order sort.Sort) []expr.SortKey {
	return list.Map(order.Keys, func(key sort.Key) expr.SortKey {
		return expr.SortKey{Expr: s.columns[key.Column].Ref(), Descending: key.Descending, NullsFirst: key.NullsFirst}
	})
}

// claiming notes that a stream gives what a sort does.
func (s stream) claiming(order sort.Sort, holds reach) stream {
	s.order = ordering{Keys: s.keysOf(order), Reach: holds, Grouped: order.Grouped, Groups: order.GroupKeys}
	return s
}

func (p *planner) sortPartitions(s stream, n needs) (stream, error) {
	s, order, err := p.withSortKeys(s, n.order)
	if err != nil {
		return s, err
	}
	return p.sortEach(n.label, s, order)
}

// sortEach sorts each partition of a stream that has the keys as columns.
func (p *planner) sortEach(label string, s stream, order sort.Sort) (_ stream, err error) {
	holds := withinPartitions
	if s.partitions == 1 && !s.adaptive {
		holds = overall
	}
	read, isStored := s.justExchanged()
	if !isStored && s.partitions > 1 && s.traits&lateRows == 0 {
		return s.sortedInPlace(label, order, holds), nil
	}
	// Rows that were only just exchanged are sorted where they lie.
	var rows *input
	if isStored {
		rows = s.root.Reads[0]
	} else if rows, err = p.gatherToSort(s); err != nil {
		return s, err
	}
	var runs []sortRun
	for partition := range rows.Partitions {
		if number := read.numberOf(partition); len(runs) == 0 || runs[len(runs)-1].Partition != number {
			runs = append(runs, sortRun{Partition: number})
		}
		runs[len(runs)-1].From = append(runs[len(runs)-1].From, partition)
	}
	if isStored {
		s.root.measured.Rows, s.root.Reads = rows.rows.Total().Rows, nil
	}
	return reading(label, sortStep{order, runs}, rows, s).partitionedLike(s).claiming(order, holds), nil
}

func (p *planner) gatherToSort(s stream) (*input, error) {
	return p.fill(gatherToSort, s, exchangeSink{Partitions: s.partitions, Purpose: forSort})
}

const gatherToSort = "gather rows to sort"

// sortedInPlace sorts each partition, or only each morsel, and moves no row to another process.
func (s stream) sortedInPlace(label string, order sort.Sort, holds reach) stream {
	s = s.through(label, sortInPlaceStep{Sort: order, Types: s.types(), Partitions: s.partitions,
		ByMorsel: holds == withinMorsels, WholePartitions: s.traits&sequential != 0})
	s.traits, s.tableBytes = 0, 0
	return s.claiming(order, holds)
}

// sortByRanges sorts all rows as Spark does: it cuts them into ranges, and sorts each.
func (p *planner) sortByRanges(s stream, n needs) (stream, error) {
	s, order, err := p.withSortKeys(s, n.order)
	if err != nil {
		return s, err
	}
	asked := plan.Repartition{Input: n.origin, By: partitioner.Range(0, n.order...)}
	by := partitioner.Range(p.job.Settings.ShufflePartitions, s.keysOf(order)...)
	if s, err = p.exchangeByRange(s, asked, by, byShuffleSetting, nil); err != nil {
		return s, err
	}
	s, err = p.sortEach(n.label, s, order)
	s.order.Reach = overall
	return s, err
}

// sortAsOne sorts all rows in one store, which needs no sampling pass, and then cuts them into partitions by size.
func (p *planner) sortAsOne(s stream, n needs) (stream, error) {
	s, order, err := p.withSortKeys(s, n.order)
	if err != nil {
		return s, err
	}
	rows, err := p.gatherToSort(s.asOne())
	if err != nil {
		return s, err
	}
	s, sorted, err := p.sortHere(n.label, s, rows, order)
	if err != nil {
		return s, err
	}
	numbers, _ := p.merged(sorted.Sizes())
	count := max(sorted.Renumber(numbers), 1)
	return p.countedBySize(s, count, byMerging).claiming(order, overall), nil
}

// sortHere sorts rows of this process at once, so that the planner knows the sizes of the sorted morsels.
func (p *planner) sortHere(label string, earlier stream, rows *input, order sort.Sort) (stream, *sort.Sorted, error) {
	order.Owns = true
	started, spilled := time.Now(), p.job.Spilled()
	sorted, err := order.Partitions(p.job, rows.store())
	if err != nil {
		return earlier, nil, err
	}
	rows.filling = rows.filling.plus(measure{Time: time.Since(started), Spilled: p.job.Spilled() - spilled})
	s := reading(label, sourceStep{}, rows, earlier)
	s.root.source = sorted
	for _, store := range sorted.Stores() {
		if store != rows.store() {
			s.root.Reads = append(s.root.Reads, newInput(store, true))
		}
	}
	return s, sorted, nil
}

// asOne returns the stream as one partition.
func (s stream) asOne() stream {
	s = s.renumbered("", make([]int, s.partitions))
	s.partitions, s.adaptive, s.by = 1, false, nil
	return s
}

// sortStep sorts runs of an exchange's partitions, each apart from the others.
type sortStep struct {
	Sort sort.Sort
	Runs []sortRun
}

// sortRun is partitions of an exchange that are sorted together, and the partition that users see them in.
type sortRun struct {
	Partition int
	From      []int
}

func (s sortStep) open(r *stageRun, n *node) ([]exec.Pipeline, error) {
	return r.openSorted(n, s, n.Reads[0].store(), r.mayFree(n.Reads[0]))
}

func (s sortStep) shares(n *node, _ Capacity) (shares []share) {
	for _, run := range s.Runs {
		if own := shareOf(run.Partition, n.Reads[0], list.Map(run.From, shuffle.AllOf)...); own.cost > 0 {
			shares = append(shares, own)
		}
	}
	return shares
}

func (r *stageRun) openSorted(n *node, s sortStep, store *shuffle.Store, mayFree bool) ([]exec.Pipeline, error) {
	s.Sort.Owns = mayFree
	started, spilled := time.Now(), r.job.Spilled()
	sorted, err := s.Sort.Runs(r.job, store, list.Map(s.Runs, func(run sortRun) shuffle.Morsel {
		return shuffle.Morsel{Partition: run.Partition, Slices: list.Map(run.From, store.Whole)}
	}))
	if err != nil {
		return nil, err
	}
	r.addCost(n, measure{Time: time.Since(started), Spilled: r.job.Spilled() - spilled})
	for _, held := range sorted.Stores() {
		if held != store {
			r.temporary = append(r.temporary, held)
		}
		if !r.rereading && (held != store || mayFree) {
			r.readOnce = append(r.readOnce, held)
		}
	}
	return []exec.Pipeline{{Source: sorted}}, nil
}

// sortInPlaceStep runs its input into a store of the same process, as a stage within the stage, and sorts that.
type sortInPlaceStep struct {
	Sort       sort.Sort
	Types      []types.Type
	Partitions int
	// ByMorsel sorts each morsel of the input alone, and otherwise each partition.
	ByMorsel bool
	// WholePartitions is that of the inner stage.
	WholePartitions bool
}

func (s sortInPlaceStep) open(r *stageRun, n *node) ([]exec.Pipeline, error) {
	var store *shuffle.Store
	var runs []sortRun
	cost, err := r.execute(gatherToSort, n.Inputs[0], s.WholePartitions, func(pipelines []exec.Pipeline) exec.Sink {
		count := s.Partitions
		if s.ByMorsel {
			count = 0
			for _, pipeline := range pipelines {
				count += len(pipeline.Source.Morsels())
			}
		}
		store = shuffle.New(r.job, s.Types, count, shuffle.Options{Purpose: forSort, Gathered: true})
		runs = list.Map(numbersFrom(0, count), func(number int) sortRun { return sortRun{number, []int{number}} })
		if !s.ByMorsel {
			return store.Sink(nil)
		}
		return store.Sink(byMorsel(runs))
	})
	if err != nil {
		return nil, err
	}
	store.Seal()
	r.temporary = append(r.temporary, store)
	r.addCost(n, cost)
	return r.openSorted(n, sortStep{s.Sort, runs}, store, true)
}

// byMorsel routes the rows of each morsel to the run of its number, and notes there which partition it is of.
func byMorsel(runs []sortRun) newRouter {
	return func(w *exec.Worker) (shuffle.Router, error) {
		var numbers []int32
		return func(batch *vector.Batch) ([]int32, error) {
			runs[w.Morsel].Partition = w.Partition
			numbers = vector.Sized(numbers, batch.Len)
			for i := range numbers {
				numbers[i] = int32(w.Morsel)
			}
			return numbers, nil
		}, nil
	}
}

func (s sortInPlaceStep) shares(n *node, c Capacity) []share {
	if s.ByMorsel {
		return n.Inputs[0].shares(c)
	}
	return wholePartitions(n.Inputs[0].shares(c))
}
