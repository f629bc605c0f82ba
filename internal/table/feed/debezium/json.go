package debezium

import (
	"slices"
	"strings"

	"github.com/keel/keel/internal/function/jsontext"
)

// lookUp finds a member of a value, which may be nil or no object.
func lookUp(v jsontext.Value, name string) (jsontext.Value, bool) {
	if v != nil {
		for key, item := range v.Items() {
			if key == name {
				return item, true
			}
		}
	}
	return nil, false
}

// member returns nil for one that is null or missing.
func member(v jsontext.Value, name string) jsontext.Value {
	if item, ok := lookUp(v, name); ok && item.Kind() != jsontext.Null {
		return item
	}
	return nil
}

// object returns nil for a member that is no object.
func object(v jsontext.Value, name string) jsontext.Value {
	if item := member(v, name); item != nil && item.Kind() == jsontext.Object {
		return item
	}
	return nil
}

// textOf returns the text of a member that is a string, a number or a boolean, and otherwise "".
func textOf(v jsontext.Value, name string) string {
	if item := member(v, name); item != nil {
		return item.Text()
	}
	return ""
}

// hasOnly reports whether a value is an object with no members but the named ones.
func hasOnly(v jsontext.Value, names ...string) bool {
	for key := range v.Items() {
		if !slices.Contains(names, key) {
			return false
		}
	}
	return v.Kind() == jsontext.Object
}

func isNumber(v jsontext.Value) bool {
	return v.Kind() == jsontext.Integer || v.Kind() == jsontext.Fraction || v.Kind() == jsontext.NonFinite
}

// shortened returns as much of a text as suits a message.
func shortened(text string) string {
	const most = 160
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
