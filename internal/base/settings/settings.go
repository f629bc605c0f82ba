// Package settings holds an engine's configuration, and reads it from keys and values as users type them.
package settings

import (
	"math"
	"runtime"
	"time"

	"github.com/keel/keel/internal/base/memory"
)

// Unset is the value of a byte threshold that the user left alone, and that therefore follows the memory budget.
const Unset int64 = math.MinInt64

// MostBatchRows is the usual length of a batch: a few columns of it fit the first-level cache.
const MostBatchRows = 1024

// Settings is plain data. A job works on its own copy.
type Settings struct {
	Semantics

	MemoryLimit int64
	Threads     int

	// DefaultParallelism is 0 to follow Threads.
	DefaultParallelism int
	ShufflePartitions  int
	MaxPartitionBytes  int64
	OpenCostBytes      int64

	// JoinStrategy is "auto" or the name of a strategy. It applies to every equi-join that has no hint.
	JoinStrategy string
	// BroadcastThreshold is -1 to turn broadcasts off, or Unset.
	BroadcastThreshold int64

	Adaptive   bool
	SkewJoin   bool
	SkewFactor float64
	// SkewThresholdBytes and AdvisoryPartitionBytes may be Unset.
	SkewThresholdBytes     int64
	AdvisoryPartitionBytes int64
	CoalescePartitions     bool

	// RecursionRounds bounds WITH RECURSIVE, or is -1.
	RecursionRounds int

	// SpillFolder is empty for the system's temporary folder.
	SpillFolder string
	// SpillLimit is 0 for no cap but the disk.
	SpillLimit int64

	// Compression is the codec of Parquet files that are written.
	Compression string
	// ORCCompression and AvroCompression are the same for those formats.
	ORCCompression, AvroCompression string
	// ORCMergeSchema, ORCByPosition and AvroRebaseMode stand in for options that a reading lacks.
	ORCMergeSchema, ORCByPosition bool
	AvroRebaseMode                string
	// ParquetMergeSchema, ParquetRebaseMode and Int96RebaseMode do the same for Parquet.
	ParquetMergeSchema                 bool
	ParquetRebaseMode, Int96RebaseMode string
	// DynamicOverwrite makes a partitioned overwrite replace only the partitions that it writes.
	DynamicOverwrite bool
	// OverwriteModeIsSet says that the user chose DynamicOverwrite, whichever way.
	OverwriteModeIsSet bool
	// MaxRecordsPerFile is 0 for no limit.
	MaxRecordsPerFile int64
	MaxBytesPerFile   int64
	// EmptyPartitionIsNull lets the empty string share the Hive folder of null, as it does in Spark.
	EmptyPartitionIsNull bool
	// OmittedIsNull lets a merge set a column to null because its source's file or record leaves it out.
	OmittedIsNull bool
	// EscapeFormulas keeps a spreadsheet from running the strings of printed CSV.
	EscapeFormulas bool

	// DeltaRetentionCheck has VACUUM refuse a retention below the table's own.
	DeltaRetentionCheck bool
	// DeltaAutoMerge stands in for the option mergeSchema of a write to a Delta table.
	DeltaAutoMerge bool
	// Delta holds the other settings that bear on Delta tables, by their whole keys. It is shared as Hadoop is.
	Delta map[string]string

	// ClusterTaskMemory is the budget of each task on a cluster, and ClusterBinary the program that runs it, or empty.
	ClusterTaskMemory int64
	ClusterBinary     string

	// DefaultFS is the URL of the file system on which bare paths lie, or empty for the local one.
	DefaultFS string
	// Hadoop holds the other spark.hadoop.* settings, without that prefix. Copies share it, so only Set changes it.
	Hadoop map[string]string
	// KerberosKeytab is the path of the keytab of KerberosPrincipal, or empty for the ticket cache.
	KerberosPrincipal, KerberosKeytab string

	// Warehouse is the folder of the catalog and of managed tables.
	Warehouse string
	// Substitute makes ${key} in SQL text stand for a setting.
	Substitute bool

	// The rest change how a query runs but never its result, which the tests exploit.
	BatchRows       int
	Optimize        bool
	CollideHashes   bool
	SerializeStages bool
	ForceSpill      bool
	// PoisonBatches overwrites what was lent, once the borrower is done with it.
	PoisonBatches bool
	// TextBytes is the size of the blocks and the pieces in which text is read, or 0 for the usual ones.
	TextBytes int64
}

// Default returns the settings of an engine that was given none.
func Default() Settings {
	return Settings{
		MemoryLimit:            memory.DefaultLimit(),
		Threads:                runtime.GOMAXPROCS(0),
		Semantics:              Semantics{Zone: time.UTC},
		ShufflePartitions:      200,
		MaxPartitionBytes:      128 << 20,
		OpenCostBytes:          4 << 20,
		JoinStrategy:           "auto",
		BroadcastThreshold:     Unset,
		Adaptive:               true,
		SkewJoin:               true,
		SkewFactor:             5,
		SkewThresholdBytes:     Unset,
		AdvisoryPartitionBytes: Unset,
		CoalescePartitions:     true,
		RecursionRounds:        100,
		Compression:            "snappy",
		ORCCompression:         "zstd",
		AvroCompression:        "snappy",
		ORCMergeSchema:         true,
		AvroRebaseMode:         "corrected",
		ParquetMergeSchema:     true,
		ParquetRebaseMode:      "corrected",
		Int96RebaseMode:        "corrected",
		DeltaRetentionCheck:    true,
		MaxBytesPerFile:        512 << 20,
		ClusterTaskMemory:      1 << 30,
		Warehouse:              "keel-warehouse",
		Substitute:             true,
		BatchRows:              MostBatchRows,
		Optimize:               true,
	}
}

// Parallelism returns how many partitions data is cut into when nothing else decides.
func (s *Settings) Parallelism() int {
	if s.DefaultParallelism > 0 {
		return s.DefaultParallelism
	}
	return s.Threads
}
