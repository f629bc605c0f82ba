// Package decimal does exact arithmetic on the unscaled digits of decimals.
package decimal

import "cmp"

// Int128 is a signed 128-bit integer, laid out as Arrow's decimal128.
type Int128 struct {
	Low  uint64
	High int64
}

// FromInt64 widens n.
func FromInt64(n int64) Int128 { return Int128{Low: uint64(n), High: n >> 63} }

// Compare returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (a Int128) Compare(b Int128) int {
	if a.High != b.High {
		return cmp.Compare(a.High, b.High)
	}
	return cmp.Compare(a.Low, b.Low)
}
