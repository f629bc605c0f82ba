package function

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/kernel/sparkhash"
	"github.com/keel/keel/types"
)

func sketchAggregates() []Aggregate {
	return []Aggregate{
		defineAggregate("approx_count_distinct(x[, error]): about how many values there are, "+
			"with a relative standard error of 0.05 or that given.",
			1, 2, bindApproxCountDistinct),
	}
}

// A sketch is HyperLogLog's, with Spark's hash and sizes. The first bits of a value's hash pick a register, which
// keeps the greatest position at which the first 1 came in the others.
const (
	leastIndexBits = 4
	mostIndexBits  = 18
)

func bindApproxCountDistinct(c Call) (BoundAggregate, error) {
	deviation, err := c.setting(1, types.Double, types.FloatValue(0.05))
	if err != nil {
		return BoundAggregate{}, err
	}
	indexBits := math.Ceil(2 * math.Log2(1.106/deviation.Float()))
	if !(leastIndexBits <= indexBits && indexBits <= mostIndexBits) {
		return BoundAggregate{}, fault.New("FAILED_FUNCTION_CALL",
			"the error of approx_count_distinct must be from 0.0022 to 0.39")
	}
	if !coerce.Orderable(c.Args[0].Type) {
		return BoundAggregate{}, c.unexpected(0, "anything that has an order")
	}
	empty := func(scope *memory.Scope) sketches { return sketches{perGroup[byte]{scope: scope}, int(indexBits)} }
	return BoundAggregate{
		Args: c.given(c.Args[0].Type, types.Double), State: types.Binary, Result: types.Long,
		GroupBytes: 1 << int(indexBits),
		NewPartial: func(scope *memory.Scope) Accumulator {
			return &sketcher{sketches: empty(scope), hasher: sparkhash.NewXXHash64()}
		},
		NewFinal: func(scope *memory.Scope) Accumulator { return &sketchMerger{empty(scope)} },
	}.skipping(0, 1).reading(0), nil
}

// sketches holds the registers of one group after another.
type sketches struct {
	perGroup[byte]
	indexBits int
}

func (s *sketches) Grow(n int) error { return s.perGroup.Grow(n << s.indexBits) }

func (s *sketches) of(group int) []byte { return s.states[group<<s.indexBits:][:1<<s.indexBits] }

type sketcher struct {
	sketches
	hasher *sparkhash.Hasher[int64]
	hashes []int64
}

func (s *sketcher) Update(groups []int32, args []vec, n int) error {
	s.hashes = vector.Sized(s.hashes, n)
	s.hasher.Hash(s.hashes, args)
	for i, group := range RowGroups(groups, n) {
		hash := uint64(s.hashes[i])
		register := &s.of(int(group))[hash>>(64-s.indexBits)]
		*register = max(*register, byte(bits.LeadingZeros64(hash<<s.indexBits|1<<(s.indexBits-1))+1))
	}
	return nil
}

func (s *sketcher) Emit(out vec, from, to int) error {
	out.Reset(to - from)
	for i := range to - from {
		vector.Values[string](out)[i] = unsafe.String(&s.of(from + i)[0], 1<<s.indexBits)
	}
	return nil
}

type sketchMerger struct{ sketches }

func (m *sketchMerger) Update(groups []int32, args []vec, n int) error {
	for row, group := range RowGroups(groups, n) {
		if args[0].IsNull(row) {
			continue
		}
		registers := m.of(int(group))
		for i, register := range bytesOf(vector.Values[string](args[0])[row]) {
			registers[i] = max(registers[i], register)
		}
	}
	return nil
}

func (m *sketchMerger) Emit(out vec, from, to int) error {
	out.Reset(to - from)
	for i := range to - from {
		vector.Values[int64](out)[i] = int64(math.Round(estimateDistinct(m.of(from + i))))
	}
	return nil
}

func estimateDistinct(registers []byte) float64 {
	var sum, empty float64
	for _, register := range registers {
		sum += 1 / float64(uint64(1)<<register)
		empty += float64(vector.Bit(register == 0))
	}
	m := float64(len(registers))
	alpha := 0.7213 / (1 + 1.079/m)
	if small := bits.Len(uint(len(registers))) - 1 - leastIndexBits; small < 3 {
		alpha = [...]float64{0.673, 0.697, 0.709}[small]
	}
	switch raw := alpha * m * m / sum; {
	case empty > 0 && raw <= 2.5*m:
		return m * math.Log(m/empty)
	case raw >= 5*m:
		return raw
	}
	// In between, Spark takes the bias from tables of measurements. This is Ertl's closed form for it.
	for share, weight := empty/m, 1.0; share > 0; weight *= 2 {
		share *= share
		sum += m * share * weight
	}
	return alpha * m * m / sum
}
