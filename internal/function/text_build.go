package function

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

func textBuildingScalars() []Scalar {
	s, n := types.String, types.Int
	return []Scalar{
		define("concat(x, ...): strings, binaries or arrays joined end to end. It is also written a || b.", bindConcat),
		define("concat_ws(separator, x, ...): the strings, and those in arrays, joined by the separator. Nulls are left out.",
			taking(1, unlimited, bindJoin)),
		define("repeat(s, n): s, n times over.",
			fixed(spelling2(orFail, appendRepeated).expecting(repeatedSize).infallible(), s, s, n)),
		define("space(n): n spaces.", shorthand(1, expr.Call("repeat", " ", argument(0)))),
		define("reverse(x): a string's characters, or an array's elements, backwards.", taking(1, 1, bindReverse)),
		define("lpad(s, length[, padding]): s filled on the left, or cut, to the length.", taking(2, 3, bindPad)),
		define("rpad(s, length[, padding]): s filled on the right, or cut, to the length.", taking(2, 3, bindPad)),
		define("replace(s, old[, new]): s with each old replaced by new, or removed.",
			defaulting(2, fixed(spelling3(orFail, appendReplaced).expecting(replacedSize).infallible(), s, s, s, s), "")),
		define("translate(s, from, to): s with each character of from replaced by the one at its place in to, or removed.",
			fixed(perWorker(translation), s, s, s, s)),
		define("overlay(s PLACING part FROM start[ FOR length]): s with the part written over it.",
			defaulting(3, bindOverlay, -1)),
		define("chr(n): the character whose code point is n modulo 256, or '' if n is negative.",
			fixed(spelling1(orFail, appendCharacter).infallible(), s, types.Long), "char"),
		define("elt(n, x, ...): the nth of the strings.", taking(2, unlimited, bindElt)),
		define("mask(s[, upper[, lower[, digit[, other]]]]): s with each class of character replaced, "+
			"by X, x and n unless given. A null leaves its class.",
			defaulting(1, bindMask, "X", "x", "n", nil)),
		define("quote(s): s in single quotes, with a backslash before those in it.",
			shorthand(1, expr.Call("concat", "'", expr.Call("replace", argument(0), "'", `\'`), "'"))),
		define("soundex(s): the Soundex code of a name.", fixed(spelling1(orFail, appendSoundex).infallible(), s, s)),
	}
}

// commonTextType is textType for the arguments from first on, unless a setting asks for a string.
func (c Call) commonTextType(first int, givesText bool) types.Type {
	isNotBinary := func(arg Arg) bool { return arg.Type.Kind != types.KindBinary }
	if givesText || len(c.Args) == first || slices.ContainsFunc(c.Args[first:], isNotBinary) {
		return types.String
	}
	return types.Binary
}

func bindConcat(c Call) (Bound, error) {
	if slices.ContainsFunc(c.Args, func(arg Arg) bool { return arg.Type.Kind == types.KindArray }) {
		return expand(expr.Call("array_concat", c.arguments()...))
	}
	t := c.commonTextType(0, c.ConcatGivesText)
	return c.signature(Bound{Kernel: concatenate}, t, c.forAll(t)...)
}

// concatenate sizes all of a batch's results first, and so copies each byte once.
func concatenate(out vec, args []vec) error {
	columns := list.Map(args, vector.Values[string])
	total := 0
	for _, column := range columns {
		for _, part := range column {
			total += len(part)
		}
	}
	if err := out.Claim.Raise(total); err != nil {
		return err
	}
	if total > maxText {
		return errTooMuchText
	}
	free := out.NewText(total)
	for i, results := 0, vector.Values[string](out); i < len(results); i++ {
		n := 0
		for _, column := range columns {
			n += copy(free[n:], column[i])
		}
		results[i], free = memory.View(free[:n]), free[n:]
	}
	return nil
}

