// Package simd holds the loops that vector instructions make several times faster.
//
// Each has a plain Go twin, which serves other processors, the purego build tag, and the few values that do not fill a
// vector. The instructions are chosen when the program starts.
package simd

//go:generate go -C generate run . -pkg simd -out ../kernels_amd64.s -stubs ../kernels_amd64.go

import "unsafe"

func bit(b bool) int { return int(*(*uint8)(unsafe.Pointer(&b))) }

// whole returns how many of n values fill vectors of so many lanes, or 0 if the processor cannot use them.
func whole(n, lanes int, supported bool) int { return n &^ (lanes - 1) * bit(supported) }
