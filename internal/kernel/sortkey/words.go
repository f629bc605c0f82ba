// Package sortkey sorts and searches rows of any type through normalized keys.
//
// A key is read as a series of 64-bit words whose unsigned order is Spark's order of the values. Most rows differ in
// their first word, so a later word is made only for the rows that tie before it:
//
//	any column that can be null   first a word that is 0 for the rows that come first, and 1 for the others
//	integer, date, narrow decimal the value with its sign bit flipped
//	float, double                 its bits, all flipped if it is negative; one word for both zeros, the greatest for NaN
//	wide decimal                  the high half as an integer, then the low half
//	string, binary                a word for each 7 bytes: | 7 bytes, padded with zeros | bytes left, at most 8 |
//	array, map, struct            as a string of the bytes that appendNested spells
//
// A descending column flips every bit of its values' words.
package sortkey

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
)

// Order is the direction of one key column.
type Order struct{ Descending, NullsFirst bool }

const (
	// nullDepth is the number of the word that tells nulls from values, which comes before a value's first word.
	nullDepth = -1
	textBytes = 7
	signBit   = 1 << 63
)

// column reads the words of one key column.
type column struct {
	Order
	values *vector.Vector
	// text holds the values of a column of strings, or the spellings of nested values.
	text []string

	scope     *memory.Scope
	spellings []string
	arena     memory.Arena
	spelling  []byte
}

func newColumns(scope *memory.Scope, orders []Order) []column {
	return list.Map(orders, func(order Order) column {
		return column{Order: order, scope: scope, arena: memory.Arena{Scope: scope}}
	})
}

// load makes c read a flat vector.
func (c *column) load(v *vector.Vector) error {
	c.values, c.text = v, nil
	switch v.Layout() {
	case vector.String:
		c.text = vector.Values[string](v)
	case vector.List, vector.Struct:
		return c.spellNested()
	}
	return nil
}

func (c *column) firstDepth() int {
	if c.values.Nulls != nil {
		return nullDepth
	}
	return 0
}

// goesOn reports whether the row has a word after the one at depth. Rows that tie so far agree on it.
func (c *column) goesOn(row int32, depth int) bool {
	switch {
	case depth == nullDepth:
		return !c.values.IsNull(int(row))
	case c.text != nil:
		return len(c.text[row]) > (depth+1)*textBytes
	}
	return depth == 0 && c.values.Layout() == vector.Int128
}

// words sets out to the word at depth of each of the rows.
func (c *column) words(out []uint64, rows []int32, depth int) {
	v, flip := c.values, -uint64(vector.Bit(c.Descending))
	out = out[:len(rows)]
	if depth == nullDepth {
		for i, row := range rows {
			out[i] = uint64(vector.Bit(v.IsNull(int(row)) != c.NullsFirst))
		}
		return
	}
	switch v.Layout() {
	case vector.Bool, vector.Int8:
		integerWords(out, vector.Values[int8](v), rows, flip)
	case vector.Int16:
		integerWords(out, vector.Values[int16](v), rows, flip)
	case vector.Int32:
		integerWords(out, vector.Values[int32](v), rows, flip)
	case vector.Int64:
		integerWords(out, vector.Values[int64](v), rows, flip)
	case vector.Float32:
		floatWords(out, vector.Values[float32](v), rows, flip)
	case vector.Float64:
		floatWords(out, vector.Values[float64](v), rows, flip)
	case vector.Int128:
		values := vector.Values[decimal.Int128](v)
		for i, row := range rows {
			out[i] = wideWord(values[row], depth) ^ flip
		}
	default:
		textWords(out, c.text, rows, depth*textBytes, flip)
	}
}

func integerWords[T int8 | int16 | int32 | int64](out []uint64, values []T, rows []int32, flip uint64) {
	out, flip = out[:len(rows)], flip^signBit
	for i, row := range rows {
		out[i] = uint64(int64(values[row])) ^ flip
	}
}

func floatWords[T float32 | float64](out []uint64, values []T, rows []int32, flip uint64) {
	out = out[:len(rows)]
	for i, row := range rows {
		out[i] = floatWord(float64(values[row])) ^ flip
	}
}

func floatWord(f float64) uint64 {
	if math.IsNaN(f) {
		return math.MaxUint64
	}
	word := math.Float64bits(f)
	if word == signBit {
		return signBit
	}
	return word ^ (uint64(int64(word)>>63) | signBit)
}

func wideWord(value decimal.Int128, depth int) uint64 {
	if depth == 0 {
		return uint64(value.High) ^ signBit
	}
	return value.Low
}

func textWords(out []uint64, text []string, rows []int32, offset int, flip uint64) {
	out = out[:len(rows)]
	for i, row := range rows {
		s := text[row]
		b := unsafe.Slice(unsafe.StringData(s), len(s))[min(offset, len(s)):]
		var word uint64
		switch n := len(b); {
		case n > textBytes:
			word = binary.BigEndian.Uint64(b)&^0xff | (textBytes + 1)
		case n >= 4:
			head, tail := binary.BigEndian.Uint32(b), binary.BigEndian.Uint32(b[n-4:])
			word = uint64(head)<<32 | bits.RotateLeft64(uint64(tail), 64-8*n) | uint64(n)
		case n > 0:
			word = uint64(b[0])<<56 | bits.RotateLeft64(uint64(b[n/2]), 56-8*(n/2)) |
				bits.RotateLeft64(uint64(b[n-1]), 64-8*n) | uint64(n)
		}
		out[i] = word ^ flip
	}
}

// Summarizer gives each value of a column one word, such that a value never has a greater word than one that sorts
// after it. It serves to drop rows early: equal words say nothing.
type Summarizer struct {
	column column
	rows   []int32
	words  []uint64
}

// NewSummarizer returns a summarizer for one worker.
func NewSummarizer(order Order) *Summarizer { return &Summarizer{column: column{Order: order}} }

// Words returns the words of a flat vector, which are valid until the next call.
func (s *Summarizer) Words(v *vector.Vector) ([]uint64, error) {
	if err := s.column.load(v); err != nil {
		return nil, err
	}
	if len(s.rows) < v.Len {
		s.rows = vector.Sequence(s.rows, 0, v.Len)
	}
	s.words = vector.Sized(s.words, v.Len)
	s.column.words(s.words, s.rows[:v.Len], 0)
	nullWord := -uint64(vector.Bit(!s.column.NullsFirst))
	for i, null := range v.Nulls {
		if null {
			s.words[i] = nullWord
		}
	}
	return s.words, nil
}
