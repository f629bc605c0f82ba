package parser

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

type parser struct {
	env    Env
	text   string
	tokens []token
	// next is the index of the first token that has not been taken. The last token is the end.
	next  int
	err   error
	depth int
	// repeated counts the tokens of FROM clauses that the plan holds more than once.
	repeated int
	// markers counts the parameter markers so far, and positional those of them that are a ?.
	markers, positional int
}

func newParser(source Source, env Env) *parser {
	if env.Zone == nil {
		env.Zone = time.UTC
	}
	p := &parser{env: env, text: source.Text}
	if p.tokens, p.err = tokenize(source); p.err != nil {
		p.tokens = []token{{}}
	}
	p.reinterpret()
	return p
}

// reinterpret gives tokens the meanings that the settings ask for. No setting changes where a token ends.
func (p *parser) reinterpret() {
	quotesNames := p.env.DoubleQuotedNames && !p.env.ANSIOff
	for i, t := range p.tokens {
		switch {
		case quotesNames && t.kind == tokenString && p.text[t.start] == '"':
			p.tokens[i].kind = tokenBackquoted
		case p.env.BangIsNot && t.is("!"):
			p.tokens[i].key = "NOT"
		}
	}
}

func tokenize(source Source) ([]token, error) {
	if len(source.Text) > MaxBytes {
		return nil, At(source.Start, fault.New("STATEMENT_TOO_LARGE", "a statement may be %d MiB long at most", MaxBytes>>20))
	}
	var tokens []token
	var open []int
	for s := newScanner(source); ; {
		t := s.next()
		if err := checkToken(t, source.Text[t.start:t.end]); err != nil {
			return nil, At(t.origin, err)
		}
		if t.key == "(" {
			open = append(open, len(tokens))
		} else if t.key == ")" && len(open) > 0 {
			tokens[open[len(open)-1]].partner = int32(len(tokens))
			open = open[:len(open)-1]
		}
		if len(open) > MaxDepth {
			return nil, At(t.origin, errTooDeep)
		}
		if len(tokens) > MaxTokens {
			return nil, At(source.Start, errTooManyTokens)
		}
		tokens = append(tokens, t)
		if t.kind == tokenEnd {
			return tokens, nil
		}
	}
}

var (
	errTooDeep       = fault.New("FAILED_TO_PARSE_TOO_COMPLEX", "a statement may nest %d levels deep at most", MaxDepth)
	errTooManyTokens = fault.New("STATEMENT_TOO_LARGE", "a statement may have %d words and symbols at most", MaxTokens)
)

func checkToken(t token, text string) error {
	switch {
	case !utf8.ValidString(text):
		return fault.New("PARSE_SYNTAX_ERROR", "the text is not UTF-8")
	case t.kind == tokenUnclosed && text[0] == '/':
		return fault.New("UNCLOSED_BRACKETED_COMMENT", "the comment has no closing */")
	case t.kind == tokenUnclosed:
		return fault.New("PARSE_SYNTAX_ERROR", "the quote that starts %s is not closed", excerpt(text))
	case t.kind == tokenSymbol && strings.ContainsAny(text, "‘’“”"):
		return fault.New("PARSE_SYNTAX_ERROR", "%s is a typographic quote: write ' in its place", text)
	}
	return nil
}

// excerpt shortens text for a message.
func excerpt(text string) string {
	const longest = 40
	if line, _, cut := strings.Cut(text, "\n"); cut || utf8.RuneCountInString(line) > longest {
		return fmt.Sprintf("%.*s…", longest, strings.TrimSpace(line))
	}
	return text
}

func (p *parser) peek(ahead int) token { return p.tokens[min(p.next+ahead, len(p.tokens)-1)] }

func (p *parser) take() token {
	t := p.peek(0)
	p.next = min(p.next+1, len(p.tokens)-1)
	return t
}

func (p *parser) textOf(t token) string { return p.text[t.start:t.end] }

// textSince returns the text of the tokens taken since the index first.
func (p *parser) textSince(first int) string {
	if p.next <= first {
		return ""
	}
	return p.text[p.tokens[first].start:p.tokens[p.next-1].end]
}

func (p *parser) origin() expr.Origin { return p.peek(0).origin }

func (p *parser) atEnd() bool { return p.peek(0).kind == tokenEnd }

// at reports whether the next tokens are the keywords or symbols, in that order.
func (p *parser) at(keys ...string) bool {
	for i, key := range keys {
		if p.peek(i).key != key {
			return false
		}
	}
	return true
}

func (p *parser) atAny(keys ...string) bool { return p.peek(0).is(keys...) }

func (t token) is(keys ...string) bool { return slices.Contains(keys, t.key) }

