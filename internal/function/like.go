package function

import (
	"strings"
	"unicode/utf8"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

func likeScalars() []Scalar {
	ignoringCase := expr.Call("like", expr.Call("lower", argument(0)), expr.Call("lower", argument(1)), argument(2))
	return []Scalar{
		operator("like", "s LIKE pattern [ESCAPE c]: whether s matches. % stands for any characters, and _ for one.",
			taking(2, 3, bindLike)),
		operator("ilike", "s ILIKE pattern [ESCAPE c]: LIKE, ignoring case.", defaulting(2, shorthand(3, ignoringCase), `\`)),
	}
}

func bindLike(c Call) (Bound, error) {
	escape := '\\'
	params := c.forAll(types.String)
	if len(c.Args) == 3 {
		value, ok := c.constant(2, types.String)
		if !ok || utf8.RuneCountInString(value.Text) != 1 {
			return Bound{}, fault.New("INVALID_ESCAPE_CHAR", "the escape must be one constant character")
		}
		escape = firstCodePoint(value.Text)
	}
	if text, ok := c.constant(1, types.String); ok {
		if pattern, err := parseLike(text.Text, escape); err == nil {
			return c.signature(Bound{Kernel: pattern.run, Consumed: len(c.Args) - 1}, types.Boolean, params...)
		}
	}
	return c.signature(perWorker(func() Bound {
		patterns := lastParsed[likePattern]{parse: func(text string) (likePattern, error) { return parseLike(text, escape) }}
		return checked2(orFail, func(s, text string) (bool, error) {
			pattern, err := patterns.get(text)
			return err == nil && pattern.matches(s), err
		})
	}).consuming(len(c.Args)-2), types.Boolean, params...)
}

// likePattern is the pieces between the % signs. Each has a fixed number of characters, so taking the first place
// where it matches never needs undoing.
type likePattern []likePiece

// likePiece is the texts between the _ signs.
type likePiece []string

func parseLike(text string, escape rune) (likePattern, error) {
	var pattern likePattern
	var piece likePiece
	var literal []byte
	escaped := false
	for _, r := range text {
		switch {
		case escaped && r != '_' && r != '%' && r != escape:
			return nil, fault.New("INVALID_FORMAT.ESC_IN_THE_MIDDLE",
				"in the pattern %.200q, the escape character is before %q, and may only be before %%, _ or itself", text, r)
		case escaped || r != escape && r != '_' && r != '%':
			literal, escaped = utf8.AppendRune(literal, r), false
		case r == escape:
			escaped = true
		case r == '_':
			piece, literal = append(piece, string(literal)), nil
		default:
			pattern, piece, literal = append(pattern, append(piece, string(literal))), nil, nil
		}
	}
	if escaped {
		return nil, fault.New("INVALID_FORMAT.ESC_AT_THE_END", "the pattern %.200q ends with the escape character", text)
	}
	return append(pattern, append(piece, string(literal))), nil
}

func (p likePattern) run(out vec, args []vec) error {
	texts := vector.Values[string](args[0])
	marks := vector.Values[bool](out)[:len(texts)]
	first, last := p[0], p[len(p)-1]
	switch {
	case len(p) == 2 && len(first) == 1 && last.isEmpty():
		for i, s := range texts {
			marks[i] = strings.HasPrefix(s, first[0])
		}
	case len(p) == 2 && first.isEmpty() && len(last) == 1:
		for i, s := range texts {
			marks[i] = strings.HasSuffix(s, last[0])
		}
	case len(p) == 3 && first.isEmpty() && len(p[1]) == 1 && last.isEmpty():
		for i, s := range texts {
			marks[i] = strings.Contains(s, p[1][0])
		}
	default:
		for i, s := range texts {
			marks[i] = p.matches(s)
		}
	}
	return nil
}

func (p likePattern) matches(s string) bool {
	s, ok := p[0].cutPrefix(s)
	if len(p) == 1 {
		return ok && s == ""
	}
	for i := 1; ok && i < len(p)-1; i++ {
		s, ok = p[i].cutFirst(s)
	}
	return ok && p[len(p)-1].ends(s)
}

func (p likePiece) isEmpty() bool { return len(p) == 1 && p[0] == "" }

func (p likePiece) cutPrefix(s string) (rest string, ok bool) {
	for i, literal := range p {
		if i > 0 {
			if s == "" {
				return "", false
			}
			_, width := utf8.DecodeRuneInString(s)
			s = s[width:]
		}
		if s, ok = strings.CutPrefix(s, literal); !ok {
			return "", false
		}
	}
	return s, true
}

// cutFirst returns what follows the first match in s.
func (p likePiece) cutFirst(s string) (rest string, ok bool) {
	for {
		start := strings.Index(s, p[0])
		if start < 0 {
			return "", false
		}
		if rest, ok = p.cutPrefix(s[start:]); ok || start == len(s) {
			return rest, ok
		}
		_, width := utf8.DecodeRuneInString(s[start:])
		s = s[start+width:]
	}
}

func (p likePiece) ends(s string) (ok bool) {
	for i := len(p) - 1; ; i-- {
		if s, ok = strings.CutSuffix(s, p[i]); !ok || i == 0 {
			return ok
		}
		if s == "" {
			return false
		}
		_, width := utf8.DecodeLastRuneInString(s)
		s = s[:len(s)-width]
	}
}
