package table

import "time"

// Vacuum says which files a vacuum deletes. The zero Vacuum goes by the table's own retention.
type Vacuum struct {
	// Retain keeps the versions that were replaced within this time. If nil, it is 7 days, or what a Delta table's
	// property delta.deletedFileRetentionDuration says.
	Retain *time.Duration
	// Force allows a Delta table a retention below its own, which can break readers and writers that are at work.
	Force bool
	// DryRun deletes nothing, and tells what would go. Only a Delta table has it.
	DryRun bool
	// List, if set, is given the path of each file that goes, or would go, within a Delta table.
	List func(path string)
}
