package frame

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/io/output"
	"github.com/keel/keel/io/parquetio"
	"github.com/keel/keel/types"
)

// WriteOption configures a write. Of two that set the same thing, the later wins.
type WriteOption func(*writeOptions)

type writeOptions struct {
	mode   output.Mode
	format string
	// options are Spark's options of a writer, with keys in lower case.
	options map[string]string
	// splitBy makes the path a template.
	splitBy      []expr.Expr
	partitionBy  []string
	sortBy       []expr.SortKey
	buckets      *buckets
	recordLayout bool
}

func newWriteOptions(options []WriteOption) (o writeOptions) {
	for _, option := range options {
		option(&o)
	}
	return o
}

// Overwrite replaces all that the folder holds. With a path template, or with [PartitionBy] when
// spark.sql.sources.partitionOverwriteMode is dynamic, it replaces only the folders that get new files.
func Overwrite() WriteOption { return func(o *writeOptions) { o.mode = output.Overwrite } }

// OverwritePartitions replaces only the folders that get new files, as Spark's dynamic overwrite does.
func OverwritePartitions() WriteOption {
	return func(o *writeOptions) { o.mode = output.OverwriteLeaves }
}

// Append adds files to those that the folder holds.
func Append() WriteOption { return func(o *writeOptions) { o.mode = output.Append } }

// PartitionBy writes Hive folders, name=value, for the columns, and leaves those out of the files. Each folder gets
// one file, or more if that is full, however the frame is partitioned.
func PartitionBy(columns ...string) WriteOption {
	return func(o *writeOptions) { o.partitionBy = slices.Clone(columns) }
}

// SortBy sorts the rows of each folder, across its files in order of name. Its keys are as for [DataFrame.OrderBy].
func SortBy(keys ...any) WriteOption { return func(o *writeOptions) { o.sortBy = sortKeys(keys) } }

// Format names the format of the files. The default is "parquet".
func Format(name string) WriteOption { return func(o *writeOptions) { o.format = name } }

// Compression is "snappy", "zstd", "gzip" or "none". The default is the setting spark.sql.parquet.compression.codec.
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

// WriterOptions gives options by their names in SQL's OPTIONS clause. One that is unknown is a warning.
func WriterOptions(options map[string]string) WriteOption {
	return func(o *writeOptions) {
		if o.options == nil {
			o.options = map[string]string{}
		}
		for key, value := range options {
			o.options[strings.ToLower(key)] = value
		}
	}
}

// settingOfOption gives the setting that an option overrides for one write.
var settingOfOption = map[string]string{
	"maxbytesperfile":        "keel.files.maxBytesPerFile",
	"maxrecordsperfile":      "spark.sql.files.maxRecordsPerFile",
	"partitionoverwritemode": "spark.sql.sources.partitionOverwriteMode",
}

// request returns all of a request that does not depend on the plan.
func (o writeOptions) request(job *exec.Job) (request output.Request, err error) {
	if format := cmp.Or(o.format, "parquet"); !strings.EqualFold(format, "parquet") {
		return request, fault.Unsupported("writing the format %q", format)
	}
	config := job.Settings
	for _, key := range slices.Sorted(maps.Keys(o.options)) {
		switch value := o.options[key]; {
		case key == "compression":
			config.Compression = value
		case settingOfOption[key] != "":
			if err := config.Set(settingOfOption[key], value); err != nil {
				return request, err
			}
		default:
			job.Warn(fmt.Sprintf("the option %q has no effect on a write", key))
		}
	}
	request.Mode, request.MaxFileRows, request.MaxFileBytes = o.mode, config.MaxRecordsPerFile, config.MaxBytesPerFile
	if o.mode == output.Overwrite && (len(o.splitBy) > 0 || len(o.partitionBy) > 0 && config.DynamicOverwrite) {
		request.Mode = output.OverwriteLeaves
	}
	request.NewFormat = func(schema types.Schema) (output.Format, error) {
		return parquetio.NewWriter(schema, config.Compression)
	}
	return request, nil
}
