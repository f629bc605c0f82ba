package fault

import (
	_ "embed"
	"strings"
)

// sqlStates has a class and its SQLSTATE on each line. tools/sql_states.py writes it.
//
//go:embed sql_states.txt
var sqlStates string

// SQLState returns the five characters that Spark gives the errors of a class, and nothing for a class of Keel's own.
func SQLState(class string) string {
	class, _, _ = strings.Cut(class, ".")
	for line := range strings.Lines(sqlStates) {
		if state, ok := strings.CutPrefix(line, class+" "); ok {
			return strings.TrimSpace(state)
		}
	}
	return ""
}
