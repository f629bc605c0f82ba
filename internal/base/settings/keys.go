package settings

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
)

// The keys that are fixed once an engine has started.
const (
	MemoryKey  = "keel.memory"
	ThreadsKey = "keel.threads"
)

// ClassUnknownKey is the error class of a key that Keel does not have.
const ClassUnknownKey = "SQL_CONF_NOT_FOUND"

const (
	// MaxPartitions is the most partitions that a frame may be asked to have, and that a shuffle can make.
	MaxPartitions = 1 << 20

	maxThreads  = 4096
	leastMemory = 1 << 20
)

// OverwriteModeKey says whether an overwrite replaces the partitions that get no rows.
const OverwriteModeKey = "spark.sql.sources.partitionOverwriteMode"

func (s *Settings) fields() map[string]field {
	fields := map[string]field{
		MemoryKey:           size(&s.MemoryLimit, leastMemory),
		ThreadsKey:          count(&s.Threads, 1, maxThreads),
		"keel.spill.folder": plainText(&s.SpillFolder),
		"keel.spill.limit":  size(&s.SpillLimit, 0),
		"keel.join.strategy": oneOf(&s.JoinStrategy, "auto", "broadcast", "shuffle-hash", "sort-merge", "salted",
			"iterative-broadcast", "broadcast-map-partitions"),
		"keel.merge.omittedIsNull": flag(&s.OmittedIsNull),
		"keel.csv.escapeFormulas":  flag(&s.EscapeFormulas),

		"spark.default.parallelism":         orAuto(&s.DefaultParallelism, 0, count(&s.DefaultParallelism, 1, MaxPartitions)),
		"spark.sql.shuffle.partitions":      count(&s.ShufflePartitions, 1, MaxPartitions),
		"spark.sql.files.maxPartitionBytes": size(&s.MaxPartitionBytes, 1),
		"spark.sql.files.openCostInBytes":   size(&s.OpenCostBytes, 0),
		"spark.sql.files.maxRecordsPerFile": count(&s.MaxRecordsPerFile, 0, math.MaxInt64),

		"spark.sql.autoBroadcastJoinThreshold":                        threshold(&s.BroadcastThreshold, -1),
		"spark.sql.adaptive.enabled":                                  flag(&s.Adaptive),
		"spark.sql.adaptive.coalescePartitions.enabled":               flag(&s.CoalescePartitions),
		"spark.sql.adaptive.advisoryPartitionSizeInBytes":             threshold(&s.AdvisoryPartitionBytes, 1),
		"spark.sql.adaptive.skewJoin.enabled":                         flag(&s.SkewJoin),
		"spark.sql.adaptive.skewJoin.skewedPartitionFactor":           factor(&s.SkewFactor),
		"spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes": threshold(&s.SkewThresholdBytes, 0),

		"keel.files.emptyPartitionIsNull":     flag(&s.EmptyPartitionIsNull),
		"keel.files.maxBytesPerFile":          size(&s.MaxBytesPerFile, 1),
		"spark.sql.parquet.compression.codec": oneOf(&s.Compression, "snappy", "zstd", "gzip", "uncompressed", "none"),
		OverwriteModeKey:                      noted(either(&s.DynamicOverwrite, "static", "dynamic"), &s.OverwriteModeIsSet),
		"spark.sql.warehouse.dir":             plainText(&s.Warehouse),
		"spark.sql.variable.substitute":       flag(&s.Substitute),
		"spark.sql.cteRecursionLevelLimit":    count(&s.RecursionRounds, -1, math.MaxInt32),

		"spark.sql.orc.compression.codec": oneOf(&s.ORCCompression, "zstd", "snappy", "zlib", "lz4", "uncompressed", "none"),

		"spark.sql.orc.mergeSchema":                     flag(&s.ORCMergeSchema),
		"orc.force.positional.evolution":                flag(&s.ORCByPosition),
		HadoopPrefix + "orc.force.positional.evolution": flag(&s.ORCByPosition),

		"spark.sql.avro.compression.codec": oneOf(&s.AvroCompression, "snappy", "deflate", "zstandard", "xz", "uncompressed"),

		"spark.sql.avro.datetimeRebaseModeInRead":  oneOf(&s.AvroRebaseMode, "corrected", "legacy", "exception"),
		"spark.sql.avro.datetimeRebaseModeInWrite": only("corrected"),

		"spark.sql.parquet.mergeSchema":              flag(&s.ParquetMergeSchema),
		"spark.sql.parquet.datetimeRebaseModeInRead": oneOf(&s.ParquetRebaseMode, "corrected", "legacy", "exception"),
		"spark.sql.parquet.int96RebaseModeInRead":    oneOf(&s.Int96RebaseMode, "corrected", "legacy", "exception"),

		DeltaRetentionCheckKey: flag(&s.DeltaRetentionCheck),
		DeltaAutoMergeKey:      flag(&s.DeltaAutoMerge),

		DefaultFSKey:               fileSystem(&s.DefaultFS),
		"spark.kerberos.principal": plainText(&s.KerberosPrincipal),
		"spark.kerberos.keytab":    plainText(&s.KerberosKeytab),

		"keel.cluster.taskMemory": size(&s.ClusterTaskMemory, 1<<20),
		"keel.cluster.binary":     plainText(&s.ClusterBinary),

		"keel.test.batchRows":       count(&s.BatchRows, 1, MostBatchRows),
		"keel.test.optimize":        flag(&s.Optimize),
		"keel.test.collideHashes":   flag(&s.CollideHashes),
		"keel.test.serializeStages": flag(&s.SerializeStages),
		"keel.test.textBytes":       size(&s.TextBytes, 0),
		"keel.test.poisonBatches":   flag(&s.PoisonBatches),
		"keel.test.forceSpill":      flag(&s.ForceSpill),
	}
	maps.Copy(fields, s.Semantics.fields())
	return fields
}

