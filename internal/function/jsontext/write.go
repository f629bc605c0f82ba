package jsontext

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/keel/keel/internal/kernel/textconv"
)

// AppendString spells a string in quotes.
func AppendString(text []byte, s string) []byte { return appendString(text, s, false) }

// With pairs, a character that takes two UTF-16 units is escaped, as Spark does when it copies a value.
func appendString(text []byte, s string, pairs bool) []byte {
	text = append(text, '"')
	for _, r := range s {
		switch {
		case r > 0xFFFF && pairs:
			high, low := utf16.EncodeRune(r)
			text = fmt.Appendf(text, `\u%04X\u%04X`, high, low)
		case r >= ' ' && r != '"' && r != '\\':
			text = append(text, string(r)...)
		case strings.ContainsRune(escapedBytes, r):
			text = append(text, '\\', escapeLetters[strings.IndexRune(escapedBytes, r)])
		default:
			text = fmt.Appendf(text, `\u%04X`, r)
		}
	}
	return append(text, '"')
}

// AppendFloat spells a number of 32 or 64 bits, in quotes unless it is finite.
func AppendFloat(text []byte, f float64, bitSize int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(textconv.AppendFloat(append(text, '"'), f, bitSize), '"')
	}
	return textconv.AppendFloat(text, f, bitSize)
}

// Float returns the double that is nearest to a number.
func (v Value) Float() float64 {
	f, _ := strconv.ParseFloat(v.Text(), 64) // beyond the range, it is an infinity
	return f
}

// Append spells the value without spaces.
func (v Value) Append(text []byte) []byte {
	switch v.Kind() {
	case String:
		return appendString(text, v.Text(), true)
	case Fraction, NonFinite:
		return AppendFloat(text, v.Float(), 64)
	case Array:
		text = append(text, '[')
		for _, element := range v.Items() {
			text = element.Append(separate(text))
		}
		return append(text, ']')
	case Object:
		text = append(text, '{')
		for key, member := range v.Items() {
			text = member.Append(append(appendString(separate(text), key, true), ':'))
		}
		return append(text, '}')
	}
	if v.Text() == "-0" {
		return append(text, '0')
	}
	return append(text, v.Text()...)
}

// AppendBare is Append, except that a string gives its own characters.
func (v Value) AppendBare(text []byte) []byte {
	if v.Kind() == String {
		return append(text, v.Text()...)
	}
	return v.Append(text)
}

// separate adds the comma that an item needs unless it is the first.
func separate(text []byte) []byte {
	if n := len(text); n == 0 || text[n-1] == '[' || text[n-1] == '{' {
		return text
	}
	return append(text, ',')
}
