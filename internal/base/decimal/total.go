package decimal

import "math/bits"

// Total is a sum of decimals: a signed 192-bit integer, least significant word first. Fewer than 2^64 terms cannot
// overflow it, so it is exact in whatever order they are added.
type Total struct{ Low, Middle, High uint64 }

// TotalOf returns the total of one term.
func TotalOf(a Int128) Total { return Total{a.Low, uint64(a.High), uint64(a.High >> 63)} }

// Add returns t + other.
func (t Total) Add(other Total) Total {
	low, carry := bits.Add64(t.Low, other.Low, 0)
	middle, carry := bits.Add64(t.Middle, other.Middle, carry)
	return Total{low, middle, t.High + other.High + carry}
}

// Int128 returns the total, and whether it fits 128 bits.
func (t Total) Int128() (Int128, bool) {
	a := Int128{t.Low, int64(t.Middle)}
	return a, TotalOf(a) == t
}
