// Command generate writes the assembly of package simd. It is a module of its own, so that Keel's users do not fetch
// avo.
package main

import (
	"encoding/binary"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func main() {
	ConstraintExpr("!purego")
	comparisons()
	selections()
	arithmetic()
	hashing()
	texts()
	snappy()
	prefetches()
	lines()
	unpacking()
	Generate()
}

func kernel(name, signature string) {
	TEXT(name, NOSPLIT, "func"+signature)
	Pragma("noescape")
}

func done() {
	VZEROUPPER()
	RET()
}

func base(slice string) Register   { return Load(Param(slice).Base(), GP64()) }
func length(slice string) Register { return Load(Param(slice).Len(), GP64()) }

func zero() GPVirtual {
	r := GP64()
	XORL(r.As32(), r.As32())
	return r
}

// at addresses element i of a slice whose elements have the width.
func at(slice, i Register, width int) Mem { return Mem{Base: slice, Index: i, Scale: uint8(width)} }

// loop runs body for i from 0 up to n, which is a positive multiple of step.
func loop(n Register, step int, body func(i GPVirtual)) {
	i := zero()
	Label("loop")
	body(i)
	ADDQ(U8(step), i)
	CMPQ(i, n)
	JB(LabelRef("loop"))
}

// table returns constant bytes.
func table(name string, size int, entry func(i int) int) Mem {
	m := GLOBL(name, RODATA|NOPTR)
	for offset := 0; offset < size; offset += 8 {
		var word [8]byte
		for i := range word {
			word[i] = byte(entry(offset + i))
		}
		DATA(offset, U64(binary.LittleEndian.Uint64(word[:])))
	}
	return m
}

// repeated fills the 64-bit lanes of v.
func repeated(v VecVirtual, word uint64) VecVirtual {
	r := GP64()
	MOVQ(U64(word), r)
	VMOVQ(r, v.AsX())
	VPBROADCASTQ(v.AsX(), v)
	return v
}

// into returns v, which the instruction fills from the operands.
func into(v VecVirtual, instruction func(...Op), operands ...Op) VecVirtual {
	instruction(append(operands, v)...)
	return v
}

func load(from Mem) VecVirtual {
	v := YMM()
	VMOVDQU(from, v)
	return v
}

// masked loads the bytes that the mask covers, and zeros for the others.
func masked(from Register, mask OpmaskVirtual) VecVirtual {
	v := YMM()
	VMOVDQU8_Z(Mem{Base: from}, mask, v)
	return v
}
