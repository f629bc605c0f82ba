package vector

import (
	"math"
	"slices"
	"unsafe"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/types"
)

// MaxRows is the most rows, or list elements, in one vector.
const MaxRows = math.MaxInt32

// Builder is a growing flat vector that owns all of its data. After an error it may only be reset or dropped.
type Builder struct {
	scope    *memory.Scope
	vector   *Vector
	words    []uint64
	strings  []string
	nulls    []bool
	hasNulls bool
	text     memory.Arena
	children []*Builder
	tail     *Vector
	elements []int32
	present  []string
}

// NewBuilder returns a builder whose memory belongs to the scope, or to Go's heap if that is nil.
func NewBuilder(scope *memory.Scope, t types.Type) *Builder {
	b := &Builder{scope: scope, vector: New(t), tail: New(t), text: memory.Arena{Scope: scope}}
	for i, field := range t.Fields {
		b.children = append(b.children, NewBuilder(scope, field.Type))
		b.vector.Children[i] = b.children[i].vector
	}
	return b
}

// Vector returns the rows so far. It is the same vector on each call, and follows the builder as that grows.
func (b *Builder) Vector() *Vector { return b.vector }

// Len returns the number of rows.
func (b *Builder) Len() int { return b.vector.Len }

// Size returns about how many bytes the rows take.
func (b *Builder) Size() int {
	size := b.Len()*b.vector.layout.Width() + len(b.vector.Nulls) + b.text.Size()
	for _, child := range b.children {
		size += child.Size()
	}
	return size
}

// Reset empties the builder, and keeps its buffers.
func (b *Builder) Reset() {
	b.vector.Len, b.vector.Nulls, b.hasNulls = 0, nil, false
	b.text.Reset()
	for _, child := range b.children {
		child.Reset()
	}
}

// Append copies all rows of src, which may have any encoding.
func (b *Builder) Append(src *Vector) error {
	src = src.Flat()
	first := b.Len()
	if err := b.extend(src.Len, src.Nulls); err != nil {
		return err
	}
	switch b.vector.layout {
	case String:
		return b.copyStrings(b.strings[first:], src)
	case List:
		return b.copyLists(Values[Span](b.vector)[first:], src)
	case Struct:
		for i, child := range b.children {
			if err := child.Append(src.Children[i]); err != nil {
				return err
			}
		}
	default:
		copy(b.vector.Bytes()[first*b.vector.layout.Width():], src.Bytes())
	}
	return nil
}

// AppendRows copies the given rows of src, which may have any encoding.
func (b *Builder) AppendRows(src *Vector, rows []int32) error {
	b.tail.Select(src, rows)
	return b.Append(b.tail)
}

// extend adds n rows with the null marks, and leaves their values unset.
func (b *Builder) extend(n int, nulls []bool) (err error) {
	v, first := b.vector, b.Len()
	if n > MaxRows-first {
		return fault.New("COLLECTION_SIZE_LIMIT_EXCEEDED", "one column in memory holds at most %d values", MaxRows)
	}
	if v.layout == String {
		b.strings, err = memory.Resize(b.scope, b.strings, first+n)
		v.values = unsafe.Pointer(unsafe.SliceData(b.strings))
	} else {
		b.words, err = memory.Resize(b.scope, b.words, ((first+n)*v.layout.Width()+7)/8)
		v.values = unsafe.Pointer(unsafe.SliceData(b.words))
	}
	if err != nil {
		return err
	}
	if nulls != nil || b.hasNulls {
		if b.nulls, err = memory.Resize(b.scope, b.nulls, first+n); err != nil {
			return err
		}
		if !b.hasNulls {
			clear(b.nulls[:first])
		}
		clear(b.nulls[first+copy(b.nulls[first:], nulls):])
		v.Nulls, b.hasNulls = b.nulls, true
	}
	v.Len += n
	return nil
}

func (b *Builder) copyStrings(dst []string, src *Vector) error {
	values := Values[string](src)
	if slices.Contains(src.Nulls, true) {
		b.present = append(b.present[:0], values...)
		values = b.present
		for i, null := range src.Nulls[:len(values)] {
			values[i] = values[i][:len(values[i])*Bit(!null)]
		}
	}
	return CloneStrings(dst, values, &b.text)
}

