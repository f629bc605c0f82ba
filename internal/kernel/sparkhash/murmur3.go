package sparkhash

import "math/bits"

// NewMurmur3 returns a hasher that agrees with Spark's function hash.
func NewMurmur3() *Hasher[int32] {
	return &Hasher[int32]{algorithm: algorithm[int32]{murmurInts, murmurLongs, murmurTexts}}
}

func murmurInts(hashes, values []int32) {
	hashes = hashes[:len(values)]
	for i, value := range values {
		hashes[i] = murmurFinish(murmurAdd(uint32(hashes[i]), uint32(value)), 4)
	}
}

func murmurLongs(hashes []int32, values []int64) {
	hashes = hashes[:len(values)]
	for i, value := range values {
		hashes[i] = murmurFinish(murmurAdd(murmurAdd(uint32(hashes[i]), uint32(value)), uint32(value>>32)), 8)
	}
}

// murmurTexts departs from Murmur3 as Spark does: each byte after the last whole word counts as a signed word.
func murmurTexts(hashes []int32, values []string) {
	hashes = hashes[:len(values)]
	for i, value := range values {
		state, s := uint32(hashes[i]), value
		for ; len(s) >= 4; s = s[4:] {
			state = murmurAdd(state, uint32(s[0])|uint32(s[1])<<8|uint32(s[2])<<16|uint32(s[3])<<24)
		}
		for j := range len(s) {
			state = murmurAdd(state, uint32(int8(s[j])))
		}
		hashes[i] = murmurFinish(state, uint32(len(value)))
	}
}

func murmurMix(word uint32) uint32 { return bits.RotateLeft32(word*0xcc9e2d51, 15) * 0x1b873593 }

func murmurAdd(state, word uint32) uint32 {
	return bits.RotateLeft32(state^murmurMix(word), 13)*5 + 0xe6546b64
}

func murmurFinish(state, length uint32) int32 {
	state ^= length
	state = (state ^ state>>16) * 0x85ebca6b
	state = (state ^ state>>13) * 0xc2b2ae35
	return int32(state ^ state>>16)
}

// StandardMurmur3 is the hash as it was published, with the seed 0. Iceberg's buckets use it.
func StandardMurmur3(s string) int32 {
	state, length := uint32(0), uint32(len(s))
	for ; len(s) >= 4; s = s[4:] {
		state = murmurAdd(state, uint32(s[0])|uint32(s[1])<<8|uint32(s[2])<<16|uint32(s[3])<<24)
	}
	var tail uint32
	for i := range len(s) {
		tail |= uint32(s[i]) << (8 * i)
	}
	return murmurFinish(state^murmurMix(tail), length)
}
