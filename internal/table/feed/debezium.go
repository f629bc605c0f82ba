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
	if f.Options, err = debezium.ReadOptions(read.Options); err != nil {
		return Changes{}, err
	}
	f.Options.Renamed = target.Renamed
	if isRead {
		read.Options = without(read.Options, debezium.OptionNames...)
		f.Events, err = eventsInFiles(engine, read)
	} else {
		f.Events, err = eventsInColumn(engine, source)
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
	return Changes{Rows: plan.Alias{Input: f.Rows(survey), Columns: names}, Ordering: survey.Ordering}, nil
}

// eventsInFiles reads lines, whatever the files are called, unless they are of a format with columns.
func eventsInFiles(engine Engine, read plan.Read) (plan.Node, error) {
	if !slices.Contains([]string{"", "json", "jsonl", "text"}, strings.ToLower(read.Format)) {
		return eventsInColumn(engine, read)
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
	hasColumns := func(f storage.Entry) bool {
		return slices.Contains([]string{".parquet", ".orc", ".avro"}, path.Ext(f.Name))
	}
	if read.Format == "" && slices.ContainsFunc(files, hasColumns) {
		return eventsInColumn(engine, read)
	}
	lines, err := dataset.LibraryOf(engine.Job).Open(engine.Job,
		dataset.Spec{Format: "text", Files: files, Options: read.Options})
	if err != nil {
		return nil, err
	}
	return plan.Scan{Dataset: withNames(lines, files)}, nil
}

// eventsInColumn holds the events, since they are read twice and a frame may give other rows each time.
func eventsInColumn(engine Engine, source plan.Node) (plan.Node, error) {
	schema, err := engine.SchemaOf(source)
	if err != nil {
		return nil, err
	}
	at := spelling.IndexOfField(schema, "value")
	if at < 0 || schema[at].Type.Kind != types.KindString && schema[at].Type.Kind != types.KindBinary {
		return nil, fault.New(classInvalid, "Debezium's events are read from files of JSON lines, "+
			"or from a column `value` of text or bytes, and the feed has the columns %s", schema)
	}
	held, err := engine.Hold(selecting(source, named("value")))
	return selecting(held, named("value"), expr.Lit("the column `value`")), err
}
