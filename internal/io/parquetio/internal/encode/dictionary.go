package encode

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
)

const (
	fewestSlots = 4096
	// longestExact is the longest string that two words hold together with its length.
	longestExact = 15
)

var longStringSeed = maphash.MakeSeed()

// dictionary numbers the distinct values of a column chunk. Values are told apart by their bits, so that -0.0 and
// each NaN come back as they were.
type dictionary struct {
	scope *memory.Scope
	// slots is an open-addressing table of codes plus one.
	slots []int32
	// words holds each entry's value, or a string's hash. With its tail, that tells a short string from all others.
	words, tails []uint64
	heads        [][2]uint64
	// plain holds the entries as the dictionary page does, and starts where each string's length stands in it.
	plain  []byte
	starts []int32
}

func (d *dictionary) len() int { return len(d.words) }

func (d *dictionary) reset() {
	d.slots, d.words, d.tails, d.plain, d.starts = d.slots[:0], d.words[:0], d.tails[:0], d.plain[:0], d.starts[:0]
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

func slotOf(word uint64, shift int) int { return int((word ^ word>>29) * simd.Golden >> (shift & 63)) }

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
	if err := reserve(d.scope, &d.tails, len(values)); err != nil {
		return err
	}
	d.heads = vector.Sized(d.heads, len(values))
	simd.Heads(d.heads, values)
	slots, words, tails, heads := d.slots, d.words, d.tails, d.heads[:len(values)]
	codes = codes[:len(values)]
	for i, s := range values {
		tail := heads[i][1] | uint64(len(s))<<56
		word := heads[i][0] ^ (tail^tail>>32)*simd.Spread
		if len(s) > longestExact {
			word, tail = maphash.String(longStringSeed, s), 1<<63
		}
		for slot := slotOf(word, shift); ; slot = (slot + 1) & (len(slots) - 1) {
			code := slots[slot] - 1
			if code < 0 {
				code = int32(len(words))
				words, tails = append(words, word), append(tails, tail)
				slots[slot] = code + 1
				d.starts = append(d.starts, int32(len(d.plain)))
				d.plain = append(binary.LittleEndian.AppendUint32(d.plain, uint32(len(s))), s...)
			} else if words[code] != word || tails[code] != tail || len(s) > longestExact && d.text(code) != s {
				continue
			}
			codes[i] = code
			break
		}
	}
	d.words, d.tails = words, tails
	return nil
}

func (d *dictionary) text(code int32) string {
	entry := d.plain[d.starts[code]:]
	return memory.View(entry[4:][:binary.LittleEndian.Uint32(entry)])
}
