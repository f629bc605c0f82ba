package feed

import (
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/logical/lineage"
	"github.com/keel/keel/internal/table/feed/debezium"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

func readDebezium(engine Engine, source plan.Node, target Target) (_ Changes, err error) {
	f := debezium.Feed{Schema: target.Schema, Key: target.Key, Widens: target.Widens}
	read, isRead := source.(plan.Read)
	records, isRecords := source.(Records)
	if !isRecords {
		records.Node = source
		records.Options, read.Options = SplitOptions(read.Options)
	}
	if f.Options, err = debezium.ReadOptions(records.Options); err != nil {
		return Changes{}, err
	}
	f.Options.Renamed, f.Options.Batch = target.Renamed, records.Batch
	if isRead {
		f.Events, err = eventsInFiles(engine, read, &f.Options)
	} else {
		f.Events, err = eventsInColumn(engine, records.Node, &f.Options)
	}
	if err != nil || f.Events == nil {
		return Changes{}, err
	}
	survey, err := f.Survey(engine.Collect)
	if err != nil || survey.Ordering == "" {
		return Changes{}, err
	}
	names := append(survey.Columns.Names(), OpColumn, SequenceColumn)
	if survey.Omits {
		names = append(names, lineage.OmittedColumn, UnchangedColumn)
	}
	changes := Changes{Rows: plan.Alias{Input: f.Rows(survey), Columns: names}, Ordering: survey.Ordering}
	if survey.IsByOffsets() {
		err = checkOffsetOrder(engine, changes.Rows, target.Key)
	}
	return changes, err
}

// eventsInFiles reads lines, whatever the files are called, unless they are of a format with columns.
func eventsInFiles(engine Engine, read plan.Read, options *debezium.Options) (plan.Node, error) {
	if !slices.Contains([]string{"", "json", "jsonl", "text"}, strings.ToLower(read.Format)) {
		return eventsInColumn(engine, read, options)
	}
	if read.Options["schema"]+read.Options["schemahints"] != "" {
		return nil, fault.New("INVALID_OPTIONS",
			"Debezium's events take neither schema nor schemaHints. The option semanticTypes says what their columns hold")
	}
	files, err := Files(engine.Job, table.Debezium, read)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	read.Files, read.Options = files, without(read.Options, folderOptions...)
	isParquet := func(f storage.Entry) bool { return path.Ext(f.Name) == ".parquet" }
	if read.Format == "" && slices.ContainsFunc(files, isParquet) {
		return eventsInColumn(engine, read, options)
	}
	lines, err := dataset.LibraryOf(engine.Job).Open(engine.Job,
		dataset.Spec{Format: "text", Files: files, Options: read.Options})
	if err != nil {
		return nil, err
	}
	return plan.Scan{Dataset: withNames(lines, files)}, nil
}

// eventsInColumn holds the events, since they are read twice and a frame may give other rows each time. It takes
// the batch out of the options if the events have no offsets.
func eventsInColumn(engine Engine, source plan.Node, options *debezium.Options) (plan.Node, error) {
	schema, err := engine.SchemaOf(source)
	if err != nil {
		return nil, err
	}
	at := spelling.IndexOfField(schema, "value")
	if at < 0 || schema[at].Type.Kind != types.KindString && schema[at].Type.Kind != types.KindBinary {
		return nil, fault.New(classInvalid, "Debezium's events are read from files of JSON lines, "+
			"or from a column `value` of text or bytes, and the feed has the columns %s", schema)
	}
	place, offsets := expr.Lit("the column `value`"), []expr.Expr{}
	if options.Batch > 0 && hasOffsets(schema) {
		partition, offset := named("partition"), named("offset")
		offsets = []expr.Expr{partition.Cast(types.Long).As("partition"), offset.Cast(types.Long).As("offset")}
		place = expr.Call("concat", expr.Lit("partition "), partition.Cast(types.String),
			expr.Lit(", at offset "), offset.Cast(types.String))
	} else {
		options.Batch = 0
	}
	held, err := engine.Hold(selecting(source, append(offsets, named("value"))...))
	return selecting(held, append([]expr.Expr{named("value"), place}, offsets...)...), err
}
