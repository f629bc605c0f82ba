package types_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/keel/keel/types"
)

func TestParseBigDecimal(t *testing.T) {
	nines, zeros := strings.Repeat("9", 38), strings.Repeat("0", 38)
	for text, want := range map[string]string{
		"-12.50": "-12.50 decimal(4,2)", "+.05": "0.05 decimal(2,2)", "1e3": "1000 decimal(4,0)", "-0": "0 decimal(1,0)",
		"1.50E-1": "0.150 decimal(3,3)", "007.": "7 decimal(1,0)", "0e2000000000": "0 decimal(1,0)",
		nines + ".00":     nines + " decimal(38,0)",
		"1." + zeros:      "1." + zeros[1:] + " decimal(38,37)",
		"0e-99":           "0." + zeros + " decimal(38,38)",
		"1" + zeros:       "overflow",
		"." + zeros + "1": "overflow",
		nines + ".1":      "overflow",
		"1e2000000000":    "overflow", "1e-2000000000": "overflow",
		"": "syntax", ".": "syntax", "--1": "syntax", "1e": "syntax", "1.2.3": "syntax", "NaN": "syntax", "1_0": "syntax",
	} {
		d, err := types.ParseBigDecimal(text)
		got := d.String() + " " + d.Type().String()
		if errors.Is(err, types.ErrDecimalOverflow) {
			got = "overflow"
		} else if err != nil {
			got = "syntax"
		}
		if got != want {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
}

func power(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func randomDecimal(t *testing.T, r *rand.Rand) (types.BigDecimal, *big.Rat) {
	t.Helper()
	digits, favourite := new(big.Int), int64(r.IntN(2)*9)
	for range r.IntN(39) {
		digit := favourite
		if r.IntN(8) == 0 {
			digit = r.Int64N(10)
		}
		digits.Mul(digits, big.NewInt(10))
		digits.Add(digits, big.NewInt(digit))
	}
	if r.IntN(2) == 0 {
		digits.Neg(digits)
	}
	scale := r.IntN(39)
	d, err := types.BigDecimalFromDigits(digits, scale)
	if err != nil || d.Scale() != scale || d.Digits().Cmp(digits) != 0 {
		t.Fatalf("%s at the scale %d gave %s, %v", digits, scale, d, err)
	}
	return d, new(big.Rat).SetFrac(digits, power(scale))
}

// largestScale returns the largest scale up to most at which a decimal holds x, or -1.
func largestScale(x *big.Rat, most int) int {
	for scale := min(most, 38); scale >= 0; scale-- {
		digits := new(big.Rat).Mul(x, new(big.Rat).SetInt(power(scale)))
		if digits.IsInt() && digits.Num().CmpAbs(power(38)) < 0 {
			return scale
		}
	}
	return -1
}

func TestBigDecimalAgreesWithBigRat(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		a, x := randomDecimal(t, r)
		b, y := randomDecimal(t, r)
		check := func(name string, compute func(types.BigDecimal) (types.BigDecimal, error), want *big.Rat, scale int) {
			got, err := compute(b)
			if scale < 0 && !errors.Is(err, types.ErrDecimalOverflow) ||
				scale >= 0 && (err != nil || got.Rat().Cmp(want) != 0 || got.Scale() != scale) {
				t.Fatalf("%s %s %s gave %s, %v", a, name, b, got, err)
			}
		}
		sum, difference, product := new(big.Rat).Add(x, y), new(big.Rat).Sub(x, y), new(big.Rat).Mul(x, y)
		check("+", a.Add, sum, largestScale(sum, max(a.Scale(), b.Scale())))
		check("-", a.Sub, difference, largestScale(difference, max(a.Scale(), b.Scale())))
		check("*", a.Mul, product, largestScale(product, a.Scale()+b.Scale()))

		scale := b.Scale()
		rounded, _ := new(big.Rat).SetString(x.FloatString(scale)) // takes a tie away from zero
		if largestScale(rounded, scale) != scale {
			scale = -1
		}
		check("to the scale of", func(b types.BigDecimal) (types.BigDecimal, error) { return a.Round(b.Scale()) },
			rounded, scale)

		nearest, _ := x.Float64()
		parsed, err := types.ParseBigDecimal(x.FloatString(a.Scale()))
		if a.Cmp(b) != x.Cmp(y) || a.Sign() != x.Sign() || a.Float64() != nearest || err != nil || parsed != a {
			t.Fatalf("%s against %s: Cmp %d, Float64 %v, parsed %s, %v", a, b, a.Cmp(b), a.Float64(), parsed, err)
		}
	}
}

func TestBigDecimalAtExtremeScales(t *testing.T) {
	d, _ := types.NewBigDecimal(-125, -1)
	for scale, want := range map[int]string{-2: "-1300", -4: "0", math.MinInt: "0", 1: "-1250.0"} {
		if got, err := d.Round(scale); err != nil || got.String() != want {
			t.Errorf("Round(%d) gave %s, %v", scale, got, err)
		}
	}
	for _, scale := range []int{39, math.MaxInt, math.MinInt} {
		if _, err := types.NewBigDecimal(1, scale); !errors.Is(err, types.ErrDecimalOverflow) {
			t.Errorf("the scale %d gave %v", scale, err)
		}
	}
}

func TestBigDecimalTravels(t *testing.T) {
	type operator struct{ Limit types.BigDecimal }
	for _, text := range []string{"0", "0.00", "-1234567890123456789012345678.9012345670"} {
		d, _ := types.ParseBigDecimal(text)
		var byGob, byJSON, bySQL operator
		var buffer bytes.Buffer
		encoded, _ := json.Marshal(operator{d})
		value, _ := d.Value()
		err := errors.Join(gob.NewEncoder(&buffer).Encode(operator{d}), gob.NewDecoder(&buffer).Decode(&byGob),
			json.Unmarshal(encoded, &byJSON), bySQL.Limit.Scan(value))
		if err != nil || byGob.Limit != d || byJSON.Limit != d || bySQL.Limit != d || value != text {
			t.Errorf("%s came back as %v, %v and %v, %v", text, byGob, byJSON, bySQL, err)
		}
	}
	for _, src := range []any{nil, true, math.NaN(), "x"} {
		if err := new(types.BigDecimal).Scan(src); err == nil {
			t.Errorf("%v was scanned", src)
		}
	}
}
