// Package packed holds the rows of very wide tables as plain bytes. A buffer for each column takes some kilobytes
// however little it holds, so readers and writers of thousands of columns work on a few at a time, and keep the others
// here.
package packed

import (
	"encoding/binary"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
)

// word is what every part of a packed vector is padded to, so that its values can be read in place.
const word = 8

func padded(n int) int { return (n + word - 1) / word * word }

func pad(data []byte) []byte { return append(data, make([]byte, padded(len(data))-len(data))...) }

// pack appends a flat vector: its length and whether it has null marks, those marks, its values, and its children.
func pack(data []byte, v *vector.Vector) []byte {
	data = binary.LittleEndian.AppendUint64(data, uint64(2*v.Len+vector.Bit(v.Nulls != nil)))
	if v.Nulls != nil {
		data = pad(append(data, memory.Reinterpret[byte](v.Nulls[:v.Len])...))
	}
	switch v.Layout() {
	case vector.String:
		return packTexts(data, v)
	case vector.List:
		return packLists(data, v)
	case vector.Struct:
		for _, child := range v.Children {
			data = pack(data, child)
		}
		return data
	}
	return pad(append(data, v.Bytes()...))
}

func packTexts(data []byte, v *vector.Vector) []byte {
	for row, text := range vector.Values[string](v) {
		if v.IsNull(row) {
			text = ""
		}
		data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
	}
	return pad(data)
}

// packLists leaves out the elements that no row has.
func packLists(data []byte, v *vector.Vector) []byte {
	var elements []int32
	for row, span := range vector.Values[vector.Span](v) {
		if v.IsNull(row) {
			span.Len = 0
		}
		data = binary.NativeEndian.AppendUint32(data, uint32(len(elements)))
		data = binary.NativeEndian.AppendUint32(data, uint32(span.Len))
		for element := range span.Len {
			elements = append(elements, span.Start+element)
		}
	}
	for _, child := range v.Children {
		chosen := vector.New(child.Type)
		chosen.Gather(child, elements)
		data = pack(data, chosen)
	}
	return data
}

// unpack makes v a view of the vector that data starts with, and returns what follows that.
func unpack(v *vector.Vector, data []byte) (rest []byte) {
	head := binary.LittleEndian.Uint64(data)
	n, data := int(head/2), data[word:]
	var nulls []bool
	if head%2 == 1 {
		nulls, data = memory.Reinterpret[bool](data[:n]), data[padded(n):]
	}
	if v.Layout() == vector.String {
		v.Reset(n)
		v.Nulls = nulls
		texts, at := vector.Values[string](v), 0
		for row := range texts {
			length, size := binary.Uvarint(data[at:])
			texts[row] = memory.View(data[at+size:][:length])
			at += size + int(length)
		}
		return data[padded(at):]
	}
	v.WrapBytes(data, n, nulls)
	data = data[padded(n*v.Layout().Width()):]
	for _, child := range v.Children {
		data = unpack(child, data)
	}
	return data
}
