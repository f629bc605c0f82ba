package jsontext

import (
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

// AppendVariant appends what a vector holds for the value as a variant.
func (v Value) AppendVariant(dst []byte, b *variant.Builder) ([]byte, error) {
	v.addTo(b)
	return b.Finish(dst)
}

func (v Value) addTo(b *variant.Builder) {
	switch v.Kind() {
	case Null:
		b.Null()
	case Boolean:
		b.Scalar(types.Boolean, types.BoolValue(v.Text() == "true"))
	case String:
		b.Scalar(types.String, types.TextValue(v.Text()))
	case Array:
		b.Open()
		for _, element := range v.Items() {
			b.Element()
			element.addTo(b)
		}
		b.CloseArray()
	case Object:
		b.Open()
		for key, member := range v.Items() {
			b.Member(key)
			member.addTo(b)
		}
		b.CloseObject()
	default:
		v.addNumberTo(b)
	}
}

// addNumberTo keeps a number exact, unless it has an exponent or more digits than a decimal.
func (v Value) addNumberTo(b *variant.Builder) {
	text := v.Text()
	if v.Kind() == Integer {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			b.Scalar(types.Long, types.IntValue(n))
			return
		}
	}
	_, fraction, _ := strings.Cut(text, ".")
	if len(fraction) <= types.MaxPrecision && !strings.ContainsAny(text, "eE") {
		if digits, err := decimal.Parse(text, len(fraction)); err == nil && digits.Fits(types.MaxPrecision) {
			b.Decimal(digits, len(fraction))
			return
		}
	}
	b.Scalar(types.Double, types.FloatValue(v.Float()))
}
