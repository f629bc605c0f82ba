package jsontext

import (
	"regexp"
	"slices"
	"strconv"
)

// Path leads to parts of a value.
type Path []step

// step picks a member by its key, or an element by its index.
type step struct {
	key   string
	index int
}

// The indexes of the steps that pick no one element.
const (
	byKey = -1 - iota
	everyElement
)

var stepSyntax = regexp.MustCompile(`^(?:\.([^.\[*][^.\[]*)|\['([^'?]+)'\]|\[(\d+|\*)\])`)

// ParsePath reads a path such as $.orders[*].lines[0]['unit price'].
func ParsePath(text string) (path Path, ok bool) {
	if text == "" || text[0] != '$' {
		return nil, false
	}
	for text = text[1:]; text != ""; {
		match := stepSyntax.FindStringSubmatch(text)
		if match == nil {
			return nil, false
		}
		next := step{key: match[1] + match[2], index: byKey}
		if match[3] == "*" {
			next.index = everyElement
		} else if match[3] != "" {
			next.index, _ = strconv.Atoi(match[3]) // too large an index becomes the largest
		}
		path, text = append(path, next), text[len(match[0]):]
	}
	return path, true
}

// style says how the values at the end of a path are spelled.
type style uint8

const (
	bare style = iota
	quoted
	flattened
)

// Find spells what the path leads to into an empty buffer, and reports whether that is anything.
func (p Path) Find(buffer []byte, v Value) (_ []byte, found bool) { return p.find(buffer, v, bare) }

func (p Path) startsWithEvery() bool { return len(p) > 0 && p[0].index == everyElement }

func (p Path) find(text []byte, v Value, s style) (_ []byte, found bool) {
	switch {
	case len(p) == 0 && s == bare:
		return v.AppendBare(text), true
	case len(p) == 0 && s == flattened && v.Kind() == Array:
		text, matches := p.findInEach(text, v, s)
		return text, matches > 0
	case len(p) == 0:
		return v.Append(separate(text)), true
	case p[0].index == byKey && v.Kind() == Object:
		for key, member := range v.Items() {
			if !found && key == p[0].key && member.Kind() != Null {
				text, found = p[1:].find(text, member, s)
			}
		}
		return text, found
	case p[0].index == byKey || v.Kind() != Array:
		return text, false
	case p.startsWithEvery():
		return p[1:].gather(text, v, s)
	case p[1:].startsWithEvery():
		s = quoted
	}
	index := 0
	for _, element := range v.Items() {
		if index == p[0].index {
			return p[1:].find(text, element, s)
		}
		index++
	}
	return text, false
}

func (p Path) findInEach(text []byte, array Value, s style) (_ []byte, matches int) {
	for _, element := range array.Items() {
		var found bool
		if text, found = p.find(text, element, s); found {
			matches++
		}
	}
	return text, matches
}

// gather makes an array of what the path finds in each element. As in Hive, [*][*] flattens arrays of any depth, and
// the outermost [*] leaves out the brackets around a single match.
func (p Path) gather(text []byte, array Value, s style) ([]byte, bool) {
	keepsBrackets, inner := s == quoted, max(s, quoted)
	if p.startsWithEvery() {
		p, keepsBrackets, inner = p[1:], true, flattened
	}
	before := len(text)
	text = separate(text)
	opening := len(text)
	text, matches := p.findInEach(append(text, '['), array, inner)
	switch {
	case keepsBrackets || matches > 1:
		return append(text, ']'), matches > 0
	case matches == 1:
		return slices.Delete(text, opening, opening+1), true
	}
	return text[:before], false
}
