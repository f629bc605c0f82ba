package vector

import (
	"math"

	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/types"
)

// BatchBytes is about the most that a copy of a batch takes, unless it is one row. Whoever makes a batch keeps to it,
// so that whoever receives one may copy it without looking.
const BatchBytes = 4 << 20

// Size returns the bytes that a copy of the rows from from to to would take, whatever the encoding. A value that many
// rows share counts for each of them. It may stop counting once it has passed most.
func (v *Vector) Size(from, to, most int) int {
	if v.layout.IsFixed() {
		return (to - from) * v.layout.Width()
	}
	switch v.Encoding {
	case Constant:
		return (to - from) * v.Base.Size(0, min(1, to-from), most)
	case Dictionary:
		return v.Base.sizeAt(v.Codes[from:to], most)
	}
	size := (to - from) * v.layout.Width()
	switch v.layout {
	case String:
		return size + simd.TextSize(Values[string](v)[from:to])
	case Struct:
		return SizeOf(v.Children, from, to, most)
	}
	for _, span := range Values[Span](v)[from:to] {
		if size += SizeOf(v.Children, int(span.Start), int(span.Start+span.Len), most-size); size > most {
			break
		}
	}
	return size
}

// sizeAt is Size for chosen rows of a flat vector.
func (v *Vector) sizeAt(rows []int32, most int) (size int) {
	if v.layout == String {
		texts := Values[string](v)
		for _, row := range rows {
			size += len(texts[row])
		}
		return size + len(rows)*String.Width()
	}
	for _, row := range rows {
		if size += v.Size(int(row), int(row)+1, most-size); size > most {
			break
		}
	}
	return size
}

// SizeOf adds up [Vector.Size] over columns.
func SizeOf(columns []*Vector, from, to, most int) (size int) {
	for _, v := range columns {
		if size += v.Size(from, to, most-size); size > most {
			break
		}
	}
	return size
}

// FixedSize returns the bytes of one value of a type, without the text and the elements that it points to.
func FixedSize(t types.Type) int {
	size := LayoutOf(t).Width()
	if t.Kind == types.KindStruct {
		for _, field := range t.Fields {
			size += FixedSize(field.Type)
		}
	}
	return size
}

// RowSize returns the bytes that a copy of one row would take.
func RowSize(columns []*Vector, row int) int { return SizeOf(columns, row, row+1, math.MaxInt) }

// RowsWithin returns how many of the rows from from to to take at most so many bytes together. It is at least one, and
// at least half of those that would fit.
func RowsWithin(columns []*Vector, from, to, bytes int) int {
	n := to - from
	for n > 1 && SizeOf(columns, from, from+n, bytes) > bytes {
		n /= 2
	}
	return n
}

// Cutter passes batches on in pieces of bounded size. The zero Cutter is ready, and serves batches of one schema.
type Cutter struct{ piece *Batch }

// Cut pushes the batch in pieces, in each of which the measured columns take at most [BatchBytes]. They are those of
// the batch that may be wide. A batch that fits is pushed as it is.
func (c *Cutter) Cut(batch *Batch, measured []*Vector, push func(*Batch) error) error {
	for from, n := 0, 0; from < batch.Len; from += n {
		// Looking only a little further than the last piece keeps the measuring linear.
		to := batch.Len
		if n > 0 {
			to = min(to, from+2*n)
		}
		n = RowsWithin(measured, from, to, BatchBytes)
		if err := push(c.Piece(batch, from, from+n)); err != nil {
			return err
		}
	}
	return nil
}

// Piece returns the rows from from to to, which are valid until the next call and no longer than the batch is.
func (c *Cutter) Piece(batch *Batch, from, to int) *Batch {
	if to-from == batch.Len {
		return batch
	}
	if c.piece == nil {
		c.piece = NewBatch(TypesOf(batch.Columns))
	}
	c.piece.Slice(batch, from, to)
	return c.piece
}
