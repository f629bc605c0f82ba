package output

import (
	"cmp"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

// buckets is how many partitions hold the rows of a split. Output n is in bucket n % buckets.
const buckets = 1024

// split writes rows that come in any order to their outputs, with few files for each.
//
// While the input is read, outputs that get many rows are encoded and written as those arrive (see [split.divert]).
// The other rows wait in a store, which spills. A second stage then writes the store bucket by bucket, and first
// sorts out a bucket that several outputs share.
type split struct {
	*write
	// store holds the stored columns, and last the number of each row's output.
	store   *shuffle.Store
	scope   *memory.Scope
	streams streams
}

func (w *write) runSplit(feed Feed) error {
	s := &split{write: w, scope: w.job.Memory.Child("encoding files")}
	defer s.scope.Close()
	s.streams.size(w)
	options := shuffle.Options{Purpose: "the split", Unordered: true}
	s.store = shuffle.New(w.job, append(w.storedTypes(), types.Int), buckets, options)
	defer s.store.Close()
	if err := feed(s); err != nil {
		return err
	}
	s.store.Seal()
	s.store.ReadOnce()
	order := vector.Sequence(nil, 0, min(buckets, len(w.outputs.all)))
	sizes := s.store.Sizes()
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(sizes[b].Bytes, sizes[a].Bytes) })
	rest := remainder{split: s, order: order}
	return w.job.Run(exec.Stage{Name: "write the outputs", Pipelines: []exec.Pipeline{{Source: rest}}, Sink: noRows{}})
}

func (s *split) Open(w *exec.Worker) (exec.Consumer, error) {
	c := &splitConsumer{split: s, router: s.newRouter(w), writer: s.store.NewWriter(w),
		numberColumn: vector.New(types.Int), selection: vector.NewBatch(s.storedTypes())}
	c.writer.Divert = c.divert
	return c, nil
}

type splitConsumer struct {
	*split
	router *router
	writer *shuffle.Writer

	numbers, buckets, taken []int32
	// shared is set once the worker has met an output that does not have its bucket to itself.
	shared       bool
	numberColumn *vector.Vector
	stored       vector.Batch
	selection    *vector.Batch
}

func (c *splitConsumer) Push(batch *vector.Batch) error {
	groups, err := c.router.route(batch)
	if err != nil {
		return err
	}
	c.numbers, c.buckets = vector.Sized(c.numbers, batch.Len), vector.Sized(c.buckets, batch.Len)
	var all int32
	for i, group := range groups {
		number := c.router.numbers[group]
		c.numbers[i] = number
		c.buckets[i] = number & (buckets - 1)
		all |= number
	}
	c.shared = c.shared || all >= buckets
	vector.Wrap(c.numberColumn, c.numbers, nil)
	pick(&c.stored, batch, c.Layout.stored)
	c.stored.Columns = append(c.stored.Columns, c.numberColumn)
	return c.writer.Write(&c.stored, c.buckets)
}

func (c *splitConsumer) Finish() error { return c.writer.Finish() }

// remainder is the second stage's work, with a morsel for each bucket. It pushes nothing.
type remainder struct {
	*split
	order []int32
}

func (r remainder) Morsels() []int { return make([]int, len(r.order)) }

func (r remainder) Open(w *exec.Worker) (exec.Reader, error) {
	b := &bucketWriter{split: r.split, worker: w, reader: r.store.NewReader(w.Memory)}
	b.blocker = r.newBlocker(w.Memory, r.scope, func(block Block) error { return r.appendBlock(b.to, block, false) })
	return exec.ReadFunc(func(morsel int, _ exec.Consumer) error { return b.writeBucket(int(r.order[morsel])) }), nil
}

type noRows struct{}

func (noRows) Open(*exec.Worker) (exec.Consumer, error) {
	return exec.PushFunc(func(*vector.Batch) error { return nil }), nil
}

type bucketWriter struct {
	*split
	worker  *exec.Worker
	reader  *shuffle.Reader
	blocker *blocker
	to      *destination
	places  []int32
}

func (b *bucketWriter) writeBucket(bucket int) error {
	all := b.outputs.all
	sharing := (len(all) - bucket + buckets - 1) / buckets
	if sharing == 1 {
		return b.writeOutput(all[bucket], b.reader, b.store.Whole(bucket))
	}
	apart := shuffle.New(b.job, b.storedTypes(), sharing, shuffle.Options{Purpose: "the split", Unordered: true})
	defer apart.Close()
	writer := apart.NewWriter(b.worker)
	err := b.reader.Read(exec.PushFunc(func(batch *vector.Batch) error {
		last := len(batch.Columns) - 1
		b.places = vector.Sized(b.places, batch.Len)
		for i, number := range vector.Values[int32](batch.Columns[last].Flat()) {
			b.places[i] = number / buckets
		}
		return cmp.Or(b.worker.Err(), writer.Write(&vector.Batch{Columns: batch.Columns[:last], Len: batch.Len}, b.places))
	}), b.store.Whole(bucket))
	if err != nil {
		return err
	}
	if err := writer.Finish(); err != nil {
		return err
	}
	apart.Seal()
	scope := b.worker.Memory.Child("the split")
	defer scope.Close()
	reader := apart.NewReader(scope)
	for place := range sharing {
		if err := b.writeOutput(all[bucket+place*buckets], reader, apart.Whole(place)); err != nil {
			return err
		}
	}
	return nil
}

// writeOutput writes an output's stored rows after any that its own encoders hold, and ends its file.
func (b *bucketWriter) writeOutput(to *destination, reader *shuffle.Reader, rows shuffle.Slice) error {
	b.to = to
	blocker := b.blocker
	if own := to.part.encoders; len(own) > 0 {
		blocker = own[0].blocker
	}
	err := reader.Read(exec.PushFunc(func(batch *vector.Batch) error {
		b.worker.Report.RowsIn += int64(batch.Len)
		return cmp.Or(b.worker.Err(), blocker.push(batch, 0, batch.Len))
	}), rows)
	if err != nil {
		return err
	}
	if err := b.blocker.cut(); err != nil {
		return err
	}
	for _, e := range to.part.encoders {
		if err := e.retire(); err != nil {
			return err
		}
	}
	to.part.encoders = nil
	return to.part.stream.endFile()
}

// appendBlock adds a block to an output's file, from any worker.
func (s *split) appendBlock(to *destination, block Block, pause bool) error {
	defer memory.Free(s.scope, block.Data)
	p := &to.part
	p.writing.Lock()
	defer p.writing.Unlock()
	p.stream.write, p.stream.to = s.write, to
	if err := p.stream.append(block); err != nil || !pause {
		return err
	}
	return p.stream.pause()
}
