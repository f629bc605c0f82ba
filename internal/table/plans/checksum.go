package plans

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// Checksum is the sum of the hashes of some rows, so it does not depend on their order or on how they are grouped.
// The hash is part of the stored format, which is why it shares nothing with the engine's own.
type Checksum uint64

func (c Checksum) String() string { return fmt.Sprintf("%016x", uint64(c)) }

// MarshalText writes sixteen hexadecimal digits.
func (c Checksum) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads hexadecimal digits.
func (c *Checksum) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 16, 64)
	*c = Checksum(n)
	return err
}

// Tally is some rows, counted and summed.
type Tally struct {
	Rows     int64    `json:"rows"`
	Checksum Checksum `json:"checksum"`
}

// Add counts more rows.
func (t *Tally) Add(other Tally) {
	t.Rows += other.Rows
	t.Checksum += other.Checksum
}

// Subtract takes rows out of the count.
func (t *Tally) Subtract(other Tally) { t.Add(Tally{-other.Rows, -other.Checksum}) }

func mix(x uint64) uint64 {
	x = (x ^ x>>32) * 0x9e3779b97f4a7c15
	x = (x ^ x>>29) * 0xbf58476d1ce4e5b9
	return x ^ x>>32
}

// RowHasher hashes rows for one worker. A null adds nothing to its row's hash, so a new column changes no checksum.
type RowHasher struct {
	seeds         []uint64
	hashes, words []uint64
	memos         []vector.Memo[uint64]
}

// NewRowHasher returns a hasher of rows that start with the columns.
func NewRowHasher(columns types.Schema) *RowHasher {
	return &RowHasher{memos: make([]vector.Memo[uint64], len(columns)),
		seeds: list.Map(columns, func(f types.Field) uint64 { return xxh3.HashString(strings.ToLower(f.Name)) })}
}

// hash returns the hash of each row, over the batch's leading columns. They are valid until the next call.
func (h *RowHasher) hash(batch *vector.Batch) []uint64 {
	h.hashes = vector.Sized(h.hashes, batch.Len)
	hashes := h.hashes
	clear(hashes)
	for c, seed := range h.seeds {
		if h.addEncoded(c, batch.Columns[c]) {
			continue
		}
		column := batch.Columns[c].Flat()
		words := h.wordsOf(column)[:len(hashes)]
		if column.Nulls == nil {
			for i, word := range words {
				hashes[i] += mix(word ^ seed)
			}
			continue
		}
		for i, word := range words {
			hashes[i] += mix(word^seed) & (uint64(vector.Bit(column.Nulls[i])) - 1)
		}
	}
	for i, sum := range hashes {
		hashes[i] = mix(sum)
	}
	return hashes
}

// addEncoded hashes each entry of a small dictionary of strings once, and reports whether the column is one.
func (h *RowHasher) addEncoded(c int, column *vector.Vector) bool {
	const mostEntries = 16 << 10
	if column.Encoding != vector.Dictionary || column.Layout() != vector.String {
		return false
	}
	if column.Nulls != nil || column.Base.Nulls != nil {
		return false
	}
	if ok, _ := h.memos[c].Use(column, mostEntries); !ok { // Go's heap does not refuse
		return false
	}
	hashes, known := h.hashes[:len(column.Codes)], h.memos[c].Entries
	for i, code := range column.Codes {
		if known[code] == 0 {
			known[code] = mix(wordAt(column.Base, int(code)) ^ h.seeds[c])
		}
		hashes[i] += known[code]
	}
	return true
}

// Tally counts and sums the rows of a batch.
func (h *RowHasher) Tally(batch *vector.Batch) Tally {
	var sum uint64
	for _, hash := range h.hash(batch) {
		sum += hash
	}
	return Tally{int64(batch.Len), Checksum(sum)}
}

// wordsOf is wordAt for all rows.
func (h *RowHasher) wordsOf(v *vector.Vector) []uint64 {
	if v.Layout() == vector.Int64 {
		return vector.Values[uint64](v)
	}
	h.words = vector.Sized(h.words, v.Len)
	words := h.words
	switch v.Layout() {
	case vector.Int32:
		for i, n := range vector.Values[int32](v) {
			words[i] = uint64(n)
		}
	case vector.Float64:
		for i, f := range vector.Values[float64](v) {
			words[i] = floatWord(f)
		}
	case vector.String:
		for i, text := range vector.Values[string](v) {
			words[i] = xxh3.HashString(text)
		}
	default:
		for i := range words {
			words[i] = wordAt(v, i)
		}
	}
	return words
}

func floatWord(f float64) uint64 {
	if math.IsNaN(f) {
		return math.MaxUint64
	}
	return math.Float64bits(f)
}

// wordAt reduces a value of a flat vector to 64 bits.
func wordAt(v *vector.Vector, row int) uint64 {
	span := vector.Span{Start: int32(row), Len: 1}
	switch v.Layout() {
	case vector.Bool, vector.Int8:
		return uint64(vector.Values[int8](v)[row])
	case vector.Int16:
		return uint64(vector.Values[int16](v)[row])
	case vector.Int32:
		return uint64(vector.Values[int32](v)[row])
	case vector.Int64:
		return vector.Values[uint64](v)[row]
	case vector.Float32:
		return floatWord(float64(vector.Values[float32](v)[row]))
	case vector.Float64:
		return floatWord(vector.Values[float64](v)[row])
	case vector.Int128:
		digits := vector.Values[decimal.Int128](v)[row]
		return mix(uint64(digits.High)) + digits.Low
	case vector.String:
		return xxh3.HashString(vector.Values[string](v)[row])
	case vector.List:
		span = vector.Values[vector.Span](v)[row]
	}
	word := uint64(span.Len)
	for item := int(span.Start); item < int(span.Start+span.Len); item++ {
		for _, child := range v.Children {
			word = mix(word + 1)
			if !child.IsNull(item) {
				word = mix(word+1) + wordAt(child, item)
			}
		}
	}
	return word
}

// RowHash is the column that [Hashing] adds.
var RowHash = Named("hash")

// Counting are the aggregates that [tallyOf] reads, over rows that were hashed.
var Counting = []expr.Expr{expr.Count("*"), expr.Sum(RowHash.Cast(types.Decimal(20, 0)))}

// TallyOf reads the last two values of a row. The low half of a wide sum is the sum that wraps around.
func TallyOf(row Tuple) Tally { return Tally{row[len(row)-2].Low, Checksum(row[len(row)-1].Low)} }

// Hashing marks each row with the hash of its leading columns.
type Hashing struct{ Fields types.Schema }

func (Hashing) String() string { return "Hash the rows" }

// Gives implements [Work].
func (Hashing) Gives() types.Field { return types.Field{Name: "hash", Type: types.Long} }

// NewMarker makes it a marker.
func (h Hashing) NewMarker() (MarkFunc, error) {
	hasher := NewRowHasher(h.Fields)
	return func(batch *vector.Batch, marks *vector.Vector) error {
		copy(vector.Values[uint64](marks), hasher.hash(batch))
		return nil
	}, nil
}
