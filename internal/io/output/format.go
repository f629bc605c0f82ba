// Package output writes a plan's rows as files in a folder, and commits them all or none.
//
// Workers encode rows into blocks, which are appended to files in a staging folder inside the target. One committer
// then moves the files into place.
package output

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
)

// Format writes rows of one schema. A file is its header, any blocks in any order, and its footer, so that all
// workers can encode for one file at once. A format is used by many goroutines.
type Format interface {
	// Extension ends the name of each file, such as ".snappy.parquet".
	Extension() string
	// Header returns the bytes that start a file.
	Header() []byte
	// NewEncoder returns an encoder for one worker, whose buffers belong to the scope.
	NewEncoder(scope *memory.Scope) Encoder
	// Footer returns the bytes that end a file, given the Index of each of its blocks in order.
	Footer(indexes []any) []byte
}

// LongFooter is a [Format] whose footer says so much of each block that it may outgrow memory. Such a footer is made in
// parts. The state is nil at first, and is then what Describe last returned.
type LongFooter interface {
	// Describe returns what the footer says of some more blocks.
	Describe(state any, indexes []any) (part []byte, newState any)
	// Enclose returns the bytes that go before and after all parts, which have the size.
	Enclose(state any, size int64) (before, after []byte)
}

// Encoder turns rows into blocks.
type Encoder interface {
	// Append adds rows to the block under way.
	Append(batch *vector.Batch) error
	// Size returns about how many bytes the block under way holds in memory.
	Size() int
	// Finish ends the block, and returns it with its Data taken from the scope.
	Finish(scope *memory.Scope) (Block, error)
}

// Block is encoded rows that can stand anywhere in a file, such as a Parquet row group.
type Block struct {
	Data []byte
	Rows int64
	// Index is what the footer needs to know of the block. It must not point into Data.
	Index any
	// IndexBytes is about the memory that Index takes, in a format that is a [LongFooter].
	IndexBytes int64
}
