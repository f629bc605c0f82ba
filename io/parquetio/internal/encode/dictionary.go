package encode

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"

	"github.com/keel/keel/internal/memory"
)

const (
	golden      = 0x9e3779b97f4a7c15
	fewestSlots = 4096
	// longestExact is the longest string that a word holds together with its length.
	longestExact = 7
)

var longStringSeed = maphash.MakeSeed()

// dictionary numbers the distinct values of a column chunk. Values are told apart by their bits, so that -0.0 and
// each NaN come back as they were.
type dictionary struct {
	scope *memory.Scope
	// slots is an open-addressing table of codes plus one.
	slots []int32
	// words holds each entry's value, or its hash if it is too long for that.
	words []uint64
	// plain holds the entries as the dictionary page does, and starts where each string's length stands in it.
	plain  []byte
	starts []int32
}

func (d *dictionary) len() int { return len(d.words) }

func (d *dictionary) reset() {
	d.slots, d.words, d.plain, d.starts = d.slots[:0], d.words[:0], d.plain[:0], d.starts[:0]
}

// prepare makes room for n more entries of so many bytes in all, and returns the shift from a hash to its slot.
func (d *dictionary) prepare(n, bytes int) (shift int, err error) {
	if err := reserve(d.scope, &d.words, n); err != nil {
		return 0, err
	}
	if err := reserve(d.scope, &d.plain, bytes); err != nil {
		return 0, err
	}
	if need := 2*d.len() + n + n/2; need >= len(d.slots) || 8*d.len() > len(d.slots) && len(d.slots) < 8*fewestSlots {
		if err := d.rehash(max(fewestSlots, 2*len(d.slots), 1<<bits.Len(uint(need)))); err != nil {
			return 0, err
		}
	}
	return bits.LeadingZeros64(uint64(len(d.slots) - 1)), nil
}

func (d *dictionary) rehash(size int) (err error) {
	if d.slots, err = memory.Scratch(d.scope, d.slots, size); err != nil {
		return err
	}
	clear(d.slots)
	shift := bits.LeadingZeros64(uint64(size - 1))
	for code, word := range d.words {
		slot := slotOf(word, shift)
		for d.slots[slot] != 0 {
			slot = (slot + 1) & (size - 1)
		}
		d.slots[slot] = int32(code + 1)
	}
	return nil
}

func slotOf(word uint64, shift int) int { return int((word ^ word>>29) * golden >> (shift & 63)) }

// encodeWords sets the code of each value, which takes width bytes.
func encodeWords[T uint32 | uint64](d *dictionary, codes []int32, values []T, width int) error {
	shift, err := d.prepare(len(values), len(values)*width)
	if err != nil {
		return err
	}
	slots, words := d.slots, d.words
	codes = codes[:len(values)]
	for i, value := range values {
		word := uint64(value)
		slot := slotOf(word, shift)
		for slots[slot] != 0 && words[slots[slot]-1] != word {
			slot = (slot + 1) & (len(slots) - 1)
		}
		if slots[slot] == 0 {
			words = append(words, word)
			slots[slot] = int32(len(words))
			d.plain = binary.LittleEndian.AppendUint64(d.plain, word)[:len(words)*width]
		}
		codes[i] = slots[slot] - 1
	}
	d.words = words
	return nil
}

// encodeStrings sets the code of each value. Together they take so many bytes in plain form.
func (d *dictionary) encodeStrings(codes []int32, values []string, bytes int) error {
	shift, err := d.prepare(len(values), bytes)
	if err != nil {
		return err
	}
	if err := reserve(d.scope, &d.starts, len(values)); err != nil {
		return err
	}
	slots, words := d.slots, d.words
	codes = codes[:len(values)]
	for i, s := range values {
		var word uint64
		switch n := len(s); {
		case n > longestExact:
			word = longWord(s)
		case n >= 4:
			word = uint64(n)<<56 | uint64(load32(s)) | uint64(load32(s[n-4:]))<<(8*(n-4)&31)
		case n > 0:
			word = uint64(n)<<56 | uint64(s[0]) | uint64(s[n/2])<<8 | uint64(s[n-1])<<16
		}
		slot := slotOf(word, shift)
		for slots[slot] != 0 && (words[slots[slot]-1] != word || len(s) > longestExact && d.text(slots[slot]-1) != s) {
			slot = (slot + 1) & (len(slots) - 1)
		}
		if slots[slot] == 0 {
			words = append(words, word)
			slots[slot] = int32(len(words))
			d.starts = append(d.starts, int32(len(d.plain)))
			d.plain = append(binary.LittleEndian.AppendUint32(d.plain, uint32(len(s))), s...)
		}
		codes[i] = slots[slot] - 1
	}
	d.words = words
	return nil
}

func (d *dictionary) text(code int32) string {
	entry := d.plain[d.starts[code]:]
	return memory.View(entry[4:][:binary.LittleEndian.Uint32(entry)])
}

// longWord hashes a string of eight bytes or more. Its top bit keeps it apart from the word of any shorter string.
func longWord(s string) uint64 {
	if len(s) > 16 {
		return maphash.String(longStringSeed, s) | 1<<63
	}
	high, low := bits.Mul64(load64(s)^golden, load64(s[len(s)-8:])^(golden>>1+uint64(len(s))))
	return high ^ low | 1<<63
}

func load32(s string) uint32 {
	_ = s[3]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

func load64(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
