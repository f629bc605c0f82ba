package logical

import "github.com/keel/keel/types"

// Measured is a dataset whose rows were counted, as by ANALYZE TABLE. The figures guide plans, and never give answers.
type Measured interface{ Statistics() Statistics }

// Statistics describes a dataset.
type Statistics struct {
	Rows int64
	// Columns are keyed by their positions in the schema. Any may be missing.
	Columns map[int]ColumnStatistics
}

// ColumnStatistics describes one column of a dataset.
type ColumnStatistics struct {
	Distinct, Nulls int64
	// Min and Max are null where they are not known.
	Min, Max types.Value
	// Heavy are the values that hold a large share of the rows, the commonest first.
	Heavy []HeavyValue
}

// HeavyValue is a value, and the number of rows that have it.
type HeavyValue struct {
	Value types.Value
	Rows  int64
}
