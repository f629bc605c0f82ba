package function

import (
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

func urlScalars() []Scalar {
	s := types.String
	return []Scalar{
		define("url_encode(s): s as it is written in a URL's query.",
			fixed(spelling1(orFail, appendURLEncoded).infallible(), s, s)),
		define("url_decode(s): the text that part of a URL's query stands for.", fixed(checked1(orFail, decodeURL), s, s)),
		define("try_url_decode(s): url_decode, or null if an escape is broken.", fixed(checked1(orNull, decodeURL), s, s)),
		define("parse_url(url, part[, key]): a URL's PROTOCOL, AUTHORITY, USERINFO, HOST, FILE, PATH, QUERY or REF, "+
			"or one value of its query.",
			taking(2, 3, bindParseURL)),
		define("try_parse_url(url, part[, key]): parse_url, or null if it is no URL.", taking(2, 3, bindParseURL)),
	}
}

// appendURLEncoded differs from url.QueryEscape as Java does: it keeps * and escapes ~.
func appendURLEncoded(text []byte, s string) ([]byte, error) {
	for _, c := range bytesOf(s) {
		switch {
		case isASCIIAlphanumeric(c) || strings.IndexByte(".-*_", c) >= 0:
			text = append(text, c)
		case c == ' ':
			text = append(text, '+')
		default:
			text = append(text, '%', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return text, nil
}

var (
	errBrokenEscape = &problem{"CANNOT_DECODE_URL",
		"$1 has a % without two hexadecimal digits; try_url_decode gives null instead"}
	errNotURL = nullUnlessANSI("INVALID_URL", "$1 is not a URL; try_parse_url gives null instead")
)

func decodeURL(s string) (string, error) {
	decoded, err := url.QueryUnescape(s)
	if err != nil {
		return "", errBrokenEscape
	}
	return repairUTF8(decoded), nil
}

func bindParseURL(c Call) (Bound, error) {
	p := c.policy()
	return c.signature(p.bound(func(out vec, args []vec) error {
		results, urls, parts := operands[string, string, string](out, args)
		return p.eachRow(out, args, func(i int) error {
			if !isURL(urls[i]) {
				return errNotURL
			}
			part, found := urlPart(urls[i], parts[i])
			if len(args) == 3 {
				part, found = queryValue(part, vector.Values[string](args[2])[i])
				found = found && parts[i] == "QUERY"
			}
			results[i] = part
			if !found {
				return errNull
			}
			return nil
		})
	}), types.String, c.forAll(types.String)...)
}

// cutScheme splits off what is before a colon, unless the path, the query or the fragment begins earlier.
func cutScheme(s string) (scheme, rest string, found bool) {
	if end := strings.IndexAny(s, ":/?#"); end >= 0 && s[end] == ':' {
		return s[:end], s[end+1:], true
	}
	return "", s, false
}

// consistsOf reports whether s has only ASCII letters, digits and the marks.
func consistsOf(s, marks string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool {
		return r >= utf8.RuneSelf || !isASCIIAlphanumeric(byte(r)) && !strings.ContainsRune(marks, r)
	})
}

// isURL follows java.net.URI, which is stricter than package url about characters and keeps every part as written.
func isURL(s string) bool {
	for i, r := range s {
		if r == '%' && (i+2 >= len(s) || strings.Trim(s[i+1:i+3], "0123456789abcdefABCDEF") != "") ||
			unicode.IsControl(r) || unicode.IsSpace(r) || strings.ContainsRune("\"<>\\^`{|}", r) {
			return false
		}
	}
	scheme, rest, hasScheme := cutScheme(s)
	if hasScheme && (scheme == "" || scheme[0] < 'A' || !consistsOf(scheme, "+-.") || rest == "" || rest[0] == '#') {
		return false
	}
	path, _ := urlPart(s, "PATH")
	return rest != "//" && strings.Count(s, "#") < 2 && !strings.ContainsAny(path, "[]")
}

func urlPart(s, part string) (_ string, found bool) {
	s, fragment, hasFragment := strings.Cut(s, "#")
	scheme, file, hasScheme := cutScheme(s)
	switch {
	case part == "REF":
		return fragment, hasFragment
	case part == "PROTOCOL":
		return scheme, hasScheme
	case hasScheme && !strings.HasPrefix(file, "/"):
		return "", false
	}
	var authority string
	if rest, ok := strings.CutPrefix(file, "//"); ok {
		authority, file = rest, ""
		if strings.ContainsAny(rest, "/?") {
			end := strings.IndexAny(rest, "/?")
			authority, file = rest[:end], rest[end:]
		}
	}
	path, query, hasQuery := strings.Cut(file, "?")
	switch part {
	case "FILE":
		return file, true
	case "PATH":
		return path, true
	case "QUERY":
		return query, hasQuery
	case "AUTHORITY":
		return authority, authority != ""
	}
	user, server, hasUser := strings.Cut(authority, "@")
	if !hasUser {
		server = user
	}
	host, isServer := hostOf(server)
	if part == "USERINFO" {
		return user, isServer && hasUser
	}
	return host, isServer && part == "HOST"
}

// hostOf returns the host of "host:port", if that is a name of the DNS or an address.
func hostOf(server string) (host string, ok bool) {
	host = server
	if colon := strings.LastIndexAny(server, ":]"); colon >= 0 && server[colon] == ':' {
		host = server[:colon]
		if strings.Trim(server[colon+1:], "0123456789") != "" {
			return "", false
		}
	}
	if strings.HasPrefix(host, "[") {
		return host, strings.HasSuffix(host, "]")
	}
	var last string
	for last = range strings.SplitSeq(strings.TrimSuffix(host, "."), ".") {
		if last == "" || last[0] == '-' || last[len(last)-1] == '-' || !consistsOf(last, "-") {
			return "", false
		}
	}
	dots := strings.Count(host, ".")
	return host, dots == 0 || last[0] > '9' || dots == 3 && strings.Trim(host, "0123456789.") == ""
}

func queryValue(query, key string) (value string, found bool) {
	for pair := range strings.SplitSeq(query, "&") {
		if rest, ok := strings.CutPrefix(pair, key); ok && strings.HasPrefix(rest, "=") {
			return rest[1:], true
		}
	}
	return "", false
}
