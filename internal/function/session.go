package function

import (
	"github.com/keel/keel/expr"
)

func contextScalars() []Scalar {
	return []Scalar{
		analyzed("input_file_name(): the URL of the file that the row was read from, or '' if there is none."),
		analyzed("grouping(key): 1 in the rows of a rollup, a cube or grouping sets that are not grouped by the key, " +
			"and otherwise 0."),
		analyzed("grouping_id([key, ...]): the bits of grouping for all keys, the first highest."),
		analyzed("current_database(): the database in use.", "current_schema"),
		analyzed("current_catalog(): always spark_catalog."),
		analyzed("current_user(): the name of the user who runs the process.", "session_user", "user"),
		define("version(): the version of Spark whose answers Keel gives, and the word keel.",
			shorthand(0, expr.Lit("4.1.2 keel"))),
	}
}
