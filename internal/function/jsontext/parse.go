// Package jsontext reads, searches and writes JSON as Spark's JSON functions do. Unlike encoding/json, it keeps the
// order of an object's members and their repeats, takes single quotes, and ignores what follows the first value.
package jsontext

import (
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Kind is the sort of a value.
type Kind uint8

// The kinds. A NonFinite is NaN or an infinity without quotes.
const (
	Null Kind = iota
	Boolean
	Integer
	Fraction
	NonFinite
	String
	Array
	Object
)

// maxDepth is the deepest nesting that Spark reads.
const maxDepth = 1000

type node struct {
	kind      Kind
	key, text string
	// size counts the node and all within it, which follow it.
	size int
}

// Value is a parsed value. It is valid until its parser is used again.
type Value []node

// Kind returns the sort of the value.
func (v Value) Kind() Kind { return v[0].kind }

// Text returns a string's characters, and any other scalar as it was written.
func (v Value) Text() string { return v[0].text }

// Items yields an object's members with their keys, or an array's elements.
func (v Value) Items() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for rest := v[1:]; len(rest) > 0 && yield(rest[0].key, rest[:rest[0].size]); {
			rest = rest[rest[0].size:]
		}
	}
}

// Parser reads one text after another into the same memory.
type Parser struct {
	// NonFinite allows NaN and the infinities, and Controls allows control characters inside strings.
	NonFinite, Controls bool
	// OnlyDoubleQuotes refuses a string in single quotes.
	OnlyDoubleQuotes bool
	// LeadingZeros allows them in a number, and drops them.
	LeadingZeros bool

	rest  string
	nodes []node
}

// Parse reads the first value of a text.
func (p *Parser) Parse(text string) (_ Value, ok bool) {
	p.rest, p.nodes = text, p.nodes[:0]
	ok = p.value("", 0)
	return p.nodes, ok
}

// Rest returns what follows the value that was parsed last.
func (p *Parser) Rest() string { return p.rest }

// peek skips white space, and returns the next byte or 0.
func (p *Parser) peek() byte {
	for ; p.rest != ""; p.rest = p.rest[1:] {
		if b := p.rest[0]; b != ' ' && b != '\t' && b != '\n' && b != '\r' {
			return b
		}
	}
	return 0
}

func (p *Parser) accept(b byte) bool {
	if p.peek() != b {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *Parser) value(key string, depth int) (ok bool) {
	at, n := len(p.nodes), node{key: key}
	p.nodes = append(p.nodes, n)
	switch p.peek() {
	case '{':
		n.kind, ok = Object, p.items('}', depth+1)
	case '[':
		n.kind, ok = Array, p.items(']', depth+1)
	case '"', '\'':
		n.kind = String
		n.text, ok = p.quoted()
	default:
		end := strings.IndexAny(p.rest, ",]} \t\r\n")
		if end < 0 {
			end = len(p.rest)
		}
		n.text, p.rest = p.rest[:end], p.rest[end:]
		if p.LeadingZeros {
			n.text = withoutLeadingZeros(n.text)
		}
		n.kind, ok = p.classify(n.text)
	}
	n.size = len(p.nodes) - at
	p.nodes[at] = n
	return ok
}

func (p *Parser) items(closer byte, depth int) bool {
	p.rest = p.rest[1:]
	if depth > maxDepth {
		return false
	}
	if p.accept(closer) {
		return true
	}
	for {
		key, ok := "", true
		if closer == '}' {
			key, ok = p.quoted()
			ok = ok && p.accept(':')
		}
		if !ok || !p.value(key, depth) {
			return false
		}
		if !p.accept(',') {
			return p.accept(closer)
		}
	}
}

// IsNonFinite reports whether a word is one of Spark's names for NaN and the infinities.
func IsNonFinite(word string) bool {
	switch word {
	case "NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF":
		return true
	}
	return false
}

func (p *Parser) classify(word string) (Kind, bool) {
	switch {
	case word == "null":
		return Null, true
	case word == "true" || word == "false":
		return Boolean, true
	case IsNonFinite(word):
		return NonFinite, p.NonFinite
	}
	word = strings.TrimPrefix(word, "-")
	rest, ok := skipDigits(word)
	if !ok || word[0] == '0' && len(word)-len(rest) > 1 {
		return Null, false
	}
	if rest == "" {
		return Integer, true
	}
	if rest[0] == '.' {
		rest, ok = skipDigits(rest[1:])
	}
	if ok && len(rest) > 1 && rest[0]|0x20 == 'e' {
		if rest = rest[1:]; rest[0] == '+' || rest[0] == '-' {
			rest = rest[1:]
		}
		rest, ok = skipDigits(rest)
	}
	return Fraction, ok && rest == ""
}

func withoutLeadingZeros(word string) string {
	digits := strings.TrimPrefix(word, "-")
	sign := word[:len(word)-len(digits)]
	for len(digits) > 1 && digits[0] == '0' && digits[1]-'0' <= 9 {
		digits = digits[1:]
	}
	return sign + digits
}

func skipDigits(text string) (rest string, found bool) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[n:], n > 0
}

func (p *Parser) quoted() (string, bool) {
	quote, escaped := p.peek(), false
	if quote != '"' && (quote != '\'' || p.OnlyDoubleQuotes) {
		return "", false
	}
	for i := 1; i < len(p.rest); i++ {
		switch b := p.rest[i]; {
		case b == quote:
			text := p.rest[1:i]
			p.rest = p.rest[i+1:]
			if escaped {
				return unescape(text)
			}
			return text, true
		case b == '\\':
			i, escaped = i+1, true
		case b < ' ' && !p.Controls:
			return "", false
		}
	}
	return "", false
}

// The letters that may follow a backslash, and what each stands for.
const (
	escapeLetters = `"\bfnrt/'`
	escapedBytes  = "\"\\\b\f\n\r\t/'"
)

func unescape(text string) (string, bool) {
	plain := make([]byte, 0, len(text))
	for {
		before, after, found := strings.Cut(text, `\`)
		plain = append(plain, before...)
		if !found {
			return string(plain), true
		}
		if i := strings.IndexByte(escapeLetters, after[0]); i >= 0 {
			plain, text = append(plain, escapedBytes[i]), after[1:]
			continue
		}
		r, ok := codeUnit(text[len(before):])
		if !ok {
			return "", false
		}
		text = after[5:]
		if utf16.IsSurrogate(r) {
			low, _ := codeUnit(text)
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				r = '?'
			} else {
				text = text[6:]
			}
		}
		plain = utf8.AppendRune(plain, r)
	}
}

// codeUnit reads an escape such as \u00e9 from the start of a text.
func codeUnit(text string) (rune, bool) {
	if len(text) < 6 || text[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(unit), err == nil
}
