package csvio

import (
	"encoding/binary"

	"github.com/keel/keel/exec/vector"
)

// mark returns a bit for each byte of the text, set if the byte is special. The bit after the text is set too.
func mark(marks []uint64, text []byte, special *[4]byte) []uint64 {
	whole, rest := len(text)/64, len(text)%64
	marks = vector.Sized(marks, whole+1)
	markWords(marks[:whole], text, special)
	var tail [64]byte
	copy(tail[:], text[64*whole:])
	markPortably(marks[whole:], tail[:], special)
	marks[whole] = marks[whole]&(1<<rest-1) | 1<<rest
	return marks
}

// markPortably fills each word of marks from 64 bytes of the text, eight at a time.
func markPortably(marks []uint64, text []byte, special *[4]byte) {
	const ones, low, gather = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	a, b, c, d := ones*uint64(special[0]), ones*uint64(special[1]), ones*uint64(special[2]), ones*uint64(special[3])
	nonzero := func(x uint64) uint64 { return (x&low + low) | x }
	for i := range marks {
		word, bytes := uint64(0), text[64*i:][:64]
		for at := 0; at < 64; at += 8 {
			x := binary.LittleEndian.Uint64(bytes[at:])
			found := ^(nonzero(x^a)&nonzero(x^b)&nonzero(x^c)&nonzero(x^d) | low)
			word |= found * gather >> 56 << at
		}
		marks[i] = word
	}
}
