package main

import (
	"strconv"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	window = 64
	lanes  = 16
	// The predicates of VPCMP.
	less, notGreater, notEqual, notLess, greater = U8(1), U8(2), U8(4), U8(5), U8(6)
)

// snappy decodes up to 16 elements for each 64 bytes of input that it looks at, with no branch on their kinds. It stops
// at one that is rare or invalid, and near the end of either slice.
func snappy() {
	kernel("snappyAVX512", "(dst, src []byte, d, s int, patterns *[16][64]byte) (written, read int)")
	dst, src, dstEnd, srcEnd := base("dst"), base("src"), length("dst"), length("src")
	d, s, patterns := Load(Param("d"), GP64()), Load(Param("s"), GP64()), Load(Param("patterns"), GP64())
	SUBQ(U8(window), dstEnd)
	SUBQ(U32(2*window), srcEnd)
	c := newSnappyConstants()
	sources, targets, shuffles := AllocLocal(8*lanes), AllocLocal(4*lanes), AllocLocal(4*lanes)

	CMPQ(s, srcEnd)
	JG(LabelRef("stop"))
	ahead := scan{input: ZMM(), starts: ZMM(), found: K(), end: GP64()}
	MOVQ(s, ahead.end)
	c.findElements(ahead, src)

	Label("window")
	CMPQ(s, srcEnd)
	JG(LabelRef("stop"))
	CMPQ(s, ahead.end)
	JE(LabelRef("stop"))
	input, starts, found, after := into(ZMM(), VMOVDQA64, ahead.input), into(ZMM(), VMOVDQA64, ahead.starts), K(), GP64()
	KMOVW(ahead.found, found)
	MOVQ(ahead.end, after)
	Comment("The next window is scanned first, so that its long chain of steps runs beside this one's.")
	c.findElements(ahead, src)
	e := c.readElements(input, starts, found)

	Comment("A running sum of the lengths says where each element goes.")
	ends := into(ZMM(), VPADDD, e.lengths, into(ZMM(), VALIGND, U8(lanes-1), c.dword(0), e.lengths))
	for shift := 2; shift < lanes; shift *= 2 {
		VPADDD(into(ZMM(), VALIGND, U8(lanes-shift), c.dword(0), ends), ends, ends)
	}
	narrow, end := GP64(), GP64()
	MOVQ(d, narrow)
	VPADDD(into(ZMM(), VPBROADCASTD, narrow.As32()), ends, ends)
	to := into(ZMM(), VPSUBD, e.lengths, ends)
	VMOVD(into(ZMM(), VALIGND, U8(lanes-1), ends, ends).AsX(), end.As32())
	CMPQ(end, dstEnd)
	JG(LabelRef("stop"))
	invalid := K()
	VPCMPUD(notLess, to, into(ZMM(), VPSUBD, c.dword(1), e.offsets), e.copies, invalid)
	KORTESTW(invalid, invalid)
	JNZ(LabelRef("stop"))

	Comment("Lanes without an element move bytes of the input to beyond the output, where later ones overwrite them.")
	literals := GP64()
	LEAQ(at(src, s, 1).Offset(1), literals)
	VPSUBD(e.offsets, to, e.copies, starts)
	storeAddresses(sources, starts, e.copies, literals, dst)
	VMOVDQU32(to, targets)
	MOVQ(after, s)
	MOVQ(end, d)
	moveElements(c, e, moves{dst, patterns, sources, targets, shuffles})

	Label("stop")
	Store(d, Return("written"))
	Store(s, Return("read"))
	done()
}

type snappyConstants struct {
	count, copySizes VecVirtual
	// hasBit marks the lanes whose number has each bit, in their lower word.
	hasBit [4]OpmaskVirtual
	dwords map[uint32]VecVirtual
}

// everyByte repeats a byte in a lane.
const everyByte = 0x01010101

