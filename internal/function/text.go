package function

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/types"
)

// The functions here measure, cut and search strings. Their results view their arguments, so they copy nothing.

func textScalars() []Scalar {
	s, n := types.String, types.Int
	x, y, z := argument(0), argument(1), argument(2)
	return []Scalar{
		define("length(s): the number of characters in a string, or of bytes in a binary.",
			taking(1, 1, bindLength), "len", "char_length", "character_length"),
		define("octet_length(s): the number of bytes.", fixed(pure1(byteCount), n, s)),
		define("bit_length(s): the number of bits.", fixed(pure1(func(s string) int32 { return 8 * byteCount(s) }), n, s)),
		define("substring(s, start[, length]): the part from start, counted from 1 or, if negative, from the end.",
			defaulting(2, bindSubstring, 1<<31-1), "substr"),
		define("left(s, n): the first n characters.", shorthand(2, expr.Call("substring", x, 1, y))),
		define("right(s, n): the last n characters.", fixed(pure2(lastCharacters), s, s, n)),
		define("substring_index(s, delimiter, n): the part before the nth delimiter or, if n is negative, "+
			"after the nth from the end.",
			fixed(pure3(upToDelimiter), s, s, s, n)),
		define("split_part(s, delimiter, n): the nth part, counted from the end if n is negative, or '' if there are fewer.",
			taking(3, 3, bindSplitPart)),
		define("trim([[BOTH | LEADING | TRAILING] characters FROM] s): s without spaces, or the characters, at its ends.",
			trimmer(func(s string) string { return trimLeadingSpaces(trimTrailingSpaces(s)) }, strings.Trim)),
		define("ltrim([characters, ]s): s without spaces, or the characters, at its start.",
			trimmer(trimLeadingSpaces, strings.TrimLeft)),
		define("rtrim([characters, ]s): s without spaces, or the characters, at its end.",
			trimmer(trimTrailingSpaces, strings.TrimRight)),
		define("btrim(s[, characters]): s without spaces, or the characters, at its ends.",
			byCount(1, shorthand(1, expr.Call("trim", x)), shorthand(2, expr.Call("trim", y, x)))),
		define("contains(s, part): whether the part is in s.", fixed(pure2(strings.Contains), types.Boolean, s, s)),
		define("startswith(s, part): whether s starts with the part.", fixed(pure2(strings.HasPrefix), types.Boolean, s, s)),
		define("endswith(s, part): whether s ends with the part.", fixed(pure2(strings.HasSuffix), types.Boolean, s, s)),
		define("instr(s, part): where the part first is, counted from 1, or 0.",
			shorthand(2, expr.Call("find from", y, x, 1))),
		define("locate(part, s[, start]): where the part first is from start on, or 0.", byCount(2,
			shorthand(2, expr.Call("find from", x, y, 1)),
			shorthand(3, expr.When(z.IsNull(), 0).Otherwise(expr.Call("find from", x, y, z)))), "position"),
		hidden("find from", fixed(pure3(findFrom), n, s, s, n)),
		define("find_in_set(s, list): the place of s in a list with commas between its items, or 0.",
			fixed(pure2(findInSet), n, s, s)),
		define("ascii(s): the code point of the first character, or 0.", fixed(pure1(firstCodePoint), n, s)),
		define("levenshtein(a, b[, most]): the edits that turn a into b, or -1 if they are more than most.",
			defaulting(2, fixed(perWorker(editDistance), n, s, s, n), 1<<31-1)),
		define("luhn_check(digits): whether the digits pass the Luhn check.", fixed(pure1(passesLuhn), types.Boolean, s)),
	}
}

// textType returns binary if all the arguments at the positions are, and otherwise string.
func (c Call) textType(positions ...int) types.Type {
	if slices.ContainsFunc(positions, func(i int) bool { return c.Args[i].Type.Kind != types.KindBinary }) {
		return types.String
	}
	return types.Binary
}

func byteCount(s string) int32 { return int32(len(s)) }

func isASCII(s string) bool {
	var seen uint64
	for ; len(s) >= 8; s = s[8:] {
		seen |= uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
	}
	for i := range len(s) {
		seen |= uint64(s[i])
	}
	return seen&0x8080808080808080 == 0
}

// units says whether a function counts the bytes of a binary or the characters of a string.
type units bool

const (
	inBytes      units = true
	inCharacters units = false
)

func unitsOf(t types.Type) units { return t.Kind == types.KindBinary }

func (u units) count(s string) int {
	if u == inBytes || isASCII(s) {
		return len(s)
	}
	return utf8.RuneCountInString(s)
}

// first returns the first n units of s, or all if there are fewer.
func (u units) first(s string, n int) string {
	if n >= len(s) {
		return s
	}
	if head := s[:max(n, 0)]; u == inBytes || isASCII(head) {
		return head
	}
	for offset := range s {
		n--
		if n < 0 {
			return s[:offset]
		}
	}
	return s
}

