package metastore

import (
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/metastore/internal/wire"
)

// classes are how Hive names a format.
type classes struct{ serDe, input, output string }

const (
	hiveText    = "hivetext"
	hiveIO      = "org.apache.hadoop.hive.ql.io."
	simpleSerDe = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"
	textInput   = "org.apache.hadoop.mapred.TextInputFormat"
	textOutput  = hiveIO + "HiveIgnoreKeyTextOutputFormat"
)

var hiveFormats = map[string]classes{
	"parquet": {
		hiveIO + "parquet.serde.ParquetHiveSerDe",
		hiveIO + "parquet.MapredParquetInputFormat", hiveIO + "parquet.MapredParquetOutputFormat",
	},
	"orc": {hiveIO + "orc.OrcSerde", hiveIO + "orc.OrcInputFormat", hiveIO + "orc.OrcOutputFormat"},
	"avro": {
		"org.apache.hadoop.hive.serde2.avro.AvroSerDe",
		hiveIO + "avro.AvroContainerInputFormat", hiveIO + "avro.AvroContainerOutputFormat",
	},
	hiveText: {simpleSerDe, textInput, textOutput},
	"json":   {"org.apache.hive.hcatalog.data.JsonSerDe", textInput, textOutput},
}

// decoy is what Spark shows Hive of a view, or of a table that Hive could not read.
var decoy = classes{
	simpleSerDe, "org.apache.hadoop.mapred.SequenceFileInputFormat", hiveIO + "HiveSequenceFileOutputFormat",
}

// sameSerDe has the later names of classes.
var sameSerDe = map[string]string{"org.apache.hadoop.hive.serde2.JsonSerDe": hiveFormats["json"].serDe}

// hiveFormatOf returns the format of a Hive table or partition, or else a refusal.
func hiveFormatOf(storage wire.Struct) (format, refusal string) {
	serDe, input := storage.Struct(storageSerDe).Text(serDeLibrary), storage.Text(storageInputFormat)
	for format, known := range hiveFormats {
		if (serDe == known.serDe || sameSerDe[serDe] == known.serDe) && input == known.input {
			return format, ""
		}
	}
	return "hive", "stored by " + serDe + " and " + input
}

// optionOfProperty has the options that go by other names in Hive.
var optionOfProperty = map[string]map[string]string{
	"avro":    {"avro.schema.literal": "avroschema", "avro.schema.url": "avroschemaurl"},
	"json":    {"skip.header.line.count": "skip.header.line.count", "timestamp.formats": "timestamp.formats"},
	"orc":     {"orc.force.positional.evolution": "orc.force.positional.evolution"},
	"parquet": {"parquet.column.index.access": "parquet.column.index.access"},
}

var csvOptions = strings.Fields("delimiter escapechar header nullvalue quotechar sep separatorchar skiprows")

// hiveOptionsOf returns what Hive's SerDe makes of its parameters, and of the table's, which count for more.
func hiveOptionsOf(format string, storage wire.Struct, tableParameters map[string]string) map[string]string {
	all := storage.Struct(storageSerDe).Properties(serDeParameters)
	maps.Copy(all, tableParameters)
	options := parser.SerDeProperties(format, all)
	maps.DeleteFunc(options, func(key, _ string) bool { return !option.IsKnown(key) })
	for key, value := range sparkOptionsOf(format, storage) {
		// Keel's and Spark's options have no dot. Hive ignores those of CSV.
		if !strings.Contains(key, ".") && !slices.Contains(csvOptions, key) {
			options[key] = value
		}
	}
	for key, value := range all {
		if name := optionOfProperty[format][key]; name != "" {
			options[name] = value
		} else if format == hiveText && strings.HasPrefix(key, "hive.serialization.") && option.IsKnown(key) {
			options[key] = value
		}
	}
	return options
}

// sparkOptionsOf returns the options of a table that was made with USING, without those that Spark ignores too.
func sparkOptionsOf(format string, storage wire.Struct) map[string]string {
	options := map[string]string{}
	for key, value := range storage.Struct(storageSerDe).Properties(serDeParameters) {
		key = strings.ToLower(key)
		if key != pathParameter && key != "serialization.format" && (option.IsKnown(key) || format == "organized") {
			options[key] = value
		}
	}
	return options
}

// defaultsOf returns the options that Hive and Spark assume of a table, where Keel would guess or assume others.
func defaultsOf(t *catalog.Table) map[string]string {
	defaults := map[string]string{}
	switch {
	case t.Format == "csv":
		defaults = map[string]string{
			"sep": ",", "header": "false", "escape": `\`, "skiprows": "0", "totals": "keep", "enforceschema": "true",
			"ignoreleadingwhitespace": "false", "sharedwithspark": "true",
		}
		if _, ok := t.Options["delimiter"]; ok {
			delete(defaults, "sep")
		}
	case t.IsHive && t.Format == "json":
		defaults["timestampformat"] = "yyyy-MM-dd HH:mm:ss[.SSSSSS]"
	}
	if t.IsHive && t.PartitionColumns > 0 {
		defaults[catalog.OverwriteMode] = "dynamic"
	}
	return defaults
}

func withDefaults(t *catalog.Table) map[string]string {
	options := defaultsOf(t)
	maps.Copy(options, t.Options)
	return options
}

// serDeParametersOf returns the options of a table that have to be stored.
func serDeParametersOf(t *catalog.Table) map[string]string {
	parameters, defaults := map[string]string{}, defaultsOf(t)
	for key, value := range t.Options {
		if usual, ok := defaults[key]; ok && usual == value {
			continue
		}
		for property, name := range optionOfProperty[t.Format] {
			if t.IsHive && name == key {
				key = property
			}
		}
		parameters[key] = value
	}
	// Hive 2 knows the key only as it misspells it, and Hive 3 only as it should be.
	for _, spelling := range []string{"collection.delim", "colelction.delim"} {
		if value, ok := t.Options[spelling]; ok {
			parameters["collection.delim"], parameters["colelction.delim"] = value, value
			break
		}
	}
	return parameters
}
