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
	records, isRecords := source.(Records)
	read, isRead := source.(plan.Read)
	if !isRecords {
		records.Node = source
		records.Options, read.Options = SplitOptions(read.Options)
	}
	if f.Options, err = debezium.ReadOptions(records.Options); err != nil {
		return Changes{}, err
	}
	e := &events{Engine: engine, batch: records.Batch}
	if e.avroSchemas, err = avroSchemas(records.Options); err != nil {
		return Changes{}, err
	}
	if isRead {
		f.Events, err = e.inFiles(read)
	} else {
		f.Events, err = e.inColumn(records.Node)
	}
	if err != nil || f.Events == nil {
		return Changes{}, err
	}
	f.Options.Renamed, f.Options.Batch = target.Renamed, e.batch
	survey, err := f.Survey(engine.Collect)
	if err == nil && e.keyed != nil && !f.Options.IgnoreTombstones {
		err = checkTombstones(engine, e.keyed, e.event, records)
	}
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

// events finds the JSON of Debezium's events in a source.
type events struct {
	Engine
	avroSchemas map[string]string
	// batch is that of [Records]. It is cleared if they prove to have no offsets.
	batch int64
	// keyed is set for records that have offsets and keys, and event is then the JSON of one.
	keyed plan.Node
	event expr.Expr
}

// inFiles reads lines, whatever the files are called, unless they are of a format with columns.
func (e *events) inFiles(read plan.Read) (plan.Node, error) {
	if !slices.Contains([]string{"", "json", "jsonl", "text"}, strings.ToLower(read.Format)) {
		return e.inColumn(read)
	}
	if read.Options["schema"]+read.Options["schemahints"] != "" {
		return nil, fault.New("INVALID_OPTIONS",
			"Debezium's events take neither schema nor schemaHints. The option semanticTypes says what their columns hold")
	}
	files, err := Files(e.Job, table.Debezium, read)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	read.Files, read.Options = files, without(read.Options, folderOptions...)
	hasColumns := func(f storage.Entry) bool {
		return slices.Contains([]string{".parquet", ".orc", ".avro"}, path.Ext(f.Name))
	}
	if read.Format == "" && slices.ContainsFunc(files, hasColumns) {
		return e.inColumn(read)
	}
	if len(e.avroSchemas) > 0 {
		return nil, errAvroInText
	}
	lines, err := dataset.LibraryOf(e.Job).Open(e.Job,
		dataset.Spec{Format: "text", Files: files, Options: read.Options})
	if err != nil {
		return nil, err
	}
	return plan.Scan{Dataset: withNames(lines, files)}, nil
}

var errAvroInText = fault.New("INVALID_OPTIONS", "the option avroSchema is for a column `value` of bytes")

// inColumn holds the events, since they are read twice and a frame may give other rows each time.
func (e *events) inColumn(source plan.Node) (plan.Node, error) {
	schema, err := e.SchemaOf(source)
	if err != nil {
		return nil, err
	}
	at := spelling.IndexOfField(schema, "value")
	if at < 0 || schema[at].Type.Kind != types.KindString && schema[at].Type.Kind != types.KindBinary {
		return nil, fault.New(classInvalid, "Debezium's events are read from files of JSON lines, "+
			"or from a column `value` of text or bytes, and the feed has the columns %s", schema)
	}
	value, place := named("value"), expr.Lit("the column `value`")
	var offsets []expr.Expr
	if e.batch > 0 && hasOffsets(schema) {
		partition, offset := named("partition"), named("offset")
		offsets = []expr.Expr{partition.Cast(types.Long).As("partition"), offset.Cast(types.Long).As("offset")}
		place = expr.Call("concat", expr.Lit("partition "), partition.Cast(types.String),
			expr.Lit(" at offset "), offset.Cast(types.String))
	} else {
		e.batch = 0
	}
	if len(e.avroSchemas) > 0 {
		if schema[at].Type.Kind != types.KindBinary {
			return nil, errAvroInText
		} else if value, err = avroEvents(value, place, e.avroSchemas); err != nil {
			return nil, err
		}
	}
	columns := append([]expr.Expr{named("value")}, offsets...)
	hasKeys := e.batch > 0 && spelling.IndexOfField(schema, "key") >= 0
	if hasKeys {
		columns = append(columns, named("key"))
	}
	held, err := e.Hold(selecting(source, columns...))
	if hasKeys {
		e.keyed, e.event = held, value
	}
	return selecting(held, append([]expr.Expr{value, place}, offsets...)...), err
}
