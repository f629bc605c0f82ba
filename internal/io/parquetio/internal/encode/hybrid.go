package encode

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/bitpack"
)

// shortestRun is the fewest equal values that are worth breaking a bit-packed run for.
const shortestRun = 24

// hybridBound returns the most bytes that appendHybrid adds.
func hybridBound(n, width int) int { return (n+8)*width/8 + n/2 + 16 }

// appendHybrid appends values in Parquet's mix of run lengths and bit-packed groups of eight.
func appendHybrid(dst []byte, values []int32, width int) []byte {
	packedFrom := 0
	for i := 0; i+shortestRun <= len(values); {
		value := values[i]
		if (values[i+7]^value)|(values[i+15]^value)|(values[i+shortestRun-1]^value) != 0 {
			i += 8
			continue
		}
		end := i + 1
		for end < len(values) && values[end] == value {
			end++
		}
		if end-i < shortestRun {
			i += 8
			continue
		}
		dst = appendRun(appendPacked(dst, values[packedFrom:i], width), value, end-i, width)
		i, packedFrom = end, end
	}
	return appendPacked(dst, values[packedFrom:], width)
}

func appendRun(dst []byte, value int32, n, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(n)<<1)
	for shift := 0; shift < width; shift += 8 {
		dst = append(dst, byte(value>>shift))
	}
	return dst
}

// appendPacked pads the last group with zeros, which is allowed only at the end of a page.
func appendPacked(dst []byte, values []int32, width int) []byte {
	if len(values) == 0 {
		return dst
	}
	groups := (len(values) + 7) / 8
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
	start, end := len(dst), len(dst)+groups*width
	dst = slices.Grow(dst, groups*width+slack)[:end]
	clear(dst[end-width:])
	bitpack.Pack(dst[start:end+slack], values, uint(width))
	return dst
}
