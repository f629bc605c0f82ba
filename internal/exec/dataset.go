package exec

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/types"
)

// Dataset is stored rows that a plan can scan, such as the files under a folder.
type Dataset interface {
	Schema() types.Schema
	// String names the data in a plan.
	String() string
	// Scan plans a reading. It may read metadata, and reads no rows.
	Scan(job *Job, request ScanRequest) (Scan, error)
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

// Scan is a planned reading of a dataset.
type Scan struct {
	// Source may be run more than once.
	Source Source
	// Partitions is the number of partitions, some of which may have no morsel, and Rule says how it came about.
	Partitions int
	Rule       string
	// Rows and Bytes estimate what Source gives. Bytes are those of the wanted columns in memory.
	Rows, Bytes int64
}

// Estimator is a [Dataset] that can estimate a scan for much less than it takes to plan one.
type Estimator interface {
	Estimate(job *Job, request ScanRequest) (rows, bytes int64, err error)
}

// Shipper is a source that can be sent to another process, as part of a stage.
type Shipper interface {
	// Ship returns the source as bytes, and the name of the [Receiver] that reads them.
	Ship() (receiver string, data []byte, err error)
}

// Receiver makes a source again from what its Ship returned.
type Receiver func(job *Job, data []byte) (Source, error)

// Profiler is a [Dataset] that can tell something of a column's values from metadata. A profile guides plans, and never
// gives answers.
type Profiler interface {
	// Profile describes the columns at the positions in the schema.
	Profile(job *Job, fields []int) []Profile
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
