package kernel_test

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

func TestOrderEqualityAndHashesAgreeWithTheReference(t *testing.T) {
	const n = 24
	for seed := range 400 {
		r := testkit.NewRandom(seed)
		dataType := r.KeyType(seed % 3)
		a := r.Vector(dataType, n)
		r.NullShare = testkit.OneOf(r, 0, 0.2)
		b := r.Vector(dataType, n)
		a = testkit.OneOf(r, a, r.Flat(b))
		var hasher kernel.Hasher
		aHashes := slices.Clone(hasher.Hash([]*vector.Vector{a}, n))
		bHashes := hasher.Hash([]*vector.Vector{b}, n)
		xs, ys := testkit.Values(a), testkit.Values(b)
		for i, x := range xs {
			different := make([]bool, n)
			kernel.MarkDifferent(different, a, slices.Repeat([]int32{int32(i)}, n), b, vector.Sequence(nil, 0, n))
			for j, y := range ys {
				want := testkit.Compare(dataType, x, y)
				got := kernel.Compare(a, i, b, j)
				if cmp.Compare(got, 0) != want || different[j] != (want != 0) || (aHashes[i] == bHashes[j]) != (want == 0) {
					t.Fatalf("seed %d, %s: %v against %v is %d, but order %d, different %t, hashes %x and %x",
						seed, dataType, x, y, want, got, different[j], aHashes[i], bHashes[j])
				}
			}
		}
	}
}

func TestEveryNaNAndBothZerosAreOneKey(t *testing.T) {
	v := testkit.Vector(types.Double, math.NaN(), math.Float64frombits(0xfff8000000000123), 0.0, math.Copysign(0, -1))
	hashes := new(kernel.Hasher).Hash([]*vector.Vector{v}, v.Len)
	for i := 0; i < v.Len; i += 2 {
		if hashes[i] != hashes[i+1] || kernel.Compare(v, i, v, i+1) != 0 {
			t.Errorf("rows %d and %d are told apart", i, i+1)
		}
	}
}

// Tables use a hash's low bits and partitions its high ones, so keys with a pattern must fill both evenly.
func TestPatternedKeysSpread(t *testing.T) {
	const n, buckets = 1 << 14, 64
	column := func(t types.Type, value func(int) any) *vector.Vector {
		values := make([]any, n)
		for i := range values {
			values[i] = value(i)
		}
		return testkit.Vector(t, values...)
	}
	for name, keys := range map[string][]*vector.Vector{
		"a sequence":    {column(types.Int, func(i int) any { return i })},
		"high bits":     {column(types.Long, func(i int) any { return i << 48 })},
		"whole doubles": {column(types.Double, func(i int) any { return i })},
		"a grid": {
			column(types.Int, func(i int) any { return i / 128 }), column(types.Int, func(i int) any { return i % 128 }),
		},
		"padded text": {column(types.String, func(i int) any {
			return strings.Repeat("\x00", i%128) + string(rune(1+i/128)) + strings.Repeat("\x00", i%5)
		})},
	} {
		hashes := new(kernel.Hasher).Hash(keys, n)
		var low, high [buckets]int
		for _, hash := range hashes {
			low[hash%buckets]++
			high[hash>>58]++
		}
		if fullest := max(slices.Max(low[:]), slices.Max(high[:])); fullest > n/buckets*3/2 {
			t.Errorf("%s: a bucket holds %d of %d keys", name, fullest, n)
		}
		if distinct := len(slices.Compact(slices.Sorted(slices.Values(hashes)))); distinct != n {
			t.Errorf("%s: %d hashes for %d keys", name, distinct, n)
		}
	}
}
