package vector

import "github.com/keel/keel/types"

// NewConstant returns an empty constant vector of the value. Give it a length with Repeat.
func NewConstant(t types.Type, value types.Value) *Vector {
	v := New(t)
	v.SetConstant(FromValues(t, value), 0)
	return v
}

// SetConstant makes v n copies of the first row of the flat vector base.
func (v *Vector) SetConstant(base *Vector, n int) {
	v.become(Constant, n)
	v.Base = base
}

// Repeat sets the length of a constant vector. Its flat form is kept from batch to batch, so kernels need no
// special loops for constants.
func (v *Vector) Repeat(n int) *Vector {
	v.Len = n
	return v
}

// SetDictionary makes v the rows of the flat vector base that the codes pick, with the marked rows null besides.
func (v *Vector) SetDictionary(base *Vector, codes []int32, nulls []bool) {
	v.become(Dictionary, len(codes))
	v.Base, v.Codes, v.Nulls = base, codes, nulls
}

// Select makes v the given rows of src, which may have any encoding. No value is moved yet.
func (v *Vector) Select(src *Vector, rows []int32) {
	switch {
	case src.Encoding == Constant:
		v.SetConstant(src.Base, len(rows))
	case src.Encoding == Flat || src.flatIsFresh && !src.hasFewTexts():
		v.SetDictionary(src.Flat(), rows, nil)
		return
	default:
		v.ownCodes = Sized(v.ownCodes, len(rows))
		gather(v.ownCodes, src.Codes, rows)
		v.SetDictionary(src.Base, v.ownCodes, nil)
	}
	if src.Nulls != nil {
		gather(v.unfilledNulls(), src.Nulls, rows)
	}
}

// hasFewTexts reports whether a dictionary is worth keeping although its flat form is at hand: its base is within the
// cache, and later steps may work once for each entry.
func (v *Vector) hasFewTexts() bool {
	const mostEntries = 16 << 10
	return v.layout == String && v.Base.seal != 0 && v.Base.Len <= mostEntries
}

// Select makes b the given rows of src, which has the same column types.
func (b *Batch) Select(src *Batch, rows []int32) {
	for i, column := range b.Columns {
		column.Select(src.Columns[i], rows)
	}
	b.Len = len(rows)
}

// View makes b a view of rows from to to of src, which has the same column types.
func (b *Batch) View(src *Batch, from, to int) {
	for i, column := range b.Columns {
		column.View(src.Columns[i].Flat(), from, to)
	}
	b.Len = to - from
}

// Slice is like View, and leaves a dictionary encoded.
func (b *Batch) Slice(src *Batch, from, to int) {
	for i, column := range b.Columns {
		whole := src.Columns[i]
		if whole.Encoding != Dictionary || whole.Base.seal == 0 {
			column.View(whole.Flat(), from, to)
			continue
		}
		column.SetDictionary(whole.Base, whole.Codes[from:to], nil)
		if whole.Nulls != nil {
			column.Nulls = whole.Nulls[from:to]
		}
	}
	b.Len = to - from
}

// Flatten puts the flat form of each column in its place, and returns the columns. It is for the batch's maker.
func (b *Batch) Flatten() []*Vector {
	for i, column := range b.Columns {
		b.Columns[i] = column.Flat()
	}
	return b.Columns
}

// Flat returns v if it is flat, and otherwise its rows as a flat vector that is valid as long as v is.
func (v *Vector) Flat() *Vector {
	if v.Encoding == Flat {
		return v
	}
	if v.flat == nil {
		v.flat = New(v.Type)
	}
	if v.flatIsFresh && v.flat.Len == v.Len {
		return v.flat
	}
	codes := v.Codes
	if v.Encoding == Constant {
		v.ownCodes = Sized(v.ownCodes, v.Len)
		codes = v.ownCodes
		clear(codes)
	}
	v.flat.Gather(v.Base, codes)
	v.flat.AddNulls(v.Nulls)
	v.flatIsFresh = true
	return v.flat
}
