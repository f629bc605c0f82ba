// Package bench holds benchmarks of whole queries, through the public API, over seeded data that they generate as
// Parquet. Each checks its answer against plain Go. It exports nothing.
//
//	go test ./bench -run '^$' -bench . -rows 10000000
package bench