func bindJoin(c Call) (Bound, error) {
	wanted := c.forAll(types.String)
	for i, arg := range c.Args {
		if i > 0 && arg.Type.Kind == types.KindArray {
			wanted[i] = types.Array(types.String)
		}
	}
	return c.signature(Bound{Form: NullAware, Kernel: func(out vec, args []vec) error {
		out.AddNulls(args[0].Nulls)
		return orFail.eachText(out, args, func(text []byte, row int) ([]byte, error) {
			separator, before := vector.Values[string](args[0])[row], ""
			for _, arg := range args[1:] {
				if arg.IsNull(row) {
					continue
				}
				span := vector.Span{Start: int32(row), Len: 1}
				if arg.Layout() == vector.List {
					span, arg = vector.Values[vector.Span](arg)[row], arg.Children[0]
				}
				for i, part := range vector.Values[string](arg)[span.Start:][:span.Len] {
					if !arg.IsNull(int(span.Start) + i) {
						text = append(append(text, before...), part...)
						before = separator
					}
				}
			}
			return text, nil
		})
	}}, types.String, wanted...)
}

func repeatedSize(args []vec, row int) int {
	return len(vector.Values[string](args[0])[row]) * int(vector.Values[int32](args[1])[row])
}

// paddedSize counts a byte for each character of padding.
func paddedSize(args []vec, row int) int {
	return min(len(vector.Values[string](args[2])[row]), 1) * int(vector.Values[int32](args[1])[row])
}

// replacedSize searches only where the replacement is long.
func replacedSize(args []vec, row int) int {
	const short = 16
	old, replacement := vector.Values[string](args[1])[row], vector.Values[string](args[2])[row]
	if old == "" || len(replacement) <= short {
		return 0
	}
	return strings.Count(vector.Values[string](args[0])[row], old) * len(replacement)
}

func appendRepeated(text []byte, s string, n int32) ([]byte, error) {
	size := len(s) * int(max(n, 0))
	if size > maxText {
		return nil, errTooMuchText
	}
	for text = slices.Grow(text, size); size > 0; size -= len(s) {
		text = append(text, s...)
	}
	return text, nil
}

func bindReverse(c Call) (Bound, error) {
	if c.Args[0].Type.Kind == types.KindArray {
		return expand(expr.Call("array_reverse", argument(0)))
	}
	return c.signature(spelling1(orFail, func(text []byte, s string) ([]byte, error) {
		for s != "" {
			_, width := utf8.DecodeLastRuneInString(s)
			text, s = append(text, s[len(s)-width:]...), s[:len(s)-width]
		}
		return text, nil
	}).infallible(), types.String, types.String)
}

func bindPad(c Call) (Bound, error) {
	if len(c.Args) == 2 {
		var padding any = " "
		if c.textType(0).Kind == types.KindBinary {
			padding = []byte{0}
		}
		return expand(expr.Call(c.Name, argument(0), argument(1), padding))
	}
	t := c.textType(0, 2)
	onLeft := c.Name == "lpad"
	u := unitsOf(t)
	return c.signature(spelling3(orFail, func(text []byte, s string, length int32, padding string) (_ []byte, err error) {
		missing := int(length) - u.count(s)
		if missing <= 0 || padding == "" {
			return append(text, u.first(s, int(length))...), nil
		}
		if !onLeft {
			text, s = append(text, s...), ""
		}
		step := u.count(padding)
		text, err = appendRepeated(text, padding, int32(missing/step))
		return append(append(text, u.first(padding, missing%step)...), s...), err
	}).expecting(paddedSize).infallible(), t, t, types.Int, t)
}

func appendReplaced(text []byte, s, old, replacement string) ([]byte, error) {
	for old != "" {
		before, after, found := strings.Cut(s, old)
		if !found {
			break
		}
		text = append(append(text, before...), replacement...)
		s = after
		if len(text) > maxText {
			return nil, errTooMuchText
		}
	}
	return append(text, s...), nil
}

func translation() Bound {
	decode := func(s string) ([]rune, error) { return []rune(s), nil }
	sources, targets := lastParsed[[]rune]{parse: decode}, lastParsed[[]rune]{parse: decode}
	return spelling3(orFail, func(text []byte, s, fromText, toText string) ([]byte, error) {
		from, _ := sources.get(fromText)
		to, _ := targets.get(toText)
		for _, r := range s {
			if place := slices.Index(from, r); place < 0 {
				text = utf8.AppendRune(text, r)
			} else if place < len(to) && to[place] != 0 {
				text = utf8.AppendRune(text, to[place])
			}
		}
		return text, nil
	}).infallible()
}

