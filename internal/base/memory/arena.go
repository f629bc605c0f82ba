package memory

import "unsafe"

const (
	firstChunk   = 4 << 10
	largestChunk = 256 << 10
)

// Arena holds the bytes of many strings that share a lifetime. The zero Arena uses Go's heap.
type Arena struct {
	Scope *Scope

	chunks [][]byte
	free   []byte
	size   int
}

// Take returns n bytes of arbitrary content, valid until Reset.
func (a *Arena) Take(n int) ([]byte, error) {
	if n > len(a.free) {
		chunk, err := Alloc[byte](a.Scope, max(n, min(max(a.size, firstChunk), largestChunk)))
		if err != nil {
			return nil, err
		}
		a.free = chunk[:cap(chunk)]
		a.chunks = append(a.chunks, a.free)
		a.size += len(a.free)
	}
	taken := a.free[:n:n]
	a.free = a.free[n:]
	return taken, nil
}

// Clone returns a copy of s that is valid until Reset.
func (a *Arena) Clone(s string) (string, error) {
	bytes, err := a.Take(len(s))
	copy(bytes, s)
	return View(bytes), err
}

// Size returns the bytes that the arena holds.
func (a *Arena) Size() int { return a.size }

// Reset invalidates all that was taken, and keeps the last chunk for reuse.
func (a *Arena) Reset() {
	if len(a.chunks) == 0 {
		return
	}
	last := a.chunks[len(a.chunks)-1]
	if a.Scope == nil && len(last) < min(a.size, largestChunk/4) {
		// What the heap frees is garbage, so it gets a chunk that will do for the next round.
		last = make([]byte, min(a.size, largestChunk/4))
	}
	for _, chunk := range a.chunks[:len(a.chunks)-1] {
		Free(a.Scope, chunk)
	}
	clear(a.chunks)
	a.chunks, a.free, a.size = append(a.chunks[:0], last), last, len(last)
}

// View returns b as a string, without copying. The string is borrowed: it changes when b does.
func View(b []byte) string {
	if len(b) == 0 {
		return ""
	}
	return unsafe.String(&b[0], len(b))
}

// Reinterpret returns the memory of slice as elements of another type. Neither type may hold pointers.
func Reinterpret[To, From any](slice []From) []To {
	n := len(slice) * int(unsafe.Sizeof(*new(From))) / int(unsafe.Sizeof(*new(To)))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&slice[0])), n)
}
