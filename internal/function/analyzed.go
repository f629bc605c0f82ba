package function

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/fault"
)

// analyzed makes the entry of a function that has no kernel, because the analyzer makes a step or a value of it.
func analyzed(doc string, synonyms ...string) Scalar {
	return define(doc, func(c Call) (Bound, error) { return Bound{}, fault.Unsupported("%s in this place", c.Name) }, synonyms...)
}

func contextScalars() []Scalar {
	return []Scalar{
		analyzed("input_file_name(): the URL of the file that the row was read from, or '' if there is none."),
		analyzed("grouping(key): 1 in the rows of a rollup, a cube or grouping sets that are not grouped by the key, and otherwise 0."),
		analyzed("grouping_id([key, ...]): the bits of grouping for all keys, the first highest."),
		analyzed("current_database(): the database in use.", "current_schema"),
		analyzed("current_catalog(): always spark_catalog."),
		analyzed("current_user(): the name of the user who runs the process.", "session_user", "user"),
		define("version(): the version of Spark whose answers Keel gives, and the word keel.", shorthand(0, expr.Lit("4.1.2 keel"))),
	}
}

func generatorEntries() []Scalar {
	return []Scalar{
		analyzed("explode(array or map): a row for each element, or each key and value."),
		analyzed("explode_outer(array or map): explode, with a row of nulls if there is nothing."),
		analyzed("posexplode(array or map): explode, after the position from 0."),
		analyzed("posexplode_outer(array or map): posexplode, with a row of nulls if there is nothing."),
		analyzed("inline(array): a row for each struct, with a column for each field."),
		analyzed("inline_outer(array): inline, with a row of nulls if there is nothing."),
		analyzed("stack(n, x, ...): the values, laid out in n rows."),
		analyzed("json_tuple(json, key, ...): one row, with the text of the object's member for each key."),
		analyzed("range([start, ]end[, step[, partitions]]): in FROM, a table of the bigints id from start up to end."),
	}
}

func windowEntries() []Scalar {
	return []Scalar{
		analyzed("row_number(): the row's position in its partition, from 1."),
		analyzed("rank(): the row number of the first row that ties with this one."),
		analyzed("dense_rank(): rank, with no gaps after ties."),
		analyzed("percent_rank(): (rank - 1) / (rows - 1)."),
		analyzed("cume_dist(): the share of the rows that come before this one or tie with it."),
		analyzed("ntile(n): which of n nearly equal groups the row is in, from 1."),
		analyzed("lag(x[, rows[, default]]): x so many rows earlier. It takes IGNORE NULLS."),
		analyzed("lead(x[, rows[, default]]): x so many rows later. It takes IGNORE NULLS."),
		analyzed("nth_value(x, n): x in row n of the frame. It takes IGNORE NULLS."),
	}
}
