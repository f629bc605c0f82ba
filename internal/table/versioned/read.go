package versioned

import (
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
)

const classOptions = "INVALID_OPTIONS"

// Read returns the rows that a read asks of a table as a whole, and nil if it is a read of plain files.
func Read(engine plans.Engine, job *exec.Job, read plan.Read) (plan.Node, error) {
	options := option.NewSet(read.Options)
	asOf := momentOf(options, "versionAsOf", "timestampAsOf", job.Settings.Zone)
	if err := options.Err(); err != nil {
		return nil, err
	}
	t, err := tableOf(engine, job, read)
	switch {
	case err != nil:
		return nil, err
	case t == nil && asOf != nil:
		return nil, fault.New(classOptions, "the options versionAsOf and timestampAsOf need a table that has versions, "+
			"which is read as a whole and with its own schema")
	case t == nil:
		return nil, nil
	}
	if t.Format() == Iceberg {
		asOf = icebergMoment(options, asOf)
	}
	readsChanges := options.Bool("readChangeFeed", false)
	start := momentOf(options, "startingVersion", "startingTimestamp", job.Settings.Zone)
	end := momentOf(options, "endingVersion", "endingTimestamp", job.Settings.Zone)
	if err := options.Finish(option.ReadingParquet); err != nil {
		return nil, err
	}
	for _, moment := range []*logical.Moment{asOf, start, end} {
		if moment == nil {
			continue
		}
		if *moment, err = logical.Numbered(t, *moment); err != nil {
			return nil, fault.New(classOptions, "an option names no version: %w", err)
		}
	}
	switch {
	case !readsChanges && (start != nil || end != nil):
		return nil, fault.New(classOptions, "a starting or an ending version or timestamp needs the option readChangeFeed")
	case readsChanges && (start == nil || asOf != nil):
		return nil, fault.New(classOptions, "the option readChangeFeed needs startingVersion or startingTimestamp, "+
			"and excludes versionAsOf and timestampAsOf")
	case readsChanges:
		return t.Changes(*start, end)
	case asOf != nil:
		return t.RowsAt(*asOf)
	}
	return t.Rows()
}

func tableOf(engine plans.Engine, job *exec.Job, read plan.Read) (Table, error) {
	isWhole := len(read.Paths) == 1 && read.Files == nil && !dataset.ChoosesFiles(read.Options) &&
		read.Options["schema"] == ""
	switch {
	case IsFormat(read.Format) && !isWhole:
		return nil, fault.New(classOptions, "%s is read as a whole, from one folder and with its own schema",
			Mark(read.Format))
	case IsFormat(read.Format):
		return At(engine, job, read.Format, read.Paths[0])
	case isWhole && (read.Format == "" || strings.EqualFold(read.Format, "parquet")):
		return Find(engine, job, read.Paths[0]), nil
	}
	return nil, nil
}

// momentOf returns nil if neither of two options is given.
func momentOf(options *option.Set, versionOption, timeOption string, zone *time.Location) *logical.Moment {
	version, byVersion := options.Lookup(versionOption)
	timestamp, byTime := options.Lookup(timeOption)
	switch {
	case byVersion && byTime:
		options.Fail(fault.New(classOptions, "the options %s and %s exclude each other", versionOption, timeOption))
	case byVersion && version == "":
		options.Refuse(versionOption, "the number of a version", version)
	case byVersion:
		if number, err := strconv.ParseInt(version, 10, 64); err == nil {
			return &logical.Moment{Version: number}
		}
		return &logical.Moment{Name: version}
	case byTime:
		if instant, ok := calendar.ParseTimestamp(timestamp, zone); ok {
			return new(logical.MomentAt(time.UnixMicro(instant)))
		}
		options.Refuse(timeOption, "a date or a time", timestamp)
	}
	return nil
}
