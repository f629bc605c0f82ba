package analyzer

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical"
)

// sessionFunctions tell of the session. Each is the catalog's variable system.<value>.
var sessionFunctions = map[string]string{
	"current_database": "current_database", "current_schema": "current_database", "current_catalog": "current_catalog",
	"current_user": "current_user", "session_user": "current_user", "user": "current_user",
}

func (a *analyzer) sessionFunction(call expr.Expr) expr.Expr {
	if len(call.Args) > 0 {
		a.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s takes no arguments", call.Name)
	}
	if variables, ok := a.catalog.(logical.VariableCatalog); ok {
		if value, ok := variables.Variable([]string{"system", sessionFunctions[call.Name]}); ok {
			return value
		}
	}
	a.fail("UNRESOLVED_ROUTINE", "%s has no value outside a session", call.Name)
	return expr.Expr{}
}
