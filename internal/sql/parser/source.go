package parser

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/keel/keel/expr"
)

// Source is the text of a statement, and where it starts in its script.
type Source struct {
	Text  string
	Start expr.Origin
}

// Whole returns text as a source of its own.
func Whole(text string) Source { return Source{Text: text, Start: expr.Origin{Line: 1, Column: 1}} }

// Split cuts a script at the semicolons outside quotes, comments and BEGIN … END, and leaves out empty statements. An
// unclosed quote, comment or block takes the rest of the script, for [Parse] to report.
func Split(script string) []Source {
	var sources []Source
	s := newScanner(Whole(script))
	// blocks counts those that are open, the first of which began at the offset first.
	blocks, first := 0, 0
	for s.skipBlanks(); s.offset < len(script); s.skipBlanks() {
		start, origin := s.offset, s.origin()
		end := start
		for ; s.offset < len(script) && script[s.offset] != ';'; s.skipBlanks() {
			s.scan()
			end = s.offset
		}
		s.offset++
		piece := Source{Text: script[start:end], Start: origin}
		switch {
		case end == start:
		case blocks > 0:
			sources[len(sources)-1].Text = script[first:end]
			blocks = max(blocks+newParser(piece, Env{}).opensBlocks(), 0)
		default:
			sources = append(sources, piece)
			if strings.EqualFold(piece.Text[:wordLength(piece.Text)], "BEGIN") {
				if p := newParser(piece, Env{}); p.atCompound() {
					blocks, first = p.opensBlocks(), start
				}
			}
		}
	}
	return sources
}

// At adds a place in SQL text to an error.
func At(origin expr.Origin, err error) error {
	return fmt.Errorf("%w (line %d, column %d)", err, origin.Line, origin.Column)
}

// QuoteName spells a name so that [ParseName] reads it back, with backquotes only where they are needed.
func QuoteName(parts ...string) string {
	needsQuotes := func(r rune) bool { return r >= utf8.RuneSelf || !isWordByte(byte(r)) }
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = part
		if part == "" || isDigit(part[0]) || strings.ContainsFunc(part, needsQuotes) {
			quoted[i] = "`" + strings.ReplaceAll(part, "`", "``") + "`"
		}
	}
	return strings.Join(quoted, ".")
}

// QuoteString spells text as a string literal.
func QuoteString(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

// isBlank includes the byte order mark that editors put before a script.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool { return isDigit(c) || c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }
