package table

import (
	"fmt"

	"github.com/keel/keel/expr"
)

// Check narrows a verification. The zero Check takes the whole table.
type Check struct {
	// Where chooses partitions, by a condition that reads only partition columns, hidden ones included.
	Where *expr.Expr
	// LastMerge chooses the partitions that the last change of rows touched.
	LastMerge bool
	// Columns are those that are compared with a source. The default is all.
	Columns []string
}

// Report is the outcome of a verification. The table is sound if it has no Problems.
type Report struct {
	Version int64 `json:"version"`
	// Files and Rows are those that were checked.
	Files    int       `json:"files"`
	Rows     int64     `json:"rows"`
	Problems []Problem `json:"problems"`
}

// Problem is one thing that is wrong with a table.
type Problem struct {
	// Kind is "damaged", "missing" or "unknown" for a file, and "differs" for a partition that is not as in the source.
	Kind string `json:"kind"`
	// Where is the path of the file within the table, or the name of the partition.
	Where  string `json:"where"`
	Detail string `json:"detail"`
}

func (p Problem) String() string { return fmt.Sprintf("%s: %s: %s", p.Kind, p.Where, p.Detail) }
