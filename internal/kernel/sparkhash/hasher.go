// Package sparkhash computes Spark's hashes of rows, bit for bit: Murmur3, which places rows in hash partitions, and
// XXH64. Operators whose hashes no one sees use the faster kernel.Hasher.
//
// A row's hash starts as 42, and is the seed with which each value in turn is hashed. A null leaves it as it is.
package sparkhash

import (
	"encoding/binary"
	"math"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

const seed = 42

// algorithm replaces each hash by that of the value in the same row, seeded with it. Spark reduces every type to one
// of these three.
type algorithm[H int32 | int64] struct {
	ints  func(hashes []H, values []int32)
	longs func(hashes []H, values []int64)
	texts func(hashes []H, values []string)
}

// Hasher hashes rows for one worker. It is always given columns of the same types.
type Hasher[H int32 | int64] struct {
	algorithm[H]
	// parts has a hasher for each column, or for each child of a nested one, with that column's scratch space.
	parts []*Hasher[H]

	before, unfinished []H
	narrow, rows, at   []int32
	wide               []int64
	digits             []byte
	views              []string
	elements           []*vector.Vector
}

// Hash sets hashes to those of the rows of the flat columns, which are as long as it is.
func (h *Hasher[H]) Hash(hashes []H, columns []*vector.Vector) {
	vector.Fill(hashes, seed)
	h.addAll(hashes, columns)
}

func (h *Hasher[H]) addAll(hashes []H, columns []*vector.Vector) {
	for i, column := range columns {
		if i == len(h.parts) {
			h.parts = append(h.parts, &Hasher[H]{algorithm: h.algorithm})
		}
		h.parts[i].add(hashes, column)
	}
}

func (h *Hasher[H]) add(hashes []H, v *vector.Vector) {
	if v.Nulls != nil {
		h.before = append(h.before[:0], hashes...)
	}
	switch v.Layout() {
	case vector.Bool, vector.Int8:
		h.narrow = widen(h.narrow, vector.Values[int8](v))
		h.ints(hashes, h.narrow)
	case vector.Int16:
		h.narrow = widen(h.narrow, vector.Values[int16](v))
		h.ints(hashes, h.narrow)
	case vector.Int32:
		h.ints(hashes, vector.Values[int32](v))
	case vector.Int64:
		h.longs(hashes, h.asSparkHolds(v))
	case vector.Float32:
		h.narrow = floatBits(h.narrow, vector.Values[int32](v), vector.Values[float32](v), 0x7fc00000)
		h.ints(hashes, h.narrow)
	case vector.Float64:
		h.wide = floatBits(h.wide, vector.Values[int64](v), vector.Values[float64](v), 0x7ff8000000000000)
		h.longs(hashes, h.wide)
	case vector.Int128:
		h.texts(hashes, h.shortestBytes(vector.Values[decimal.Int128](v)))
	case vector.String:
		h.texts(hashes, vector.Values[string](v))
	case vector.List:
		h.addLists(hashes, v)
	case vector.Struct:
		h.addAll(hashes, v.Children)
	}
	for i, null := range v.Nulls {
		if null {
			hashes[i] = h.before[i]
		}
	}
}

// asSparkHolds returns 64-bit values, of which times of day are nanoseconds in Spark.
func (h *Hasher[H]) asSparkHolds(v *vector.Vector) []int64 {
	if v.Type.Kind != types.KindTime {
		return vector.Values[int64](v)
	}
	h.wide = vector.Sized(h.wide, v.Len)
	for i, micros := range vector.Values[int64](v) {
		h.wide[i] = 1000 * micros
	}
	return h.wide
}

// addLists hashes the first element of every list, then the second of those that have one, and so on.
func (h *Hasher[H]) addLists(hashes []H, v *vector.Vector) {
	for _, child := range v.Children[len(h.elements):] {
		h.elements = append(h.elements, vector.New(child.Type))
	}
	spans := vector.Values[vector.Span](v)
	h.rows = vector.Sequence(h.rows, 0, v.Len)
	for position := int32(0); ; position++ {
		rows := h.rows
		h.rows, h.at, h.unfinished = h.rows[:0], h.at[:0], h.unfinished[:0]
		for _, row := range rows {
			if position < spans[row].Len {
				h.rows = append(h.rows, row)
				h.at = append(h.at, spans[row].Start+position)
				h.unfinished = append(h.unfinished, hashes[row])
			}
		}
		if len(h.rows) == 0 {
			return
		}
		for i, element := range h.elements {
			element.Gather(v.Children[i], h.at)
		}
		h.addAll(h.unfinished, h.elements)
		for i, row := range h.rows {
			hashes[row] = h.unfinished[i]
		}
	}
}

// shortestBytes spells each number as Java's BigInteger does: big-endian, without bytes that only repeat the sign.
func (h *Hasher[H]) shortestBytes(values []decimal.Int128) []string {
	h.digits, h.views = vector.Sized(h.digits, 16*len(values)), vector.Sized(h.views, len(values))
	for i, value := range values {
		b := h.digits[16*i:][:16]
		binary.BigEndian.PutUint64(b, uint64(value.High))
		binary.BigEndian.PutUint64(b[8:], value.Low)
		for len(b) > 1 && int8(b[0]) == int8(b[1])>>7 {
			b = b[1:]
		}
		h.views[i] = memory.View(b)
	}
	return h.views
}

func widen[T int8 | int16](wide []int32, values []T) []int32 {
	wide = vector.Sized(wide, len(values))
	for i, value := range values {
		wide[i] = int32(value)
	}
	return wide
}

// floatBits returns the bits of the values, with one form for both zeros and one for every NaN.
func floatBits[B int32 | int64, F float32 | float64](out, bits []B, values []F, nan B) []B {
	out = append(out[:0], bits...)
	for i, value := range values {
		if value == 0 {
			out[i] = 0
		} else if math.IsNaN(float64(value)) {
			out[i] = nan
		}
	}
	return out
}
