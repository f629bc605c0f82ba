package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// lookAhead is how many searches before its turn a line is fetched.
const lookAhead = 32

func lines() {
	kernel("seekAVX2", "(values []uint64, open []int32, places []uint32, slots *uint64, keys []uint64) int")
	values, open, places := base("values"), base("open"), base("places")
	slots, keys := Load(Param("slots"), GP64()), base("keys")
	n, opened := length("places"), zero()
	loop(n, 1, func(i GPVirtual) {
		ahead := GP64()
		LEAQ(Mem{Base: i, Disp: lookAhead}, ahead)
		CMPQ(ahead, n)
		CMOVQCC(i, ahead)
		MOVL(at(places, ahead, 4), ahead.As32())
		SHLQ(U8(4), ahead)
		PREFETCHT0(at(slots, ahead, 1))

		line, key, equal := GP64(), YMM(), [2]GPVirtual{GP64(), GP64()}
		MOVL(at(places, i, 4), line.As32())
		SHLQ(U8(4), line)
		ADDQ(slots, line)
		VPBROADCASTQ(at(keys, i, 8), key)
		for half, mask := range equal {
			VMOVMSKPD(into(YMM(), VPCMPEQQ, Mem{Base: line, Disp: 32 * half}, key), mask.As32())
		}
		// Every other word is a key. With none equal, the last slot says whether the line is full.
		word, value, isOpen := equal[0], GP64(), zero()
		SHLQ(U8(4), equal[1])
		ORQ(equal[1], word)
		ANDQ(U32(0b0101_0101), word)
		SETEQ(isOpen.As8())
		ORQ(U32(0b0100_0000), word)
		TZCNTQ(word, word)
		MOVQ(at(line, word, 8).Offset(8), value)
		MOVQ(value, at(values, i, 8))
		TESTQ(value, value)
		CMOVQEQ(value, isOpen)
		MOVL(i.As32(), at(open, opened, 4))
		ADDQ(isOpen, opened)
	})
	Store(opened, ReturnIndex(0))
	done()
}
