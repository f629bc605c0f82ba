package plan

import (
	"fmt"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// Dataset is stored rows that a plan can scan, such as the files under a folder.
type Dataset interface {
	Schema() types.Schema
	// String names the data in a plan.
	String() string
}

// ScanRequest says what is wanted of a dataset.
type ScanRequest struct {
	// Columns are those of each batch, and Fields gives the position of each in the dataset's schema.
	Columns []expr.Column
	Fields  []int
	// Filters let the source skip rows for which one of them is not true. It need not: the plan checks them again.
	// They read only Columns, and cannot fail.
	Filters []expr.Expr
	// Exact has the positions in the dataset's schema of the columns that will be stored. A value that their types
	// cannot hold is an error, where a query would have it rounded.
	Exact []int
}

// Scan reads columns of a dataset. Analysis asks for all of them, and the optimizer narrows the request.
// A rule may read its Columns and Filters. The rest is the engine's own.
type Scan struct {
	Dataset Dataset
	ScanRequest
	// Estimate is set by the optimizer, where a join above has a use for it.
	Estimate *ScanEstimate
}

// ScanEstimate is what a dataset's metadata says of a [Scan].
type ScanEstimate struct {
	// Rows and Bytes are those of the wanted columns of all rows. Unskipped are the rows that the filters do not skip.
	Rows, Bytes, Unskipped int64
	Profiles               map[expr.ID]Profile
}

// Inputs implements [Node].
func (Scan) Inputs() []Node { return nil }

// WithInputs implements [Node].
func (s Scan) WithInputs(...Node) Node { return s }

// Output implements [Node].
func (s Scan) Output() []expr.Column { return s.Columns }

func (s Scan) String() string {
	return fmt.Sprintf("Scan %s [%s]%s", s.Dataset, list.Join(s.Columns), list.Labelled("skipping by", s.Filters))
}

// Profile describes the values of a column. The zero Profile says nothing.
type Profile struct {
	// Distinct is about how many values there are, or 0.
	Distinct float64
	// Least and Most are near the extremes, if HasRange is set. A date is days, a timestamp microseconds, and a decimal
	// its unscaled digits.
	Least, Most float64
	HasRange    bool
}
