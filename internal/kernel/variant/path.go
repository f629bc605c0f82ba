package variant

import (
	"strconv"
	"strings"

	"github.com/keel/keel/types"
)

// Path leads to a part of a variant.
type Path []step

// step is a key, or else an index if that is not negative.
type step struct {
	key   string
	index int
}

// ParsePath reads a path such as $.orders[0]['unit price'].
func ParsePath(text string) (path Path, ok bool) {
	for text, ok = strings.CutPrefix(text, "$"); ok && text != ""; {
		next := step{index: -1}
		switch {
		case text[0] == '.':
			end := 1 + strings.IndexAny(text[1:]+".", ".[")
			next.key, text, ok = text[1:end], text[end:], end > 1
		case strings.HasPrefix(text, `['`) || strings.HasPrefix(text, `["`):
			if next.key, text, ok = strings.Cut(text[2:], text[1:2]); ok {
				text, ok = strings.CutPrefix(text, "]")
			}
		case text[0] == '[':
			digits, rest, isClosed := strings.Cut(text[1:], "]")
			index, err := strconv.ParseUint(digits, 10, 31)
			next.index, text, ok = int(index), rest, isClosed && err == nil
		default:
			ok = false
		}
		path = append(path, next)
	}
	return path, ok
}

// Find follows the path.
func (p Path) Find(v Value) (_ Value, found bool) {
	for _, next := range p {
		switch kind := v.Kind(); {
		case next.index < 0 && kind == types.KindStruct:
			if v, found = v.Items().Member(next.key); !found {
				return v, false
			}
		case next.index >= 0 && kind == types.KindArray && next.index < v.Items().Len:
			v = v.Items().At(next.index)
		default:
			return v, false
		}
	}
	return v, true
}
