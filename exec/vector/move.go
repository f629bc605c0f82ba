package vector

import (
	"unsafe"

	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
)

// Gather makes v a flat vector of the given rows of the flat vector src. Strings and list elements stay src's.
func (v *Vector) Gather(src *Vector, rows []int32) {
	v.resetUnfilled(len(rows))
	if src.Nulls != nil {
		gather(v.unfilledNulls(), src.Nulls, rows)
	}
	if v.layout == Struct {
		for i, child := range v.Children {
			child.Gather(src.Children[i], rows)
		}
		return
	}
	copy(v.Children, src.Children)
	GatherValues(v, src, rows)
}

// GatherValues sets value i of dst to value rows[i] of src. Both are flat; null marks and children are left alone.
func GatherValues(dst, src *Vector, rows []int32) {
	moverOf(dst.layout).gather(dst, src, rows)
	if dst.layout == String && simd.IsLarge(Values[string](src)) {
		simd.PrefetchTexts(Values[string](dst)[:min(len(rows), BatchRows)])
	}
}

// Scatter sets row rows[i] of v to row i of src. Both are flat, and not nested. Strings stay src's.
func (v *Vector) Scatter(src *Vector, rows []int32) {
	moverOf(v.layout).scatter(v, src, rows)
	switch {
	case src.Nulls != nil:
		scatter(v.OwnNulls(), src.Nulls, rows)
	case v.Nulls != nil:
		nulls := v.OwnNulls()
		for _, row := range rows {
			nulls[row] = false
		}
	}
}

// Copy makes v a flat copy of the flat vector src, which is not nested. Strings stay src's.
func (v *Vector) Copy(src *Vector) {
	v.resetUnfilled(src.Len)
	moverOf(v.layout).copy(v, src)
	if src.Nulls != nil {
		copy(v.unfilledNulls(), src.Nulls)
	}
}

// mover moves values of one width, whatever they mean.
type mover interface {
	gather(dst, src *Vector, rows []int32)
	scatter(dst, src *Vector, rows []int32)
	copy(dst, src *Vector)
}

func moverOf(layout Layout) mover {
	switch layout {
	case Bool, Int8:
		return typedMover[uint8]{}
	case Int16:
		return typedMover[uint16]{}
	case Int32, Float32:
		return typedMover[uint32]{}
	case Int128:
		return typedMover[decimal.Int128]{}
	case String:
		return typedMover[string]{}
	default:
		return typedMover[uint64]{}
	}
}

type typedMover[T any] struct{}

func (typedMover[T]) gather(dst, src *Vector, rows []int32) {
	gather(Values[T](dst), Values[T](src), rows)
}

func (typedMover[T]) scatter(dst, src *Vector, rows []int32) {
	scatter(Values[T](dst), Values[T](src), rows)
}

func (typedMover[T]) copy(dst, src *Vector) { copy(Values[T](dst), Values[T](src)) }

func gather[T any](dst, src []T, rows []int32) {
	simd.Prefetch(src, rows[:min(len(rows), 4*BatchRows)]) // more would evict the first
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = src[row]
	}
}

func scatter[T any](dst, src []T, rows []int32) {
	src = src[:len(rows)]
	for i, row := range rows {
		dst[row] = src[i]
	}
}

// Fill sets every element to value.
func Fill[T any](slice []T, value T) {
	const seed = 32
	for i := range slice[:min(len(slice), seed)] {
		slice[i] = value
	}
	for done := seed; done < len(slice); done *= 2 {
		copy(slice[done:], slice[:done])
	}
}

// Sequence returns slice as the n numbers that count up from first.
func Sequence(slice []int32, first, n int) []int32 {
	slice = Sized(slice, n)
	for i := range slice {
		slice[i] = int32(first + i)
	}
	return slice
}

// Bit returns 1 for true and 0 for false, without a branch.
func Bit(b bool) int { return int(*(*uint8)(unsafe.Pointer(&b))) }

// Or sets each element of dst that is set in src.
func Or(dst, src []bool) {
	to, from := memory.Reinterpret[uint8](dst), memory.Reinterpret[uint8](src[:len(dst)])
	toWords, fromWords := memory.Reinterpret[uint64](to), memory.Reinterpret[uint64](from)
	for i := range toWords {
		toWords[i] |= fromWords[i]
	}
	for i := 8 * len(toWords); i < len(to); i++ {
		to[i] |= from[i]
	}
}

// Not sets each element of dst to the opposite of src's. They may be the same slice.
func Not(dst, src []bool) {
	to, from := memory.Reinterpret[uint8](dst), memory.Reinterpret[uint8](src[:len(dst)])
	toWords, fromWords := memory.Reinterpret[uint64](to), memory.Reinterpret[uint64](from)
	for i := range toWords {
		toWords[i] = fromWords[i] ^ 0x0101010101010101
	}
	for i := 8 * len(toWords); i < len(to); i++ {
		to[i] = from[i] ^ 1
	}
}

// Where returns, in rows, the positions at which marks equals want.
func Where(rows []int32, marks []bool, want bool) []int32 {
	return simd.Where(Sized(rows, len(marks)), marks, want)
}
