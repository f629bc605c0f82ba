package exec

import "github.com/keel/keel/internal/base/memory"

// Scope owns memory of the engine's budget, and frees it all when it is closed. It is safe for concurrent use.
// Builders, readers and indexes take one, and so does [Alloc]. Its methods are:
//
//	Child(purpose string) *Scope  a scope that is closed with this one at the latest
//	Reserve(bytes int64) error    counts memory in Go's heap; the engine spills to make room, or fails
//	Unreserve(bytes int64)        gives that back
//	Reset()                       frees all, and leaves the scope fit for use
//	Close()                       frees all, for good
//
// A nil *Scope takes from Go's heap, outside the budget.
type Scope = memory.Scope

// Pool is an engine's budget, from which scopes take.
type Pool = memory.Pool

// Alloc returns n zeroed elements that belong to the scope. They lie outside Go's heap, so T must hold no pointers.
func Alloc[T any](scope *Scope, n int) ([]T, error) { return memory.AllocZeroed[T](scope, n) }