// Arena holds the bytes of many strings that share a lifetime, in its Scope or else in Go's heap.
type Arena = memory.Arena

// CloneStrings sets dst to copies of the values, whose bytes the arena holds.
func CloneStrings(dst, values []string, arena *Arena) error {
	bytes, err := arena.Take(simd.TextSize(values))
	if err != nil {
		return err
	}
	simd.Concat(bytes, values)
	text, dst, from := memory.View(bytes), dst[:len(values)], 0
	for i, s := range values {
		dst[i], from = text[from:from+len(s)], from+len(s)
	}
	return nil
}

func (b *Builder) copyLists(dst []Span, src *Vector) error {
	next := int32(b.children[0].Len())
	if whole, ok := joined(src); ok {
		for i, span := range Values[Span](src) {
			dst[i] = Span{Start: next + (span.Start - whole.Start), Len: span.Len}
		}
		return b.copyRange(src, whole)
	}
	b.elements = b.elements[:0]
	for i, span := range Values[Span](src) {
		if src.IsNull(i) {
			span.Len = 0
		}
		dst[i] = Span{Start: next, Len: span.Len}
		next += span.Len
		for element := range span.Len {
			// Copying in pieces keeps the scratch small when the lists are long.
			if b.elements = append(b.elements, span.Start+element); len(b.elements) == 8*BatchRows {
				if err := b.copyElements(src); err != nil {
					return err
				}
			}
		}
	}
	return b.copyElements(src)
}

// joined returns the span that covers all lists, if none is null and each starts where the one before it ends.
func joined(lists *Vector) (whole Span, ok bool) {
	spans := Values[Span](lists)
	if len(spans) == 0 || lists.Nulls != nil {
		return whole, false
	}
	whole.Start = spans[0].Start
	for _, span := range spans {
		if span.Start != whole.Start+whole.Len {
			return whole, false
		}
		whole.Len += span.Len
	}
	return whole, true
}

func (b *Builder) copyRange(src *Vector, elements Span) error {
	for i, child := range b.children {
		for from, end := int(elements.Start), int(elements.Start+elements.Len); from < end; from += child.tail.Len {
			child.tail.View(src.Children[i].Flat(), from, min(from+8*BatchRows, end))
			if err := child.Append(child.tail); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Builder) copyElements(src *Vector) error {
	for i, child := range b.children {
		if err := child.AppendRows(src.Children[i], b.elements); err != nil {
			return err
		}
	}
	b.elements = b.elements[:0]
	return nil
}

// BatchBuilder is a growing batch that owns all of its data.
type BatchBuilder struct {
	columns []*Builder
	batch   Batch
}

// NewBatchBuilder returns a builder whose memory belongs to the scope, or to Go's heap if that is nil.
func NewBatchBuilder(scope *memory.Scope, columnTypes []types.Type) *BatchBuilder {
	b := &BatchBuilder{}
	for i, t := range columnTypes {
		b.columns = append(b.columns, NewBuilder(scope, t))
		b.batch.Columns = append(b.batch.Columns, b.columns[i].Vector())
	}
	return b
}

// Batch returns the rows so far, as flat columns. It follows the builder as that grows.
func (b *BatchBuilder) Batch() *Batch { return &b.batch }

// Len returns the number of rows.
func (b *BatchBuilder) Len() int { return b.batch.Len }

// Size returns about how many bytes the rows take.
func (b *BatchBuilder) Size() (size int) {
	for _, column := range b.columns {
		size += column.Size()
	}
	return size
}

// Append copies all rows of src.
func (b *BatchBuilder) Append(src *Batch) error {
	for i, column := range b.columns {
		if err := column.Append(src.Columns[i]); err != nil {
			return err
		}
	}
	b.batch.Len += src.Len
	return nil
}

// AppendRows copies the given rows of src.
func (b *BatchBuilder) AppendRows(src *Batch, rows []int32) error {
	for i, column := range b.columns {
		if err := column.AppendRows(src.Columns[i], rows); err != nil {
			return err
		}
	}
	b.batch.Len += len(rows)
	return nil
}

// Reset empties the builder, and keeps its buffers.
func (b *BatchBuilder) Reset() {
	for _, column := range b.columns {
		column.Reset()
	}
	b.batch.Len = 0
}
