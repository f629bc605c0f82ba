package arrowio

import "github.com/keel/keel/exec"

// SliceAllBatches makes every record batch large, until restore is called.
func SliceAllBatches() (restore func()) {
	usual := batchRoom
	batchRoom = func(*exec.Job) int64 { return -1 }
	return func() { batchRoom = usual }
}