func newSnappyConstants() *snappyConstants {
	bytes := func(name string, entry func(i int) int) VecVirtual {
		return into(ZMM(), VMOVDQU64, table(name, window, entry))
	}
	c := &snappyConstants{
		count: bytes("count", func(i int) int { return i }),
		// A rare element counts as reaching beyond the window.
		copySizes: bytes("copySizes", func(tag int) int { return [...]int{0, 2, 3, window}[tag&3] }),
		dwords:    map[uint32]VecVirtual{},
	}
	lanes := []uint32{
		0, 1, 3, 4, 7, 16, 32, 63, 255, 0x700, 0xffff, 2 * everyByte, 3 * everyByte, 60 * everyByte, 63 * everyByte,
	}
	values := table("constants", 4*len(lanes)+4, func(i int) int { return int(append(lanes, 0)[i/4] >> (i % 4 * 8)) })
	for i, n := range lanes {
		c.dwords[n] = into(ZMM(), VPBROADCASTD, values.Offset(4*i))
	}
	for bit, mask := range []uint32{0x44444444, 0x50505050, 0x55005500, 0x55550000} {
		r := GP32()
		c.hasBit[bit] = K()
		MOVL(U32(mask), r)
		KMOVD(r, c.hasBit[bit])
	}
	return c
}

func (c *snappyConstants) dword(n uint32) VecVirtual { return c.dwords[n] }

// steps holds a position for each byte of the window, as words.
type steps [2]VecVirtual

// from returns the steps that the positions pick.
func (s steps) from(positions VecVirtual) VecVirtual {
	return into(into(ZMM(), VMOVDQA64, positions), VPERMI2W, s[1], s[0])
}

// scan is a window of input, where each lane's element starts, which lanes have one, and where the last of those ends.
type scan struct {
	input, starts VecVirtual
	found         OpmaskVirtual
	end           GPVirtual
}

// findElements moves the scan on to the window at its end.
func (c *snappyConstants) findElements(s scan, src Register) {
	input := into(s.input, VMOVDQU64, at(src, s.end, 1))
	Comment("For each byte, where the next element starts if one starts there. " +
		"One that leaves the window leads to itself.")
	isLiteral, mask := K(), K()
	kinds := into(ZMM(), VPANDD, c.dword(3*everyByte), input)
	upper := into(ZMM(), VPANDD, c.dword(63*everyByte), into(ZMM(), VPSRLW, U8(2), input))
	VPTESTNMB(c.dword(3*everyByte), input, isLiteral)
	sizes := into(ZMM(), VPSHUFB, kinds, c.copySizes)
	VPADDB(c.dword(2*everyByte), upper, isLiteral, sizes)
	VPCMPUB(notGreater, c.dword(60*everyByte), sizes, mask)
	VPADDB(c.count, sizes, sizes)
	VPCMPUB(notGreater, c.dword(63*everyByte), sizes, mask, mask)
	ends := into(ZMM(), VPBLENDMB, sizes, c.count, mask)
	next := steps{into(ZMM(), VPMOVZXBW, ends.AsY()), into(ZMM(), VPMOVZXBW, into(YMM(), VEXTRACTI64X4, U8(1), ends))}

	Comment("Doubling the steps finds the first 16 elements.")
	starts, stride := into(s.starts, VMOVDQA64, c.dword(0)), next
	for bit, lanesWithBit := range c.hasBit {
		VPERMI2W(stride[1], stride[0], lanesWithBit, starts)
		lower := stride.from(stride[0])
		if bit < len(c.hasBit)-1 {
			stride = steps{lower, stride.from(stride[1])}
		} else {
			consumed := GP64()
			VMOVD(lower.AsX(), consumed.As32())
			MOVBLZX(consumed.As8(), consumed.As32())
			ADDQ(consumed, s.end)
		}
	}
	VPCMPD(notEqual, into(ZMM(), VPANDD, c.dword(255), next.from(starts)), starts, s.found)
}

type elements struct {
	lengths, offsets VecVirtual
	copies           OpmaskVirtual
}

