package frame

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/annotation"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/io/arrowio"
	"github.com/keel/keel/internal/io/csvio"
	"github.com/keel/keel/internal/io/jsonio"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/parquetio"
	"github.com/keel/keel/internal/io/textio"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/settings"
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
	isTable      bool
	beforeCommit func(output.Manifest) error
}

func newWriteOptions(options []WriteOption) (o writeOptions) {
	for _, apply := range options {
		apply(&o)
	}
	return o
}

// Overwrite replaces the rows that the folder holds, and refuses a folder that holds anything else. With a path template, or with [PartitionBy] when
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

// Format names the format of the files: "parquet", which is the default, "csv", "json", "text", "hivetext" or "arrow".
func Format(name string) WriteOption { return func(o *writeOptions) { o.format = name } }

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
	"partitionoverwritemode": settings.OverwriteModeKey,
}

// request returns all of a request that does not depend on the plan.
func (o writeOptions) request(job *exec.Job) (request output.Request, err error) {
	if request.Format = strings.ToLower(cmp.Or(o.format, "parquet")); writers[request.Format] == nil {
		return request, fault.Unsupported("writing the format %q. It writes %s", o.format, list.Join(slices.Sorted(maps.Keys(writers))))
	}
	config, options := job.Settings, map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(o.options)) {
		if settingOfOption[key] == "" {
			options[key] = o.options[key]
		} else if err := config.Set(settingOfOption[key], o.options[key]); err != nil {
			return request, err
		}
	}
	request.Mode, request.MaxFileRows, request.MaxFileBytes = o.mode, config.MaxRecordsPerFile, config.MaxBytesPerFile
	if o.mode == output.Overwrite && (len(o.splitBy) > 0 || len(o.partitionBy) > 0 && config.DynamicOverwrite) {
		request.Mode = output.OverwriteLeaves
	}
	request.Options, request.IsTable, request.BeforeCommit = options, o.isTable, o.beforeCommit
	request.NewFormat = func(schema types.Schema) (output.Format, error) {
		return newFormat(job, request.Format, options, schema)
	}
	return request, nil
}

func newFormat(job *exec.Job, name string, options map[string]string, schema types.Schema) (output.Format, error) {
	return writers[name](job, schema, options)
}

// writers has the formats that can be written, by name. Each takes its own options, with keys in lower case.
var writers = map[string]func(*exec.Job, types.Schema, map[string]string) (output.Format, error){
	"parquet": newParquetWriter, "csv": csvio.NewWriter, "json": jsonio.NewWriter, "jsonl": jsonio.NewWriter,
	"text": textio.NewLinesWriter, "hivetext": textio.NewHiveWriter, "arrow": arrowio.NewWriter,
}

func newParquetWriter(job *exec.Job, schema types.Schema, options map[string]string) (output.Format, error) {
	set := option.NewSet(options)
	codec, _ := set.Lookup("compression", "parquet.compression")
	annotations, err := annotation.FromOption(set.Text(annotation.Option, ""))
	set.Fail(err)
	if err := set.Finish(option.WritingParquet); err != nil {
		return nil, err
	}
	return parquetio.NewWriter(schema, annotations, cmp.Or(codec, job.Settings.Compression))
}
