package output

import (
	"sync"
	"sync/atomic"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/packed"
)

// A morsel with less than both of these shares a block with its neighbours.
const (
	fewRows  = 16 << 10
	fewBytes = 2 << 20
)

// orderedSink writes each partition's rows in their order. Workers encode their morsels at once, and leave the blocks
// with the partition's lane, which writes them in turn.
type orderedSink struct {
	*write
	// waiting holds the rows and blocks that are not yet written, and waitingBytes is their size.
	waiting      *memory.Scope
	waitingBytes atomic.Int64
	carries      atomic.Int64
	// isWide is set if the columns are too many to keep a tail of each.
	isWide bool

	mu    sync.Mutex
	lanes map[int]*lane
}

func (w *write) runOrdered(feed Feed) error {
	sink := &orderedSink{write: w, waiting: w.job.Memory.Child("rows that wait to be written"), lanes: map[int]*lane{}}
	defer sink.waiting.Close()
	sink.isWide = packed.AreMany(sink.waiting, w.storedTypes())
	return feed(sink)
}

func (s *orderedSink) Open(w *exec.Worker) (exec.Consumer, error) {
	c := &orderedConsumer{sink: s, worker: w}
	c.blocker = s.newBlocker(w.Memory, s.waiting, c.takeBlock)
	var err error
	if len(s.Layout.keys) > 0 {
		c.router = s.newRouter(w)
	} else {
		c.to, err = s.outputs.find(nil)
	}
	return c, err
}

func (s *orderedSink) lane(partition int) *lane {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lanes[partition] == nil {
		s.lanes[partition] = &lane{sink: s, stream: stream{write: s.write, partition: partition}, left: map[int]*parcel{}}
	}
	return s.lanes[partition]
}

// orderedConsumer makes a parcel of each morsel.
type orderedConsumer struct {
	sink    *orderedSink
	worker  *exec.Worker
	router  *router // nil if there are no keys
	blocker *blocker
	stored  vector.Batch

	parcel parcel
	// to is the output of the current run of rows, which go to the parcel's tail until they prove to be many.
	to       *destination
	encoding bool
}

func (c *orderedConsumer) Push(batch *vector.Batch) error {
	stored := pick(&c.stored, batch, c.sink.Layout.stored)
	if c.router == nil {
		return c.add(stored, 0, batch.Len)
	}
	groups, err := c.router.route(batch)
	if err != nil {
		return err
	}
	for from, to := 0, 0; from < len(groups); from = to {
		for to < len(groups) && groups[to] == groups[from] {
			to++
		}
		if next := c.router.destinations[groups[from]]; next != c.to {
			if err := c.endRun(); err != nil {
				return err
			}
			c.to = next
		}
		if err := c.add(stored, from, to); err != nil {
			return err
		}
	}
	return nil
}

func (c *orderedConsumer) add(batch *vector.Batch, from, to int) error {
	if c.encoding || c.sink.isWide || c.worker.Sequence == 0 && c.worker.LastOfPartition {
		return c.blocker.push(batch, from, to)
	}
	p := &c.parcel
	if p.tail == nil {
		p.scope = c.sink.waiting.Child("rows that wait to be written")
		p.tail = vector.NewBatchBuilder(p.scope, c.sink.storedTypes())
	}
	c.blocker.piece.View(batch, from, to)
	if err := p.tail.Append(c.blocker.piece); err != nil || p.tail.Len() < fewRows && p.tail.Size() < fewBytes {
		return err
	}
	c.encoding = true
	return c.encodeTail()
}

func (c *orderedConsumer) encodeTail() error {
	tail := c.parcel.tail
	if tail == nil {
		return nil
	}
	defer tail.Reset()
	return c.blocker.push(tail.Batch(), 0, tail.Len())
}

func (c *orderedConsumer) endRun() error {
	c.encoding = false
	if err := c.encodeTail(); err != nil {
		return err
	}
	return c.blocker.cut()
}

// takeBlock writes a block if it is the morsel's turn, and otherwise keeps it.
func (c *orderedConsumer) takeBlock(block Block) error {
	c.parcel.blocks = append(c.parcel.blocks, addressed{c.to, block})
	c.sink.waitingBytes.Add(int64(len(block.Data)))
	l := c.sink.lane(c.worker.Partition)
	mine, err := l.hasTurn(c.worker)
	if !mine {
		return err
	}
	return l.writeBlocks(&c.parcel)
}

func (c *orderedConsumer) Flush() error {
	c.encoding = false
	if err := c.blocker.cut(); err != nil {
		return err
	}
	p := &parcel{blocks: c.parcel.blocks, last: c.worker.LastOfPartition}
	c.parcel.blocks = nil
	if tail := c.parcel.tail; tail != nil && tail.Len() > 0 {
		p.tail, p.tailTo, p.scope = tail, c.to, c.parcel.scope
		c.parcel.tail = nil
		c.sink.waitingBytes.Add(int64(tail.Size()))
	}
	return c.sink.lane(c.worker.Partition).deliver(c.worker, p)
}
