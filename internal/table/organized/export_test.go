package organized

import "testing"

// Shrink makes shards and row groups small for a test, so that a few rows fill many.
func Shrink(t *testing.T, files int, rows int64) {
	oldFiles, oldRows := shardFiles, mostGroupRows
	shardFiles, mostGroupRows = files, rows
	t.Cleanup(func() { shardFiles, mostGroupRows = oldFiles, oldRows })
}
