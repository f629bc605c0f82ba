package memory

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/internal/base/fault"
)

func TestBuffersNeverOverlapAndAreAllGivenBack(t *testing.T) {
	r, pool := rand.New(rand.NewPCG(1, 0)), NewPool(64<<20)
	defer pool.Trim()
	root := pool.NewScope("a test")
	scope, live := root.Child("a child"), map[uint32][]uint32{}
	for mark := uint32(1); mark < 2000; mark++ {
		buffer, err := AllocZeroed[uint32](scope, 1+r.IntN(1<<r.IntN(17)))
		if err != nil || slices.Max(buffer[:cap(buffer)]) != 0 {
			t.Fatalf("a new buffer is not zero, or failed: %v", err)
		}
		for i := range buffer {
			buffer[i] = mark
		}
		live[mark] = buffer
		if old := mark - r.Uint32N(min(mark, 50)); live[old] != nil {
			if slices.Min(live[old]) != old || slices.Max(live[old]) != old {
				t.Fatalf("buffer %d was overwritten", old)
			}
			Free(scope, live[old])
			delete(live, old)
		}
	}
	if root.Total() != pool.Used() {
		t.Errorf("the scope counts %d bytes, and the pool %d", root.Total(), pool.Used())
	}
	root.Close()
	if pool.Used() != 0 {
		t.Errorf("%d bytes are still in use", pool.Used())
	}
}

func TestARefusalNamesTheBudgetAndThePurpose(t *testing.T) {
	pool := NewPool(1 << 20)
	_, err := Alloc[byte](pool.NewScope("the hash table"), 2<<20)
	const message = "1.0 MiB: the hash table needs 2.0 MiB"
	if !fault.HasClass(err, ClassOverBudget) || !strings.Contains(err.Error(), message) || pool.Used() != 0 {
		t.Errorf("got the error %v, with %d bytes in use", err, pool.Used())
	}
}

type hoard struct{ *Scope }

func (h hoard) Spill(int64) (int64, error) {
	defer h.Reset()
	return h.Held(), nil
}

func TestSpillersMakeRoomUntilTheyAreRemoved(t *testing.T) {
	pool := NewPool(1000)
	h, other := hoard{pool.NewScope("a hoard")}, pool.NewScope("a table")
	remove := pool.AddSpiller(h)
	if h.Reserve(800) != nil || other.Reserve(500) != nil || h.Held() != 0 {
		t.Fatalf("the hoard holds %d bytes, and the table %d", h.Held(), other.Held())
	}
	remove()
	if h.Reserve(400) != nil || other.Reserve(200) == nil || pool.Peak() != 900 {
		t.Errorf("the hoard holds %d bytes and the table %d, and the peak was %d", h.Held(), other.Held(), pool.Peak())
	}
}

func TestResizeKeepsValuesAndAddsZeros(t *testing.T) {
	pool := NewPool(8 << 20)
	defer pool.Trim()
	scope := pool.NewScope("a test")
	defer scope.Close()
	var values, want []int
	for n := 1; n < 100_000; n *= 3 {
		var err error
		if values, err = Resize(scope, values, n); err != nil {
			t.Fatal(err)
		}
		if want = append(want, make([]int, n-len(want))...); !slices.Equal(values, want) {
			t.Fatalf("the values differ at length %d", n)
		}
		values[n-1], want[n-1] = n, n
	}
}
