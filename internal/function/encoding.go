package function

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

func encodingScalars() []Scalar {
	s, b := types.String, types.Binary
	return []Scalar{
		define("hex(x): a bigint, a string or a binary in hexadecimal.", taking(1, 1, bindHex)),
		define("unhex(s): the bytes that hexadecimal digits stand for, or null if it has other characters.",
			fixed(spelling1(orNull, appendUnhexed), b, s)),
		define("base64(binary): the bytes in base 64, in lines of 76 characters.",
			fixed(spelling1(orFail, appendBase64).infallible(), s, b)),
		define("unbase64(s): the bytes that base 64 stands for. Other characters are skipped.",
			fixed(spelling1(orFail, appendUnbased), b, s)),
		define("to_binary(s[, format]): the bytes that s stands for in 'hex', unless 'base64' or 'utf-8' is given.",
			defaulting(1, bindToBinary, "hex")),
		define("try_to_binary(s[, format]): to_binary, or null if s is not of the format.",
			defaulting(1, bindToBinary, "hex")),
		define("encode(s, charset): the bytes of s in US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE or UTF-32.",
			fixed(transcoding(true), b, s, s)),
		define("decode(binary, charset): the text that the bytes stand for. With more arguments, "+
			"decode(x, search, result, ...[, default]) gives the result of the first search that equals x.",
			taking(2, unlimited, bindDecode)),
		hidden("decode charset", fixed(transcoding(false), s, b, s)),
		define("is_valid_utf8(s): whether s is valid UTF-8.", fixed(pure1(utf8.ValidString), types.Boolean, s)),
		define("make_valid_utf8(s): s with U+FFFD in the place of what is not valid UTF-8.", fixed(pure1(repairUTF8), s, s)),
		define("validate_utf8(s): s, or an error unless it is valid UTF-8.", fixed(checked1(orFail, validUTF8), s, s)),
		define("try_validate_utf8(s): s, or null unless it is valid UTF-8.", fixed(checked1(orNull, validUTF8), s, s)),
	}
}

const hexDigits = "0123456789ABCDEF"

func bindHex(c Call) (Bound, error) {
	if c.Args[0].Type.IsNumeric() {
		return inBase(16).typed(types.String, types.Long)
	}
	return c.signature(spelling1(orFail, func(text []byte, s string) ([]byte, error) {
		for i := range len(s) {
			text = append(text, hexDigits[s[i]>>4], hexDigits[s[i]&15])
		}
		return text, nil
	}).infallible(), types.String, c.textType(0))
}

var errNotOfFormat = &problem{"CONVERSION_INVALID_INPUT",
	"$1 is not of the format to be decoded; try_to_binary gives null instead"}

func appendUnhexed(text []byte, s string) (_ []byte, err error) {
	if len(s)%2 != 0 {
		text, err = hex.AppendDecode(text, []byte{'0', s[0]})
		s = s[1:]
	}
	if err == nil {
		text, err = hex.AppendDecode(text, bytesOf(s))
	}
	if err != nil {
		return nil, errNotOfFormat
	}
	return text, nil
}

func appendBase64(text []byte, s string) ([]byte, error) {
	const bytesInLine = 76 / 4 * 3
	for ; len(s) > bytesInLine; s = s[bytesInLine:] {
		text = append(base64.StdEncoding.AppendEncode(text, bytesOf(s[:bytesInLine])), "\r\n"...)
	}
	return base64.StdEncoding.AppendEncode(text, bytesOf(s)), nil
}

func isBase64(r rune) bool {
	return r < utf8.RuneSelf && (isASCIIAlphanumeric(byte(r)) || r == '+' || r == '/')
}

func isASCIIAlphanumeric(c byte) bool { return c-'0' <= 9 || (c|0x20)-'a' < 26 }

// appendUnbased takes digits with all of their padding, or with none.
func appendUnbased(text []byte, s string) ([]byte, error) {
	digits := strings.Map(func(r rune) rune {
		if isBase64(r) || r == '=' {
			return r
		}
		return -1
	}, s)
	decoder := base64.RawStdEncoding
	if strings.HasSuffix(digits, "=") {
		decoder = base64.StdEncoding
	}
	text, err := decoder.AppendDecode(text, bytesOf(digits))
	if err != nil {
		return nil, errNotOfFormat
	}
	return text, nil
}

