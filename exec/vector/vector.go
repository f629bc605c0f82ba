// Package vector holds the columns that flow between operators.
//
// Fixed-width values lie as in Arrow. Three things differ from it, so that one generic loop over a plain slice
// serves every type and no kernel handles bit offsets: a boolean and a null mark are a byte each, a string is a Go
// string that views bytes held elsewhere, and a list is a span of its child. Arrow records are made at the edges.
//
// # Ownership
//
// A vector or batch that a function receives is borrowed until the function returns, strings included, and is not to
// be changed. Whoever keeps rows longer copies them with a [Builder].
//
// # Null rows
//
// The value under a null is arbitrary but safe to read: a readable string, a span within the children, a code within
// the base. So kernels that cannot fail ignore nulls.
//
// Names that docs/engine-operators.md and the examples do not show may change in any release.
package vector

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/types"
)

// BatchRows is the usual length of a batch.
const BatchRows = settings.MostBatchRows

// Batch is a run of rows. It may have no columns, and still a length.
type Batch struct {
	Columns []*Vector
	Len     int
}

// NewBatch returns an empty batch with columns of the types.
func NewBatch(columnTypes []types.Type) *Batch {
	b := &Batch{Columns: make([]*Vector, len(columnTypes))}
	for i, t := range columnTypes {
		b.Columns[i] = New(t)
	}
	return b
}

// BatchOf returns an empty batch with the columns of a schema.
func BatchOf(schema types.Schema) *Batch { return NewBatch(schema.Types()) }

// TypesOf returns the type of each column.
func TypesOf(columns []*Vector) []types.Type {
	return list.Map(columns, func(v *Vector) types.Type { return v.Type })
}

// Encoding is how a vector finds the value of a row.
type Encoding uint8

const (
	// Flat vectors hold a value per row.
	Flat Encoding = iota
	// Constant vectors repeat the first row of Base.
	Constant
	// Dictionary vectors pick rows of Base by Codes. A selection is the same thing, so filters and joins move no
	// values until something reads them.
	Dictionary
)

// Vector is a column of a batch. Its producer reuses it, and its buffers, for batch after batch.
// A flat vector may be read by many goroutines; an encoded one by only one, since Flat caches.
type Vector struct {
	Type     types.Type
	Len      int
	Encoding Encoding
	// Nulls marks the null rows, and is nil if there can be none. In an encoded vector, a row is also null if its
	// row of Base is.
	Nulls []bool
	// Children are the flat parts of a flat nested vector. A struct's are as long as it is, and may hold anything
	// where it is null.
	Children []*Vector
	// Base is the flat vector behind an encoded one.
	Base  *Vector
	Codes []int32
	// Claim bounds what a kernel makes for the vector. The evaluator sets it.
	Claim Claim

	layout Layout
	values unsafe.Pointer
	seal   uint64

	ownWords    []uint64
	ownStrings  []string
	ownNulls    []bool
	ownCodes    []int32
	ownChildren []*Vector
	text        memory.Arena
	flat        *Vector
	flatIsFresh bool
}

// Claim is a vector's part of the room for computed values. The zero Claim grants everything.
type Claim = memory.Claim

// New returns an empty flat vector.
func New(t types.Type) *Vector {
	v := &Vector{Type: t, layout: LayoutOf(t)}
	for _, field := range t.Fields {
		v.ownChildren = append(v.ownChildren, New(field.Type))
	}
	v.Children = slices.Clone(v.ownChildren)
	return v
}

// Layout returns how the vector's values lie in memory.
func (v *Vector) Layout() Layout { return v.layout }

// Values returns the values of a flat vector. T is its layout's Go type, or a pointer-free type of that width.
func Values[T any](v *Vector) []T {
	if v.Encoding != Flat || int(unsafe.Sizeof(*new(T))) != v.layout.Width() {
		panic("vector: values read in the wrong form")
	}
	return unsafe.Slice((*T)(v.values), v.Len)
}

// Bytes returns the memory of a flat vector's values, which must not be strings.
func (v *Vector) Bytes() []byte { return unsafe.Slice((*byte)(v.values), v.Len*v.layout.Width()) }

// IsNull reports whether a row of a flat vector is null.
func (v *Vector) IsNull(row int) bool { return v.Nulls != nil && v.Nulls[row] }