func (u units) after(s string, n int) string { return s[len(u.first(s, n)):] }

func (u units) substring(s string, start, length int) string {
	if start > 0 {
		start--
	} else if start < 0 {
		start += u.count(s)
	}
	return u.first(u.after(s, start), length+min(start, 0))
}

func bindLength(c Call) (Bound, error) {
	if c.textType(0).Kind == types.KindBinary {
		return pure1(byteCount).typed(types.Int, types.Binary)
	}
	return c.signature(pure1(func(s string) int32 { return int32(inCharacters.count(s)) }), types.Int, types.String)
}

func bindSubstring(c Call) (Bound, error) {
	t := c.textType(0)
	u := unitsOf(t)
	return c.signature(Bound{Kernel: func(out vec, args []vec) error {
		results, texts, starts := operands[string, string, int32](out, args)
		for i, length := range vector.Values[int32](args[2]) {
			results[i] = u.substring(texts[i], int(starts[i]), int(length))
		}
		return nil
	}}, t, t, types.Int, types.Int)
}

func lastCharacters(s string, n int32) string {
	return inCharacters.after(s, inCharacters.count(s)-int(n))
}

// upToDelimiter counts delimiters that overlap, as Spark does.
func upToDelimiter(s, delimiter string, count int32) string {
	if delimiter == "" || count == 0 {
		return ""
	}
	if count > 0 {
		for from := 0; ; from++ {
			found := strings.Index(s[from:], delimiter)
			if found < 0 {
				return s
			}
			from += found
			count--
			if count == 0 {
				return s[:from]
			}
		}
	}
	for to := len(s); ; to-- {
		found := strings.LastIndex(s[:to], delimiter)
		if found < 0 {
			return s
		}
		to = found + len(delimiter)
		count++
		if count == 0 {
			return s[to:]
		}
	}
}

var errPartZero = &problem{"INVALID_INDEX_OF_ZERO", "parts are counted from 1, or from -1 at the end"}

func bindSplitPart(c Call) (Bound, error) {
	bound := checked3(orFail, splitPart)
	if n, ok := c.constant(2, types.Int); ok && n.Low != 0 {
		bound.Fallible = false
	}
	return c.signature(bound, types.String, types.String, types.String, types.Int)
}

func splitPart(s, delimiter string, n int32) (string, error) {
	switch {
	case n == 0:
		return "", errPartZero
	case delimiter == "" && (n == 1 || n == -1):
		return s, nil
	case delimiter == "":
		return "", nil
	case n < 0:
		n += int32(strings.Count(s, delimiter)) + 2
	}
	for part := range strings.SplitSeq(s, delimiter) {
		n--
		if n == 0 {
			return part, nil
		}
	}
	return "", nil
}

func trimLeadingSpaces(s string) string  { return strings.TrimLeft(s, " ") }
func trimTrailingSpaces(s string) string { return strings.TrimRight(s, " ") }

func trimmer(spaces func(string) string, among func(s, characters string) string) binder {
	s := types.String
	return byCount(1,
		fixed(pure1(spaces), s, s),
		fixed(pure2(func(characters, text string) string { return among(text, characters) }), s, s, s))
}

func findFrom(part, s string, start int32) int32 {
	if start < 1 {
		return 0
	}
	if part == "" {
		return 1
	}
	rest := inCharacters.after(s, int(start)-1)
	before, _, ok := strings.Cut(rest, part)
	if !ok {
		return 0
	}
	return start + int32(inCharacters.count(before))
}

func findInSet(s, items string) (place int32) {
	for item := range strings.SplitSeq(items, ",") {
		place++
		if item == s {
			return place
		}
	}
	return 0
}

func firstCodePoint(s string) int32 {
	for _, r := range s {
		return r
	}
	return 0
}

func editDistance() Bound {
	var target []rune
	var costs []int32
	bound := checked3(orFail, func(a, b string, most int32) (int32, error) {
		target = target[:0]
		for _, r := range b {
			target = append(target, r)
		}
		costs = vector.Sequence(costs, 0, len(target)+1)
		for _, r := range a {
			diagonal := costs[0]
			costs[0]++
			for i, other := range target {
				diagonal, costs[i+1] = costs[i+1], min(costs[i]+1, costs[i+1]+1, diagonal+int32(vector.Bit(r != other)))
			}
		}
		if distance := costs[len(target)]; distance <= most {
			return distance, nil
		}
		return -1, nil
	})
	return bound.infallible()
}

func passesLuhn(digits string) bool {
	sum := 0
	for i := range len(digits) {
		digit := int(digits[len(digits)-1-i] - '0')
		if digit > 9 {
			return false
		}
		digit <<= i % 2
		sum += digit/10 + digit%10
	}
	return digits != "" && sum%10 == 0
}