func bindOverlay(c Call) (Bound, error) {
	t := c.textType(0, 1)
	u := unitsOf(t)
	return c.signature(Bound{Kernel: func(out vec, args []vec) error {
		_, texts, parts := operands[string, string, string](out, args)
		starts, lengths := vector.Values[int32](args[2]), vector.Values[int32](args[3])
		return orFail.eachText(out, args, func(text []byte, i int) ([]byte, error) {
			start, length := int(starts[i]), int(lengths[i])
			if length < 0 {
				length = u.count(parts[i])
			}
			text = append(append(text, u.first(texts[i], start-1)...), parts[i]...)
			return append(text, u.substring(texts[i], start+length, 1<<31-1)...), nil
		})
	}}, t, t, t, types.Int, types.Int)
}

func appendCharacter(text []byte, n int64) ([]byte, error) {
	if n < 0 {
		return text, nil
	}
	return utf8.AppendRune(text, rune(n%256)), nil
}

var errNoSuchChoice = nullUnlessANSI("INVALID_ARRAY_INDEX", "there is no choice number $1")

func bindElt(c Call) (Bound, error) {
	t := c.commonTextType(1, c.EltGivesText)
	wanted := c.forAll(t)
	wanted[0] = types.Int
	p := c.policy()
	return c.signature(p.bound(func(out vec, args []vec) error {
		out.AddNulls(args[0].Nulls)
		return p.eachRow(out, args, func(i int) error {
			switch n := int(vector.Values[int32](args[0])[i]); {
			case n < 1 || n >= len(args):
				return errNoSuchChoice
			case args[n].IsNull(i):
				return errNull
			default:
				vector.Values[string](out)[i] = vector.Values[string](args[n])[i]
				return nil
			}
		})
	}).nullAware(), t, wanted...)
}

func bindMask(c Call) (Bound, error) {
	var masks [4]types.Value
	for i := range masks {
		var err error
		if masks[i], err = c.requireConstant(i + 1); err != nil {
			return Bound{}, err
		}
		if t := c.Args[i+1].Type; !c.rules().Implicit(t, types.String) ||
			t.Kind == types.KindString && masks[i].Valid && utf8.RuneCountInString(masks[i].Text) != 1 {
			return Bound{}, c.mismatch("INPUT_SIZE_NOT_ONE", "each replacement must be one character")
		}
	}
	classes := []*unicode.RangeTable{unicode.Lu, unicode.Ll, unicode.Nd}
	return c.signature(spelling1(orFail, func(text []byte, s string) ([]byte, error) {
		for _, r := range s {
			class := 0
			for class < len(classes) && !unicode.Is(classes[class], r) {
				class++
			}
			if masks[class].Valid {
				text = append(text, masks[class].Text...)
			} else {
				text = utf8.AppendRune(text, r)
			}
		}
		return text, nil
	}).infallible().consuming(len(masks)), types.String, c.forAll(types.String)...)
}

func appendSoundex(text []byte, s string) ([]byte, error) {
	// The code of each letter. A vowel, 0, lets a code repeat, and H and W, a dash, do not.
	const codes = "0123012-02245501262301-202"
	letter := func(c byte) byte { return (c | 0x20) - 'a' }
	if s == "" || letter(s[0]) >= 26 {
		return append(text, s...), nil
	}
	text = append(text, 'A'+letter(s[0]))
	last := codes[letter(s[0])]
	for i := 1; i < len(s) && len(text) < 4; i++ {
		code := byte('0')
		if letter(s[i]) < 26 {
			code = codes[letter(s[i])]
		}
		if code == '-' {
			continue
		}
		if code != '0' && code != last {
			text = append(text, code)
		}
		last = code
	}
	return append(text, "000"[:4-len(text)]...), nil
}
