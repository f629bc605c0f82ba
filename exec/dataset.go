package exec

import (
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/plan"
)

// Dataset is stored rows that a plan can scan, such as the files under a folder.
type Dataset interface {
	plan.Dataset
	// Scan plans a reading. It may read metadata, and reads no rows.
	Scan(job *Job, request plan.ScanRequest) (Scan, error)
}

// ScanOf plans a reading of the dataset that a plan names.
func ScanOf(job *Job, dataset plan.Dataset, request plan.ScanRequest) (Scan, error) {
	readable, ok := dataset.(Dataset)
	if !ok {
		return Scan{}, fault.Internal("the dataset %s cannot be scanned", dataset)
	}
	return readable.Scan(job, request)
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
	Estimate(job *Job, request plan.ScanRequest) (rows, bytes int64, err error)
}

// Pruner is a [Dataset] that may be too large to describe as a whole, such as a table with many partitions.
type Pruner interface {
	// Pruned returns what to ask in its place about the rows that pass the request's filters: their size, their profile
	// and their layout.
	Pruned(job *Job, request plan.ScanRequest) (plan.Dataset, error)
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
	Profile(job *Job, fields []int) []plan.Profile
}
