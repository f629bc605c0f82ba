package sparkhash

import (
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

const (
	prime1 uint64 = 0x9e3779b185ebca87
	prime2 uint64 = 0xc2b2ae3d27d4eb4f
	prime3 uint64 = 0x165667b19e3779f9
	prime4 uint64 = 0x85ebca77c2b2ae63
	prime5 uint64 = 0x27d4eb2f165667c5
)

// NewXXHash64 returns a hasher that agrees with Spark's function xxhash64.
func NewXXHash64() *Hasher[int64] {
	return &Hasher[int64]{algorithm: algorithm[int64]{xxInts, xxLongs, xxTexts}}
}

// xxInts is XXH64 of four bytes, and xxLongs of eight, without a digest's buffering.
func xxInts(hashes []int64, values []int32) {
	hashes = hashes[:len(values)]
	for i, value := range values {
		state := (uint64(hashes[i]) + prime5 + 4) ^ uint64(uint32(value))*prime1
		hashes[i] = xxFinish(bits.RotateLeft64(state, 23)*prime2 + prime3)
	}
}

func xxLongs(hashes, values []int64) {
	hashes = hashes[:len(values)]
	for i, value := range values {
		state := (uint64(hashes[i]) + prime5 + 8) ^ bits.RotateLeft64(uint64(value)*prime2, 31)*prime1
		hashes[i] = xxFinish(bits.RotateLeft64(state, 27)*prime1 + prime4)
	}
}

func xxTexts(hashes []int64, values []string) {
	var digest xxhash.Digest
	for i, value := range values {
		digest.ResetWithSeed(uint64(hashes[i]))
		_, _ = digest.WriteString(value) // it never fails
		hashes[i] = int64(digest.Sum64())
	}
}

func xxFinish(state uint64) int64 {
	state = (state ^ state>>33) * prime2
	state = (state ^ state>>29) * prime3
	return int64(state ^ state>>32)
}
