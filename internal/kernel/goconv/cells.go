package goconv

import (
	"reflect"
	"unsafe"
)

// This file holds all of the package's unsafe code. A codec is compiled from a reflect.Type, and then reaches the
// values of that type by offsets and strides. Three rules keep that sound:
//
//   - Memory that holds pointers is allocated with its true type, so the collector scans it.
//   - A value is read and written as a type of the same layout, such as string for a named string, so the compiler
//     emits the write barriers.
//   - No address is formed outside its object, not even just past the end.

// address is where a Go value lies.
type address = unsafe.Pointer

// cells are n Go values of one type that lie a stride apart, such as one field of each element of a slice.
type cells struct {
	base   address
	stride uintptr
	n      int
}

func cellsOf[T any](slice []T) cells {
	return cells{address(unsafe.SliceData(slice)), unsafe.Sizeof(*new(T)), len(slice)}
}

func cellsOfSlice(slice reflect.Value) cells {
	return cells{slice.UnsafePointer(), slice.Type().Elem().Size(), slice.Len()}
}

// allocator returns a function that makes a slab of n zero values.
func allocator(t reflect.Type) func(n int) cells {
	sliceType, size := reflect.SliceOf(t), t.Size()
	return func(n int) cells {
		switch n {
		case 0:
			return cells{stride: size}
		case 1:
			return cells{reflect.New(t).UnsafePointer(), size, 1} // saves the slice's header
		}
		return cells{reflect.MakeSlice(sliceType, n, n).UnsafePointer(), size, n}
	}
}

func (c cells) address(i int) address { return unsafe.Add(c.base, uintptr(i)*c.stride) }

// at returns a cell as a T, which has the layout of the cell's type or of its start.
func at[T any](c cells, i int) *T { return (*T)(unsafe.Add(c.base, uintptr(i)*c.stride)) }

// field returns the part of each cell that lies at the offset.
func (c cells) field(offset uintptr) cells {
	if c.n > 0 {
		c.base = unsafe.Add(c.base, offset)
	}
	return c
}

// every returns the first of each run of width cells.
func (c cells) every(width int) cells { return cells{c.base, c.stride * uintptr(width), c.n / width} }

// valueAt returns a value that can be set.
func valueAt(t reflect.Type, p address) reflect.Value { return reflect.NewAt(t, p).Elem() }

// bytesAt returns memory that holds no pointers.
func bytesAt(p address, n int) []byte { return unsafe.Slice((*byte)(p), n) }

// sliceHeader has the layout of any slice.
type sliceHeader struct {
	data     address
	len, cap int
}

// nothing is what empty slices point to, since they must not be nil.
var nothing uint64

// slice returns n adjacent cells as a slice with no room to grow into its neighbours.
func (c cells) slice(from, n int) sliceHeader {
	if n == 0 {
		return sliceHeader{data: address(&nothing)}
	}
	return sliceHeader{c.address(from), n, n}
}

// source is the Go values that an encoder reads: cells, or else values that pointers led to.
type source struct {
	cells
	// scattered has an address for each row, or nil for a null one. The value lies at the offset from it.
	scattered []address
	offset    uintptr
	// nulls marks the nil addresses, and is nil if there are none.
	nulls []bool
}

func scatteredAt(addresses []address, nulls []bool) source {
	return source{cells: cells{n: len(addresses)}, scattered: addresses, nulls: nulls}
}

// address returns nil for a null row.
func (s *source) address(row int) address {
	if s.scattered == nil {
		return s.cells.address(row)
	}
	if p := s.scattered[row]; p != nil {
		return unsafe.Add(p, s.offset)
	}
	return nil
}

// field returns the part of each value that lies at the offset.
func (s source) field(offset uintptr) source {
	if s.scattered == nil {
		s.cells = s.cells.field(offset)
	} else {
		s.offset += offset
	}
	return s
}

// adjacent returns the values as a slice, if they lie as one.
func adjacent[T any](s *source) ([]T, bool) {
	if s.scattered != nil || s.stride != unsafe.Sizeof(*new(T)) {
		return nil, false
	}
	return unsafe.Slice((*T)(s.base), s.n), true
}
