package simd

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// trial is one seeded case.
type trial struct {
	*testing.T
	*rand.Rand
}

// onEachPath checks a property at each level of instructions.
func onEachPath(t *testing.T, property func(trial)) {
	atEachLevel(t, func(t *testing.T) {
		for seed := range uint64(500) {
			property(trial{t, rand.New(rand.NewPCG(seed, 1))})
		}
	})
}

// atEachLevel runs a test as each lesser processor would, down to the plain twins.
func atEachLevel(t *testing.T, test func(*testing.T)) {
	if hasAVX512 {
		t.Run("AVX-512", test)
	}
	if hasAVX2 {
		t.Run("AVX2", func(t *testing.T) { withoutAVX512(t); test(t) })
	}
	t.Run("plain", func(t *testing.T) { plainly(t); test(t) })
}

func withoutAVX512(t testing.TB) { turnOff(t, &hasAVX512) }

func plainly(t testing.TB) {
	withoutAVX512(t)
	turnOff(t, &hasAVX2)
}

func turnOff(t testing.TB, feature *bool) {
	had := *feature
	*feature = false
	t.Cleanup(func() { *feature = had })
}

func oneOf[T any](t trial, values ...T) func() T {
	return func() T { return values[t.IntN(len(values))] }
}

// integers are of all sizes and both signs.
func integers[T integer](t trial) func() T {
	return func() T { return T(t.Uint64()) >> t.IntN(64) }
}

func pair[T any](t trial, value func() T) (a, b []T) {
	for range 1 + t.IntN(70) {
		a, b = append(a, value()), append(b, value())
	}
	return a, b
}

func checkComparisons[T int32 | int64 | float64](t trial, value func() T) {
	a, b := pair(t, value)
	less, equal := make([]bool, len(a)), make([]bool, len(a))
	Less(less, a, b)
	Equal(equal, a, b)
	for i := range a {
		order := cmp.Compare(a[i], b[i])
		if isNaN(a[i]) || isNaN(b[i]) {
			order = -order // cmp has NaN least
		}
		if less[i] != (order < 0) || equal[i] != (order == 0) {
			t.Fatalf("%v against %v: less %v, equal %v", a[i], b[i], less[i], equal[i])
		}
	}
}

func TestComparisons(t *testing.T) {
	onEachPath(t, func(t trial) {
		checkComparisons(t, integers[int32](t))
		checkComparisons(t, integers[int64](t))
		checkComparisons(t, oneOf(t, math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 1.5, -2))
	})
}

func TestSelections(t *testing.T) {
	onEachPath(t, func(t trial) {
		marks, _ := pair(t, oneOf(t, true, false))
		want := t.IntN(2) == 0
		var rows, wantRows, wantPositions []int32
		for i, mark := range marks {
			rows = append(rows, int32(7*i))
			if mark == want {
				wantRows, wantPositions = append(wantRows, int32(7*i)), append(wantPositions, int32(i))
			}
		}
		if got := Pick(rows, rows, marks, want); !slices.Equal(got, wantRows) {
			t.Fatalf("picked %v, want %v", got, wantRows)
		}
		if got := Where(rows, marks, want); !slices.Equal(got, wantPositions) {
			t.Fatalf("found %v, want %v", got, wantPositions)
		}
	})
}

func TestArithmetic(t *testing.T) {
	onEachPath(t, func(t trial) {
		a, b := pair(t, func() int64 { return int64(t.Uint64()) >> 2 })
		a[t.IntN(len(a))] = oneOf[int64](t, 0, math.MinInt64, math.MaxInt64)()
		got := make([]int64, len(a))
		check := func(name string, fits bool, exact func(z, x, y *big.Int) *big.Int) {
			allFit := true
			for i := range a {
				want := exact(new(big.Int), big.NewInt(a[i]), big.NewInt(b[i]))
				allFit = allFit && want.IsInt64()
				if want.IsInt64() && want.Int64() != got[i] {
					t.Fatalf("%s of %d and %d is %d", name, a[i], b[i], got[i])
				}
			}
			if fits != allFit {
				t.Fatalf("%s reports %v", name, fits)
			}
		}
		check("Add", Add(got, a, b), (*big.Int).Add)
		check("Subtract", Subtract(got, a, b), (*big.Int).Sub)
		check("Abs", Abs(got, a), func(z, x, _ *big.Int) *big.Int { return z.Abs(x) })
	})
}

func checkTotals[T integer](t trial, value func() T) {
	values, _ := pair(t, value)
	want := new(big.Int)
	for _, value := range values {
		want.Add(want, big.NewInt(int64(value)))
	}
	low, high := Sum(values)
	got := big.NewInt(high)
	got.Lsh(got, 64).Add(got, new(big.Int).SetUint64(low))
	if got.Cmp(want) != 0 {
		t.Fatalf("the sum is %v, want %v", got, want)
	}
	if low, high := Extremes(values); low != slices.Min(values) || high != slices.Max(values) {
		t.Fatalf("the extremes are %d and %d", low, high)
	}
}

