package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The predicates of VCMPPD.
const (
	equalOrdered, unordered, ordered, notAtLeast = U8(0), U8(3), U8(7), U8(9)
)

func comparisons() {
	// Each test sets the lanes of x where it holds of x and y.
	comparison("lessInt32", "int32", 4, func(x, y Op) { VPCMPGTD(x, y, x) })
	comparison("equalInt32", "int32", 4, func(x, y Op) { VPCMPEQD(x, y, x) })
	comparison("lessInt64", "int64", 8, func(x, y Op) { VPCMPGTQ(x, y, x) })
	comparison("equalInt64", "int64", 8, func(x, y Op) { VPCMPEQQ(x, y, x) })
	comparison("lessFloat64", "float64", 8, func(x, y Op) {
		VCMPPD(notAtLeast, y, x, y)
		VCMPPD(ordered, x, x, x)
		VPAND(y, x, x)
	})
	comparison("equalFloat64", "float64", 8, func(x, y Op) {
		same := into(YMM(), VCMPPD, equalOrdered, y, x)
		VCMPPD(unordered, x, x, x)
		VCMPPD(unordered, y, y, y)
		VPAND(y, x, x)
		VPOR(same, x, x)
	})
}

func comparison(name, element string, width int, test func(x, y Op)) {
	kernel(name+"AVX2", "(marks []bool, a, b []"+element+", spread *[256]uint64)")
	marks, a, b, spread := base("marks"), base("a"), base("b"), Load(Param("spread"), GP64())
	loop(length("marks"), 8, func(i GPVirtual) {
		bits := GP64()
		for half := range width / 4 {
			x := load(at(a, i, width).Offset(32 * half))
			test(x, load(at(b, i, width).Offset(32*half)))
			switch {
			case width == 4:
				VMOVMSKPS(x, bits.As32())
			case half == 0:
				VMOVMSKPD(x, bits.As32())
			default:
				high := GP32()
				VMOVMSKPD(x, high)
				SHLL(U8(4), high)
				ORL(high, bits.As32())
			}
		}
		MOVQ(at(spread, bits, 8), bits)
		MOVQ(bits, at(marks, i, 1))
	})
	done()
}

func selections() {
	// Flip is 0 to keep the rows that are marked, and 255 to keep the others.
	const rest = ", marks []bool, flip uint32, positions *[256]uint64) int"
	kernel("pickAVX2", "(dst, rows []int32"+rest)
	rows := base("rows")
	selection(func(i GPVirtual, kept VecVirtual) { VPERMD(at(rows, i, 4), kept, kept) })

	kernel("whereAVX2", "(dst []int32"+rest)
	first, step := repeated(YMM(), 0), repeated(YMM(), 8<<32|8)
	selection(func(_ GPVirtual, kept VecVirtual) {
		VPADDD(first, kept, kept)
		VPADDD(step, first, first)
	})
}

// selection looks up the positions that eight marks keep, and has toRows turn them into what is stored.
func selection(toRows func(i GPVirtual, kept VecVirtual)) {
	dst, marks, n := base("dst"), base("marks"), zero()
	flip, positions := Load(Param("flip"), GP32()), Load(Param("positions"), GP64())
	loop(length("marks"), 8, func(i GPVirtual) {
		eight, bits := XMM(), GP64()
		VMOVQ(at(marks, i, 1), eight)
		VPSLLW(U8(7), eight, eight)
		VPMOVMSKB(eight, bits.As32())
		XORL(flip, bits.As32())
		kept := into(YMM(), VPMOVZXBD, at(positions, bits, 8))
		toRows(i, kept)
		VMOVDQU(kept, at(dst, n, 4))
		POPCNTL(bits.As32(), bits.As32())
		ADDQ(bits, n)
	})
	Store(n, ReturnIndex(0))
	done()
}
