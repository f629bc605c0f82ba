package function

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/regex"
	"github.com/keel/keel/types"
)

func regexScalars() []Scalar {
	s, n := types.String, types.Int
	x, y := argument(0), argument(1)
	return []Scalar{
		operator("rlike", "s RLIKE pattern: whether the regular expression matches anywhere in s.",
			matching(matchesAnywhere, types.Boolean, s, s), "regexp", "regexp_like"),
		define("regexp_count(s, pattern): the number of matches.", matching(countingMatches, n, s, s)),
		define("regexp_instr(s, pattern): where the first match is, counted from 1, or 0.",
			defaulting(2, matching(locatingMatch, n, s, s, n), 0)),
		define("regexp_substr(s, pattern): the first match, or null.",
			shorthand(2, expr.Call("nullif", expr.Call("regexp_extract", x, y, 0), ""))),
		define("regexp_extract(s, pattern[, group]): a group of the first match, the first unless given, "+
			"or '' if there is no match.",
			defaulting(2, matching(extractingGroup, s, s, s, n), 1)),
		define("regexp_extract_all(s, pattern[, group]): an array with a group of each match.",
			defaulting(2, matching(extractingGroups, types.Array(s), s, s, n), 1)),
		define("regexp_replace(s, pattern, new[, start]): s with every match replaced. "+
			"In new, $1 or ${name} stands for a group.",
			defaulting(3, matching(replacingMatches, s, s, s, s, n), 1)),
		define("split(s, pattern[, limit]): the parts between the matches, and no more of them than a positive limit.",
			defaulting(2, matching(splitting, types.Array(s), s, s, n), -1)),
		define("str_to_map(s[, between[, within]]): a map of pairs. Patterns, ',' and ':' unless given, "+
			"part the pairs and each key from its value.",
			defaulting(1, bindTextToMap, ",", ":")),
	}
}

func patternError(pattern string, cause error) error {
	return fault.New("INVALID_PARAMETER_VALUE.PATTERN", "the regular expression %.200q cannot be used: %v", pattern, cause)
}

func compilePattern(pattern string) (*regex.Matcher, error) {
	m, err := regex.Compile(pattern)
	if err != nil {
		return nil, patternError(pattern, err)
	}
	return m, nil
}

// matchers gives one worker the matcher of each row's pattern.
type matchers struct{ lastParsed[*regex.Matcher] }

func newMatchers() *matchers { return &matchers{lastParsed[*regex.Matcher]{parse: compilePattern}} }

// search has use look for a pattern in s.
func search[R any](ms *matchers, s, pattern string, use func(*regex.Matcher) (R, error)) (result R, err error) {
	m, err := ms.get(pattern)
	if err != nil {
		return result, err
	}
	m.Reset(s, 0)
	result, err = use(m)
	if m.Err() != nil {
		err = patternError(pattern, m.Err())
	}
	return result, err
}

// matching binds a function whose second argument is a pattern. With a valid constant one, and no other argument that
// could be wrong, it counts as infallible.
func matching(build func(*matchers) Bound, result types.Type, params ...types.Type) binder {
	return taking(len(params), len(params), func(c Call) (Bound, error) {
		bound := perWorker(func() Bound { return mendingBytes(build(newMatchers())) })
		if pattern, ok := c.constant(1, types.String); ok && (len(params) == 2 || c.Name == "split") {
			_, err := regex.Compile(pattern.Text)
			bound.Fallible = err != nil
		}
		return c.signature(bound, result, params...)
	})
}

