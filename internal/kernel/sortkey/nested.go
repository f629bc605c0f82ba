package sortkey

import (
	"encoding/binary"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/memory"
)

// Each part of a nested value starts with a tag, so a shorter list sorts first and a null before any value.
const (
	tagEnd byte = iota
	tagNull
	tagValue
)

func (c *column) spellNested() (err error) {
	n := c.values.Len
	if n > cap(c.spellings) {
		if c.spellings, err = memory.Resize(c.scope, c.spellings, n); err != nil {
			return err
		}
	}
	c.arena.Reset()
	c.text = c.spellings[:n]
	for row := range c.text {
		c.spelling = appendNested(c.spelling[:0], c.values, row)
		if c.text[row], err = c.arena.Clone(memory.View(c.spelling)); err != nil {
			return err
		}
	}
	return nil
}

// appendNested spells a value as bytes whose order is the values' ascending order. No spelling begins another.
func appendNested(b []byte, v *vector.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(b, tagNull)
	}
	b = append(b, tagValue)
	switch v.Layout() {
	case vector.Bool, vector.Int8:
		return append(b, vector.Values[uint8](v)[row]^1<<7)
	case vector.Int16:
		return binary.BigEndian.AppendUint16(b, vector.Values[uint16](v)[row]^1<<15)
	case vector.Int32:
		return binary.BigEndian.AppendUint32(b, vector.Values[uint32](v)[row]^1<<31)
	case vector.Int64:
		return binary.BigEndian.AppendUint64(b, vector.Values[uint64](v)[row]^signBit)
	case vector.Float32:
		return binary.BigEndian.AppendUint64(b, floatWord(float64(vector.Values[float32](v)[row])))
	case vector.Float64:
		return binary.BigEndian.AppendUint64(b, floatWord(vector.Values[float64](v)[row]))
	case vector.Int128:
		value := vector.Values[decimal.Int128](v)[row]
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, wideWord(value, 0)), wideWord(value, 1))
	case vector.String:
		for _, char := range []byte(vector.Values[string](v)[row]) {
			b = append(b, char)
			if char == 0 {
				b = append(b, 0xff)
			}
		}
		return append(b, 0, 0)
	case vector.List:
		span := vector.Values[vector.Span](v)[row]
		for element := range span.Len {
			b = appendChildren(b, v, int(span.Start+element))
		}
		return append(b, tagEnd)
	default:
		return appendChildren(b, v, row)
	}
}

func appendChildren(b []byte, v *vector.Vector, row int) []byte {
	for _, child := range v.Children {
		b = appendNested(b, child, row)
	}
	return b
}