func TestTotals(t *testing.T) {
	onEachPath(t, func(t trial) {
		checkTotals(t, integers[int8](t))
		checkTotals(t, integers[int32](t))
		checkTotals(t, integers[int64](t))
	})
}

func TestMixing(t *testing.T) {
	onEachPath(t, func(t trial) {
		a, b := pair(t, t.Uint64)
		hashes := make([]uint64, len(a))
		MixAll(hashes, a)
		MixInto(hashes, b)
		for i, hash := range hashes {
			if want := Mix(Mix(a[i])*Spread + b[i]); hash != want {
				t.Fatalf("hash %d is %x, want %x", i, hash, want)
			}
		}
	})
}

func TestTexts(t *testing.T) {
	onEachPath(t, func(t trial) {
		a, b := pair(t, func() string {
			same := strings.Repeat("x", oneOf(t, 0, 2, 5, 8, 15, 31, 32, 63, 300)())
			at := oneOf(t, len(same), t.IntN(len(same)+1))()
			return same[:at] + oneOf(t, "", "a", "b")() + same[at:]
		})
		const guard = "untouched"
		var prefixed []byte
		for _, s := range a {
			prefixed = append(binary.LittleEndian.AppendUint32(prefixed, uint32(len(s))), s...)
		}
		for want, fill := range map[string]func([]byte, []string){strings.Join(a, ""): Concat, string(prefixed): Prefixed} {
			got := append(make([]byte, len(want)), guard...)
			fill(got[:len(want)], a)
			if string(got) != want+guard {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
		heads := make([][2]uint64, len(a))
		Heads(heads, a)
		for i, head := range heads {
			if got, _ := binary.Append(nil, binary.LittleEndian, head); string(got) != (a[i] + strings.Repeat("\x00", 16))[:16] {
				t.Fatalf("the head of %q is %q", a[i], got)
			}
		}
		different := make([]bool, len(a))
		different[0] = true
		MarkDifferent(different, a, b)
		for i := range a {
			if different[i] != (i == 0 || a[i] != b[i]) {
				t.Fatalf("%q against %q: %v", a[i], b[i], different[i])
			}
		}
	})
}

func TestPrefetchingAnyPlaceChangesNothing(t *testing.T) {
	table := slices.Repeat([]string{"", "text"}, cachedBytes/16)
	onEachPath(t, func(t trial) {
		Prefetch(table, []int32{0, -1, math.MaxInt32, t.Int32(), 1, math.MinInt32}[:t.IntN(7)])
		PrefetchTexts(table[:t.IntN(10)])
	})
	if !IsLarge(table) || !slices.Equal(table, slices.Repeat([]string{"", "text"}, cachedBytes/16)) {
		t.Error("the table was too small to prefetch, or has changed")
	}
}

func TestSeek(t *testing.T) {
	onEachPath(t, func(t trial) {
		const lines = 6
		word, slots := oneOf[uint64](t, 0, 1, 2, 3, 1<<32, 1<<63), make([][2]uint64, lines*LineSlots)
		for line := range slices.Chunk(slots, LineSlots) {
			for i := range min(t.IntN(7), LineSlots) {
				line[i] = [2]uint64{word(), max(word(), 1)}
			}
		}
		n := t.IntN(80)
		places, keys, values := make([]uint32, n), make([]uint64, n), make([]uint64, n)
		for i := range n {
			places[i], keys[i] = t.Uint32N(lines)*LineSlots, word()
		}
		open := Seek(values, make([]int32, n), places, slots, keys)
		for i, key := range keys {
			line := slots[places[i]:][:LineSlots]
			at := slices.IndexFunc(line, func(slot [2]uint64) bool { return slot[0] == key || slot[1] == 0 })
			if slices.Contains(open, int32(i)) != (at < 0) || at >= 0 && values[i] != line[at][1] {
				t.Fatalf("key %d is %d in %v: got %d, and %v are open", i, key, line, values[i], open)
			}
		}
	})
}

func checkUnpacking[T int16 | int32 | int64](t trial, width int, isZigzag bool) {
	want := make([]T, t.IntN(70))
	src := make([]byte, (len(want)*width+7)/8, len(want)*8+UnpackPadding)
	for i := range want {
		value := t.Uint64() >> (64 - width)
		for b := range width {
			at := i*width + b
			src[at/8] |= byte(value>>(width-1-b)&1) << (7 - at%8)
		}
		want[i] = T(value)
		if isZigzag && value%2 == 1 {
			want[i] = -T(value/2) - 1
		} else if isZigzag {
			want[i] = T(value / 2)
		}
	}
	got := make([]T, len(want))
	UnpackBigEndian(got, src, width, isZigzag)
	if !slices.Equal(got, want) {
		t.Fatalf("at %d bits, got %v, want %v", width, got, want)
	}
}

func TestUnpackBigEndian(t *testing.T) {
	onEachPath(t, func(t trial) {
		width, isZigzag := []int{1 + t.IntN(56), 1 + t.IntN(32), 32, 64}[t.IntN(4)], t.IntN(2) == 0
		checkUnpacking[int16](t, width, isZigzag)
		checkUnpacking[int32](t, width, isZigzag)
		checkUnpacking[int64](t, width, isZigzag)
	})
}
