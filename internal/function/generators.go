package function

// The analyzer turns each of these into a step of the plan. They are listed here for the manual and SHOW FUNCTIONS.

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
		analyzed("variant_explode(variant): a row of pos, key and value for each item of an object or an array."),
		analyzed("variant_explode_outer(variant): variant_explode, with a row of nulls if there is nothing."),
		analyzed("range([start, ]end[, step[, partitions]]): in FROM, a table of the bigints id from start up to end."),
	}
}
