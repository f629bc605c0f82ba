package memory

import (
	"math/bits"
	"slices"
)

const (
	// A slab is one huge page. Small blocks are cut from slabs, and larger ones are mapped alone.
	slabSize      = 2 << 20
	largestInSlab = slabSize / 2
	smallestBlock = 4 << 10
)

// sizeClass rounds a request up so that freed blocks fit later requests: to a power of two within a slab, and
// to one of eight steps between powers of two above that.
func sizeClass(size int) int {
	power := 1 << bits.Len(uint(max(size, smallestBlock)-1))
	if power <= largestInSlab {
		return power
	}
	step := power / 16
	return (size + step - 1) / step * step
}

type block struct {
	bytes  []byte
	region *region
	zeroed bool
}

// region is one mapping: a slab of equal blocks, or one large block.
type region struct {
	mapping
	free  [][]byte
	taken int
}

// mappedHeap hands out blocks of mapped memory. The pool's lock guards it.
type mappedHeap struct {
	open      map[int][]*region // slabs with free blocks, by block size
	idle      []*region         // oldest first
	idleBytes int64
	// mapped is the bytes of all regions, and taken those of the blocks that are in use.
	mapped, taken int64
}

func (h *mappedHeap) take(size int) (block, error) {
	if size > largestInSlab {
		r, fresh, err := h.region(size)
		if err != nil {
			return block{}, err
		}
		return block{bytes: r.bytes, region: r, zeroed: fresh}, nil
	}
	if len(h.open[size]) == 0 {
		if err := h.openSlab(size); err != nil {
			return block{}, err
		}
	}
	slabs := h.open[size]
	slab := slabs[len(slabs)-1]
	bytes := slab.free[len(slab.free)-1]
	slab.free = slab.free[:len(slab.free)-1]
	slab.taken++
	if len(slab.free) == 0 {
		h.open[size] = slabs[:len(slabs)-1]
	}
	return block{bytes: bytes, region: slab}, nil
}

func (h *mappedHeap) openSlab(blockSize int) error {
	slab, _, err := h.region(slabSize)
	if err != nil {
		return err
	}
	slab.free = slices.AppendSeq(slab.free[:0], slices.Chunk(slab.bytes, blockSize))
	if h.open == nil {
		h.open = map[int][]*region{}
	}
	h.open[blockSize] = append(h.open[blockSize], slab)
	return nil
}

func (h *mappedHeap) region(size int) (r *region, fresh bool, err error) {
	for i, idle := range slices.Backward(h.idle) {
		if len(idle.bytes) == size {
			h.idle = slices.Delete(h.idle, i, i+1)
			h.idleBytes -= int64(size)
			return idle, false, nil
		}
	}
	m, err := mapMemory(size)
	h.mapped += int64(len(m.bytes))
	return &region{mapping: m}, true, err
}

func (h *mappedHeap) give(b block) {
	r, size := b.region, len(b.bytes)
	if size <= largestInSlab {
		if len(r.free) == 0 {
			h.open[size] = append(h.open[size], r)
		}
		r.free = append(r.free, b.bytes)
		r.taken--
		if r.taken > 0 {
			return
		}
		h.open[size] = slices.DeleteFunc(h.open[size], func(slab *region) bool { return slab == r })
	}
	h.idle = append(h.idle, r)
	h.idleBytes += int64(len(r.bytes))
}

// trim unmaps the oldest idle regions until at most keep bytes are idle.
func (h *mappedHeap) trim(keep int64) {
	for h.idleBytes > keep {
		oldest := h.idle[0]
		h.idle = slices.Delete(h.idle, 0, 1)
		h.idleBytes -= int64(len(oldest.bytes))
		h.mapped -= int64(len(oldest.bytes))
		oldest.unmap()
	}
}
