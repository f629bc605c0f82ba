package codec

import "errors"

var errLZO = errors.New("a chunk is not valid LZO")

// lzoInput gives zeros once it has run out, and remembers that it did.
type lzoInput struct {
	src     []byte
	overran bool
}

func (in *lzoInput) next() int {
	if len(in.src) == 0 {
		in.overran = true
		return 0
	}
	b := in.src[0]
	in.src = in.src[1:]
	return int(b)
}

// length reads a count in the masked bits of an instruction. If they are zero it goes on in the next bytes.
func (in *lzoInput) length(instruction, mask int) int {
	if instruction&mask != 0 {
		return instruction & mask
	}
	for total := mask; ; total += 255 {
		if b := in.next(); b != 0 || in.overran {
			return total + b
		}
	}
}

// decodeLZO reads LZO1X, whose instructions each copy earlier output and then up to three literals, or else a long run
// of literals. What the instructions below 16 mean depends on how many literals came last.
func decodeLZO(dst, src []byte) (filled int, _ error) {
	const endDistance = 16 << 10
	in, literals := lzoInput{src: src}, 0
	for isFirst := true; ; isFirst = false {
		var length, distance int
		switch op := in.next(); {
		case isFirst && op > 17:
			literals = op - 17
		case op < 16 && literals == 0:
			literals = 3 + in.length(op, 15)
		case op < 16:
			length, distance = 2, 1+op>>2+in.next()<<2
			if literals > 3 {
				length, distance = 3, distance+2<<10
			}
			literals = op & 3
		case op < 32:
			length = 2 + in.length(op, 7)
			word := in.next() | in.next()<<8
			distance, literals = endDistance+op&8<<11+word>>2, word&3
			if distance == endDistance && !in.overran && len(in.src) == 0 {
				return filled, nil
			} else if distance == endDistance {
				return 0, errLZO
			}
		case op < 64:
			length = 2 + in.length(op, 31)
			word := in.next() | in.next()<<8
			distance, literals = 1+word>>2, word&3
		default:
			length, distance, literals = 1+op>>5, 1+op>>2&7+in.next()<<3, op&3
		}
		if in.overran || distance > filled || literals > len(in.src) || length+literals > len(dst)-filled {
			return 0, errLZO
		}
		for from, end := filled-distance, filled+length; filled < end; {
			filled += copy(dst[filled:end], dst[from:filled])
		}
		filled += copy(dst[filled:], in.src[:literals])
		in.src = in.src[literals:]
	}
}
