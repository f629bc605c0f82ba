package sparkhash

import "math/bits"

// Random gives the numbers of Spark's xorshift generator.
type Random struct{ state uint64 }

// NewRandom returns a generator whose first state is two Murmur3 hashes of the seed's big-endian bytes.
func NewRandom(seed int64) Random {
	hash, word := []int32{0x3c074a61}, []int64{int64(bits.ReverseBytes64(uint64(seed)))}
	murmurLongs(hash, word)
	low := uint32(hash[0])
	murmurLongs(hash, word)
	return Random{uint64(hash[0])<<32 | uint64(low)}
}

// Bits returns a number of n bits, at most 32.
func (r *Random) Bits(n int) int32 {
	r.state ^= r.state << 21
	r.state ^= r.state >> 35
	r.state ^= r.state << 4
	return int32(r.state & (1<<n - 1))
}

// Below returns a number from 0 up to a positive bound, as Java's nextInt does.
func (r *Random) Below(bound int32) int32 {
	if bound&(bound-1) == 0 {
		return int32(int64(bound) * int64(r.Bits(31)) >> 31)
	}
	for {
		// The sum overflows for the few draws that would favour small results.
		if draw := r.Bits(31); draw-draw%bound+(bound-1) >= 0 {
			return draw % bound
		}
	}
}

// Float64 returns a number from 0 up to 1, as Java's nextDouble does.
func (r *Random) Float64() float64 {
	high := int64(r.Bits(26))
	return float64(high<<27+int64(r.Bits(27))) / (1 << 53)
}
