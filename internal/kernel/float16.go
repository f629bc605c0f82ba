package kernel

import "math"

// FromFloat16 widens the bits of a 16-bit float. Arrow's library misreads the subnormal ones.
func FromFloat16(stored uint16) float32 {
	half := uint32(stored)
	sign, magnitude := half>>15<<31, half&0x7fff<<13
	if half&0x7c00 == 0x7c00 {
		return math.Float32frombits(sign | 0xff<<23 | magnitude)
	}
	return math.Float32frombits(sign|magnitude) * 0x1p112 // the difference of the exponents' biases
}
