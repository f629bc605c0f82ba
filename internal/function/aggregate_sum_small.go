package function

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/simd"
)

// rowsPerCarry is how many integers of 32 bits a packed sum can take without overflowing.
const rowsPerCarry = 1 << 30

// smallSums is the first step of exactSums for integers of up to 32 bits. Its states are a third of the size, so many
// more groups fit the cache. Each is twice the sum, plus one if the group has had a row.
type smallSums struct {
	perGroup[int64]
	rows int
	// carried takes over the sums before they could overflow. Until then it has no states.
	carried *exactSums
}

func (s *smallSums) Update(groups []int32, args []*vector.Vector, n int) error {
	if groups == nil || s.rows+n > rowsPerCarry {
		if err := s.carry(); err != nil {
			return err
		}
		return s.carried.Update(groups, args, n)
	}
	s.rows += n
	simd.Prefetch(s.states, groups)
	switch v := args[0]; v.Layout() {
	case vector.Int8:
		sumPacked(s.states, groups, vector.Values[int8](v)[:n])
	case vector.Int16:
		sumPacked(s.states, groups, vector.Values[int16](v)[:n])
	default:
		sumPacked(s.states, groups, vector.Values[int32](v)[:n])
	}
	return nil
}

func sumPacked[T int8 | int16 | int32](states []int64, groups []int32, values []T) {
	for i, group := range groups[:len(values)] {
		states[group] = (states[group] + 2*int64(values[i])) | 1
	}
}

func (s *smallSums) carry() error {
	if err := s.carried.Grow(len(s.states)); err != nil || s.rows == 0 {
		return err
	}
	for group, packed := range s.states {
		t := &s.carried.states[group]
		t.sum = t.sum.Add(decimal.FromInt64(packed >> 1))
		t.count += packed & 1
	}
	clear(s.states)
	s.rows = 0
	return nil
}

func (s *smallSums) Emit(out *vector.Vector, from, to int) error {
	if s.carried.states == nil {
		emitPerGroup(out, s.states[from:to], func(packed *int64) (decimal.Int128, bool) {
			return decimal.FromInt64(*packed >> 1), *packed != 0
		})
		return nil
	}
	if err := s.carry(); err != nil {
		return err
	}
	return s.carried.Emit(out, from, to)
}
