package asof

import (
	stdsort "sort"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/sort"
	"github.com/keel/keel/exec/vector"
)

// task is some left rows, and the chunk of right rows that holds all their matches.
type task struct {
	store       *shuffle.Store
	rows, chunk shuffle.Slice
}

// divide cuts the join into tasks, each of which fits in memory and is of a fair size.
func (l layout) divide(job *exec.Job, left, right *shuffle.Store) (tasks []task, err error) {
	large := map[int]*cutPartition{}
	var chunks []shuffle.Slice
	for partition, size := range left.Sizes() {
		if size.Rows == 0 {
			continue
		}
		cut := right.Whole(partition).Cut(chunksFor(job, right, partition))
		if len(cut) <= 1 {
			tasks = append(tasks, tasksOf(left, left.Whole(partition), right.Whole(partition))...)
			continue
		}
		if large[partition], err = l.newCutPartition(right, cut, len(chunks)); err != nil {
			return nil, err
		}
		chunks = append(chunks, cut...)
	}
	if len(chunks) == 0 {
		return tasks, nil
	}
	routed, err := l.route(job, left, large, len(chunks))
	if err != nil {
		return nil, err
	}
	for number, chunk := range chunks {
		tasks = append(tasks, tasksOf(routed, routed.Whole(number), chunk)...)
	}
	return tasks, nil
}

// chunksFor returns into how many chunks a right partition must be cut for each worker to hold one, with its index.
func chunksFor(job *exec.Job, right *shuffle.Store, partition int) int64 {
	// Buffers that grow hold up to three times their content, and the stores and the next steps need room too.
	const indexBytesPerRow, bytesPerValue, shareOfBudget = 64, 16, 8
	size := right.Sizes()[partition]
	bytes := size.Bytes + size.Rows*int64(indexBytesPerRow+bytesPerValue*len(right.Types()))
	return 1 + bytes/(job.Budget()/int64(shareOfBudget*job.Threads()))
}

// tasksOf shares left rows among tasks. Each has enough of them to be worth loading the chunk for.
func tasksOf(store *shuffle.Store, rows, chunk shuffle.Slice) (tasks []task) {
	const leastRows = 128 << 10
	for _, part := range rows.Cut((rows.To - rows.From) / max(chunk.To-chunk.From, leastRows)) {
		tasks = append(tasks, task{store, part, chunk})
	}
	return tasks
}

// cutPartition is a right partition that is several chunks.
type cutPartition struct {
	// firstChunk is the number of its first chunk, among those of all such partitions.
	firstChunk int
	// starts has the key and the time with which each of its other chunks starts.
	starts []*vector.Vector
}

func (l layout) newCutPartition(right *shuffle.Store, chunks []shuffle.Slice, firstChunk int) (*cutPartition, error) {
	var firstRows []shuffle.Slice
	for _, chunk := range chunks[1:] {
		firstRows = append(firstRows, shuffle.Slice{Partition: chunk.Partition, From: chunk.From, To: chunk.From + 1})
	}
	rows, err := right.Load(nil, firstRows...)
	return &cutPartition{firstChunk, l.right.orderOf(rows)}, err
}

// chunkOf returns the last chunk that starts no later than a left row.
func (p *cutPartition) chunkOf(order []*vector.Vector, row int) int32 {
	startsLater := func(chunk int) bool { return sort.Compare(p.starts, chunk, order, row) > 0 }
	return int32(p.firstChunk + stdsort.Search(p.starts[0].Len, startsLater))
}

// route runs a stage that puts the left rows of the cut partitions in a store with a partition for each chunk. The
// store spills when memory is short, and is closed with the job.
func (l layout) route(
	job *exec.Job, left *shuffle.Store, large map[int]*cutPartition, chunks int,
) (*shuffle.Store, error) {
	morsels := shuffle.MorselList{Store: left}
	for partition := range left.Sizes() {
		if large[partition] != nil {
			morsels.Add(partition, left.Whole(partition))
		}
	}
	routed := shuffle.New(job, left.Types(), chunks, shuffle.Options{Purpose: "the as-of join"})
	newRouter := func(w *exec.Worker) (shuffle.Router, error) {
		var numbers []int32
		return func(batch *vector.Batch) ([]int32, error) {
			partition, order := large[w.Partition], l.left.orderOf(batch)
			numbers = vector.Sized(numbers, batch.Len)
			for row := range numbers {
				numbers[row] = partition.chunkOf(order, row)
			}
			return numbers, nil
		}, nil
	}
	err := job.Run(exec.Stage{
		Name:      "divide the as-of join's hot keys",
		Pipelines: []exec.Pipeline{{Source: left.Source(morsels.Morsels)}},
		Sink:      routed.Sink(newRouter),
	})
	if err != nil {
		return nil, err
	}
	routed.Seal()
	return routed, nil
}
