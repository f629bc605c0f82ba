package arrowio

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	arrowmemory "github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
)

// valueBytes is about what a value takes as it is made part of a vector, however little it takes in an array.
const valueBytes = 4

// node is an array of a [largeBatch].
type node struct {
	// empty has its type and its dictionary.
	empty    arrow.ArrayData
	rows     int64
	hasNulls bool
	buffers  []buffer
	children []*node
}

// buffer is a range of a file.
type buffer struct {
	from         io.ReaderAt
	offset, size int64
}

func (b *buffer) has(at, n int64) bool { return at >= 0 && n >= 0 && at <= b.size && n <= b.size-at }

func (b *buffer) read(at, n int64) ([]byte, error) {
	if !b.has(at, n) {
		return nil, errDamaged
	}
	data := make([]byte, n)
	_, err := io.ReadFull(io.NewSectionReader(b.from, b.offset+at, n), data)
	return data, err
}

var errTooWide = errors.New("the rows take more than a batch may")

// slicer reads some rows of arrays. After an error it reads no more. Like Arrow's library, it panics on some damage.
type slicer struct {
	scope *memory.Scope
	taken int64
	// isOneRow lets the slice be of any size.
	isOneRow bool
	err      error
}

// slice returns n rows of each column, which count against the budget until the next call.
func (s *slicer) slice(columns []*node, from, n int64) (arrays []arrow.Array, _ error) {
	s.scope.Reset()
	s.taken, s.isOneRow, s.err = 0, n == 1, nil
	for _, column := range columns {
		data := s.rows(column, from, n)
		if s.err != nil {
			return nil, s.err
		}
		arrays = append(arrays, array.MakeFromData(data))
	}
	return arrays, nil
}

// take reports whether the slice may have so many more bytes.
func (s *slicer) take(bytes int64) bool {
	switch s.taken += bytes; {
	case s.err != nil:
	case s.taken <= vector.BatchBytes:
	case s.isOneRow:
		s.err = s.scope.Reserve(bytes)
	default:
		s.err = errTooWide
	}
	return s.err == nil
}

func (s *slicer) read(b *buffer, at, n int64) (data []byte) {
	if s.err == nil && !b.has(at, n) {
		s.err = errDamaged
	}
	if s.take(n) {
		data, s.err = b.read(at, n)
	}
	return data
}

func (s *slicer) bits(b *buffer, from, n int64) []byte {
	stored := s.read(b, from/8, (from%8+n+7)/8)
	if s.err != nil {
		return nil
	}
	shifted := make([]byte, len(stored))
	bitutil.CopyBitmap(stored, int(from%8), int(n), shifted, 0)
	return shifted
}

// offsets returns those of n values counted from the first, and the range that they cover.
func offsets[T int32 | int64](s *slicer, b *buffer, width, from, n int64) (_ []byte, start, length int64) {
	if n == 0 {
		return make([]byte, width), 0, 0 // an empty array may have none
	}
	stored := s.read(b, from*width, (n+1)*width)
	if s.err != nil {
		return nil, 0, 0
	}
	values := memory.Reinterpret[T](stored)
	first := values[0]
	for i := range values {
		values[i] -= first
	}
	return stored, int64(first), int64(values[n])
}

func (s *slicer) offsets(t arrow.Type, b *buffer, from, n int64) (_ []byte, start, length int64) {
	if t == arrow.LARGE_STRING || t == arrow.LARGE_BINARY || t == arrow.LARGE_LIST {
		return offsets[int64](s, b, 8, from, n)
	}
	return offsets[int32](s, b, 4, from, n)
}

// views returns those of n strings, and one buffer with the bytes of all that do not fit in their views.
func (s *slicer) views(buffers []buffer, from, n int64) (views, text []byte) {
	const viewBytes, longestInline = 16, 12
	views = s.read(&buffers[0], from*viewBytes, n*viewBytes)
	// Neighbours are read together, as one range of a buffer.
	var source, start, end uint32
	flush := func() {
		if end > start {
			text = append(text, s.read(&buffers[1+int(source)], int64(start), int64(end-start))...)
		}
	}
	for view := views; len(view) > 0 && s.err == nil; view = view[viewBytes:] {
		length := binary.LittleEndian.Uint32(view)
		if length <= longestInline {
			continue
		}
		number, at := binary.LittleEndian.Uint32(view[8:]), binary.LittleEndian.Uint32(view[12:])
		if number != source || at != end {
			flush()
			source, start, end = number, at, at
		}
		binary.LittleEndian.PutUint32(view[8:], 0)
		binary.LittleEndian.PutUint32(view[12:], uint32(len(text))+end-start)
		end += length
	}
	flush()
	return views, text
}

// rows returns nil after an error.
func (s *slicer) rows(of *node, from, n int64) arrow.ArrayData {
	if s.err == nil && (from < 0 || n < 0 || n > of.rows-from || n > vector.MaxRows) {
		s.err = errDamaged
	}
	if !s.take(n * valueBytes) {
		return nil
	}
	parts, nulls := [][]byte{nil}, 0
	if of.hasNulls && len(of.buffers) > 0 {
		parts[0] = s.bits(&of.buffers[0], from, n)
	}
	start, length := from, n // of the children
	switch t := storageOf(of.empty.DataType()).(type) {
	case *arrow.NullType:
		nulls = int(n)
	case *arrow.StructType:
	case *arrow.FixedSizeListType:
		start, length = from*int64(t.Len()), n*int64(t.Len())
	case *arrow.BooleanType:
		parts = append(parts, s.bits(&of.buffers[1], from, n))
	case arrow.BinaryViewDataType:
		views, text := s.views(of.buffers[1:], from, n)
		parts = append(parts, views, text)
	case arrow.FixedWidthDataType:
		width := int64(t.BitWidth() / 8)
		parts = append(parts, s.read(&of.buffers[1], from*width, n*width))
	default:
		var places []byte
		places, start, length = s.offsets(t.ID(), &of.buffers[1], from, n)
		parts = append(parts, places)
		if len(of.children) == 0 {
			parts = append(parts, s.read(&of.buffers[2], start, length))
		}
	}
	children := make([]arrow.ArrayData, len(of.children))
	for i, child := range of.children {
		children[i] = s.rows(child, start, length)
	}
	if s.err != nil {
		return nil
	}
	buffers := make([]*arrowmemory.Buffer, len(parts))
	for i, part := range parts {
		if part != nil || i > 0 {
			buffers[i] = arrowmemory.NewBufferBytes(part)
		}
	}
	if parts[0] != nil {
		nulls = int(n) - bitutil.CountSetBits(parts[0], 0, int(n))
	}
	data := array.NewData(of.empty.DataType(), int(n), buffers, children, nulls, 0)
	if dictionary, _ := of.empty.Dictionary().(*array.Data); dictionary != nil {
		data.SetDictionary(dictionary)
	}
	return data
}
