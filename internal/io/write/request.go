package write

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/formats"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/types"
)

const (
	maxRowsOption  = "maxrecordsperfile"
	maxBytesOption = "maxbytesperfile"
)

// settingOfOption gives the setting that an option overrides for one write.
var settingOfOption = map[string]string{
	maxBytesOption:           "keel.files.maxBytesPerFile",
	maxRowsOption:            "spark.sql.files.maxRecordsPerFile",
	"partitionoverwritemode": settings.OverwriteModeKey,
}

// request returns all of a request that does not depend on the plan.
func (o Target) request(job *exec.Job) (output.Request, error) {
	format := cmp.Or(o.Format, "parquet")
	if err := formats.CheckWriter(format); err != nil {
		return output.Request{}, err
	}
	config, options := job.Settings, map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(o.Options)) {
		if settingOfOption[key] == "" {
			options[key] = o.Options[key]
		} else if err := config.Set(settingOfOption[key], o.Options[key]); err != nil {
			return output.Request{}, err
		}
	}
	options, err := dataset.LibraryOf(job).CompleteOptions(job, format, options)
	if err != nil {
		return output.Request{}, err
	}
	request := output.Request{
		Stores: dataset.LibraryOf(job).Stores, Mode: o.Mode, Format: strings.ToLower(format), Options: options,
		MaxFileRows: config.MaxRecordsPerFile, MaxFileBytes: config.MaxBytesPerFile,
		IsTable: o.IsTable, BeforeCommit: o.BeforeCommit,
		NewFormat: func(schema types.Schema) (output.Format, error) {
			return formats.NewWriter(job, format, options, schema)
		},
	}
	if o.Mode == output.Overwrite && (len(o.SplitBy) > 0 || len(o.PartitionBy) > 0 && config.DynamicOverwrite) {
		request.Mode = output.OverwriteLeaves
	}
	return request, nil
}