func (c *snappyConstants) readElements(input, starts VecVirtual, found OpmaskVirtual) elements {
	Comment("Each lane takes its element's first four bytes.")
	dwords := into(ZMM(), VPSRLD, U8(2), starts)
	shifts := into(ZMM(), VPSLLD, U8(3), into(ZMM(), VPANDD, c.dword(3), starts))
	heads := into(ZMM(), VPSRLVD, shifts, into(ZMM(), VPERMD, input, dwords))
	following := into(ZMM(), VPERMD, input, into(ZMM(), VPADDD, c.dword(1), dwords))
	VPORD(into(ZMM(), VPSLLVD, into(ZMM(), VPSUBD, shifts, c.dword(32)), following), heads, heads)
	upper, after := into(ZMM(), VPSRLD, U8(2), heads), into(ZMM(), VPSRLD, U8(8), heads)
	e := elements{
		lengths: into(ZMM(), VPANDD, c.dword(63), upper),
		offsets: into(ZMM(), VPANDD, c.dword(0xffff), after),
		copies:  K(),
	}
	VPADDD_Z(c.dword(1), e.lengths, found, e.lengths)
	VPTESTMD(c.dword(3), heads, found, e.copies)
	short := found
	VPTESTMD(c.dword(1), heads, found, short)
	VPADDD(c.dword(4), into(ZMM(), VPANDD, c.dword(7), upper), short, e.lengths)
	high := into(ZMM(), VPANDD, c.dword(0x700), into(ZMM(), VPSLLD, U8(3), heads))
	VPORD(high, into(ZMM(), VPANDD, c.dword(255), after), short, e.offsets)
	return e
}

// storeAddresses adds each position to the output's address for a copy, and otherwise to the literals'.
func storeAddresses(addresses Mem, positions VecVirtual, copies OpmaskVirtual, literals, output Register) {
	inInput, inOutput, upper := into(ZMM(), VPBROADCASTQ, literals), into(ZMM(), VPBROADCASTQ, output), K()
	KSHIFTRW(U8(8), copies, upper)
	halves := []Op{positions.AsY(), into(YMM(), VEXTRACTI64X4, U8(1), positions)}
	for i, mask := range []OpmaskVirtual{copies, upper} {
		bases := into(ZMM(), VPBLENDMQ, inOutput, inInput, mask)
		VMOVDQU64(into(ZMM(), VPADDQ, bases, into(ZMM(), VPMOVZXDQ, halves[i])), addresses.Offset(64*i))
	}
}

// moves says where each lane's bytes come from and go to.
type moves struct {
	dst, patterns              Register
	sources, targets, shuffles Mem
}

func (m moves) each(move func(lane int, from, to Mem)) {
	for lane := range lanes {
		from, to := GP64(), GP64()
		MOVQ(m.sources.Offset(8*lane), from)
		MOVL(m.targets.Offset(4*lane), to.As32())
		move(lane, Mem{Base: from}, at(m.dst, to, 1))
	}
	JMP(LabelRef("window"))
}

func move16(from, to Mem) {
	bytes := XMM()
	VMOVDQU64(from, bytes)
	VMOVDQU64(bytes, to)
}

// moveElements takes the cheapest way that serves all lanes. Each moves a fixed number of bytes.
func moveElements(c *snappyConstants, e elements, m moves) {
	mask := K()
	VPCMPUD(greater, e.offsets, e.lengths, e.copies, mask)
	KORTESTW(mask, mask)
	JNZ(LabelRef("overlapping"))
	VPCMPUD(greater, c.dword(16), e.lengths, mask)
	KORTESTW(mask, mask)
	JNZ(LabelRef("long"))
	m.each(func(_ int, from, to Mem) { move16(from, to) })

	Label("long")
	m.each(func(_ int, from, to Mem) {
		first, second := into(YMM(), VMOVDQU64, from), into(YMM(), VMOVDQU64, from.Offset(32))
		VMOVDQU64(first, to)
		VMOVDQU64(second, to.Offset(32))
	})

	Label("overlapping")
	Comment("A copy from nearby repeats as many bytes as its offset.")
	VPCMPUD(less, c.dword(16), e.offsets, e.copies, mask)
	shuffles := ZMM()
	VPSLLD_Z(U8(6), e.offsets, mask, shuffles)
	VMOVDQU32(shuffles, m.shuffles)
	m.each(func(lane int, from, to Mem) {
		far, moved, pattern := "far"+strconv.Itoa(lane), "moved"+strconv.Itoa(lane), GP64()
		MOVL(m.shuffles.Offset(4*lane), pattern.As32())
		TESTQ(pattern, pattern)
		JZ(LabelRef(far))
		VMOVDQU64(into(ZMM(), VPSHUFB, at(m.patterns, pattern, 1), into(ZMM(), VBROADCASTI32X4, from)), to)
		JMP(LabelRef(moved))
		Label(far)
		for offset := 0; offset < window; offset += 16 {
			move16(from.Offset(offset), to.Offset(offset))
		}
		Label(moved)
	})
}
