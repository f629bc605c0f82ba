package decimal

import (
	"errors"
	"math/big"
	"math/rand/v2"
	"testing"
)

func toBig(a Int128) *big.Int {
	n := new(big.Int).Lsh(big.NewInt(a.High), 64)
	return n.Add(n, new(big.Int).SetUint64(a.Low))
}

func scaled(a Int128, digits int) *big.Rat {
	power := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(digits, -digits))), nil))
	if digits < 0 {
		power.Inv(power)
	}
	return power.Mul(power, new(big.Rat).SetInt(toBig(a)))
}

// random favours the digits that carry, borrow and tie.
func random(r *rand.Rand) Int128 {
	var n Int128
	if r.IntN(4) == 0 {
		words := []uint64{0, 1, 1 << 32, 1 << 62, 1<<62 - 1, 1 << 63, ^uint64(0)}
		n = Int128{words[r.IntN(len(words))], int64(words[r.IntN(5)])}
	} else {
		alphabet := []string{"0123456789", "09", "05", "0"}[r.IntN(4)]
		n.Low = r.Uint64N(10)
		for range r.IntN(MaxDigits) {
			n = n.WrappingMul(FromInt64(10)).Add(FromInt64(int64(alphabet[r.IntN(len(alphabet))] - '0')))
		}
	}
	if r.IntN(2) == 0 {
		return n.Neg()
	}
	return n
}

func rounded(exact *big.Rat, rounding Rounding) *big.Int {
	quotient, rest := new(big.Int).QuoRem(exact.Num(), exact.Denom(), new(big.Int))
	order := new(big.Int).Lsh(rest, 1).CmpAbs(exact.Denom())
	away := map[Rounding]bool{
		HalfUp:   order >= 0,
		HalfEven: order > 0 || order == 0 && quotient.Bit(0) == 1,
		Floor:    rest.Sign() < 0,
		Ceiling:  rest.Sign() > 0,
	}[rounding]
	if away {
		quotient.Add(quotient, big.NewInt(int64(exact.Sign())))
	}
	return quotient
}

func TestArithmeticMatchesBigNumbers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 30_000 {
		a, b, shift, rounding := random(r), random(r), r.IntN(120)-70, Rounding(r.IntN(5))
		check := func(name string, exact *big.Rat, rounding Rounding) func(Int128, bool) {
			return func(got Int128, ok bool) {
				if want := rounded(exact, rounding); ok != (want.BitLen() < 128) || ok && toBig(got).Cmp(want) != 0 {
					t.Fatalf("%s of %v, %v, shift %d, rounding %d = %v, %v; want %v", name, a, b, shift, rounding, got, ok, want)
				}
			}
		}
		aShift, bShift := r.IntN(MaxDigits+1), 0
		if r.IntN(2) == 0 {
			aShift, bShift = bShift, aShift
		}
		check("Shift", scaled(a, shift), rounding)(a.Shift(shift, rounding))
		check("Multiply", new(big.Rat).Mul(scaled(a, shift), scaled(b, 0)), HalfUp)(Multiply(a, b, shift))
		sum := new(big.Rat).Add(scaled(a, aShift+shift), scaled(b, bShift+shift))
		check("Sum", sum, HalfUp)(Sum(a, aShift, b, bShift, shift))
		if a.Less(b) != (toBig(a).Cmp(toBig(b)) < 0) {
			t.Fatalf("%v < %v is wrong", a, b)
		}
		if b.IsZero() {
			continue
		}
		check("Divide", new(big.Rat).Quo(scaled(a, shift), scaled(b, 0)), rounding)(Divide(a, b, shift, rounding))
		rest := new(big.Int).Rem(scaled(a, aShift).Num(), scaled(b, bShift).Num())
		check("Remainder", new(big.Rat).SetInt(rest), Down)(Remainder(a, aShift, b, bShift), true)
	}
}

func TestConversionsMatchBigNumbers(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 10_000 {
		a, scale, to := random(r), r.IntN(MaxDigits+1), r.IntN(MaxDigits+1)
		exact, text := scaled(a, -scale), string(a.Append(nil, scale))
		double, _ := exact.Float64()
		float, _ := exact.Float32()
		if text != exact.FloatString(scale) || a.Float64(scale) != double || a.Float32(scale) != float {
			t.Fatalf("%s became %s, %v and %v", exact.FloatString(scale), text, a.Float64(scale), a.Float32(scale))
		}
		want := rounded(scaled(a, to-scale), HalfUp)
		got, err := Parse(text, to)
		if (err == nil) != (want.CmpAbs(toBig(Pow10(MaxDigits))) < 0) || err == nil && toBig(got).Cmp(want) != 0 {
			t.Fatalf("Parse(%s, %d) = %v, %v; want %v", text, to, got, err, want)
		}
	}
}

func TestParse(t *testing.T) {
	for text, want := range map[string]int64{
		"1e2": 10000, "+.5": 50, "5.": 500, "-0.005": -1, "125E-3": 13, "0e99999": 0, "1e-99999": 0, "007": 700,
	} {
		if got, err := Parse(text, 2); err != nil || got != FromInt64(want) {
			t.Errorf("Parse(%q) = %v, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", ".", "-", "1e", "e1", "1.2.3", "1x2", " 1", "1e1.0", "1e99999999999"} {
		if _, err := Parse(text, 2); !errors.Is(err, ErrSyntax) {
			t.Errorf("Parse(%q) gave %v", text, err)
		}
	}
}

func TestFromFloatRoundsTheShownDigits(t *testing.T) {
	for f, want := range map[float64]int64{1.005: 101, -0.285: -29, 0: 0, 3: 300, 1e-300: 0, 1.5e10: 1.5e12} {
		if got, ok := FromFloat(f, 2); !ok || got != FromInt64(want) {
			t.Errorf("FromFloat(%v) = %v, %v; want %d", f, got, ok, want)
		}
	}
}

func TestTotalsAreExact(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		var parts [3]Total
		want := new(big.Int)
		for range r.IntN(40) {
			term, part := random(r), r.IntN(len(parts))
			parts[part] = parts[part].Add(TotalOf(term))
			want.Add(want, toBig(term))
		}
		got, fits := parts[0].Add(parts[1]).Add(parts[2]).Int128()
		if fits != (toBig(got).Cmp(want) == 0) || !fits && want.BitLen() < 128 {
			t.Fatalf("got %s, %t; want %s", got, fits, want)
		}
	}
}
