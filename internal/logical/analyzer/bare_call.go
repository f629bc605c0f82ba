package analyzer

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
)

// bareFunctions are called without brackets, where no column has their name.
var bareFunctions = []string{
	"current_date", "current_time", "current_timestamp", "current_user", "session_user", "user",
}

// bareCall returns the call that a name stands for, if it does.
func (a *analyzer) bareCall(path []string, s *scope) (_ expr.Expr, ok bool) {
	if len(path) != 1 || !slices.Contains(bareFunctions, strings.ToLower(path[0])) {
		return expr.Expr{}, false
	}
	_, _, isColumn := a.find(path, s, a.outer)
	return expr.Call(strings.ToLower(path[0])), !isColumn
}
