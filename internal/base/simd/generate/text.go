package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// Masked loads and stores touch no byte outside a string, so these loops have no branch on a short string's length.
func texts() {
	kernel("concatAVX512", "(dst *byte, texts []string)")
	dst, texts := Load(Param("dst"), GP64()), base("texts")
	loop(length("texts"), 1, func(i GPVirtual) { move(dst, text(texts, i)) })
	done()

	kernel("prefixedAVX512", "(dst *byte, texts []string)")
	dst, texts = Load(Param("dst"), GP64()), base("texts")
	loop(length("texts"), 1, func(i GPVirtual) {
		s := text(texts, i)
		MOVL(s.size.As32(), Mem{Base: dst})
		ADDQ(U8(4), dst)
		move(dst, s)
	})
	done()

	kernel("headsAVX512", "(heads [][2]uint64, texts []string)")
	heads, texts := base("heads"), base("texts")
	loop(length("heads"), 1, func(i GPVirtual) {
		s := text(texts, i)
		VMOVDQU(masked(s.data, maskOf(s.size)).AsX(), Mem{Base: heads})
		ADDQ(U8(16), heads)
	})
	done()

	kernel("markDifferentAVX512", "(different []bool, a, b []string)")
	different, a, b := base("different"), base("a"), base("b")
	loop(length("different"), 1, func(i GPVirtual) {
		x, y := text(a, i), text(b, i)
		CMPQ(x.size, y.size)
		JNE(LabelRef("differs"))
		Label("piece")
		mask, unequal := maskOf(x.size), K()
		VPCMPB(U8(4), masked(x.data, mask), masked(y.data, mask), unequal)
		KORTESTD(unequal, unequal)
		JNE(LabelRef("differs"))
		ADDQ(U8(32), x.data)
		ADDQ(U8(32), y.data)
		SUBQ(U8(32), x.size)
		JG(LabelRef("piece"))
		JMP(LabelRef("next"))
		Label("differs")
		MOVB(U8(1), at(different, i, 1))
		Label("next")
	})
	done()
}

type header struct{ data, size GPVirtual }

func text(texts Register, i GPVirtual) header {
	s := header{GP64(), GP64()}
	LEAQ(at(i, i, 1), s.size)
	MOVQ(at(texts, s.size, 8), s.data)
	MOVQ(at(texts, s.size, 8).Offset(8), s.size)
	// An empty string may point nowhere, and even a masked load from there is slow.
	TESTQ(s.size, s.size)
	CMOVQEQ(texts, s.data)
	return s
}

// maskOf covers so many bytes of 32.
func maskOf(size GPVirtual) OpmaskVirtual {
	bits, count, mask := GP32(), GP64(), K()
	MOVL(U32(32), count.As32())
	CMPQ(size, count)
	CMOVQLT(size, count)
	MOVL(U32(1<<32-1), bits)
	BZHIL(count.As32(), bits, bits)
	KMOVD(bits, mask)
	return mask
}

// move copies a string to dst, and advances that.
func move(dst Register, s header) {
	piece := YMM()
	Label("long")
	CMPQ(s.size, U8(32))
	JLE(LabelRef("short"))
	VMOVDQU(Mem{Base: s.data}, piece)
	VMOVDQU(piece, Mem{Base: dst})
	ADDQ(U8(32), s.data)
	ADDQ(U8(32), dst)
	SUBQ(U8(32), s.size)
	JMP(LabelRef("long"))
	Label("short")
	bits, mask := GP32(), K()
	MOVL(U32(1<<32-1), bits)
	BZHIL(s.size.As32(), bits, bits)
	KMOVD(bits, mask)
	VMOVDQU8(masked(s.data, mask), mask, Mem{Base: dst})
	ADDQ(s.size, dst)
}
