// Package hive writes and reads the folder names of Hive partitions, such as day=2024-05-01, as Spark does.
package hive

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// The plain folder names of the two values that have no text. No other value gives them, since each % that
// EscapePlain writes is followed by two hexadecimal digits.
const (
	PlainNull  = "%null"
	PlainEmpty = "%empty"
)

// Escape spells a column's name or value for a name=value folder, as Spark does. Bytes that are not UTF-8, which
// some file systems refuse, are escaped too, and so are endings that would hide the folder.
func Escape(text string) string {
	escaped := EscapeAsHive(text)
	// Readers skip Hadoop's marks of an unfinished upload and of an empty folder.
	for _, mark := range [...]string{"._COPYING_", "_$folder$"} {
		if stem, ok := strings.CutSuffix(escaped, mark); ok {
			return fmt.Sprintf("%s%%%02X%s", stem, mark[0], mark[1:])
		}
	}
	return escaped
}

// EscapeAsHive is like [Escape] and leaves the endings alone, as the names of partitions in a metastore do.
func EscapeAsHive(text string) string {
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r < ' ' || r == utf8.RuneError && size == 1 || strings.ContainsRune("\"#%'*/:=?\\\x7f{[]^", r) {
			fmt.Fprintf(&escaped, "%%%02X", text[0])
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

// EscapePlain spells a value as a folder name of its own, which no other value has and no reader skips.
func EscapePlain(text string) string {
	if text == "" {
		return PlainEmpty
	}
	name := Escape(text)
	if name[0] == '_' || name[0] == '.' {
		name = fmt.Sprintf("%%%02X%s", name[0], name[1:])
	}
	return name
}
