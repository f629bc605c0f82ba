package simd

// Odd constants with well-spread bits. They are fixed, so that every process sends a key to the same place.
const (
	Golden = 0x9e3779b97f4a7c15
	Spread = 0xd6e8feb86659fd93
)

// Mix spreads the bits of a word. It is one-to-one, since each of its steps can be undone.
func Mix(x uint64) uint64 {
	x *= Golden
	x ^= x >> 32
	x *= Spread
	return x ^ x>>32
}

// MixAll sets each hash to the [Mix] of its word.
func MixAll(hashes, words []uint64) {
	words = words[:len(hashes)]
	i := whole(len(hashes), 4, hasAVX512)
	if i > 0 {
		mixAVX512(hashes[:i], words)
	}
	for ; i < len(hashes); i++ {
		hashes[i] = Mix(words[i])
	}
}

// MixInto adds a word to what each hash covers.
func MixInto(hashes, words []uint64) {
	words = words[:len(hashes)]
	i := whole(len(hashes), 4, hasAVX512)
	if i > 0 {
		mixIntoAVX512(hashes[:i], words)
	}
	for ; i < len(hashes); i++ {
		hashes[i] = Mix(hashes[i]*Spread + words[i])
	}
}
