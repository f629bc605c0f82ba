package regex

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

type nodeKind uint8

const (
	sequenceNode nodeKind = iota
	choiceNode
	literalNode
	classNode
	groupNode
	repeatNode
	atomicNode
	lookNode
	anchorNode
	referenceNode
)

const (
	unbounded = 1<<31 - 1
	maxDepth  = 500
)

type node struct {
	kind  nodeKind
	parts []*node
	text  string
	class predicate
	// number is that of the group which is captured, or referred to.
	number                int
	least, most           int
	lazy, behind, negated bool
	anchor                anchor
	flags                 flags
}

type flags uint8

// The flags are in the order of flagLetters.
const (
	ignoreCase flags = 1 << iota
	unixLines
	multiline
	dotAll
	unicodeCase
	comments
	unicodeClasses

	flagLetters = "idmsuxU"
)

type parser struct {
	rest          string
	flags         flags
	groups, depth int
	names         map[string]int
	hasReferences bool
	err           error
}

// fail keeps the first mistake, and ends the parse by dropping the rest.
func (p *parser) fail(format string, args ...any) *node {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	p.rest = ""
	return &node{}
}

func (p *parser) take(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

func (p *parser) next() rune {
	r, width := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[width:]
	if width == 0 {
		p.fail("it ends too soon")
	}
	return r
}

// until reads up to and over a closing text.
func (p *parser) until(closing string) string {
	text, rest, found := strings.Cut(p.rest, closing)
	p.rest = rest
	if !found {
		p.fail("a %s is missing", closing)
	}
	return text
}

func (p *parser) skipComments() {
	for p.flags&comments != 0 {
		p.rest = strings.TrimLeft(p.rest, " \t\n\v\f\r")
		if !p.take("#") {
			return
		}
		_, p.rest, _ = strings.Cut(p.rest, "\n")
	}
}

// unquote rewrites what is between \Q and \E with escapes.
func unquote(pattern string) string {
	var plain strings.Builder
	for {
		before, after, found := strings.Cut(pattern, `\`)
		plain.WriteString(before)
		if !found {
			return plain.String()
		}
		if !strings.HasPrefix(after, "Q") {
			n := min(len(after), 1)
			plain.WriteString(`\` + after[:n])
			pattern = after[n:]
			continue
		}
		before, pattern, _ = strings.Cut(after[1:], `\E`)
		for _, r := range before {
			fmt.Fprintf(&plain, `\x{%x}`, r)
		}
	}
}

func (p *parser) choice() *node {
	p.depth++
	if p.depth > maxDepth {
		return p.fail("it nests more than %d deep", maxDepth)
	}
	n := &node{kind: choiceNode, parts: []*node{p.sequence()}}
	for p.take("|") {
		n.parts = append(n.parts, p.sequence())
	}
	p.depth--
	if len(n.parts) == 1 {
		return n.parts[0]
	}
	return n
}

func (p *parser) sequence() *node {
	n := &node{}
	for p.skipComments(); p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')'; p.skipComments() {
		part := p.repeated(p.atom())
		last := len(n.parts) - 1
		if last >= 0 && part.kind == literalNode && n.parts[last].kind == literalNode && len(n.parts[last].text) < 64 {
			n.parts[last].text += part.text
		} else {
			n.parts = append(n.parts, part)
		}
	}
	return n
}

func (p *parser) repeated(part *node) *node {
	n := &node{kind: repeatNode, parts: []*node{part}, most: unbounded}
	p.skipComments()
	switch {
	case p.take("?"):
		n.most = 1
	case p.take("+"):
		n.least = 1
	case p.take("{"):
		least, most, isRange := strings.Cut(p.until("}"), ",")
		n.least = p.number(least, 10)
		if !isRange {
			n.most = n.least
		} else if most != "" {
			n.most = p.number(most, 10)
		}
		if n.most < n.least {
			return p.fail("a repetition's range is backwards")
		}
	case !p.take("*"):
		return part
	}
	if p.take("+") {
		return &node{kind: atomicNode, parts: []*node{n}}
	}
	n.lazy = p.take("?")
	return n
}

func (p *parser) number(digits string, base int) int {
	n, err := strconv.ParseUint(digits, base, 31)
	if err != nil {
		p.fail("%.20q is not a number", digits)
	}
	return int(n)
}

func (p *parser) atom() *node {
	switch r, lines := p.next(), p.flags&multiline != 0; r {
	case '(':
		return p.group()
	case '[':
		return &node{kind: classNode, class: p.class()}
	case '.':
		f := p.flags
		return &node{kind: classNode, class: func(r rune) bool { return f&dotAll != 0 || !f.endsLine(r) }}
	case '^':
		return p.anchored(either(lines, lineStart, textStart))
	case '$':
		return p.anchored(either(lines, lineEnd, lastLineEnd))
	case '\\':
		return p.escape()
	case '*', '+', '?', '{':
		return p.fail("%c follows nothing that it could repeat", r)
	default:
		return p.literal(r)
	}
}

func either[T any](condition bool, ifSo, ifNot T) T {
	if condition {
		return ifSo
	}
	return ifNot
}

func (p *parser) anchored(a anchor) *node { return &node{kind: anchorNode, anchor: a, flags: p.flags} }

func (p *parser) literal(r rune) *node {
	if p.flags&ignoreCase != 0 {
		return &node{kind: classNode, class: p.flags.folding(between(r, r))}
	}
	if r == utf8.RuneError { // which is also what a byte that is not UTF-8 reads as
		return &node{kind: classNode, class: func(other rune) bool { return other == r }}
	}
	return &node{kind: literalNode, text: string(r)}
}

func (p *parser) group() *node {
	n, outer := &node{kind: groupNode}, p.flags
	switch {
	case !p.take("?"):
	case p.take(">"):
		n.kind = atomicNode
	case p.take("="):
		n.kind = lookNode
	case p.take("!"):
		n.kind, n.negated = lookNode, true
	case p.take("<="):
		n.kind, n.behind = lookNode, true
	case p.take("<!"):
		n.kind, n.behind, n.negated = lookNode, true, true
	case p.take("<"):
		name := p.until(">")
		if name == "" || p.names[name] != 0 || isDigit(rune(name[0])) || strings.ContainsFunc(name, not(isAlphanumeric)) {
			return p.fail("%.50q is not a new name for a group", name)
		}
		p.names[name] = p.groups + 1
	default:
		n.kind = sequenceNode
		if !p.inlineFlags() {
			return n
		}
	}
	if n.kind == groupNode {
		p.groups++
		n.number = p.groups
	}
	n.parts = []*node{p.choice()}
	p.flags = outer
	if !p.take(")") {
		return p.fail("a ) is missing")
	}
	return n
}

// inlineFlags reads the "i-x)" of "(?i-x)", and reports whether it ends in a colon instead, and so has a body.
func (p *parser) inlineFlags() (hasBody bool) {
	for on := true; p.err == nil; {
		r := p.next()
		place := strings.IndexRune(flagLetters, r)
		switch {
		case r == ')' || r == ':':
			return r == ':'
		case r == '-' && on:
			on = false
		case place < 0:
			p.fail("%q is not a flag", r)
		default:
			flag := flags(1)<<place | either(r == 'U', unicodeCase, 0)
			p.flags = either(on, p.flags|flag, p.flags&^flag)
		}
	}
	return false
}

var escapedAnchors = map[rune]anchor{
	'A': textStart, 'z': textEnd, 'Z': lastLineEnd, 'b': boundary, 'B': noBoundary, 'G': previousEnd,
}

func (p *parser) escape() *node {
	r := p.next()
	if a, ok := escapedAnchors[r]; ok {
		return p.anchored(a)
	}
	switch {
	case r == 'R':
		crlf, single := &node{kind: literalNode, text: "\r\n"}, &node{kind: classNode, class: isVerticalSpace}
		return &node{kind: choiceNode, parts: []*node{crlf, single}}
	case r == 'k' && p.take("<"):
		name := p.until(">")
		if p.names[name] == 0 {
			return p.fail("there is no group called %.50q", name)
		}
		return p.reference(p.names[name])
	case '1' <= r && r <= '9':
		// More digits count only as long as they name a group.
		number := int(r - '0')
		for p.rest != "" && isDigit(rune(p.rest[0])) && 10*number+int(p.rest[0]-'0') <= p.groups {
			number = 10*number + int(p.next()-'0')
		}
		return p.reference(number)
	}
	if class := p.escapedClass(r); class != nil {
		return &node{kind: classNode, class: class}
	}
	return p.literal(p.escapedRune(r))
}

func (p *parser) reference(number int) *node {
	p.hasReferences = true
	return &node{kind: referenceNode, number: number, flags: p.flags}
}
