package shuffle

import (
	"bytes"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
)

// A block is its columns one after another, unpadded. A column is a byte that says whether null marks follow, the
// marks, and then by layout: the values; 32-bit lengths and the strings' bytes; 32-bit lengths and the lists'
// children; or the struct's children. So the strings "a" and "bc" are the byte 0, the lengths 1 and 2, and "abc".
const lengthSize = 4

// encoder writes rows of flat columns as blocks.
type encoder struct {
	// windows holds, by layout, a vector to lay over the block so that values are gathered straight into it.
	windows [vector.String]*vector.Vector
	texts   []string
	// spare holds slices for the elements of lists, one for each level of nesting.
	spare [][]int32
}

// encodedSize returns the most bytes that the rows take.
func (e *encoder) encodedSize(columns []*vector.Vector, rows []int32) (size int) {
	for _, v := range columns {
		size++
		if v.Nulls != nil {
			size += len(rows)
		}
		switch v.Layout() {
		case vector.String:
			values := vector.Values[string](v)
			simd.Prefetch(values, rows)
			for _, row := range rows {
				size += lengthSize + len(values[row])
			}
		case vector.List:
			e.withElements(v, rows, func(elements []int32) {
				size += lengthSize*len(rows) + e.encodedSize(v.Children, elements)
			})
		case vector.Struct:
			size += e.encodedSize(v.Children, rows)
		default:
			size += v.Layout().Width() * len(rows)
		}
	}
	return size
}

// withElements lends use the positions of the elements of some lists.
func (e *encoder) withElements(lists *vector.Vector, rows []int32, use func(elements []int32)) {
	var elements []int32
	if last := len(e.spare) - 1; last >= 0 {
		elements = e.spare[last][:0]
		e.spare = e.spare[:last]
	}
	spans := vector.Values[vector.Span](lists)
	for _, row := range rows {
		span := spans[row]
		first := len(elements)
		elements = slices.Grow(elements, int(span.Len))[:first+int(span.Len)]
		vector.Sequence(elements[first:], int(span.Start), int(span.Len))
	}
	use(elements)
	if cap(elements) <= largestPage {
		e.spare = append(e.spare, elements)
	}
}

// encode appends the rows to out, which has room for them.
func (e *encoder) encode(out []byte, columns []*vector.Vector, rows []int32) []byte {
	for _, v := range columns {
		out = appendNulls(out, v.Nulls, rows)
		if v.Layout() == vector.Struct {
			out = e.encode(out, v.Children, rows)
			continue
		}
		if v.Layout().IsFixed() {
			out = e.appendValues(out, v, rows)
			continue
		}
		first := len(out)
		out = out[:first+lengthSize*len(rows)]
		lengths := memory.Reinterpret[int32](out[first:])
		if v.Layout() == vector.String {
			out = e.appendStrings(out, lengths, vector.Values[string](v), rows)
			continue
		}
		spans := vector.Values[vector.Span](v)
		for i, row := range rows {
			lengths[i] = spans[row].Len
		}
		e.withElements(v, rows, func(elements []int32) { out = e.encode(out, v.Children, elements) })
	}
	return out
}

func (e *encoder) appendStrings(out []byte, lengths []int32, values []string, rows []int32) []byte {
	e.texts = vector.Sized(e.texts, len(rows))
	texts, end := e.texts, len(out)
	for i, row := range rows {
		s := values[row]
		texts[i] = s
		lengths[i] = int32(len(s))
		end += len(s)
	}
	simd.PrefetchTexts(texts)
	simd.Concat(out[len(out):end], texts)
	return out[:end]
}

func appendNulls(out []byte, nulls []bool, rows []int32) []byte {
	if nulls != nil {
		marks := out[len(out)+1 : len(out)+1+len(rows)]
		for i, row := range rows {
			marks[i] = byte(vector.Bit(nulls[row]))
		}
		if bytes.IndexByte(marks, 1) >= 0 {
			return append(out, 1)[:len(out)+1+len(rows)]
		}
	}
	return append(out, 0)
}

func (e *encoder) appendValues(out []byte, v *vector.Vector, rows []int32) []byte {
	if e.windows[v.Layout()] == nil {
		e.windows[v.Layout()] = vector.New(v.Type)
	}
	window := e.windows[v.Layout()]
	first := len(out)
	out = out[:first+v.Layout().Width()*len(rows)]
	if len(rows) > 0 {
		window.WrapBytes(out[first:], len(rows), nil)
		vector.GatherValues(window, v, rows)
	}
	return out
}

// decoder lays one column's vector over blocks. Only strings' headers and lists' spans are built anew.
type decoder struct {
	vector   *vector.Vector
	strings  []string
	spans    []vector.Span
	children []*decoder
}

func newDecoder(v *vector.Vector) *decoder {
	d := &decoder{vector: v}
	for _, child := range v.Children {
		d.children = append(d.children, newDecoder(child))
	}
	return d
}

// decode reads n rows from the start of data, and returns the rest.
func (d *decoder) decode(data []byte, n int) []byte {
	var nulls []bool
	hasNulls := data[0] == 1
	data = data[1:]
	if hasNulls {
		nulls, data = memory.Reinterpret[bool](data[:n]), data[n:]
	}
	switch layout := d.vector.Layout(); layout {
	case vector.String:
		lengths := memory.Reinterpret[uint32](data[:lengthSize*n])
		data = data[lengthSize*n:]
		text := memory.View(data)
		end := 0
		d.strings = vector.Sized(d.strings, n)
		for i, length := range lengths {
			d.strings[i] = text[end : end+int(length)]
			end += int(length)
		}
		vector.Wrap(d.vector, d.strings, nulls)
		return data[end:]
	case vector.List:
		d.spans = vector.Sized(d.spans, n)
		elements := int32(0)
		for i, length := range memory.Reinterpret[int32](data[:lengthSize*n]) {
			d.spans[i] = vector.Span{Start: elements, Len: length}
			elements += length
		}
		vector.Wrap(d.vector, d.spans, nulls)
		data = data[lengthSize*n:]
		n = int(elements)
	default:
		d.vector.WrapBytes(data, n, nulls)
		data = data[layout.Width()*n:]
	}
	for _, child := range d.children {
		data = child.decode(data, n)
	}
	return data
}
