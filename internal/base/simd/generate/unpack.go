package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// unpacking writes kernels that take eight values, and so as many bytes as a value has bits, at a time. Each half of a
// vector is loaded with four values, whose bytes are then moved to their lanes and their bits shifted into place.
func unpacking() {
	for _, size := range []int{4, 8} {
		kernel(fmt.Sprintf("unpackInt%dAVX2", 8*size),
			fmt.Sprintf("(dst []int%d, src *byte, width int, zigzag uint64, layout *[2][32]byte)", 8*size))
		dst, n := base("dst"), length("dst")
		src, width, layout := Load(Param("src"), GP64()), Load(Param("width"), GP64()), Load(Param("layout"), GP64())
		shuffle, before := load(Mem{Base: layout}), load(Mem{Base: layout, Disp: 32})
		half, spare := GP64(), GP64()
		MOVQ(width, half)
		SHRQ(U8(1), half)
		MOVQ(U32(32), spare)
		SUBQ(width, spare)
		after, zigzag, zeros := YMM(), YMM(), YMM()
		VMOVQ(spare, after.AsX())
		VPBROADCASTD(after.AsX(), after)
		VMOVQ(Load(Param("zigzag"), GP64()), zigzag.AsX())
		VPBROADCASTD(zigzag.AsX(), zigzag)
		VPXOR(zeros, zeros, zeros)
		loop(n, 8, func(i GPVirtual) {
			v := YMM()
			VMOVDQU(Mem{Base: src}, v.AsX())
			VINSERTI128(U8(1), at(src, half, 1), v, v)
			ADDQ(width, src)
			VPSHUFB(shuffle, v, v)
			VPSLLVD(before, v, v)
			VPSRLVD(after, v, v)
			signs := YMM()
			VPAND(zigzag, v, signs)
			VPSUBD(signs, zeros, signs)
			VPSRLVD(zigzag, v, v)
			VPXOR(signs, v, v)
			if size == 4 {
				VMOVDQU(v, at(dst, i, size))
				return
			}
			VMOVDQU(into(YMM(), VPMOVSXDQ, v.AsX()), at(dst, i, size))
			VEXTRACTI128(U8(1), v, v.AsX())
			VMOVDQU(into(YMM(), VPMOVSXDQ, v.AsX()), at(dst, i, size).Offset(32))
		})
		done()
	}
}
