package organized

import "testing"

// Shrink makes shards, row groups, ledgers' files and the steps of an optimize small for a test, so that a few rows
// fill many.
func Shrink(t *testing.T, files int, rows int64) {
	lower(t, &shardFiles, files)
	lower(t, &mostGroupRows, rows)
	lower(t, &ledgerFileRows, 2*rows)
	lower(t, &tinyRun, 2)
	lower(t, &stepFiles, int64(files))
}

func lower[T any](t *testing.T, limit *T, to T) {
	old := *limit
	*limit = to
	t.Cleanup(func() { *limit = old })
}