func bindToBinary(c Call) (Bound, error) {
	format, err := c.requireConstant(1)
	if err != nil {
		return Bound{}, err
	}
	var decode func([]byte, string) ([]byte, error)
	switch name := strings.ToLower(format.Text); {
	case name == "hex":
		decode = appendUnhexed
	case name == "base64":
		decode = func(text []byte, s string) ([]byte, error) {
			isStray := func(r rune) bool { return !isBase64(r) && !strings.ContainsRune(" \t\r\n", r) }
			if strings.ContainsFunc(strings.TrimRight(s, "="), isStray) {
				return nil, errNotOfFormat
			}
			return appendUnbased(text, s)
		}
	case name == "utf-8" || name == "utf8":
		return expand(expr.Call("encode", argument(0), "UTF-8"))
	case !format.Valid || c.policy() == orNull:
		return expand(literalOf(types.Binary, types.Value{}))
	default:
		return Bound{}, c.mismatch("INVALID_ARG_VALUE", "the format must be 'hex', 'base64' or 'utf-8'")
	}
	return c.signature(spelling1(c.policy(), decode).consuming(1), types.Binary, types.String, types.String)
}

// charset is an encoding of text, or else a test for the texts whose UTF-8 it shares.
type charset struct {
	encoding.Encoding
	holds func(string) bool
}

var charsets = map[string]charset{
	"UTF-8": {holds: utf8.ValidString}, "US-ASCII": {holds: isASCII}, "ISO-8859-1": {Encoding: charmap.ISO8859_1},
	"UTF-16":   {Encoding: unicode.UTF16(unicode.BigEndian, unicode.UseBOM)},
	"UTF-16BE": {Encoding: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
	"UTF-16LE": {Encoding: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	"UTF-32":   {Encoding: utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
}

func findCharset(name string) (charset, error) {
	found, ok := charsets[strings.ToUpper(name)]
	if !ok {
		return found, fault.New("INVALID_PARAMETER_VALUE.CHARSET",
			"%.50q is not one of US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE and UTF-32", name)
	}
	return found, nil
}

var errNotInCharset = &problem{"MALFORMED_CHARACTER_CODING", "$1 is not text in the charset $2"}

func transcoding(toBytes bool) Bound {
	return perWorker(func() Bound {
		named := lastParsed[charset]{parse: findCharset}
		return spelling2(orFail, func(text []byte, s, name string) ([]byte, error) {
			set, err := named.get(name)
			if toBytes {
				s = repairUTF8(s)
			}
			switch {
			case err != nil || s == "":
				return text, err
			case set.holds != nil && !set.holds(s):
				return nil, errNotInCharset
			case set.holds != nil:
				return append(text, s...), nil
			case toBytes:
				text, _, err = transform.Append(set.NewEncoder(), text, bytesOf(s))
			default:
				text, _, err = transform.Append(set.NewDecoder(), text, bytesOf(s))
			}
			if err != nil {
				return nil, errNotInCharset
			}
			return text, nil
		})
	})
}

func bindDecode(c Call) (Bound, error) {
	if len(c.Args) == 2 {
		return expand(expr.Call("decode charset", c.arguments()...))
	}
	branches := c.arguments()[1:]
	for i := 0; i+1 < len(branches); i += 2 {
		branches[i] = expr.Call("<=>", argument(0), branches[i])
	}
	if len(branches)%2 == 0 {
		branches = append(branches, literalOf(types.String, types.Value{}))
	}
	return expand(expr.Call("case", branches...))
}

func repairUTF8(s string) string {
	if !utf8.ValidString(s) {
		s, _ = unicode.UTF8.NewDecoder().String(s) // it replaces what it cannot read
	}
	return s
}

var errNotUTF8 = &problem{"INVALID_UTF8_STRING", "$1 is not valid UTF-8"}

func validUTF8(s string) (string, error) {
	if !utf8.ValidString(s) {
		return "", errNotUTF8
	}
	return s, nil
}
