package organized

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/io/storage"
)

// What a table keeps beside its data. No name in here ends in ".parquet", so that no glob takes it for data.
const (
	ownFolder      = "_keel"
	versionsFolder = ownFolder + "/versions"
	mapFolder      = ownFolder + "/map"
	batchesFolder  = ownFolder + "/batches"
	stagedFolder   = ownFolder + "/staged"
	retainedFolder = ownFolder + "/retained"
)

// folder is a table's folder, as one job sees it. Its methods read and write the table's records.
type folder struct {
	job *exec.Job
	dir folderops.Folder
}

func folderAt(job *exec.Job, store storage.Store, root string) folder {
	return folder{job: job, dir: folderops.At(job, store, root)}
}

// uncancelled returns the folder for work that must run to its end once it has begun.
func (f folder) uncancelled() folder {
	f.dir = f.dir.Uncancelled()
	return f
}
