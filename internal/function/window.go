package function

// The window operator computes these. They are listed here for the manual and SHOW FUNCTIONS.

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