// lookUp ignores case and the space around the key.
func lookUp[V any](byKey map[string]V, key string) (found V, ok bool) {
	if found, ok = byKey[key]; ok {
		return found, true
	}
	for name, value := range byKey {
		if strings.EqualFold(name, strings.TrimSpace(key)) {
			return value, true
		}
	}
	return found, false
}

// currentName takes the word legacy out of the rebase modes of Spark 3.0 and 3.1.
func currentName(key string) string {
	if lower := strings.ToLower(key); strings.Contains(lower, "rebasemodein") {
		return strings.Replace(lower, sqlPrefix+"legacy.", sqlPrefix, 1)
	}
	return key
}

func (s *Settings) find(key string) (field, error) {
	fields := s.fields()
	maps.Copy(fields, fixedFields())
	if f, ok := lookUp(fields, currentName(key)); ok {
		return f, nil
	}
	nearest := spelling.Nearest(key, slices.Sorted(maps.Keys(fields)), 1)[0]
	class := ClassUnknownKey
	// Settings of other programs are let pass, but a misspelt one of Spark's would leave a default in force.
	if spelling.IsSlip(key, nearest) && !strings.HasPrefix(nearest, "keel.") {
		class = "INVALID_CONF_KEY"
	}
	return field{}, fault.New(class, "Keel has no setting %q; the nearest is %s", key, nearest)
}

// Set changes one setting. On an error it changes nothing.
func (s *Settings) Set(key, value string) error {
	if name, ok := hadoopProperty(key); ok {
		s.Hadoop = withProperty(s.Hadoop, name, strings.TrimSpace(value))
		return nil
	} else if name, ok := deltaSetting(key); ok {
		s.Delta = withProperty(s.Delta, name, strings.TrimSpace(value))
		return nil
	}
	f, err := s.find(key)
	if err != nil {
		return err
	}
	if err := f.set(strings.TrimSpace(value)); err != nil {
		return fault.New("INVALID_CONF_VALUE", "%s cannot be %q: it must be %w", key, value, err)
	}
	return nil
}

// Get returns one setting, as text that Set accepts.
func (s *Settings) Get(key string) (string, error) {
	if name, ok := hadoopProperty(key); ok && s.Hadoop[name] != "" {
		return s.Hadoop[name], nil
	} else if name, ok := deltaSetting(key); ok && s.Delta[name] != "" {
		return s.Delta[name], nil
	}
	f, err := s.find(key)
	if err != nil {
		return "", err
	}
	return f.get(), nil
}

// All returns every setting by its key.
func (s *Settings) All() map[string]string {
	all := map[string]string{}
	for key, f := range s.fields() {
		all[key] = f.get()
	}
	for name, value := range s.Hadoop {
		all[HadoopPrefix+name] = value
	}
	maps.Copy(all, s.Delta)
	return all
}
