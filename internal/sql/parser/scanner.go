package parser

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/keel/keel/expr"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	// tokenWord is a keyword or a name without quotes.
	tokenWord
	// tokenBackquoted is a name in backquotes or, if the settings say so, in double quotes.
	tokenBackquoted
	tokenString
	tokenNumber
	tokenSymbol
	// tokenUnclosed is a quote or a comment that runs to the end of the text.
	tokenUnclosed
)

type token struct {
	kind       tokenKind
	start, end int32
	// partner is the index of the parenthesis that closes this one, or 0.
	partner int32
	origin  expr.Origin
	// key is a symbol, or a word in upper case. Other tokens have none, so they never match a keyword.
	key string
}

// symbols lists the longer ones first. ">>" is left as two, because it also closes nested types.
var symbols = []string{"<=>", "/*+", "<=", ">=", "<>", "!=", "==", "!<", "!>", "<<", "||", "|>", "::", "->", "=>", "*/"}

type scanner struct {
	text   string
	offset int
	inHint bool
	// place is the line and column of the offset placed. It is brought up to date only when it is asked for.
	place  expr.Origin
	placed int
}

func newScanner(source Source) *scanner { return &scanner{text: source.Text, place: source.Start} }

func (s *scanner) origin() expr.Origin {
	for _, r := range s.text[s.placed:s.offset] {
		switch r {
		case '\n':
			s.place = expr.Origin{Line: s.place.Line + 1, Column: 1}
		case '\uFEFF':
		default:
			s.place.Column++
		}
	}
	s.placed = s.offset
	return s.place
}

func (s *scanner) next() token {
	s.skipBlanks()
	t := token{start: int32(s.offset), origin: s.origin()}
	t.kind = s.scan()
	t.end = int32(s.offset)
	if t.kind == tokenWord || t.kind == tokenSymbol {
		t.key = strings.ToUpper(s.text[t.start:t.end])
	}
	return t
}

func (s *scanner) skipBlanks() {
	for s.offset < len(s.text) {
		rest := s.text[s.offset:]
		length := 0
		switch r, size := utf8.DecodeRuneInString(rest); {
		case isBlank(r):
			length = size
		case strings.HasPrefix(rest, "--"):
			length = lineCommentLength(rest)
		case strings.HasPrefix(rest, "/*") && !strings.HasPrefix(rest, "/*+"):
			length = blockCommentLength(rest)
		}
		if length == 0 {
			return
		}
		s.offset += length
	}
}

// lineCommentLength lets a backslash carry the comment on to the next line, as Spark does.
func lineCommentLength(text string) int {
	for i := 0; i < len(text); i++ {
		if strings.HasPrefix(text[i:], "\\\n") {
			i++
		} else if text[i] == '\n' || text[i] == '\r' {
			return i
		}
	}
	return len(text)
}

// blockCommentLength measures a comment, which may hold others. It is 0 if the comment is not closed.
func blockCommentLength(text string) int {
	depth := 0
	for i := 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			i++
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// scan moves over the token that starts at the offset.
func (s *scanner) scan() tokenKind {
	rest := s.text[s.offset:]
	kind, length := tokenUnclosed, len(rest)
	switch {
	case rest == "":
		return tokenEnd
	case strings.HasPrefix(rest, "/*") && !strings.HasPrefix(rest, "/*+"):
	case rest[0] == '`':
		kind, length = scanQuoted(rest, tokenBackquoted, false)
	case rest[0] == '\'' || rest[0] == '"':
		kind, length = scanQuoted(rest, tokenString, true)
	case len(rest) > 1 && rest[0]|0x20 == 'r' && (rest[1] == '\'' || rest[1] == '"'):
		if end := strings.IndexByte(rest[2:], rest[1]); end >= 0 {
			kind, length = tokenString, end+3
		}
	default:
		kind, length = s.scanPlain(rest)
	}
	s.offset += length
	return kind
}

func (s *scanner) scanPlain(rest string) (tokenKind, int) {
	// A name may start with digits, so the longer reading wins.
	number, word := numberLength(rest), wordLength(rest)
	if number > 0 && number >= word {
		return tokenNumber, number
	}
	if word > 0 {
		return tokenWord, word
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(rest, symbol) && (symbol != "*/" || s.inHint) {
			s.inHint = symbol == "/*+" || s.inHint && symbol != "*/"
			return tokenSymbol, len(symbol)
		}
	}
	_, size := utf8.DecodeRuneInString(rest)
	return tokenSymbol, size
}

func scanQuoted(text string, kind tokenKind, backslashes bool) (tokenKind, int) {
	for i := 1; i < len(text); i++ {
		switch {
		case backslashes && text[i] == '\\', text[i] == text[0] && i+1 < len(text) && text[i+1] == text[0]:
			i++
		case text[i] == text[0]:
			return kind, i + 1
		}
	}
	return tokenUnclosed, len(text)
}

func wordLength(text string) int {
	for i, r := range text {
		if r < utf8.RuneSelf && !isWordByte(byte(r)) || r >= utf8.RuneSelf && !unicode.IsLetter(r) {
			return i
		}
	}
	return len(text)
}

func skipDigits(text string, i int) int {
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}

// numberLength measures a number with its exponent and its type's suffix.
func numberLength(text string) int {
	whole := skipDigits(text, 0)
	i := whole
	if i < len(text) && text[i] == '.' {
		i = skipDigits(text, i+1)
	}
	if whole == 0 && i <= 1 {
		return 0
	}
	if i+1 < len(text) && text[i]|0x20 == 'e' {
		digits := i + 1
		if text[digits] == '+' || text[digits] == '-' {
			digits++
		}
		if end := skipDigits(text, digits); end > digits {
			i = end
		}
	}
	switch suffix := text[i : i+wordLength(text[i:])]; strings.ToUpper(suffix) {
	case "", "D", "F", "BD":
		return i + len(suffix)
	case "Y", "S", "L":
		if i == whole {
			return i + 1
		}
	}
	return whole
}
