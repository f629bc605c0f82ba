package cluster

import (
	"slices"

	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/types"
)

// exchange is rows that lie with the executors, as blocks. It implements [shuffle.Rows].
type exchange struct {
	executors   executors
	columnTypes []types.Type
	sizes       []shuffle.Size
	// kept names the blocks of each wave that filled it. If they are for the client, they are in arrived instead.
	kept    []string
	arrived *inbox
	// producers counts the tasks that filled it, and packedBytes the data of their blocks.
	producers   int
	packedBytes int64
	outlives    bool
}

func (e *exchange) Types() []types.Type   { return e.columnTypes }
func (e *exchange) Sizes() []shuffle.Size { return e.sizes }
func (e *exchange) Outlive()              { e.outlives = true }

func (e *exchange) Total() (total shuffle.Size) {
	for _, size := range e.sizes {
		total = total.Plus(size)
	}
	return total
}

// Close leaves the blocks of a job that is running to that job's end.
func (e *exchange) Close() {
	if e.outlives {
		e.executors.drop(e.kept)
		e.kept = nil
	}
}

// count takes in what one task sent.
func (e *exchange) count(r report) {
	for partition, size := range r.Sizes {
		e.sizes[partition] = e.sizes[partition].Plus(size)
	}
	e.producers++
	e.packedBytes += r.PackedBytes
}

// Spark routes blocks by a table with an entry for each bucket: a partition, or a range of them if they are very many.
const mostBuckets = 1 << 13

func bucketOf(partition, partitions int) int {
	return partition * min(partitions, mostBuckets) / partitions
}

// pieceOf says in which of so many pieces of its partition a block is.
func (b block) pieceOf(count int) int { return (b.producer + b.turn) % count }

// route says which tasks get the blocks of an exchange, at a port.
type route struct {
	port int
	from *exchange
	// tasks has an entry for each bucket, or one for all. A bucket's blocks are dealt out to its pieces, and each piece
	// lists the tasks that get a copy.
	tasks [][][]int
	// isBroadcast is set if every task gets every block.
	isBroadcast bool
}

// newRoute takes the pieces that each task reads. It reports false if no block is to move.
func newRoute(port int, from *exchange, reads [][]shuffle.Piece) (_ route, isRead bool) {
	partitions := len(from.sizes)
	r := route{port: port, from: from, tasks: make([][][]int, min(partitions, mostBuckets))}
	var wantAll []int
	for task, pieces := range reads {
		for _, piece := range pieces {
			isRead = true
			if piece == physical.Everything {
				wantAll = append(wantAll, task)
				continue
			}
			// A bucket of several partitions goes whole to the tasks that read any of it, and they keep what they need.
			if partitions > mostBuckets {
				piece = shuffle.AllOf(piece.Partition)
			}
			bucket := &r.tasks[bucketOf(piece.Partition, partitions)]
			if *bucket == nil {
				*bucket = slices.Repeat([][]int{{}}, piece.Count)
			}
			if copies := &(*bucket)[piece.Index]; len(*copies) == 0 || (*copies)[len(*copies)-1] != task {
				*copies = append(*copies, task)
			}
		}
	}
	if wantAll != nil {
		r.tasks, r.isBroadcast = [][][]int{{wantAll}}, len(wantAll) == len(reads)
	}
	for bucket, pieces := range r.tasks {
		if pieces == nil {
			r.tasks[bucket] = [][]int{{}}
		}
	}
	return r, isRead && from.packedBytes > 0
}

// tasksOf returns the tasks that get a block. [route.taskSQL] says the same to Spark.
func (r route) tasksOf(b block) []int {
	pieces := r.tasks[b.bucket%len(r.tasks)]
	return pieces[b.pieceOf(len(pieces))]
}
