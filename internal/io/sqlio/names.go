package sqlio

import (
	"strings"
	"unicode/utf8"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
)

var namePart = lazy.Regexp(identifier)

// quoteTable returns a table's name with each part quoted. What the reader takes for a name means the same table here.
// Any other text is one name, as it stands, unless a dot leaves that in doubt.
func (d dialect) quoteTable(name string) (string, error) {
	if !tableName().MatchString(name) {
		if strings.Contains(name, ".") {
			return "", fault.New("INVALID_IDENTIFIER", `a table has a name such as sales or shop."Order lines", and not %q`,
				fault.HidePasswords(name))
		}
		return d.quote(name), d.checkName(name)
	}
	parts := namePart().FindAllString(name, -1)
	for i, part := range parts {
		switch {
		case part[0] == '`':
			part = part[1 : len(part)-1]
		case part[0] == '"':
			part = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
		case d == postgres:
			part = strings.Map(lowerASCII, part)
		}
		if err := d.checkName(part); err != nil {
			return "", err
		}
		parts[i] = d.quote(part)
	}
	return strings.Join(parts, "."), nil
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// longestName is the bytes to which PostgreSQL cuts a name, which may then be another table's.
const longestName = 63

func (d dialect) checkName(name string) error {
	switch {
	case name == "" || !isText(name):
		return fault.New("INVALID_IDENTIFIER", "%q cannot be a name in a database", fault.HidePasswords(name))
	case d == postgres && len(name) > longestName:
		return fault.New("INVALID_IDENTIFIER", "PostgreSQL would cut the name %q to %d bytes: give a shorter one",
			fault.HidePasswords(name), longestName)
	}
	return nil
}

// isText reports whether PostgreSQL takes a string for text.
func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }
