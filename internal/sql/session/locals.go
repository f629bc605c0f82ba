package session

import (
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/sql/parser"
)

// locals is the variables of a block, or of a row of FOR. Only the goroutine that runs the script changes them.
type locals struct {
	label     string
	variables map[string]variable
	outer     *locals
}

func newLocals(label string, outer *locals) *locals {
	return &locals{label: label, variables: map[string]variable{}, outer: outer}
}

func (l *locals) declare(name string, v variable) error {
	key := strings.ToLower(name)
	if _, exists := l.variables[key]; exists {
		return fault.New("VARIABLE_ALREADY_EXISTS", "two variables of one block or row are named %s", parser.QuoteName(name))
	}
	l.variables[key] = v
	return nil
}

// owner returns the innermost locals that have a variable, whose name a label may qualify, or nil.
func (l *locals) owner(name []string) *locals {
	key := strings.ToLower(name[len(name)-1])
	for ; l != nil && len(name) <= 2; l = l.outer {
		if _, exists := l.variables[key]; exists && (len(name) == 1 || l.label != "" && strings.EqualFold(name[0], l.label)) {
			return l
		}
	}
	return nil
}
