// Package coerce holds Spark's rules for which types meet in which, and which convert to which.
//
// The two modes differ mostly in what a string does. In ANSI mode it becomes the number or date that it meets, and
// fails if it is none. With ANSI off the other value becomes a string, except in arithmetic and comparisons.
package coerce

import (
	"strings"

	"github.com/keel/keel/internal/base/settings"
)

// Rules are those of one mode.
type Rules struct{ ansiOff, caseSensitive bool }

// ANSI is for types that meet outside a user's query, whatever the session's mode.
var ANSI = Rules{}

// Under returns the rules that settings ask for.
func Under(s *settings.Semantics) Rules {
	return Rules{ansiOff: s.ANSIOff, caseSensitive: s.CaseSensitive}
}

func (r Rules) sameName(a, b string) bool {
	return a == b || !r.caseSensitive && strings.EqualFold(a, b)
}
