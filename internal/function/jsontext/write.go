package jsontext

import (
	"strconv"

	"github.com/keel/keel/internal/kernel/textconv"
)

// AppendString spells a string in quotes.
func AppendString(text []byte, s string) []byte { return textconv.AppendJSONString(text, s, false) }

// Float returns the double that is nearest to a number.
func (v Value) Float() float64 {
	f, _ := strconv.ParseFloat(v.Text(), 64) // beyond the range, it is an infinity
	return f
}

// Append spells the value without spaces. As in Spark, a character that takes two UTF-16 units is escaped.
func (v Value) Append(text []byte) []byte {
	switch v.Kind() {
	case String:
		return textconv.AppendJSONString(text, v.Text(), true)
	case Fraction, NonFinite:
		return textconv.AppendJSONFloat(text, v.Float(), 64)
	case Array:
		text = append(text, '[')
		for _, element := range v.Items() {
			text = element.Append(separate(text))
		}
		return append(text, ']')
	case Object:
		text = append(text, '{')
		for key, member := range v.Items() {
			text = member.Append(append(textconv.AppendJSONString(separate(text), key, true), ':'))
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
