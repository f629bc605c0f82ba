// Package keel is the root of a columnar dataframe engine with Spark's semantics, in pure Go. It exports nothing.
//
// A program imports [github.com/keel/keel/frame] for the engine and its frames, and
// [github.com/keel/keel/expr] for expressions. It may also need [github.com/keel/keel/types] to cast,
// and [github.com/keel/keel/partitioner] to decide which partition a row goes to.
package keel
