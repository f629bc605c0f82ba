package cluster

import (
	"cmp"
	"slices"
	"sync"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/assign"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/portable"
	"github.com/keel/keel/internal/scalar"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// routing says which partition of an exchange each row goes to. With neither Keys nor By, it stays in its own.
type routing struct {
	Partitions int
	// Keys are hashed by Keel's own hash.
	Keys []expr.Expr
	// Strict marks the keys of a join in which a null matches nothing. Such rows are dealt out if KeepsUnmatched, or dropped.
	Strict         []bool
	KeepsUnmatched bool

	By       *partitioner.Partitioner
	Assigner *portable.Box
	// Wanted, unless nil, are the only partitions that will be read.
	Wanted []int
}

func (r *routing) buckets() int { return min(r.Partitions, mostBuckets) }

func (r *routing) bucketOf(partition int) int { return partition * r.buckets() / r.Partitions }

// bucketSize is what a producer, or all of them, wrote to a bucket.
type bucketSize struct {
	shuffle.Size
	Blocks int
}

// outbox sorts one output of a task by partition, and sends it as blocks.
type outbox struct {
	routing
	task    *task
	port    int
	columns []expr.Column
	store   *shuffle.Store
	heavy   heavyKeys
	// sent is how much each bucket has got.
	sent map[int]bucketSize

	// keyed writes the rows that are routed by Keys. They have no order to keep, so they leave in rounds.
	mu    sync.Mutex
	keyed *shuffle.Writer
}

func (t *task) newOutbox(port int, r routing, columns []expr.Column) *outbox {
	o := &outbox{routing: r, task: t, port: port, columns: columns, sent: map[int]bucketSize{}}
	o.startRound()
	t.outboxes[port] = o
	return o
}

func (o *outbox) startRound() {
	o.store = shuffle.New(o.task.job, scalar.TypesOf(o.columns), o.Partitions,
		shuffle.Options{Purpose: "blocks for the cluster", Unordered: o.Keys != nil})
	if o.Keys != nil {
		o.keyed = o.store.NewWriter(nil)
	}
}

// roundBytes is enough for blocks of a fair size, and too little to spill.
func (o *outbox) roundBytes() int64 {
	return min(max(32<<20, int64(o.buckets())*blockBytes/8), o.task.job.Budget()/4)
}

func (o *outbox) sink() exec.Sink {
	switch {
	case o.Keys != nil:
		return o
	case o.By != nil:
		return o.store.Sink(o.newRouter)
	}
	return o.store.Sink(nil)
}

// Open returns a consumer of rows that are routed by Keys.
func (o *outbox) Open(w *exec.Worker) (exec.Consumer, error) {
	route, err := o.newRouter(w)
	return exec.PushFunc(func(batch *vector.Batch) error {
		o.mu.Lock()
		defer o.mu.Unlock()
		partitions, err := route(batch)
		if err != nil {
			return err
		}
		if err := o.keyed.Write(batch, partitions); err != nil || o.keyed.Written() < o.roundBytes() {
			return err
		}
		defer o.startRound()
		return o.send()
	}), err
}

func (o *outbox) newRouter(w *exec.Worker) (shuffle.Router, error) {
	exprs, number, err := o.newAssigner(w)
	if err != nil {
		return nil, err
	}
	keys, err := w.Job.Env().CompileAll(exprs, o.columns, &w.Position)
	return func(batch *vector.Batch) ([]int32, error) {
		flat, err := keys.EvalFlat(batch)
		if err != nil {
			return nil, err
		}
		return number(flat, batch.Len)
	}, err
}

func (o *outbox) newAssigner(w *exec.Worker) ([]expr.Expr, assign.Func, error) {
	if o.By == nil {
		return o.Keys, o.byOwnHash(w.Job), nil
	}
	by := *o.By
	if o.Assigner != nil {
		if by.Assigner, _ = o.Assigner.Value.(partitioner.Assigner); by.Assigner == nil {
			by.Assigner = portable.As[partitioner.AssignerFunc](*o.Assigner)
		}
	}
	number, err := assign.New(by, typesOf(by.Exprs()), &w.Position)
	return by.Exprs(), number, err
}

func typesOf(exprs []expr.Expr) []types.Type {
	return list.Map(exprs, func(e expr.Expr) types.Type { return e.Type })
}

func (o *outbox) byOwnHash(job *exec.Job) assign.Func {
	var hasher kernel.Hasher
	var numbers []int32
	dealt := 0
	return func(keys []*vector.Vector, rows int) ([]int32, error) {
		hashes := hasher.Hash(keys, rows)
		numbers = vector.Sized(numbers, rows)
		for i, hash := range hashes {
			// A task's own tables go by the hash's highest and lowest bits, so these must be others.
			numbers[i] = int32(uint64(uint32(hash>>12)) & 0xffffff * uint64(o.Partitions) >> 24)
		}
		for k, strict := range o.Strict {
			for i, null := range keys[k].Nulls {
				if null && strict {
					numbers[i], hashes[i] = shuffle.Drop, 0
				}
			}
		}
		if o.Strict != nil {
			o.heavy.add(job, keys, hashes, numbers)
		}
		for i := 0; o.KeepsUnmatched && i < rows; i++ {
			if numbers[i] == shuffle.Drop {
				numbers[i], dealt = int32(dealt/vector.BatchRows%o.Partitions), dealt+1
			}
		}
		return numbers, nil
	}
}

// send writes the rows that the store holds as blocks, and closes it.
func (o *outbox) send() error {
	defer o.store.Close()
	if o.keyed != nil {
		if err := o.keyed.Finish(); err != nil {
			return err
		}
	}
	job, producer := o.task.job, o.task.FirstProducer+o.task.Task
	o.store.Seal()
	o.store.ReadOnce()
	scope := job.Memory.Child("blocks for the cluster")
	defer scope.Close()
	reader, rows := o.store.NewReader(scope), vector.NewBatchBuilder(scope, o.store.Types())
	blocks, hot := newEncoder(plan.SchemaOf(o.columns)), o.heavy.buckets()
	for partition, held := range o.store.Sizes() {
		if _, isWanted := slices.BinarySearch(o.Wanted, partition); held.Rows == 0 || o.Wanted != nil && !isWanted {
			continue
		}
		bucket := o.bucketOf(partition)
		cut := func() error {
			if rows.Len() == 0 {
				return nil
			}
			defer rows.Reset()
			data, err := blocks.encode(rows.Batch())
			if err != nil {
				return err
			}
			size := o.sent[bucket]
			o.sent[bucket] = bucketSize{size.Plus(shuffle.Size{Rows: int64(rows.Len()), Bytes: int64(rows.Size())}), size.Blocks + 1}
			return cmp.Or(job.Context().Err(), o.task.out.write(block{o.port, partition, bucket, producer, size.Blocks, size.Rows, data}))
		}
		// A bucket that has a hot key is cut finer, so that tasks can share it even if it is small.
		mostRows := int64(blockRows)
		if hot[bucket] {
			mostRows = min(mostRows, held.Rows/16+1)
		}
		err := reader.Read(exec.PushFunc(func(batch *vector.Batch) error {
			if err := rows.Append(batch); err != nil || rows.Size() < blockBytes && int64(rows.Len()) < mostRows {
				return err
			}
			return cut()
		}), o.store.Whole(partition))
		if err = cmp.Or(err, cut()); err != nil {
			return err
		}
	}
	return nil
}
