package organized

import (
	"math/rand/v2"
	"testing"
)

func TestALedgerHasFewRunsAndRewritesLittle(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, next := range map[string]func() int64{
		"small": func() int64 { return 10 },
		"large": func() int64 { return 1_000_000 },
		"mixed": func() int64 { return 1 << random.IntN(20) },
	} {
		const commits = 10_000
		var sizes []int64
		var entered, written int64
		for range commits {
			size := next()
			entered += size
			staying := runsThatStay(sizes, size)
			for _, merged := range sizes[staying:] {
				size += merged
			}
			sizes = append(sizes[:staying], size)
			written += size
			if len(sizes) > 30 {
				t.Fatalf("%s: the runs have %v entries", name, sizes)
			}
		}
		// An entry is rewritten as its run grows fourfold, which makes 7 times in 10,000 commits.
		if written > 10*entered+commits*tinyRun {
			t.Errorf("%s: %d entries were written for %d", name, written, entered)
		}
	}
}
