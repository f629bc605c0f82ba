package regex

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// predicate is a class of characters.
type predicate func(rune) bool

func between(first, last rune) predicate { return func(r rune) bool { return first <= r && r <= last } }
func among(members string) predicate {
	return func(r rune) bool { return strings.ContainsRune(members, r) }
}
func not(class predicate) predicate { return func(r rune) bool { return !class(r) } }

func inTables(tables ...*unicode.RangeTable) predicate {
	return func(r rune) bool { return unicode.In(r, tables...) }
}

func union(classes ...predicate) predicate {
	return func(r rune) bool { return slices.ContainsFunc(classes, func(class predicate) bool { return class(r) }) }
}

func isDigit(r rune) bool        { return '0' <= r && r <= '9' }
func isLetter(r rune) bool       { return 'a' <= r|0x20 && r|0x20 <= 'z' }
func isAlphanumeric(r rune) bool { return isDigit(r) || isLetter(r) }

func isVerticalSpace(r rune) bool { return r == '\v' || r == '\f' || flags(0).endsLine(r) }

func (f flags) endsLine(r rune) bool {
	return r == '\n' || f&unixLines == 0 && (r == '\r' || r == 0x85 || r == 0x2028 || r == 0x2029)
}

// folding widens a class to the other case of its letters, if case is ignored.
func (f flags) folding(class predicate) predicate {
	switch {
	case f&ignoreCase == 0:
		return class
	case f&unicodeCase == 0:
		return func(r rune) bool { return class(r) || isLetter(r) && class(r^0x20) }
	}
	return func(r rune) bool {
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			if class(other) {
				return true
			}
		}
		return class(r)
	}
}

// class reads what follows a [.
func (p *parser) class() predicate {
	p.depth++
	if p.depth > maxDepth {
		p.fail("it nests more than %d deep", maxDepth)
	}
	negated := p.take("^")
	var members, required []predicate
	for first := true; p.err == nil; first = false {
		p.skipComments()
		switch {
		case !first && p.take("]"):
			p.depth--
			if len(members) > 0 {
				required = append(required, union(members...))
			}
			return func(r rune) bool {
				return negated == slices.ContainsFunc(required, func(class predicate) bool { return !class(r) })
			}
		case p.take("["):
			members = append(members, p.class())
		case p.take("&&"):
			if len(members) > 0 {
				required, members = append(required, union(members...)), nil
			}
		default:
			members = append(members, p.classMember())
		}
	}
	return isDigit
}

func (p *parser) classMember() predicate {
	first := p.next()
	if first == '\\' {
		first = p.next()
		if class := p.escapedClass(first); class != nil {
			return class
		}
		first = p.escapedRune(first)
	}
	last := first
	if !strings.HasPrefix(p.rest, "-]") && !strings.HasPrefix(p.rest, "-[") && p.take("-") {
		if last = p.next(); last == '\\' {
			last = p.escapedRune(p.next())
		}
		if last < first {
			p.fail("the range from %q to %q is backwards", first, last)
		}
	}
	return p.flags.folding(between(first, last))
}

// escapedClass returns the class for which a backslash and the letter stand, or nil.
func (p *parser) escapedClass(letter rune) (class predicate) {
	if !isLetter(letter) {
		return nil
	}
	switch letter | 0x20 {
	case 'd':
		class = p.property("Digit")
	case 's':
		class = p.property("Space")
	case 'w':
		class = either(p.flags&unicodeClasses != 0, unicodeProperties["word"], union(isAlphanumeric, among("_")))
	case 'h':
		class = union(among("\t\u180e"), inTables(unicode.Zs))
	case 'v':
		class = isVerticalSpace
	case 'p':
		if p.take("{") {
			class = p.flags.folding(p.property(p.until("}")))
		} else {
			class = p.flags.folding(p.property(string(p.next())))
		}
	default:
		return nil
	}
	return either(letter < 'a', not(class), class)
}

