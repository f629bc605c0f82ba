// Package lazy keeps work out of a program's start.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern when it is first needed. Those with Unicode classes or counted repeats are slow to compile.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
