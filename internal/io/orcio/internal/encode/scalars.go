package encode

import (
	"encoding/binary"
	"math"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
	"github.com/keel/keel/types"
)

func (c *column) scalars() {
	switch layout := c.values.Layout(); {
	case c.Kind == meta.Timestamp:
		c.timestamps()
	case c.Kind == meta.Decimal && layout == vector.Int128:
		writeDecimals(c, func(n vector.Digits) vector.Digits { return n })
	case c.Kind == meta.Decimal:
		writeDecimals(c, decimal.FromInt64)
	case layout == vector.Bool:
		c.booleans()
	case layout == vector.Int8:
		c.tinyints()
	case layout == vector.Int16:
		writeIntegers[int16](c)
	case layout == vector.Int32:
		writeIntegers[int32](c)
	case layout == vector.Int64:
		writeIntegers[int64](c)
	case layout == vector.Float32:
		writeFloats[float32](c)
	case layout == vector.Float64:
		writeFloats[float64](c)
	default:
		c.texts()
	}
}

func (c *column) booleans() {
	values := vector.Values[bool](c.values)
	c.bits(meta.Data, values, true)
	for group, rows := range c.groups {
		for _, row := range rows {
			c.summaries[group].Total += int64(vector.Bit(values[row]))
		}
	}
}

func (c *column) bound(group int, least, most int64) {
	if len(c.groups[group]) > 0 {
		c.summaries[group].Min, c.summaries[group].Max = types.IntValue(least), types.IntValue(most)
	}
}

func (c *column) tinyints() {
	values := vector.Values[int8](c.values)
	var bytes []byte
	c.indexed(meta.Data, 1, func(group int) {
		rows, least, most := c.groups[group], int8(math.MaxInt8), int8(math.MinInt8)
		if bytes = bytes[:0]; !reserve(c.encoder, &bytes, len(rows)) || !reserve(c.encoder, &c.raw, 2*len(rows)+2) {
			return
		}
		for _, row := range rows {
			bytes, least, most = append(bytes, byte(values[row])), min(least, values[row]), max(most, values[row])
		}
		c.raw = appendBytes(c.raw, bytes)
		c.bound(group, int64(least), int64(most))
	})
	memory.Free(c.scope, bytes)
}

func writeIntegers[T int16 | int32 | int64](c *column) {
	values := vector.Values[T](c.values)
	c.integers(meta.Data, true, func(group int, numbers []int64) {
		for i, row := range c.groups[group] {
			numbers[i] = int64(values[row])
		}
		if len(numbers) > 0 {
			least, most := simd.Extremes(numbers)
			c.bound(group, least, most)
		}
	})
}

func writeFloats[T float32 | float64](c *column) {
	values, width := vector.Values[T](c.values), c.values.Layout().Width()
	c.indexed(meta.Data, 0, func(group int) {
		rows, held := c.groups[group], len(c.raw)
		if len(rows) == 0 || !reserve(c.encoder, &c.raw, width*len(rows)) {
			return
		}
		c.raw = c.raw[:held+width*len(rows)]
		out, least, most, sum := memory.Reinterpret[T](c.raw[held:]), math.Inf(1), math.Inf(-1), 0.0
		for i, row := range rows {
			value := float64(values[row])
			out[i], sum = values[row], sum+value
			if !math.IsNaN(value) {
				least, most = min(least, value), max(most, value)
			}
		}
		// Java's reader takes -0.0 for less than 0.0, so the bounds take in both.
		if least == 0 {
			least = math.Copysign(0, -1)
		}
		if most == 0 {
			most = math.Abs(most)
		}
		if least > most {
			least, most = math.NaN(), math.NaN()
		}
		s := &c.summaries[group]
		s.Min, s.Max, s.Sum = types.FloatValue(least), types.FloatValue(most), sum
	})
}

// writeDecimals gives each value the scale of the type, which keeps the stream of scales to a few runs.
func writeDecimals[T any](c *column, widen func(T) vector.Digits) {
	const mostBytes = 19
	values := vector.Values[T](c.values)
	asValue := func(n vector.Digits) types.Value { return types.Value{Valid: true, Low: int64(n.Low), High: n.High} }
	c.indexed(meta.Data, 0, func(group int) {
		rows := c.groups[group]
		if len(rows) == 0 || !reserve(c.encoder, &c.raw, mostBytes*len(rows)) {
			return
		}
		least, most := widen(values[rows[0]]), widen(values[rows[0]])
		for _, row := range rows {
			n := widen(values[row])
			c.raw = appendWideVarint(c.raw, n)
			if n.Less(least) {
				least = n
			} else if most.Less(n) {
				most = n
			}
		}
		c.summaries[group].Min, c.summaries[group].Max = asValue(least), asValue(most)
	})
	c.integers(meta.Secondary, true, func(_ int, scales []int64) { vector.Fill(scales, int64(c.Type.Scale)) })
}

func appendWideVarint(dst []byte, n vector.Digits) []byte {
	sign := uint64(n.High >> 63)
	low, high := n.Low<<1^sign, (uint64(n.High)<<1|n.Low>>63)^sign
	for ; high != 0; low, high = low>>7|high<<57, high>>7 {
		dst = append(dst, byte(low)|0x80)
	}
	return binary.AppendUvarint(dst, low)
}
