package metastore

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/metastore/internal/wire"
)

// byHive returns a text table as Hive itself stores it, with none of Spark's parameters.
func byHive(name, location string, parameters map[string]string, columns ...string) wire.Struct {
	var fields []wire.Struct
	for _, column := range columns {
		name, kind, _ := strings.Cut(column, " ")
		fields = append(fields, wire.Struct{columnName: name, columnType: kind})
	}
	storage := wire.Struct{
		storageColumns: wire.ListOf(fields...), storageInputFormat: textInput, storageOutputFormat: textOutput,
		storageSerDe: wire.Struct{
			serDeLibrary: simpleSerDe, serDeParameters: wire.MapOf(map[string]string{"serialization.format": ","}),
		},
	}
	if location != "" {
		storage[storageLocation] = "file:" + location
	}
	return wire.Struct{
		tableName: name, tableType: externalTable, tableStorage: storage, tableParameters: wire.MapOf(parameters),
	}
}

func TestTablesWhoseFilesAreNotTheirRowsAreRefused(t *testing.T) {
	with := func(key, value string) wire.Struct { return byHive("t", "/t", map[string]string{key: value}, "a int") }
	for want, stored := range map[string]wire.Struct{
		"transactional":       with("TRANSACTIONAL", "True"),
		"Iceberg":             with("table_type", "ICEBERG"),
		"HBaseStorageHandler": with("storage_handler", "org.apache.hadoop.hive.hbase.HBaseStorageHandler"),
		"hudi":                with(providerKey, "hudi"),
		"damaged":             with(schemaKey, "{"),
		"Presto":              with("presto_view", "true").With(wire.Struct{tableType: virtualView}),
		"materialized":        with("", "").With(wire.Struct{tableType: materializedView}),
		"uniontype":           byHive("t", "/t", nil, "a uniontype<int,string>"),
		"collated": with(schemaKey, "").With(wire.Struct{tableParameters: wire.MapOf(map[string]string{
			providerKey: "parquet",
			schemaKey: `{"type": "struct", "fields": [{"name": "a", "type": "string", ` +
				`"metadata": {"__COLLATIONS": {"a": "icu.UNICODE_CI"}}}]}`,
		})}),
		"stored by": {},
	} {
		if got := decodeTable(stored).Refusal; !strings.Contains(got, want) {
			t.Errorf("the refusal is %q, want one with %q", got, want)
		}
	}
}

// The entry is what Spark 4.1 with Delta Lake 4.1 stored for a table with a partition column and properties.
func TestDeltaTablesAreEnteredAsSparkEntersThem(t *testing.T) {
	const noColumns = `{"type":"struct","fields":[]}`
	bySpark := wire.Struct{
		tableName: "t", tableType: externalTable,
		tableParameters: wire.MapOf(map[string]string{
			externalKey: "TRUE", commentKey: "c", schemaKey: noColumns, trackingKey: "catalog", providerKey: "delta",
		}),
		tableStorage: wire.Struct{
			storageColumns:     wire.ListOf(wire.Struct{columnName: "col", columnType: "array<string>"}),
			storageLocation:    "file:/warehouse/t-__PLACEHOLDER__",
			storageInputFormat: "org.apache.hadoop.mapred.SequenceFileInputFormat",
			storageSerDe: wire.Struct{
				serDeLibrary:    simpleSerDe,
				serDeParameters: wire.MapOf(map[string]string{"serialization.format": "1", "path": "file:/data/t"}),
			},
		},
	}
	got := decodeTable(bySpark)
	if got.Format != "delta" || got.Location != "/data/t" || !got.External || got.Refusal != "" || got.Columns != nil {
		t.Fatalf("got %+v", got)
	}
	got.Columns, got.Properties = []catalog.Column{{Name: "id", Type: "int"}}, map[string]string{"a": "b"}
	byKeel, err := encodeTable(got)
	if err != nil {
		t.Fatal(err)
	}
	parameters := byKeel.Properties(tableParameters)
	if fields, err := sparkFields(parameters); err != nil || fields == nil || len(fields) > 0 {
		t.Errorf("the schema has the fields %v: %v", fields, err)
	}
	wanted := bySpark.Properties(tableParameters)
	for _, all := range []map[string]string{parameters, wanted} {
		maps.DeleteFunc(all, func(key, _ string) bool { return strings.HasPrefix(key, schemaKey) })
	}
	if !maps.Equal(parameters, wanted) {
		t.Errorf("the parameters are %v, want %v", parameters, wanted)
	}
	for _, field := range []int16{storageColumns, storageInputFormat, storageSerDe} {
		got, want := byKeel.Struct(tableStorage)[field], bySpark.Struct(tableStorage)[field]
		if !reflect.DeepEqual(got, want) {
			t.Errorf("field %d of the storage is %v, want %v", field, got, want)
		}
	}
}

func TestHivesOwnTablesAndViews(t *testing.T) {
	address := os.Getenv("KEEL_TEST_HIVE4")
	if address == "" && os.Getenv("KEEL_REQUIRE_SERVERS") != "1" {
		t.Skip("KEEL_TEST_HIVE4 is not set: run the tests through .ci/with-servers")
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	m, database, folder := New(address), fmt.Sprint("h", time.Now().UnixNano()), t.TempDir()
	e, err := frame.NewEngine(frame.WithCatalog(m))
	check(err)
	defer e.Close()
	check(e.Exec(t.Context(), "CREATE DATABASE "+database+"; USE "+database))
	check(os.WriteFile(folder+"/000000_0", []byte("id,s\n1,7\x02x\n2,\\N\n"), 0o600))

	parameters := map[string]string{externalKey: "TRUE", "skip.header.line.count": "1", "numRows": "2", "totalSize": "16"}
	table := byHive("t", folder, parameters, "id int", "s struct<date:int,from:string>")
	// Hive names a result that has no alias by its position, which the text does not show.
	view := byHive("v", "", nil, "_c0 int", "date int").With(wire.Struct{
		tableType: virtualView, tableViewOriginalText: "select id * 2, s.`date` from t",
		tableViewExpandedText: "select `t`.`id` * 2, `t`.`s`.`date` from `" + database + "`.`t`",
	})
	for _, stored := range []wire.Struct{table, view} {
		_, err := m.call(t.Context(), createTable, stored.With(wire.Struct{tableDatabase: database}))
		check(err)
	}
	check(e.Exec(t.Context(), "ALTER TABLE t ADD COLUMNS (z int);"+
		"INSERT INTO t VALUES (3, named_struct('date', 8, 'from', 'y'), 0)"))
	var got strings.Builder
	check(e.SQL("SELECT * FROM v ORDER BY _c0").Print(t.Context(), &got, frame.PrintCSV))
	if want := "_c0,date\n2,7\n4,\n6,8\n"; got.String() != want {
		t.Errorf("got %q, want %q", got.String(), want)
	}
}