// mendingBytes lets a pattern that is not UTF-8 match as in Java, to which each stray byte is U+FFFD.
func mendingBytes(bound Bound) Bound {
	run := bound.Kernel
	var sound string
	isStray := func(pattern string) bool {
		if pattern != sound && !utf8.ValidString(pattern) {
			return true
		}
		sound = pattern
		return false
	}
	bound.Kernel = func(out vec, args []vec) error {
		sound = "" // the last batch is gone
		if !slices.ContainsFunc(vector.Values[string](args[1]), isStray) {
			return run(out, args)
		}
		args = slices.Clone(args)
		for i, arg := range args[:2] {
			args[i] = vector.New(types.String)
			mended := list.Map(vector.Values[string](arg), func(s string) string { return string([]rune(s)) })
			vector.Wrap(args[i], mended, arg.Nulls)
		}
		return run(out, args)
	}
	return bound
}

func matchesAnywhere(ms *matchers) Bound {
	return checked2(orFail, func(s, pattern string) (bool, error) {
		return search(ms, s, pattern, func(m *regex.Matcher) (bool, error) { return m.Find(), nil })
	})
}

func countingMatches(ms *matchers) Bound {
	return checked2(orFail, func(s, pattern string) (int32, error) {
		return search(ms, s, pattern, func(m *regex.Matcher) (count int32, _ error) {
			for m.Find() {
				count++
			}
			return count, nil
		})
	})
}

func locatingMatch(ms *matchers) Bound {
	return checked2(orFail, func(s, pattern string) (int32, error) {
		return search(ms, s, pattern, func(m *regex.Matcher) (int32, error) {
			if !m.Find() {
				return 0, nil
			}
			start, _ := m.Span()
			return int32(inCharacters.count(s[:start])) + 1, nil
		})
	})
}

func groupOf(m *regex.Matcher, number int32) (string, error) {
	if number < 0 || int(number) > m.Groups() {
		return "", fault.New("INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX",
			"there is no group %d in a pattern with %s; group 0 is the whole match", number, list.Count(m.Groups(), "group"))
	}
	return m.Group(int(number)), nil
}

func extractingGroup(ms *matchers) Bound {
	return checked3(orFail, func(s, pattern string, group int32) (string, error) {
		return search(ms, s, pattern, func(m *regex.Matcher) (string, error) {
			if !m.Find() {
				return "", nil
			}
			return groupOf(m, group)
		})
	})
}

// listingParts makes a kernel of a function that cuts parts out of a string, given a matcher and a number.
func listingParts(
	ms *matchers, cut func(parts []string, m *regex.Matcher, s, pattern string, n int32) ([]string, error),
) Bound {
	bound := listing(orFail, func(parts []string, _ vec, args []vec, row int) ([]string, error) {
		s, pattern := vector.Values[string](args[0])[row], vector.Values[string](args[1])[row]
		return search(ms, s, pattern, func(m *regex.Matcher) ([]string, error) {
			return cut(parts, m, s, pattern, vector.Values[int32](args[2])[row])
		})
	})
	return orFail.bound(bound.KernelFor(nil))
}

func extractingGroups(ms *matchers) Bound {
	return listingParts(ms, func(parts []string, m *regex.Matcher, _, _ string, group int32) ([]string, error) {
		for m.Find() {
			part, err := groupOf(m, group)
			if err != nil {
				return nil, err
			}
			parts = append(parts, part)
		}
		return parts, nil
	})
}

func splitting(ms *matchers) Bound { return listingParts(ms, appendParts) }

func appendParts(parts []string, m *regex.Matcher, s, pattern string, limit int32) ([]string, error) {
	from := 0
	for made := int32(1); made != limit && m.Find(); {
		// An empty match cuts nothing off the start, nor does the empty pattern off the end.
		if start, end := m.Span(); end > 0 && (pattern != "" || start < len(s)) {
			parts = append(parts, s[from:start])
			from = end
			made++
		}
	}
	return append(parts, s[from:]), nil
}

