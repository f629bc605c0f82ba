package shuffle

import (
	"sync"

	"github.com/keel/keel/internal/base/memory"
)

// page is blocks that lie together, in memory or on disk.
type page struct {
	// bytes is nil once the page has left memory.
	bytes []byte
	// ends and diskEnds are where each block ends, in memory and after diskStart.
	ends, diskEnds []uint32
	diskStart      int64
	// pins counts those who use bytes: the writer, readers, and whoever is spilling it.
	pins   int
	unread int64
}

func span(ends []uint32, index uint16) (from, to uint32) {
	if index > 0 {
		from = ends[index-1]
	}
	return from, ends[index]
}

// pages decides which of a store's pages are in memory.
type pages struct {
	scope *memory.Scope
	file  spillFile

	mu  sync.Mutex
	all []*page
	// spillable holds the finished pages that nobody has begun to spill, oldest first.
	spillable    []*page
	once, closed bool
	spilling     sync.WaitGroup
}

// add returns a new page, pinned, and its number.
func (ps *pages) add(size int) (*page, int32, error) {
	bytes, err := memory.Alloc[byte](ps.scope, size)
	if err != nil {
		return nil, 0, err
	}
	p := &page{bytes: bytes[:0], pins: 1}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.all = append(ps.all, p)
	return p, int32(len(ps.all) - 1), nil
}

// finish takes a page from its writer.
func (ps *pages) finish(p *page) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p.pins--
	ps.spillable = append(ps.spillable, p)
}

// pin returns a page, and whether it is in memory, where it then stays until it is released.
func (ps *pages) pin(number int32) (p *page, inMemory bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p = ps.all[number]
	if inMemory = p.bytes != nil; inMemory {
		p.pins++
	}
	return p, inMemory
}

// release unpins a page of which some rows were read, and returns the bytes that this freed.
func (ps *pages) release(p *page, rowsRead int64) (freed int64) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p.pins--
	if ps.once {
		p.unread -= rowsRead
	}
	if p.pins == 0 && (p.diskEnds != nil || p.unread == 0) {
		freed = int64(cap(p.bytes))
		memory.Free(ps.scope, p.bytes)
		p.bytes = nil
	}
	return freed
}

func (ps *pages) freeWhenRead(once bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.once = once
}

// Spill implements [memory.Spiller].
func (ps *pages) Spill(want int64) (freed int64, err error) {
	for freed < want && err == nil {
		p := ps.nextToSpill()
		if p == nil {
			break
		}
		var n int64
		n, err = ps.spill(p)
		freed += n
	}
	return freed, err
}

func (ps *pages) nextToSpill() *page {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for n := len(ps.spillable); n > 0 && !ps.closed; n-- {
		p := ps.spillable[n-1]
		ps.spillable = ps.spillable[:n-1]
		if p.bytes != nil {
			p.pins++
			ps.spilling.Add(1)
			return p
		}
	}
	return nil
}

func (ps *pages) spill(p *page) (freed int64, err error) {
	defer ps.spilling.Done()
	start, ends, err := ps.file.write(p.bytes, p.ends)
	ps.mu.Lock()
	p.diskStart, p.diskEnds = start, ends
	if err != nil {
		ps.spillable = append(ps.spillable, p)
	}
	ps.mu.Unlock()
	return ps.release(p, 0), err
}

// close waits for other jobs that are spilling these pages, and keeps any from starting to.
func (ps *pages) close() {
	ps.mu.Lock()
	ps.all, ps.spillable, ps.closed = nil, nil, true
	ps.mu.Unlock()
	ps.spilling.Wait()
	ps.file.close()
}
