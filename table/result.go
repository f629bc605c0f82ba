package table

import "time"

// Result tells what a change did or, in a dry run, would do.
type Result struct {
	// Version is the one that the change made, or the current one if it made none.
	Version  int64 `json:"version"`
	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	Deleted  int64 `json:"deleted"`
	// Skipped is the changes that were no newer than what the table remembers of their keys.
	Skipped int64 `json:"skipped,omitempty"`
	// FilesTaken is the files of the feed that were new to the table.
	FilesTaken int `json:"files_taken,omitempty"`
	// FilesKept stay as they are. FilesRewritten leave the table, and FilesWritten take their place.
	FilesKept      int `json:"files_kept"`
	FilesRewritten int `json:"files_rewritten"`
	FilesWritten   int `json:"files_written"`
	// RowGroupsCopied went into the new files undecoded. In a dry run it and BytesWritten are 0, and FilesWritten is
	// an estimate.
	RowGroupsCopied int64 `json:"row_groups_copied"`
	BytesWritten    int64 `json:"bytes_written"`
	// A partition is named by its values, hidden ones included, such as "day=2024-05-01/region=east".
	PartitionsCreated []string `json:"partitions_created,omitempty"`
	PartitionsEmptied []string `json:"partitions_emptied,omitempty"`
	// Rewritten are the paths, within the table, that FilesRewritten counts. History does not keep them.
	Rewritten []string `json:"rewritten,omitempty"`
	// Replayed is set if the batch had been applied before. Version is then the one that it made.
	Replayed bool `json:"replayed,omitempty"`
}

// Commit is one version of a table, and the change that made it.
type Commit struct {
	Result
	Time time.Time `json:"time"`
	// Operation is "organize", "adopt", "merge", "insert", "overwrite", "update", "delete", "restore" or "rebuild", or
	// one that changes no row: "add columns", "change columns", "optimize", "checksum", "expire sequences" or "vacuum".
	Operation string `json:"operation"`
	BatchID   string `json:"batch_id,omitempty"`
	// Rows is the number that the table had in this version.
	Rows int64 `json:"rows"`
}

// Vacuumed tells what a vacuum freed.
type Vacuumed struct {
	// Oldest is the first version that is left.
	Oldest int64 `json:"oldest_version"`
	Files  int   `json:"files_deleted"`
	Bytes  int64 `json:"bytes_deleted"`
}
