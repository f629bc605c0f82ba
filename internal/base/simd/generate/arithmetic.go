package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func arithmetic() {
	// Each operation leaves its result in x, and returns lanes whose sign says that it overflowed.
	checked("add", []string{"a", "b"}, func(x, y VecVirtual) VecVirtual {
		total := into(YMM(), VPADDQ, y, x)
		VPXOR(total, x, x)
		VPXOR(total, y, y)
		VPAND(x, y, y)
		VMOVDQA(total, x)
		return y
	})
	checked("subtract", []string{"a", "b"}, func(x, y VecVirtual) VecVirtual {
		difference := into(YMM(), VPSUBQ, y, x)
		VPXOR(x, y, y)
		VPXOR(difference, x, x)
		VPAND(x, y, y)
		VMOVDQA(difference, x)
		return y
	})
	checked("abs", []string{"a"}, func(x, _ VecVirtual) VecVirtual {
		negative := YMM()
		VPXOR(negative, negative, negative)
		VPCMPGTQ(x, negative, negative)
		VPXOR(negative, x, x)
		VPSUBQ(negative, x, x)
		return x
	})
	sum()
	extremes("Int32", "int32", 4, func(x, low, high VecVirtual) {
		VPMINSD(x, low, low)
		VPMAXSD(x, high, high)
	})
	extremes("Int64", "int64", 8, func(x, low, high VecVirtual) {
		beyond := YMM()
		VPCMPGTQ(x, low, beyond)
		VBLENDVPD(beyond, x, low, low)
		VPCMPGTQ(high, x, beyond)
		VBLENDVPD(beyond, x, high, high)
	})
}

func checked(name string, operands []string, compute func(x, y VecVirtual) (signs VecVirtual)) {
	kernel(name+"AVX2", "(dst, "+strings.Join(operands, ", ")+" []int64) (overflows uint32)")
	dst, signs := base("dst"), repeated(YMM(), 0)
	var slices []Register
	for _, operand := range operands {
		slices = append(slices, base(operand))
	}
	loop(length("dst"), 4, func(i GPVirtual) {
		var values [2]VecVirtual
		for k, slice := range slices {
			values[k] = load(at(slice, i, 8))
		}
		VPOR(compute(values[0], values[1]), signs, signs)
		VMOVDQU(values[0], at(dst, i, 8))
	})
	overflows := GP32()
	VMOVMSKPD(signs, overflows)
	Store(overflows, ReturnIndex(0))
	done()
}

// sum adds the halves of the values apart, so that no lane overflows. It makes the values unsigned by adding 2^63.
func sum() {
	kernel("sumAVX2", "(values []int64, halves *[2][4]uint64)")
	values, bias, lowHalf := base("values"), repeated(YMM(), 1<<63), repeated(YMM(), 1<<32-1)
	low, high := repeated(YMM(), 0), repeated(YMM(), 0)
	loop(length("values"), 4, func(i GPVirtual) {
		x, half := YMM(), YMM()
		VPXOR(at(values, i, 8), bias, x)
		VPAND(x, lowHalf, half)
		VPADDQ(half, low, low)
		VPSRLQ(U8(32), x, half)
		VPADDQ(half, high, high)
	})
	storePair("halves", low, high)
}

func extremes(name, element string, width int, widen func(x, low, high VecVirtual)) {
	kernel("extremes"+name+"AVX2", fmt.Sprintf("(values []%s, lanes *[2][%d]%[1]s)", element, 32/width))
	values := base("values")
	// Two pairs of registers halve the wait for each step's result.
	var low, high [2]VecVirtual
	for k := range low {
		low[k], high[k] = load(Mem{Base: values}), load(Mem{Base: values})
	}
	loop(length("values"), 64/width, func(i GPVirtual) {
		for k := range low {
			widen(load(at(values, i, width).Offset(32*k)), low[k], high[k])
		}
	})
	widen(low[1], low[0], high[0])
	widen(high[1], low[0], high[0])
	storePair("lanes", low[0], high[0])
}

func storePair(parameter string, first, second VecVirtual) {
	to := Mem{Base: Load(Param(parameter), GP64())}
	VMOVDQU(first, to)
	VMOVDQU(second, to.Offset(32))
	done()
}

func hashing() {
	for _, name := range []string{"mix", "mixInto"} {
		kernel(name+"AVX512", "(hashes, words []uint64)")
		hashes, words := base("hashes"), base("words")
		golden, spread := repeated(YMM(), 0x9e3779b97f4a7c15), repeated(YMM(), 0xd6e8feb86659fd93)
		loop(length("hashes"), 4, func(i GPVirtual) {
			x := into(YMM(), VMOVDQU64, at(words, i, 8))
			if name == "mixInto" {
				VPADDQ(into(YMM(), VPMULLQ, at(hashes, i, 8), spread), x, x)
			}
			for _, factor := range []VecVirtual{golden, spread} {
				VPMULLQ(factor, x, x)
				VPXORQ(into(YMM(), VPSRLQ, U8(32), x), x, x)
			}
			VMOVDQU64(x, at(hashes, i, 8))
		})
		done()
	}
}