var (
	errReplacement = &problem{"INVALID_REGEXP_REPLACE",
		`in $3, a $ must name a group of $2 and a \ must be before a character`}
	errStartAtZero = &problem{"DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "the start of regexp_replace is counted from 1"}
)

func replacingMatches(ms *matchers) Bound {
	return orFail.bound(func(out vec, args []vec) error {
		_, texts, patterns := operands[string, string, string](out, args)
		replacements, starts := vector.Values[string](args[2]), vector.Values[int32](args[3])
		return orFail.eachText(out, args, func(text []byte, row int) ([]byte, error) {
			s, from := texts[row], 0
			skipped := inCharacters.first(s, int(starts[row])-1)
			if starts[row] < 1 {
				return nil, errStartAtZero
			} else if starts[row] > 1 && skipped == s {
				return append(text, s...), nil
			}
			text, s = append(text, skipped...), s[len(skipped):]
			return search(ms, s, patterns[row], func(m *regex.Matcher) (_ []byte, err error) {
				for err == nil && m.Find() {
					start, end := m.Span()
					text, err = appendReplacement(append(text, s[from:start]...), m, replacements[row])
					from = end
				}
				return append(text, s[from:]...), err
			})
		})
	})
}

func appendReplacement(text []byte, m *regex.Matcher, rest string) ([]byte, error) {
	for len(text) <= maxText {
		special := strings.IndexAny(rest, `\$`)
		if special < 0 {
			return append(text, rest...), nil
		}
		text, rest = append(text, rest[:special]...), rest[special:]
		if len(rest) == 1 {
			return nil, errReplacement
		}
		if rest[0] == '\\' {
			text, rest = append(text, rest[1]), rest[2:]
			continue
		}
		var group int
		if group, rest = cutGroup(m, rest[1:]); group > m.Groups() {
			return nil, errReplacement
		}
		text = append(text, m.Group(group)...)
	}
	return nil, errTooMuchText
}

// cutGroup reads what follows a $. If that names no group, it returns a number beyond the last.
func cutGroup(m *regex.Matcher, s string) (group int, rest string) {
	if s[0] == '{' {
		if name, rest, found := strings.Cut(s[1:], "}"); found && m.Named(name) > 0 {
			return m.Named(name), rest
		}
	}
	if s[0]-'0' > 9 {
		return m.Groups() + 1, ""
	}
	// A further digit belongs to the number only while that names a group: with 12 groups, $123 is $12 and a 3.
	group, rest = int(s[0]-'0'), s[1:]
	for rest != "" && rest[0]-'0' <= 9 && 10*group+int(rest[0]-'0') <= m.Groups() {
		group = 10*group + int(rest[0]-'0')
		rest = rest[1:]
	}
	return group, rest
}

func bindTextToMap(c Call) (Bound, error) {
	s := types.String
	return c.makingMap(Bound{NewKernel: func(*Position) Kernel {
		between, within := newMatchers(), newMatchers()
		var keys, values, pair []string
		var missing []bool
		cut := func(parts []string, ms *matchers, s, pattern string, limit int32) ([]string, error) {
			return search(ms, s, pattern, func(m *regex.Matcher) ([]string, error) {
				return appendParts(parts, m, s, pattern, limit)
			})
		}
		return func(out vec, args []vec) error {
			keys, values, missing = keys[:0], values[:0], missing[:0]
			err := orFail.eachRow(out, args, func(row int) (err error) {
				text := func(arg int) string { return vector.Values[string](args[arg])[row] }
				first := len(keys)
				keys, err = cut(keys, between, text(0), text(1), -1)
				for i := first; err == nil && i < len(keys); i++ {
					if pair, err = cut(pair[:0], within, keys[i], text(2), 2); err == nil {
						keys[i] = pair[0]
						values = append(values, pair[len(pair)-1])
						missing = append(missing, len(pair) == 1)
					}
				}
				spansOf(out)[row] = spanFrom(first, len(keys))
				return err
			})
			vector.Wrap(out.Children[0], keys, nil)
			vector.Wrap(out.Children[1], values, missing)
			return err
		}
	}}, s, s, s, s, s)
}
