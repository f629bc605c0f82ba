package function

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/types"
)

func bitScalars() []Scalar {
	return []Scalar{
		operator("&", "a & b: the bits that both have.", taking(2, 2, bindBitwise)),
		operator("|", "a | b: the bits that either has.", taking(2, 2, bindBitwise)),
		operator("^", "a ^ b: the bits that only one has.", taking(2, 2, bindBitwise)),
		operator("~", "~a: the bits that a lacks.", taking(1, 1, bindComplement)),
		operator("<<", "a << n: a's bits moved left.", shifter(shiftLeft[int32], shiftLeft[int64]), "shiftleft"),
		operator(">>", "a >> n: a's bits moved right, keeping its sign.",
			shifter(shiftRight[int32], shiftRight[int64]), "shiftright"),
		operator(">>>", "a >>> n: a's bits moved right, with zeros coming in.",
			shifter(shiftRight[uint32], shiftRight[uint64]), "shiftrightunsigned"),
		define("bit_count(n): how many of the 64 bits of n are set.", taking(1, 1, bindBitCount)),
		define("bit_get(n, position): a bit of n, counted from 0 at the lowest.", taking(2, 2, bindBitGet), "getbit"),
		define("bin(n): a bigint in binary digits.", fixed(inBase(2), types.String, types.Long)),
		define("conv(digits, from, to): a 64-bit number in another base, unsigned unless to is negative.",
			bindConv),
	}
}

func bindBitwise(c Call) (Bound, error) {
	t, ok := c.rules().Operands(c.Args[0].Type, c.Args[1].Type)
	switch {
	case !ok:
		return Bound{}, c.mismatch("BINARY_OP_DIFF_TYPES", "the operands have no common type")
	case t.Kind == types.KindVoid:
		t = types.Int
	case !t.IsIntegral():
		return Bound{}, c.mismatch("BINARY_OP_WRONG_TYPE", c.Name+" takes integers")
	}
	return byInteger(t, bitwise[int8], bitwise[int16], bitwise[int32], bitwise[int64])(c.Name).typed(t, t, t)
}

// bitwise builds all three operators from the bits that both operands have, and those that only one has.
func bitwise[T integer](name string) Bound {
	keepBoth, keepOne := -T(vector.Bit(name != "^")), -T(vector.Bit(name != "&"))
	return Bound{Kernel: func(out vec, args []vec) error {
		results, a, b := operands[T, T, T](out, args)
		a, b = a[:len(results)], b[:len(results)]
		for i := range results {
			results[i] = a[i]&b[i]&keepBoth | (a[i]^b[i])&keepOne
		}
		return nil
	}}
}

// integral returns the integer type as which an argument is taken.
func (c Call) integral(index int) (types.Type, error) {
	switch t := c.Args[index].Type; {
	case t.IsIntegral():
		return t, nil
	case t.Kind == types.KindVoid:
		return types.Int, nil
	}
	return types.Void, c.unexpected(index, "integral")
}

func bindComplement(c Call) (Bound, error) {
	t, err := c.integral(0)
	if err != nil {
		return Bound{}, err
	}
	return expand(expr.Call("^", argument(0), literalOf(t, types.IntValue(-1))))
}

type word interface {
	int32 | int64 | uint32 | uint64
}

// The distance of a shift wraps around at the width, as in Java.
func shiftLeft[T word](mask int32) Bound {
	return pure2(func(x T, n int32) T { return x << (n & mask) })
}

func shiftRight[T word](mask int32) Bound {
	return pure2(func(x T, n int32) T { return x >> (n & mask) })
}

func shifter(of32, of64 func(mask int32) Bound) binder {
	return taking(2, 2, func(c Call) (Bound, error) {
		if c.Args[0].Type.Kind == types.KindLong {
			return c.signature(of64(63), types.Long, types.Long, types.Int)
		}
		return c.signature(of32(31), types.Int, types.Int, types.Int)
	})
}

func bindBitCount(c Call) (Bound, error) {
	if _, err := c.integral(0); err != nil && c.Args[0].Type.Kind != types.KindBoolean {
		return Bound{}, err
	}
	return pure1(func(n uint64) int32 { return int32(bits.OnesCount64(n)) }).typed(types.Int, types.Long)
}

var errBitPosition = &problem{"INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE", "$1 has no bit at position $2"}

func bindBitGet(c Call) (Bound, error) {
	t, err := c.integral(0)
	if err != nil {
		return Bound{}, err
	}
	return c.signature(orFail.bound(func(out vec, args []vec) error {
		return orFail.eachRow(out, args, func(i int) error {
			position := vector.Values[int32](args[1])[i]
			if position < 0 || int(position) >= 8*args[0].Layout().Width() {
				return errBitPosition
			}
			vector.Values[int8](out)[i] = int8(digitsAt(args[0], i).Low >> position & 1)
			return nil
		})
	}), types.Byte, t, types.Int)
}

func appendInBase(text []byte, n uint64, base int) []byte {
	var digits [64]byte
	return append(text, bytes.ToUpper(strconv.AppendUint(digits[:0], n, base))...)
}

func inBase(base int) Bound {
	spell := func(text []byte, n uint64) ([]byte, error) { return appendInBase(text, n, base), nil }
	return spelling1(orFail, spell).infallible()
}

var errBeyond64Bits = wrapsUnlessANSI("ARITHMETIC_OVERFLOW", "$1 does not fit in 64 bits")

func bindConv(c Call) (Bound, error) {
	bound := spelling3(orFail, func(text []byte, s string, from, to int32) ([]byte, error) {
		return appendConverted(text, s, from, to, c.ANSIOff)
	})
	return c.signature(c.policy().ansiOnly(bound), types.String, types.String, types.Int, types.Int)
}

// appendConverted reads up to the first character that is no digit in the base. If it saturates, too large a
// number counts as the largest.
func appendConverted(text []byte, s string, from, to int32, saturates bool) ([]byte, error) {
	base := max(to, -to)
	if s = strings.Trim(s, " "); s == "" || from < 2 || from > 36 || base < 2 || base > 36 {
		return nil, errNull
	}
	s, negative := strings.CutPrefix(s, "-")
	var n uint64
	for i := range len(s) {
		digit := uint64(s[i] - '0')
		if digit > 9 {
			digit = uint64((s[i]|0x20)-'a') + 10
		}
		if digit >= uint64(from) {
			break
		}
		high, low := bits.Mul64(n, uint64(from))
		n = low + digit
		if overflows := high != 0 || n < low; overflows && !saturates {
			return nil, errBeyond64Bits
		} else if overflows {
			n = math.MaxUint64
			break
		}
	}
	switch isHuge := int64(n) < 0; {
	case to > 0 && negative && isHuge:
		n = 1<<64 - 1
	case to > 0 && negative:
		n = -n
	case to < 0 && isHuge:
		text, n = append(text, '-'), -n
	case to < 0 && negative:
		text = append(text, '-')
	}
	return appendInBase(text, n, int(base)), nil
}
