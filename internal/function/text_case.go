package function

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

func letterCaseScalars() []Scalar {
	s := types.String
	return []Scalar{
		define("upper(s): s in upper case.", fixed(changingCase('a', cases.Upper), s, s), "ucase"),
		define("lower(s): s in lower case.", fixed(changingCase('A', cases.Lower), s, s), "lcase"),
		define("initcap(s): s in lower case, with a capital at its start and after each space.",
			fixed(perWorker(capitalizing), s, s)),
	}
}

// changingCase flips the ASCII letters from first on by itself, and leaves other scripts to Unicode's full rules.
func changingCase(first byte, newCaser func(language.Tag, ...cases.Option) cases.Caser) Bound {
	var flipped [256]byte
	for c := range flipped {
		flipped[c] = byte(c ^ vector.Bit(byte(c)-first < 26)<<5)
	}
	return Bound{NewKernel: func(*Position) Kernel {
		caser := newCaser(language.Und)
		return func(out vec, args []vec) error {
			results := vector.Values[string](out)
			for i, s := range vector.Values[string](args[0]) {
				var seen byte
				text := out.NewText(len(s))[:len(s)]
				for j := range text {
					text[j], seen = flipped[s[j]], seen|s[j]
				}
				results[i] = memory.View(text)
				if seen >= utf8.RuneSelf {
					results[i] = caser.String(s)
				}
			}
			return nil
		}
	}}
}

func capitalizing() Bound {
	lower, title := cases.Lower(language.Und), cases.Title(language.Und)
	return spelling1(orFail, func(text []byte, s string) ([]byte, error) {
		if !isASCII(s) {
			for word := range strings.SplitAfterSeq(s, " ") {
				initial := inCharacters.first(word, 1)
				rest := strings.TrimPrefix(lower.String(word), lower.String(initial))
				text = append(append(text, title.String(initial)...), rest...)
			}
			return text, nil
		}
		for i := range len(s) {
			c, first := s[i], byte('A')
			if i == 0 || s[i-1] == ' ' {
				first = 'a'
			}
			text = append(text, c^byte(vector.Bit(c-first < 26)<<5))
		}
		return text, nil
	}).infallible()
}
