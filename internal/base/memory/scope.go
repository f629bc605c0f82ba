package memory

import (
	"sync"
	"unsafe"
)

// Scope owns memory from a pool for one purpose and one lifetime. It is safe for concurrent use.
//
// A nil *Scope takes from Go's heap, outside the budget. That suits scratch space of about one batch.
type Scope struct {
	pool    *Pool
	parent  *Scope
	purpose string

	mu       sync.Mutex
	blocks   map[unsafe.Pointer]block
	children map[*Scope]struct{}
	reserved int64
	held     int64
}

// NewScope returns a scope. The purpose names it in the error for a job over budget, such as "the join's hash table".
func (p *Pool) NewScope(purpose string) *Scope { return &Scope{pool: p, purpose: purpose} }

// Child returns a scope that is closed with s at the latest.
func (s *Scope) Child(purpose string) *Scope {
	if s == nil {
		return nil
	}
	child := &Scope{pool: s.pool, parent: s, purpose: purpose}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.children == nil {
		s.children = map[*Scope]struct{}{}
	}
	s.children[child] = struct{}{}
	return child
}

// Pool returns the budget that s draws on.
func (s *Scope) Pool() *Pool { return s.pool }

// Held returns the bytes that s itself has taken, without its children's.
func (s *Scope) Held() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held + s.reserved
}

// Total returns the bytes that s and its children have taken.
func (s *Scope) Total() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	total := s.held + s.reserved
	for child := range s.children {
		total += child.Total()
	}
	return total
}

// Reserve counts size bytes that are held elsewhere, such as in Go's heap, against the budget.
func (s *Scope) Reserve(size int64) error {
	if s == nil {
		return nil
	}
	if err := s.pool.reserve(size, s.purpose); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reserved += size
	return nil
}

// Unreserve gives back bytes that Reserve took.
func (s *Scope) Unreserve(size int64) {
	if s == nil {
		return
	}
	s.mu.Lock()
	s.reserved -= size
	s.mu.Unlock()
	s.pool.unreserve(size)
}

// Reset frees all that s and its children hold. The scope can be used again.
func (s *Scope) Reset() {
	if s == nil {
		return
	}
	s.mu.Lock()
	blocks, children, reserved := s.blocks, s.children, s.reserved
	s.blocks, s.children, s.reserved, s.held = nil, nil, 0, 0
	s.mu.Unlock()
	for child := range children {
		child.Reset()
	}
	for _, b := range blocks {
		s.pool.give(b)
	}
	s.pool.unreserve(reserved)
}

// Close frees all that s and its children hold, for good. Closing twice is harmless.
func (s *Scope) Close() {
	s.Reset()
	s.Detach()
}

// Detach keeps s from being closed with its parent.
func (s *Scope) Detach() {
	if s != nil && s.parent != nil {
		s.parent.mu.Lock()
		defer s.parent.mu.Unlock()
		delete(s.parent.children, s)
	}
}

// Alloc returns n elements of arbitrary content. The capacity may be larger, and may be used.
// T must hold no pointers.
func Alloc[T any](s *Scope, n int) ([]T, error) { return allocate[T](s, n, false) }

// AllocZeroed is like Alloc, with the whole capacity zeroed. T may hold pointers, but only into mapped memory.
// (The collector inspects a pointer that is overwritten, so arbitrary bytes must never stand in its place.)
func AllocZeroed[T any](s *Scope, n int) ([]T, error) { return allocate[T](s, n, true) }

func allocate[T any](s *Scope, n int, zeroed bool) ([]T, error) {
	if s == nil || n == 0 {
		return make([]T, n), nil
	}
	width := int(unsafe.Sizeof(*new(T)))
	b, err := s.pool.take(n*width, s.purpose)
	if err != nil {
		return nil, err
	}
	if zeroed && !b.zeroed {
		clear(b.bytes)
	}
	start := unsafe.Pointer(&b.bytes[0])
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.blocks == nil {
		s.blocks = map[unsafe.Pointer]block{}
	}
	s.blocks[start] = b
	s.held += int64(len(b.bytes))
	return unsafe.Slice((*T)(start), len(b.bytes)/width)[:n], nil
}

// Free gives back a slice that was taken from s, before s is closed. It must start where the allocation does.
func Free[T any](s *Scope, slice []T) {
	if s == nil || cap(slice) == 0 {
		return
	}
	start := unsafe.Pointer(unsafe.SliceData(slice))
	s.mu.Lock()
	b, ok := s.blocks[start]
	delete(s.blocks, start)
	s.held -= int64(len(b.bytes))
	s.mu.Unlock()
	if !ok {
		panic("memory: freeing a buffer that the scope does not hold")
	}
	s.pool.give(b)
}

// Resize returns slice with length n, moved to a larger buffer if need be. Added elements are zero, provided that the
// slice never shrank. On an error, slice is returned as it was.
func Resize[T any](s *Scope, slice []T, n int) ([]T, error) {
	if n <= cap(slice) {
		return slice[:n], nil
	}
	larger, err := AllocZeroed[T](s, max(n, 2*cap(slice)))
	if err != nil {
		return slice, err
	}
	copy(larger, slice)
	Free(s, slice)
	return larger[:n], nil
}

// Scratch returns slice with length n and arbitrary content, replaced by a larger buffer if need be.
// T must hold no pointers.
func Scratch[T any](s *Scope, slice []T, n int) ([]T, error) {
	if n <= cap(slice) {
		return slice[:n], nil
	}
	Free(s, slice)
	return Alloc[T](s, n)
}
