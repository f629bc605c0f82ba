package versioned

import (
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/table/delta"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
)

// Takes implements [Writable]. A write that names another format is one of plain files.
func (DeltaTable) Takes(to write.Target) bool {
	return strings.EqualFold(to.Format, Delta) || to.Format == "" && len(to.SplitBy) == 0
}

// Store implements [Writable]. It makes the table if there is none.
func (t DeltaTable) Store(rows plan.Node, to write.Target) (table.Result, error) {
	if len(to.SplitBy) > 0 || len(to.SortBy) > 0 || to.Buckets != nil || to.RecordLayout {
		return table.Result{}, fault.Unsupported("a path template, SortBy, BucketBy or RecordLayout for a Delta table. " +
			"It takes PartitionBy")
	}
	how, err := t.writeOptionsOf(to)
	if err != nil {
		return table.Result{}, err
	}
	if to.Mode == output.FailIfPresent {
		if exists, err := t.Exists(); err != nil {
			return table.Result{}, err
		} else if exists {
			return table.Result{}, fault.New("PATH_ALREADY_EXISTS", "%s is a Delta table already. To write there, "+
				"choose to overwrite or append (--overwrite, --append)", fault.HidePasswords(t.Location()))
		}
	}
	return t.Write(rows, how)
}

func (t DeltaTable) writeOptionsOf(to write.Target) (how delta.WriteOptions, err error) {
	options := option.NewSet(to.Options)
	how = delta.WriteOptions{
		Overwrite: to.Mode == output.Overwrite || to.Mode == output.OverwriteLeaves, PartitionBy: to.PartitionBy,
		MergeSchema:     options.Bool("mergeSchema", t.job.Settings.DeltaAutoMerge),
		OverwriteSchema: options.Bool("overwriteSchema", false) && to.Mode != output.FailIfPresent,
		Properties:      t.job.Settings.DeltaDefaults(),
		UserMetadata:    options.Text("userMetadata", ""),
		AppID:           options.Text("txnAppId", ""),
		AppVersion:      int64(options.Count("txnVersion", 0)),
	}
	how.Compression, _ = options.Lookup("compression", "parquet.compression")
	options.Bool("optimizeWrite", false) // which only tunes Spark
	if !options.Bool("dataChange", true) {
		options.Fail(fault.Unsupported("the option dataChange with the value false. OPTIMIZE rewrites files in that way"))
	}
	if _, hasVersion := options.Lookup("txnVersion"); hasVersion != (how.AppID != "") {
		options.Fail(fault.New(classOptions, "the options txnAppId and txnVersion go together"))
	}
	how.OnlyWrittenPartitions, err = replacesOnlyWritten(t.job, to)
	options.Fail(err)
	if text, ok := options.Lookup("replaceWhere"); ok {
		condition, err := t.engine.ParseExpr(text)
		options.Fail(err)
		_, isStated := to.Options["partitionoverwritemode"]
		if how.OnlyWrittenPartitions && (isStated || to.Mode == output.OverwriteLeaves) {
			options.Fail(fault.New(classOptions, "the option replaceWhere does not go with a dynamic overwrite"))
		}
		how.ReplaceWhere, how.OnlyWrittenPartitions = &condition, false // as in Spark, it outweighs the setting
	}
	return how, options.Finish(option.WritingParquet)
}
