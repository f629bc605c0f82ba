package arrowconv

import (
	"math/bits"
	"sync"
	"unsafe"
)

// Recycler is an Arrow allocator that hands out again what was released. Arrow's streams make two buffers of each
// record's size, and collecting those costs more than filling them. Nothing may use a record after its release.
type Recycler struct{}

// recycled holds the first bytes of free buffers, by the power of two that is their size.
var recycled [bits.UintSize]sync.Pool

// Go aligns a power of two to itself, so leastClass gives the 64 bytes that Arrow recommends.
const leastClass = 6

func classOf(size int) int { return max(bits.Len(uint(max(size, 1)-1)), leastClass) }

// Allocate returns zeroed bytes.
func (Recycler) Allocate(size int) []byte {
	class := classOf(size)
	first, ok := recycled[class].Get().(*byte)
	if !ok {
		return make([]byte, size, 1<<class)
	}
	buffer := unsafe.Slice(first, 1<<class)[:size]
	clear(buffer)
	return buffer
}

// Reallocate keeps the buffer's content, and zeroes what it adds.
func (r Recycler) Reallocate(size int, buffer []byte) []byte {
	if size <= cap(buffer) {
		clear(buffer[min(len(buffer), size):size])
		return buffer[:size]
	}
	larger := r.Allocate(size)
	copy(larger, buffer)
	r.Free(buffer)
	return larger
}

// Free takes back what Allocate gave.
func (Recycler) Free(buffer []byte) {
	if class := classOf(cap(buffer)); cap(buffer) == 1<<class {
		recycled[class].Put(unsafe.SliceData(buffer))
	}
}
