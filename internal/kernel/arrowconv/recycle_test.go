package arrowconv_test

import (
	"bytes"
	"testing"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/testing/testkit"
)

func TestRecycledBuffersStartZeroedAndNeverOverlap(t *testing.T) {
	var recycler arrowconv.Recycler
	r, held := testkit.NewRandom(1), make([][]byte, 20)
	for range 5000 {
		slot, size := r.IntN(len(held)), r.IntN(1<<r.IntN(13))
		mark, want := byte(slot+1), make([]byte, size)
		if r.IntN(2) == 0 {
			recycler.Free(held[slot])
			held[slot] = recycler.Allocate(size)
		} else {
			vector.Fill(want[:min(size, len(held[slot]))], mark)
			held[slot] = recycler.Reallocate(size, held[slot])
		}
		if !bytes.Equal(held[slot], want) {
			t.Fatalf("got %v, want %v", held[slot], want)
		}
		vector.Fill(held[slot], mark)
	}
}
