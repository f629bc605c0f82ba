package frame

import (
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/write"
)

// WriteOption configures a write. Of two that set the same thing, the later wins.
type WriteOption func(*write.Target)

func newTarget(path string, options []WriteOption) write.Target {
	to := write.Target{Path: path}
	for _, apply := range options {
		apply(&to)
	}
	return to
}

// Overwrite replaces the rows that the folder holds, and refuses a folder that holds anything else. With a path
// template, or with [PartitionBy] when spark.sql.sources.partitionOverwriteMode is dynamic, it replaces only the
// folders that get new files. In a database, it replaces the rows of the table.
func Overwrite() WriteOption { return func(o *write.Target) { o.Mode = output.Overwrite } }

// OverwritePartitions replaces only the folders that get new files, as Spark's dynamic overwrite does.
func OverwritePartitions() WriteOption {
	return func(o *write.Target) { o.Mode = output.OverwriteLeaves }
}

// Append adds files to those that the folder holds, or rows to the table of a database.
func Append() WriteOption { return func(o *write.Target) { o.Mode = output.Append } }

// PartitionBy writes Hive folders, name=value, for the columns, and leaves those out of the files. Each folder gets
// one file, or more if that is full, however the frame is partitioned.
func PartitionBy(columns ...string) WriteOption {
	return func(o *write.Target) { o.PartitionBy = slices.Clone(columns) }
}

// SortBy sorts the rows of each folder, across its files in order of name. Its keys are as for [DataFrame.OrderBy].
func SortBy(keys ...any) WriteOption { return func(o *write.Target) { o.SortBy = sortKeys(keys) } }

// Format names the format of the files: "parquet", which is the default, "orc", "avro", "csv", "json", "text",
// "hivetext" or "arrow". With "delta" the folder is a Delta table, as it stays if no format is named.
func Format(name string) WriteOption { return func(o *write.Target) { o.Format = name } }

// Compression is "snappy", "zstd", "gzip" or "none" for Parquet, whose default is the setting
// spark.sql.parquet.compression.codec. Text formats take "gzip" and "zstd", and Arrow "lz4" and "zstd".
func Compression(codec string) WriteOption { return writerOption("compression", codec) }

// MaxRowsPerFile starts another file after n rows. The default is the setting spark.sql.files.maxRecordsPerFile, and 0
// is no limit.
func MaxRowsPerFile(n int64) WriteOption {
	return writerOption("maxRecordsPerFile", strconv.FormatInt(n, 10))
}

// MaxBytesPerFile starts another file before one has n bytes. The default is the setting keel.files.maxBytesPerFile.
func MaxBytesPerFile(n int64) WriteOption {
	return writerOption("maxBytesPerFile", strconv.FormatInt(n, 10))
}

func writerOption(key, value string) WriteOption { return WriterOptions(map[string]string{key: value}) }

// WriterOptions gives options by their names in SQL's OPTIONS clause. One that is unknown is refused.
func WriterOptions(options map[string]string) WriteOption {
	return func(o *write.Target) {
		if o.Options == nil {
			o.Options = map[string]string{}
		}
		for key, value := range options {
			o.Options[strings.ToLower(key)] = value
		}
	}
}

// BucketBy shares the rows of each folder among files for n buckets, by Spark's hash of the columns, and records that
// in a side file. Two datasets with as many buckets, of keys of the same types, join bucket by bucket with no exchange.
// [SortBy] then sorts each bucket.
func BucketBy(n int, columns ...string) WriteOption {
	return func(o *write.Target) { o.Buckets = &write.Buckets{Count: n, Columns: slices.Clone(columns)} }
}

// RecordLayout records in a side file how the keys of [PartitionBy] or [DataFrame.SplitBy] were computed from the
// stored columns, as id % 4 is. Two datasets with the same expression then join folder by folder on those columns,
// with no exchange.
func RecordLayout() WriteOption { return func(o *write.Target) { o.RecordLayout = true } }
