package session

import (
	"errors"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/sql/parser"
)

// unhandledClasses are failures that Spark would not have met, or that leave work to be finished. A handler would let
// the script pass for one that had run as it does there.
var unhandledClasses = []string{"UNSUPPORTED_FEATURE", "INTERNAL_ERROR", "COMMIT_INTERRUPTED"}

// handlerFor returns the handler that names an error most closely, or nil.
func handlerFor(err error, handlers []parser.Handler) *parser.Handler {
	mistake, ok := errors.AsType[*fault.Error](err)
	if !ok || slices.Contains(unhandledClasses, mistake.Class) {
		return nil
	}
	class, _, _ := strings.Cut(mistake.Class, ".")
	state, kind := fault.SQLState(class), "SQLEXCEPTION"
	if strings.HasPrefix(state, "02") {
		kind = "NOT FOUND"
	}
	for _, trigger := range []parser.Trigger{{Class: mistake.Class}, {Class: class}, {State: state}, {Kind: kind}} {
		for i, handler := range handlers {
			if slices.Contains(handler.Triggers, trigger) {
				return &handlers[i]
			}
		}
	}
	return nil
}
