package memory

import (
	"runtime/debug"
	"testing"
)

func TestGoHeapGetsWhatMappedMemoryLeaves(t *testing.T) {
	const budget, taken = 512 << 20, 256 << 20
	before := debug.SetMemoryLimit(-1)
	pool := NewPool(budget)
	release := pool.BoundGoHeap()
	scope := pool.NewScope("a test")
	_, err := Alloc[byte](scope, taken)
	whileTaken := debug.SetMemoryLimit(-1)
	scope.Close()
	release()
	if err != nil || whileTaken+taken > budget*5/4 || whileTaken < budget/2 {
		t.Errorf("with %d of %d bytes taken, Go's limit is %d, and the error %v", taken, budget, whileTaken, err)
	}
	if after := debug.SetMemoryLimit(-1); after != before {
		t.Errorf("the limit was %d, and is left at %d", before, after)
	}
}
