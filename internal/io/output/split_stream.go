package output

import (
	"slices"
	"sync"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
)

const (
	// An output is streamed once it has a 64th of a worker's run of rows, or enough rows in all for a block.
	busyShare  = 64
	busyRows   = 1024
	enoughRows = 128 << 10
	// columnBlockBytes sizes the blocks of streamed outputs, many of which are under way at once.
	columnBlockBytes = 384 << 10
	// idleRows is how many rows each worker may read before an encoder that got none of them is retired.
	idleRows = 512 << 10
)

// part is a split's state for one output.
type part struct {
	writing sync.Mutex
	stream  stream

	// These are guarded by the lock of the split's streams.
	seen     int
	encoders []*partEncoder
}

// partEncoder encodes the rows that any worker has for one output.
type partEncoder struct {
	to      *destination
	scope   *memory.Scope
	blocker *blocker
	inUse   sync.Mutex

	// These are guarded by the lock of the split's streams. Users counts the workers that hold or await inUse.
	users    int
	lastUsed int64
}

func (e *partEncoder) retire() error {
	defer e.scope.Close()
	return e.blocker.cut()
}

// streams hands out encoders, as many as fit a quarter of the budget.
type streams struct {
	blockBytes, most int

	mu     sync.Mutex
	active []*partEncoder
	// clock counts the rows offered, and swept is when idle encoders were last looked for.
	clock, swept int64
}

func (s *streams) size(w *write) {
	columns := max(len(w.Layout.stored), 1)
	s.blockBytes = int(w.workerShare(min(int64(columns)*columnBlockBytes, blockBytes)))
	// Buffers grow by doubling, and each column has a few whatever it holds.
	s.most = int(w.job.Budget() / 4 / int64(3*s.blockBytes+1<<20+columns<<15))
}

// divert is offered one bucket's rows of a run. If their output is worth streaming, it encodes them. It returns the
// rows that it leaves to the store.
func (c *splitConsumer) divert(run *vector.Batch, rows []int32) ([]int32, error) {
	numbers := vector.Values[int32](run.Columns[len(run.Columns)-1])
	// Of outputs that share the bucket, any that has most of its rows is likely to have this one.
	number, taken := numbers[rows[len(rows)/2]], rows
	if c.shared {
		c.taken = c.taken[:0]
		for _, row := range rows {
			if numbers[row] == number {
				c.taken = append(c.taken, row)
			}
		}
		taken = c.taken
	}
	e, idle := c.acquire(c.outputs.at(number), len(taken), run.Len)
	for _, old := range idle {
		if err := old.retire(); err != nil {
			return nil, err
		}
	}
	if e == nil {
		return rows, nil
	}
	defer c.release(e)
	e.inUse.Lock()
	defer e.inUse.Unlock()
	for some := range slices.Chunk(taken, vector.BatchRows) {
		c.selection.Select(run, some)
		if err := e.blocker.push(c.selection, 0, len(some)); err != nil {
			return nil, err
		}
	}
	if len(taken) == len(rows) {
		return nil, nil
	}
	return slices.DeleteFunc(rows, func(row int32) bool { return numbers[row] == number }), nil
}

// acquire returns an encoder for n rows of a run, or nil, and any encoders that the caller must retire.
func (s *split) acquire(to *destination, n, runRows int) (e *partEncoder, idle []*partEncoder) {
	all, p, threads := &s.streams, &to.part, s.job.Threads()
	all.mu.Lock()
	defer all.mu.Unlock()
	all.clock += int64(n)
	p.seen += n
	if patience := int64(threads) * idleRows; all.clock-all.swept > patience {
		idle = all.takeIdle(all.clock - patience)
	}
	if len(p.encoders) > 0 {
		e = slices.MinFunc(p.encoders, func(a, b *partEncoder) int { return a.users - b.users })
	}
	// Workers do not queue for an output that has more rows than one of them could encode.
	busy := n >= max(busyRows, runRows/busyShare)
	hot := busy && n >= runRows/(2*threads)
	switch {
	case hot && (e == nil || e.users > 0) && len(all.active) < all.most+threads,
		e == nil && (busy || p.seen >= enoughRows) && len(all.active) < all.most:
		e = &partEncoder{to: to, scope: s.scope.Child("encoding files")}
		e.blocker = s.newBlocker(e.scope, s.scope, func(block Block) error { return s.appendBlock(to, block, true) })
		e.blocker.maxBytes = min(e.blocker.maxBytes, all.blockBytes)
		p.encoders = append(p.encoders, e)
		all.active = append(all.active, e)
	case e == nil:
		return nil, idle
	}
	e.users++
	e.lastUsed = all.clock
	return e, idle
}

func (s *split) release(e *partEncoder) {
	s.streams.mu.Lock()
	defer s.streams.mu.Unlock()
	e.users--
}

// takeIdle removes the encoders that were last used before a time. Their outputs must earn new ones.
func (s *streams) takeIdle(before int64) (idle []*partEncoder) {
	s.swept = s.clock
	s.active = slices.DeleteFunc(s.active, func(e *partEncoder) bool {
		if e.users > 0 || e.lastUsed >= before {
			return false
		}
		p := &e.to.part
		idle = append(idle, e)
		p.seen = 0
		p.encoders = slices.DeleteFunc(p.encoders, func(other *partEncoder) bool { return other == e })
		return true
	})
	return idle
}