// Reset makes v a flat vector of n rows over its own buffers, for the caller to fill. No row is null, unless the type
// is void. Strings and lists start empty, and other values arbitrary.
func (v *Vector) Reset(n int) {
	v.resetUnfilled(n)
	switch v.layout {
	case String:
		clear(v.ownStrings)
	case List:
		clear(v.Bytes())
		for _, child := range v.Children {
			child.Reset(0)
		}
	case Struct:
		for _, child := range v.Children {
			child.Reset(n)
		}
	}
	if v.Type.Kind == types.KindVoid {
		Fill(v.OwnNulls(), true)
	}
}

// resetUnfilled is Reset for a caller that sets every value and child.
func (v *Vector) resetUnfilled(n int) {
	v.become(Flat, n)
	v.text.Reset()
	copy(v.Children, v.ownChildren)
	if v.layout == String {
		clear(v.ownStrings[min(n, len(v.ownStrings)):]) // or they would keep their text from being collected
		v.ownStrings = Sized(v.ownStrings, n)
		v.values = unsafe.Pointer(unsafe.SliceData(v.ownStrings))
		return
	}
	v.ownWords = Sized(v.ownWords, (n*v.layout.Width()+7)/8)
	v.values = unsafe.Pointer(unsafe.SliceData(v.ownWords))
}

func (v *Vector) become(encoding Encoding, n int) {
	v.Encoding, v.Len, v.Nulls, v.Base, v.Codes, v.flatIsFresh = encoding, n, nil, nil, nil, false
	v.seal = 0
}

var seals atomic.Uint64

// Seal promises that a flat vector keeps its values until it is reset, so that a [Memo] may cache facts about its rows.
func (v *Vector) Seal() { v.seal = seals.Add(1) }

// Sealed returns a number that only this sealing of this vector has, or 0 if it is not sealed.
func (v *Vector) Sealed() uint64 { return v.seal }

// OwnNulls returns Nulls for writing. It first gives v marks of its own, if it has none or shares another vector's.
func (v *Vector) OwnNulls() []bool {
	shared := v.Nulls
	if shared != nil && unsafe.SliceData(shared) == unsafe.SliceData(v.ownNulls) {
		return shared
	}
	clear(v.unfilledNulls())
	if shared != nil {
		copy(v.Nulls, shared)
	}
	return v.Nulls
}

func (v *Vector) unfilledNulls() []bool {
	v.ownNulls = Sized(v.ownNulls, v.Len)
	v.Nulls = v.ownNulls
	return v.Nulls
}

// AddNulls makes the marked rows null too. The marks may be nil, and are shared where that saves a copy.
func (v *Vector) AddNulls(marks []bool) {
	switch {
	case marks == nil:
	case v.Nulls == nil:
		v.Nulls = marks
	default:
		Or(v.OwnNulls(), marks)
	}
}

// NewText returns n bytes in which to build a string for v. They are valid until v is reset.
func (v *Vector) NewText(n int) []byte {
	bytes, _ := v.text.Take(n) // Go's heap does not refuse
	return bytes
}

// KeepText returns a copy of b as a string that is valid until v is reset.
func (v *Vector) KeepText(b []byte) string {
	return memory.View(append(v.NewText(len(b))[:0], b...))
}

// Wrap makes v a flat vector over the values and null marks, without copying. The caller sets a list's Children.
func Wrap[T any](v *Vector, values []T, nulls []bool) {
	if int(unsafe.Sizeof(*new(T))) != v.layout.Width() {
		panic("vector: values given in the wrong form")
	}
	v.become(Flat, len(values))
	v.values, v.Nulls = unsafe.Pointer(unsafe.SliceData(values)), nulls
}

// WrapBytes is Wrap for n values that are not strings, given as aligned memory. A struct has none.
func (v *Vector) WrapBytes(values []byte, n int, nulls []bool) {
	v.become(Flat, n)
	v.values, v.Nulls = unsafe.Pointer(unsafe.SliceData(values[:n*v.layout.Width()])), nulls
}

// View makes v a flat view of rows from to to of the flat vector src, whose type may differ if its layout does not.
func (v *Vector) View(src *Vector, from, to int) {
	v.become(Flat, to-from)
	v.values = src.values
	if to > from {
		v.values = unsafe.Add(src.values, from*v.layout.Width())
	}
	if src.Nulls != nil {
		v.Nulls = src.Nulls[from:to]
	}
	if v.layout != Struct {
		copy(v.Children, src.Children)
		return
	}
	for i, child := range v.ownChildren {
		child.View(src.Children[i], from, to)
		v.Children[i] = child
	}
}

// Sized returns slice with length n and arbitrary content, replaced by a larger one if need be. It is never nil.
func Sized[T any](slice []T, n int) []T {
	if n > cap(slice) || slice == nil {
		return make([]T, n, max(n, 2*cap(slice)))
	}
	return slice[:n]
}
