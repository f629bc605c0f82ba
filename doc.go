// Package keel is the root of a columnar dataframe engine with Spark's semantics, in pure Go. It exports nothing.
//
// A program imports [github.com/keel/keel/frame] for the engine and its frames, and
// [github.com/keel/keel/expr] for expressions. The other packages each serve one need:
//
//   - types: data types and schemas
//   - partitioner: which partition a row goes to
//   - table: the layouts, feeds and results of organized tables
//   - extend, plan and keeltest: your own functions, operators and rules, and their tests
//   - exec/custom, and the rest of exec: operators over the engine's own batches
//   - io/s3store and io/storage: S3, and any other store
//   - cluster: running on Spark's executors
//   - eventlog and monitor: what jobs did, and a report of it
//   - sqldriver: a driver for database/sql
//
// A program that uses what the manual, the packages' examples and the folder examples show keeps working from release
// to release, or CHANGELOG.md gives its upgrade step. Any other exported name may change.
package keel
