package parser

import (
	"strings"
	"unicode/utf8"

	"github.com/keel/keel/types"
)

// identifier reads a name of one part.
func (p *parser) identifier() string {
	if !p.at("IDENTIFIER", "(") || p.env.FewIdentifierClauses {
		p.refuseReserved()
		return p.word()
	}
	origin, parts := p.origin(), p.computedName()
	if len(parts) > 1 {
		p.failAt(origin, "IDENTIFIER_TOO_MANY_NAME_PARTS", "%s has more than one part", QuoteName(parts...))
	}
	return parts[0]
}

// word reads a name as it is written, which may be any keyword.
func (p *parser) word() string {
	t := p.peek(0)
	text := p.textOf(t)
	switch {
	case t.kind == tokenBackquoted:
		quote := text[:1]
		text = strings.ReplaceAll(text[1:len(text)-1], quote+quote, quote)
	case t.kind != tokenWord:
		p.unexpected("a name")
	case len(text) != utf8.RuneCountInString(text):
		p.failAt(t.origin, "INVALID_IDENTIFIER", "a name with letters outside ASCII needs backquotes, as in `%s`",
			excerpt(text))
	}
	p.take()
	return text
}

// name reads a name of one or more parts.
func (p *parser) name() []string {
	parts := p.nameParts()
	for p.accept(".") {
		parts = append(parts, p.laterNameParts()...)
	}
	return parts
}

// plainName is a name for which the older IDENTIFIER clause cannot stand.
func (p *parser) plainName() []string {
	if p.env.FewIdentifierClauses && p.at("IDENTIFIER", "(") {
		p.unexpected("a name")
	}
	return p.name()
}

func (p *parser) nameParts() []string {
	if p.at("IDENTIFIER", "(") {
		return p.computedName()
	}
	return []string{p.identifier()}
}

func (p *parser) laterNameParts() []string {
	if p.env.FewIdentifierClauses && p.at("IDENTIFIER", "(") {
		p.unexpected("a name")
	}
	return p.nameParts()
}

// computedName reads IDENTIFIER(text). The text is parsed alone and only as a name, so it cannot change the statement.
func (p *parser) computedName() []string {
	origin := p.take().origin
	value := p.constant(inParens(p, p.expr), origin)
	if value.Type.Kind != types.KindString || !value.Value.Valid {
		p.failAt(origin, "NOT_A_CONSTANT_STRING", "IDENTIFIER needs a string, not %s", value)
		return []string{""}
	}
	parts, err := ParseName(value.Value.Text)
	if err != nil {
		p.failAt(origin, "PARSE_SYNTAX_ERROR", "IDENTIFIER needs a name, not %q", excerpt(value.Value.Text))
		return []string{""}
	}
	return parts
}
