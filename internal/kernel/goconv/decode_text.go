package goconv

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

// chunkBytes bounds what one short string that a program keeps can pin.
const chunkBytes = 32 << 10

// chunks copies the texts of one column into a few allocations.
type chunks struct {
	free []byte
	// left is at least the bytes that are still to come, so that a small batch takes a small chunk.
	left int
}

func chunksFor(texts []string, rows []int32) chunks {
	var c chunks
	for _, row := range rows {
		if row != skipped {
			c.left += len(texts[row])
		}
	}
	return c
}

// keep returns a copy that is not nil, and has no room to grow into its neighbours.
func (c *chunks) keep(text string) []byte {
	n := len(text)
	c.left -= n
	if n > len(c.free) || n == 0 {
		if n > chunkBytes/4 || n == 0 {
			return append(make([]byte, 0, n), text...)
		}
		c.free = make([]byte, min(n+max(c.left, 0), chunkBytes))
	}
	kept := c.free[:n:n]
	c.free = c.free[n:]
	copy(kept, text)
	return kept
}

func decodeStrings(_ *scratch, dst cells, v *vector.Vector, rows []int32) error {
	texts := vector.Values[string](v)
	store := chunksFor(texts, rows)
	for i, row := range rows {
		if row != skipped {
			*at[string](dst, i) = memory.View(store.keep(texts[row]))
		}
	}
	return nil
}

func decodeBytes(_ *scratch, dst cells, v *vector.Vector, rows []int32) error {
	texts := vector.Values[string](v)
	store := chunksFor(texts, rows)
	for i, row := range rows {
		if row != skipped {
			*at[[]byte](dst, i) = store.keep(texts[row])
		}
	}
	return nil
}

func byteArrayDecoder(length int, fail overflow) decoder {
	return func(_ *scratch, dst cells, v *vector.Vector, rows []int32) error {
		texts := vector.Values[string](v)
		for i, row := range rows {
			if row == skipped {
				continue
			}
			if len(texts[row]) != length {
				return fail(v, row)
			}
			copy(bytesAt(dst.address(i), length), texts[row])
		}
		return nil
	}
}

func decimalTextDecoder(from types.Type) decoder {
	const marks = len("-0.")
	return func(_ *scratch, dst cells, v *vector.Vector, rows []int32) error {
		digits := digitsOf(v)
		store := chunks{left: len(rows) * (from.Precision + marks)}
		buffer := make([]byte, 0, types.MaxPrecision+marks)
		for i, row := range rows {
			if row != skipped {
				text := digits.at(row).Append(buffer, from.Scale)
				*at[string](dst, i) = memory.View(store.keep(memory.View(text)))
			}
		}
		return nil
	}
}
