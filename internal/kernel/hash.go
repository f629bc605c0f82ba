package kernel

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/types"
)

// nullWord stands for a null. Like all of the hash it is fixed, so that every process sends a key to the same place.
const nullWord = 0xa3b195354a39b70d

// Hasher computes Keel's own 64-bit hash of keys, for one worker. Equal keys have equal hashes.
type Hasher struct {
	// Collide keeps only two bits of each hash, so that tests reach the code that tells keys apart.
	Collide bool

	hashes, words []uint64
}

// IsExact reports whether different keys of these types, none of them null, always have different hashes.
// Comparing hashes is then as good as comparing keys.
func (h *Hasher) IsExact(keys []types.Type) bool {
	if len(keys) == 0 {
		return true
	}
	return !h.Collide && len(keys) == 1 && vector.LayoutOf(keys[0]) <= vector.Float64
}

// Hash returns the hashes of n rows of flat key columns. They are valid until the next call.
func (h *Hasher) Hash(keys []*vector.Vector, n int) []uint64 {
	h.hashes = vector.Sized(h.hashes, n)
	hashes := h.hashes
	if len(keys) == 0 {
		clear(hashes)
	}
	for c, key := range keys {
		if c == 0 {
			simd.MixAll(hashes, h.wordsOf(key))
		} else {
			simd.MixInto(hashes, h.wordsOf(key))
		}
	}
	if h.Collide {
		for i := range hashes {
			hashes[i] &= 1<<63 | 1
		}
	}
	return hashes
}

// wordsOf reduces each value to a word, without loss if it fits in one.
func (h *Hasher) wordsOf(v *vector.Vector) []uint64 {
	if v.Layout() == vector.Int64 && v.Nulls == nil {
		return vector.Values[uint64](v)
	}
	h.words = vector.Sized(h.words, v.Len)
	words := h.words
	switch v.Layout() {
	case vector.Bool, vector.Int8:
		widen(words, vector.Values[uint8](v))
	case vector.Int16:
		widen(words, vector.Values[uint16](v))
	case vector.Int32:
		widen(words, vector.Values[uint32](v))
	case vector.Int64:
		copy(words, vector.Values[uint64](v))
	case vector.Float32:
		floatWords(words, vector.Values[float32](v))
	case vector.Float64:
		floatWords(words, vector.Values[float64](v))
	case vector.String:
		for i, s := range vector.Values[string](v) {
			words[i] = stringWord(s)
		}
	default:
		for i := range words {
			words[i] = wordAt(v, i)
		}
	}
	if slices.Contains(v.Nulls, true) {
		for i, null := range v.Nulls {
			mask := -uint64(vector.Bit(null))
			words[i] = words[i]&^mask | nullWord&mask
		}
	}
	return words
}

func widen[T uint8 | uint16 | uint32](words []uint64, values []T) {
	words = words[:len(values)]
	for i, value := range values {
		words[i] = uint64(value)
	}
}

func floatWords[T float32 | float64](words []uint64, values []T) {
	for i, value := range values {
		words[i] = floatWord(float64(value))
	}
}

func floatWord(f float64) uint64 {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return math.MaxUint64
	}
	return math.Float64bits(f)
}

// wordAt is wordsOf for one row.
func wordAt(v *vector.Vector, row int) uint64 {
	if v.IsNull(row) {
		return nullWord
	}
	span := vector.Span{Start: int32(row), Len: 1}
	switch v.Layout() {
	case vector.Float32:
		return floatWord(float64(vector.Values[float32](v)[row]))
	case vector.Float64:
		return floatWord(vector.Values[float64](v)[row])
	case vector.Int128:
		digits := vector.Values[decimal.Int128](v)[row]
		return simd.Mix(uint64(digits.High)) + digits.Low
	case vector.String:
		return stringWord(vector.Values[string](v)[row])
	case vector.List:
		span = vector.Values[vector.Span](v)[row]
	case vector.Struct:
	default:
		var word [8]byte
		width := v.Layout().Width()
		copy(word[:], v.Bytes()[row*width:][:width])
		return binary.LittleEndian.Uint64(word[:])
	}
	word := uint64(span.Len)
	for i := range span.Len {
		for _, child := range v.Children {
			word = simd.Mix(word*simd.Spread + wordAt(child, int(span.Start+i)))
		}
	}
	return word
}

// stringWord folds a string into a word, 16 bytes for each wide multiplication.
func stringWord(s string) uint64 {
	b := unsafe.Slice(unsafe.StringData(s), len(s))
	state := uint64(len(b)) * simd.Golden
	var first, last uint64
	switch n := len(b); {
	case n > 16:
		for rest := b; len(rest) > 16; rest = rest[16:] {
			state = fold(binary.LittleEndian.Uint64(rest), binary.LittleEndian.Uint64(rest[8:]), state)
		}
		first, last = binary.LittleEndian.Uint64(b[n-16:]), binary.LittleEndian.Uint64(b[n-8:])
	case n >= 8:
		first, last = binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[n-8:])
	case n >= 4:
		first, last = uint64(binary.LittleEndian.Uint32(b)), uint64(binary.LittleEndian.Uint32(b[n-4:]))
	case n > 0:
		first = uint64(b[0]) | uint64(b[n/2])<<8 | uint64(b[n-1])<<16
	}
	return fold(first, last, state)
}

func fold(a, b, state uint64) uint64 {
	high, low := bits.Mul64(a^simd.Spread, b^state^nullWord)
	return high ^ low
}