func (p *parser) escapedRune(r rune) rune {
	if place := strings.IndexRune("tnrfae", r); place >= 0 {
		return rune("\t\n\r\f\a\x1b"[place])
	}
	switch {
	case r == '0':
		width := len(p.rest) - len(strings.TrimLeft(p.rest, "01234567"))
		return p.digits(min(width, either(p.rest < "4", 3, 2)), 8)
	case r == 'x' && p.take("{"):
		if r = rune(p.number(p.until("}"), 16)); r > unicode.MaxRune {
			p.fail("%x is beyond Unicode", r)
		}
	case r == 'x':
		return p.digits(2, 16)
	case r == 'u':
		if r = p.digits(4, 16); utf16.IsSurrogate(r) && p.take(`\u`) {
			return utf16.DecodeRune(r, p.digits(4, 16))
		}
	case r == 'c':
		return p.next() ^ 64
	case isAlphanumeric(r):
		p.fail(`\%c is not supported here`, r)
	}
	return r
}

func (p *parser) digits(width, base int) rune {
	digits := p.rest[:min(width, len(p.rest))]
	p.rest = p.rest[len(digits):]
	if len(digits) < width {
		p.fail("it ends too soon")
	}
	return rune(p.number(digits, base))
}

var (
	isPunctuation = among("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~")
	alphabetic    = inTables(unicode.L, unicode.Nl, unicode.Other_Alphabetic)
	lowercase     = inTables(unicode.Ll, unicode.Other_Lowercase)
	uppercase     = inTables(unicode.Lu, unicode.Other_Uppercase)

	asciiProperties = map[string]predicate{
		"Lower": between('a', 'z'), "Upper": between('A', 'Z'), "ASCII": between(0, utf8.RuneSelf-1), "Alpha": isLetter,
		"Digit": isDigit, "Alnum": isAlphanumeric, "Punct": isPunctuation,
		"Graph": between('!', '~'), "Print": between(' ', '~'),
		"Blank": among(" \t"), "Cntrl": union(between(0, 0x1f), among("\x7f")), "XDigit": among("0123456789abcdefABCDEF"),
		"Space": among(" \t\n\v\f\r"),
	}
	unicodeProperties = map[string]predicate{
		"alphabetic": alphabetic, "alpha": alphabetic, "alnum": union(alphabetic, unicode.IsDigit),
		"letter":    unicode.IsLetter,
		"lowercase": lowercase, "lower": lowercase, "uppercase": uppercase, "upper": uppercase, "titlecase": unicode.IsTitle,
		"digit": unicode.IsDigit, "punctuation": unicode.IsPunct, "punct": unicode.IsPunct,
		"control": unicode.IsControl, "cntrl": unicode.IsControl, "ideographic": inTables(unicode.Ideographic),
		"white_space": unicode.IsSpace, "whitespace": unicode.IsSpace, "space": unicode.IsSpace,
		"blank": union(among("\t"), inTables(unicode.Zs)), "letterordigit": union(unicode.IsLetter, unicode.IsDigit),
		"word": union(alphabetic, inTables(unicode.M, unicode.Nd, unicode.Pc, unicode.Join_Control)),
	}
)

// property returns the class that \p names: one of POSIX's, or a general category, a script or a binary property.
func (p *parser) property(name string) predicate {
	if class, ok := asciiProperties[name]; ok && (p.flags&unicodeClasses == 0 || name == "ASCII") {
		return class
	}
	bare, isQualified := name, p.flags&unicodeClasses != 0
	for _, prefix := range [...]string{"Is", "sc=", "script=", "gc=", "general_category="} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			bare, isQualified = rest, true
		}
	}
	if table, ok := unicode.Categories[bare]; ok {
		return inTables(table)
	}
	if class, ok := unicodeProperties[strings.ToLower(bare)]; ok && isQualified {
		return class
	}
	for script, table := range unicode.Scripts {
		if isQualified && strings.EqualFold(script, bare) {
			return inTables(table)
		}
	}
	p.fail(`\p{%.50s} is not a supported property; a script is written as \p{IsLatin}`, name)
	return isDigit
}
