package output

import (
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
)

// parcel is what a morsel has to write: blocks, and then any rows that were too few for one.
type parcel struct {
	blocks []addressed
	tail   *vector.BatchBuilder
	tailTo *destination
	scope  *memory.Scope // of the tail
	last   bool          // of the partition
}

type addressed struct {
	to *destination
	Block
}

// lane writes the parcels of one partition in order. A worker that is early leaves its parcel for the one before it
// to write, and waits only when too much is waiting. Earlier morsels were taken earlier, so that cannot deadlock.
type lane struct {
	sink *orderedSink

	mu      sync.Mutex
	next    int // the sequence number whose turn it is
	left    map[int]*parcel
	changed chan struct{}

	// The rest belongs to whoever has the turn. Carry encodes the tails of consecutive parcels.
	stream     stream
	carry      *blocker
	carryScope *memory.Scope
}

// hasTurn reports whether the worker's morsel may write. It waits for that if enough bytes are waiting already.
func (l *lane) hasTurn(w *exec.Worker) (bool, error) {
	for {
		l.mu.Lock()
		mine := l.next == w.Sequence
		if mine || l.sink.waitingBytes.Load() < int64(w.Job.Threads())*l.sink.workerShare(2*blockBytes) {
			l.mu.Unlock()
			return mine, nil
		}
		if l.changed == nil {
			l.changed = make(chan struct{})
		}
		changed := l.changed
		l.mu.Unlock()
		err := w.Block(func() error {
			select {
			case <-changed:
			case <-w.Context().Done():
			}
			return w.Err()
		})
		if err != nil {
			return false, err
		}
	}
}

// deliver takes a morsel's parcel. If it is that one's turn, it writes it and those that were left behind it.
func (l *lane) deliver(w *exec.Worker, p *parcel) error {
	if _, err := l.hasTurn(w); err != nil {
		return err
	}
	l.mu.Lock()
	if l.next != w.Sequence {
		l.left[w.Sequence] = p
		p = nil
	}
	l.mu.Unlock()
	for ; p != nil; p = l.pass() {
		if err := l.writeParcel(p); err != nil {
			return err
		}
	}
	return nil
}

// pass ends a turn, and returns the next parcel if that was left already.
func (l *lane) pass() *parcel {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.next++
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
	defer delete(l.left, l.next)
	return l.left[l.next]
}

func (l *lane) writeParcel(p *parcel) error {
	if err := l.writeBlocks(p); err != nil {
		return err
	}
	if p.tail != nil {
		if err := l.carryTail(p); err != nil {
			return err
		}
	}
	// Many lanes are unfinished at once when a stage comes back to its partitions, and not all can keep an encoder.
	if p.last || l.sink.carries.Load() > int64(2*l.sink.job.Threads()) {
		if err := l.endCarry(); err != nil {
			return err
		}
	}
	if p.last {
		return l.stream.endFile()
	}
	return l.stream.pause()
}

func (l *lane) writeBlocks(p *parcel) error {
	for _, block := range p.blocks {
		if err := l.endCarry(); err != nil {
			return err
		}
		if err := l.turnTo(block.to); err != nil {
			return err
		}
		l.sink.waitingBytes.Add(-int64(len(block.Data)))
		if err := l.writeBlock(block.Block); err != nil {
			return err
		}
	}
	p.blocks = p.blocks[:0]
	return nil
}

func (l *lane) writeBlock(block Block) error {
	defer memory.Free(l.sink.waiting, block.Data)
	return l.stream.append(block)
}

func (l *lane) carryTail(p *parcel) error {
	defer p.scope.Close()
	l.sink.waitingBytes.Add(-int64(p.tail.Size()))
	if err := l.turnTo(p.tailTo); err != nil {
		return err
	}
	if l.carry == nil {
		l.sink.carries.Add(1)
		l.carryScope = l.sink.waiting.Child("encoding files")
		l.carry = l.sink.newBlocker(l.carryScope, l.sink.waiting, l.writeBlock)
	}
	return l.carry.push(p.tail.Batch(), 0, p.tail.Len())
}

func (l *lane) endCarry() error {
	carry := l.carry
	if carry == nil {
		return nil
	}
	l.carry = nil
	l.sink.carries.Add(-1)
	defer l.carryScope.Close()
	return carry.cut()
}

// turnTo ends the file under way if it is another output's.
func (l *lane) turnTo(to *destination) error {
	if to == l.stream.to {
		return nil
	}
	if err := l.endCarry(); err != nil {
		return err
	}
	err := l.stream.endFile()
	l.stream.to = to
	return err
}
