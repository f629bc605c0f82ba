package delta

import "testing"

// Shrink makes row groups and files small for a test, so that a few rows fill many.
func Shrink(t *testing.T, rows, bytes int64) {
	oldRows, oldBytes := groupRows, fileBytes
	groupRows, fileBytes = rows, bytes
	t.Cleanup(func() { groupRows, fileBytes = oldRows, oldBytes })
}
