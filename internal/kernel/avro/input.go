package avro

import (
	"errors"
	"math"
)

var (
	errShort  = errors.New("a value is cut short")
	errNumber = errors.New("a number is too large for its type")
	errIndex  = errors.New("a value names a branch or a symbol that its type lacks")
	errDeep   = errors.New("a value is nested too deeply")
)

// input is the bytes of datums. After its first error it gives only zeros, so that a step needs no checks of its own.
type input struct {
	data string
	at   int
	err  error
}

func (in *input) fail(err error) {
	if in.err == nil {
		in.err = err
	}
	in.at = len(in.data)
}

// long reads a zigzag varint.
func (in *input) long() int64 {
	var n uint64
	for shift, at := uint(0), in.at; at < len(in.data); shift, at = shift+7, at+1 {
		b := in.data[at]
		if shift == 63 && b > 1 {
			in.fail(errNumber)
			return 0
		}
		n |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			in.at = at + 1
			return int64(n>>1) ^ -int64(n&1)
		}
	}
	in.fail(errShort)
	return 0
}

func (in *input) int() int32 {
	n := in.long()
	if n != int64(int32(n)) {
		in.fail(errNumber)
	}
	return int32(n)
}

// index reads a number below count, or returns -1.
func (in *input) index(count int) int {
	n := in.long()
	if in.err != nil || uint64(n) >= uint64(count) {
		in.fail(errIndex)
		return -1
	}
	return int(n)
}

func (in *input) take(n int64) string {
	if uint64(n) > uint64(len(in.data)-in.at) {
		in.fail(errShort)
		return ""
	}
	in.at += int(n)
	return in.data[in.at-int(n) : in.at]
}

func (in *input) bytes() string { return in.take(in.long()) }

func (in *input) word() uint32 {
	b := in.take(4)
	if len(b) < 4 {
		return 0
	}
	return uint32(b[0]) | uint32(b[1])<<8 | uint32(b[2])<<16 | uint32(b[3])<<24
}

func (in *input) float() float32 { return math.Float32frombits(in.word()) }

func (in *input) double() float64 {
	low := in.word()
	return math.Float64frombits(uint64(low) | uint64(in.word())<<32)
}

// block starts the next items of an array or a map. The count is 0 at its end, and the size -1 if it is not stated.
func (in *input) block(list *Schema) (count, size int64) {
	count, size = in.long(), -1
	if count < 0 {
		count, size = -count, in.long()
	}
	most := int64(len(in.data) - in.at)
	if list.hasEmptyItems() {
		most = math.MaxInt32
	}
	if count < 0 || count > most || in.err != nil {
		in.fail(errShort)
		return 0, -1
	}
	return count, size
}

func (s *Schema) hasEmptyItems() bool { return s.kind == kindArray && s.parts[0].isEmpty }

// mostSkippedDepth bounds the stack that a record which holds itself can take.
const mostSkippedDepth = 10_000

// skip steps over a value.
func (in *input) skip(s *Schema, depth int) {
	switch s.kind {
	case kindBoolean:
		in.take(1)
	case kindInt, kindLong, kindEnum:
		in.long()
	case kindFloat:
		in.take(4)
	case kindDouble:
		in.take(8)
	case kindBytes, kindString:
		in.bytes()
	case kindFixed:
		in.take(int64(s.node.Size))
	case kindUnion:
		if branch := in.index(len(s.parts)); branch >= 0 {
			in.skip(s.parts[branch], depth)
		}
	case kindRecord:
		if depth > mostSkippedDepth {
			in.fail(errDeep)
		}
		for i := 0; i < len(s.parts) && in.err == nil && !s.isEmpty; i++ {
			in.skip(s.parts[i], depth+1)
		}
	case kindArray, kindMap:
		for count, size := in.block(s); count > 0; count, size = in.block(s) {
			if size >= 0 {
				in.take(size)
				continue
			}
			for ; count > 0 && in.err == nil && !s.hasEmptyItems(); count-- {
				if s.kind == kindMap {
					in.bytes()
				}
				in.skip(s.parts[0], depth+1)
			}
		}
	}
}
