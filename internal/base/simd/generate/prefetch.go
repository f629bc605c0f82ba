package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func prefetches() {
	kernel("prefetchElements", "(table *byte, width int, places []uint32)")
	table, width, places := Load(Param("table"), GP64()), Load(Param("width"), GP64()), base("places")
	loop(length("places"), 4, func(i GPVirtual) {
		for next := range 4 {
			offset := GP64()
			MOVL(at(places, i, 4).Offset(4*next), offset.As32())
			IMULQ(width, offset)
			PREFETCHT0(at(table, offset, 1))
		}
	})
	RET()

	kernel("prefetchTexts", "(texts []string)")
	texts, words := base("texts"), length("texts")
	ADDQ(words, words)
	loop(words, 8, func(i GPVirtual) {
		for next := range 4 {
			text := GP64()
			MOVQ(at(texts, i, 8).Offset(16*next), text)
			PREFETCHT0(Mem{Base: text})
		}
	})
	RET()
}