func (t token) isName() bool { return t.kind == tokenWord || t.kind == tokenBackquoted }

// accept takes the keywords or symbols if all of them come next.
func (p *parser) accept(keys ...string) bool {
	found := p.at(keys...)
	if found {
		p.next += len(keys)
	}
	return found
}

// acceptAny takes one of the keywords or symbols, and returns it or "".
func (p *parser) acceptAny(keys ...string) string {
	if !p.atAny(keys...) {
		return ""
	}
	return p.take().key
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		p.expectAny(key)
	}
}

func (p *parser) expectAny(keys ...string) string {
	key := p.acceptAny(keys...)
	if key == "" {
		p.unexpected("'" + strings.Join(keys, "' or '") + "'")
	}
	return key
}

// report records the first error, and skips the rest of the input.
func (p *parser) report(origin expr.Origin, err error) { p.stop(At(origin, err)) }

// stop is like report, for an error that has its place.
func (p *parser) stop(err error) {
	if p.err == nil {
		p.err = err
	}
	p.next = len(p.tokens) - 1
}

func (p *parser) failAt(origin expr.Origin, class, format string, args ...any) {
	p.report(origin, fault.New(class, format, args...))
}

func (p *parser) unexpected(wanted string) {
	if p.err != nil {
		return
	}
	if p.atEnd() {
		p.failAt(p.origin(), "PARSE_SYNTAX_ERROR", "expected %s, but the statement ends", wanted)
	} else {
		p.failAt(p.origin(), "PARSE_SYNTAX_ERROR", "expected %s, but found %q", wanted, excerpt(p.textOf(p.peek(0))))
	}
}

// refuse names a feature of Spark's that starts at the next token, and that Keel lacks.
func (p *parser) refuse(format string, args ...any) {
	p.report(p.origin(), fault.Unsupported(format, args...))
}

// refuseAny refuses the first of the phrases that comes next, each of which is keywords with spaces between.
func (p *parser) refuseAny(phrases ...string) {
	for _, phrase := range phrases {
		if p.at(strings.Fields(phrase)...) {
			p.refuse("%s", phrase)
		}
	}
}

// deepen counts a level of nesting. A rule that calls it defers restoreDepth.
func (p *parser) deepen() {
	p.depth++
	if p.depth > MaxDepth {
		p.report(p.origin(), errTooDeep)
	}
}

func (p *parser) restoreDepth(depth int) { p.depth = depth }

// size grows with every token that the plan will hold, so the difference of two sizes measures a clause.
func (p *parser) size() int { return p.next + p.repeated }

// repeat accounts for one more copy of a FROM clause, because nested copies would make a short text a huge tree.
func (p *parser) repeat(size int) {
	p.repeated += size
	if p.repeated > MaxTokens {
		p.report(p.origin(), errTooManyTokens)
		p.repeated = 0
	}
}

func commaList[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

func inParens[T any](p *parser, rule func() T) T {
	p.expect("(")
	result := rule()
	p.expect(")")
	return result
}

// parenList reads a list of one or more items in parentheses.
func parenList[T any](p *parser, item func() T) []T {
	return inParens(p, func() []T { return commaList(p, item) })
}

// optionalParenList reads a list in parentheses, which may be empty.
func optionalParenList[T any](p *parser, item func() T) []T {
	if p.accept("(", ")") {
		return nil
	}
	return parenList(p, item)
}

// constant evaluates e to a literal.
func (p *parser) constant(e expr.Expr, origin expr.Origin) expr.Expr {
	if e.Kind == expr.KindLiteral || p.err != nil {
		return e
	}
	if p.env.Constant == nil {
		p.failAt(origin, "PARSE_SYNTAX_ERROR", "expected a literal, but found %s", e)
		return e
	}
	value, err := p.env.Constant(e)
	if err != nil {
		p.report(origin, err)
	}
	return value
}

// counted lets a parameter of text, which is all that a command line can give, stand where only a number can.
func counted(e expr.Expr) expr.Expr {
	if e.Kind == expr.KindCall && e.Name == "parameter" && len(e.Args) == 1 && e.Args[0].Type.Kind == types.KindString {
		return e.Cast(types.Int)
	}
	return e
}

// integer reads a constant whole number that is not negative. What names it in a message.
func (p *parser) integer(what string) int64 {
	origin := p.origin()
	value := p.constant(counted(p.valueExpr()), origin)
	if !value.Type.IsIntegral() || !value.Value.Valid || value.Value.Low < 0 {
		p.failAt(origin, "INVALID_PARAMETER_VALUE.INTEGER", "%s must be a whole number from 0 up, not %s", what, value)
		return 0
	}
	return value.Value.Low
}
