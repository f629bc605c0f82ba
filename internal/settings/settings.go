// Package settings holds an engine's configuration, and reads it from keys and values as users type them.
package settings

import (
	"runtime"
	"time"

	"github.com/keel/keel/internal/memory"
	"github.com/keel/keel/internal/vector"
)

// Settings is plain data. A job works on its own copy.
type Settings struct {
	MemoryLimit int64
	Threads     int
	Zone        *time.Location

	// DefaultParallelism is 0 to follow Threads.
	DefaultParallelism int
	ShufflePartitions  int
	MaxPartitionBytes  int64
	OpenCostBytes      int64
	Adaptive           bool

	// Compression is the codec of Parquet files that are written.
	Compression string

	// The rest change how a query runs but never its result, which the tests exploit.
	BatchRows       int
	Optimize        bool
	CollideHashes   bool
	SerializeStages bool
}

// Default returns the settings of an engine that was given none.
func Default() Settings {
	return Settings{
		MemoryLimit:       memory.DefaultLimit(),
		Threads:           runtime.GOMAXPROCS(0),
		Zone:              time.UTC,
		ShufflePartitions: 200,
		MaxPartitionBytes: 128 << 20,
		OpenCostBytes:     4 << 20,
		Adaptive:          true,
		Compression:       "snappy",
		BatchRows:         vector.BatchRows,
		Optimize:          true,
	}
}

// Parallelism returns how many partitions data is cut into when nothing else decides.
func (s *Settings) Parallelism() int {
	if s.DefaultParallelism > 0 {
		return s.DefaultParallelism
	}
	return s.Threads
}
