package parser

import (
	"regexp"
	"strings"

	"github.com/keel/keel/internal/base/fault"
)

var settingReference = regexp.MustCompile(`\$\{(?:(?:hivevar|hiveconf|spark|sparkconf):)?([^\s}]+)\}`)

// Substitute replaces each ${key} outside comments with the text of that setting, as Spark does before it parses.
// Where Spark puts nothing for a key that is not set, this fails.
func Substitute(source Source, setting func(key string) (string, bool)) (Source, error) {
	var text strings.Builder
	s := newScanner(source)
	// The last token that the scanner passed, which is the first to end after a reference starts.
	var last token
	// before are the two tokens that precede it, the nearer first.
	var before [2]token
	copied := 0
	for _, match := range settingReference.FindAllStringSubmatchIndex(source.Text, -1) {
		for int(last.end) <= match[0] {
			before = [2]token{last, before[0]}
			last = s.next()
		}
		if int(last.start) > match[0] {
			continue
		}
		key := source.Text[match[2]:match[3]]
		value, ok := setting(key)
		for _, scope := range [...]string{"hivevar:", "hiveconf:"} { // SET keeps these as part of the key
			if !ok {
				value, ok = setting(scope + key)
			}
		}
		if !ok {
			return source, At(last.origin, fault.New("SQL_CONF_NOT_FOUND",
				"${%s} names no setting; SET it, or SET spark.sql.variable.substitute=false to keep the text", excerpt(key)))
		}
		text.WriteString(source.Text[copied:match[0]] + value)
		isEmpty := strings.Trim(value, "/ ") == ""
		if isEmpty && isPath(source.Text, before, last) && isWholeName(text.String(), value, source.Text[match[1]:]) {
			return source, At(last.origin, fault.New("INVALID_EMPTY_LOCATION",
				"${%s} is empty, so the path would name another folder than was meant", excerpt(key)))
		}
		copied = match[1]
		if text.Len() > MaxBytes {
			break
		}
	}
	if copied > 0 {
		source.Text = text.String() + source.Text[copied:]
	}
	return source, nil
}

// isPath reports whether a token is a path, by the two before it.
func isPath(text string, before [2]token, t token) bool {
	if t.kind == tokenBackquoted {
		return before[0].is(".") // as in parquet.`path`
	}
	word := before[0]
	if word.is("=") {
		word = before[1]
	}
	if t.kind != tokenString {
		return false
	}
	return word.is("DIRECTORY", "LOCATION") || strings.EqualFold(strings.Trim(text[word.start:word.end], `'"`), "path")
}

// isWholeName reports whether a value, which ends the text so far, has only a slash or a quote on each side.
func isWholeName(soFar, value, rest string) bool {
	const bounds = "/'\"`"
	start := len(soFar) - len(value)
	return strings.ContainsAny(soFar[start-1:start], bounds) && rest != "" && strings.ContainsAny(rest[:1], bounds)
}
