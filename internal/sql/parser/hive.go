package parser

import (
	"maps"
	"strings"

	"github.com/keel/keel/expr"
)

// hiveText is the format of the tables that Hive stores as TEXTFILE. Its options are the properties of LazySimpleSerDe.
const hiveText = "hivetext"

// hiveFormats has the formats of Hive's SerDes and input formats, by the names of their classes.
var hiveFormats = map[string]string{
	"LazySimpleSerDe": hiveText, "TextInputFormat": hiveText, "JsonSerDe": "json", "ParquetHiveSerDe": "parquet",
	"MapredParquetInputFormat": "parquet", "OrcSerde": "orc", "OrcInputFormat": "orc",
	"AvroSerDe": "avro", "AvroContainerInputFormat": "avro",
}

// rowFormat is a ROW FORMAT clause. The zero value is none.
type rowFormat struct {
	origin     expr.Origin
	format     string
	properties map[string]string
}

// rowFormat reads what follows ROW FORMAT.
func (p *parser) rowFormat() rowFormat {
	r := rowFormat{origin: p.origin(), format: hiveText, properties: map[string]string{}}
	if p.expectAny("DELIMITED", "SERDE") == "SERDE" {
		r.format = p.hiveClass()
		if p.accept("WITH", "SERDEPROPERTIES") {
			r.properties = p.options()
		}
		return r
	}
	property := func(key string) func() { return func() { r.properties[key] = p.stringLiteral() } }
	p.clauses(map[string]func(){
		"FIELDS TERMINATED BY": property("field.delim"), "ESCAPED BY": property("escape.delim"),
		"COLLECTION ITEMS TERMINATED BY": property("collection.delim"), "MAP KEYS TERMINATED BY": property("mapkey.delim"),
		"LINES TERMINATED BY": property("line.delim"), "NULL DEFINED AS": property("serialization.null.format"),
	})
	return r
}

func (p *parser) hiveClass() string {
	origin, class := p.origin(), p.stringLiteral()
	format := hiveFormats[class[strings.LastIndexByte(class, '.')+1:]]
	if format == "" {
		p.failAt(origin, "UNSUPPORTED_FEATURE", "Keel does not support the Hive class %s. "+
			"It has LazySimpleSerDe, JsonSerDe, ParquetHiveSerDe, OrcSerde and AvroSerDe; for quoted cells write USING csv",
			QuoteString(class))
	}
	return format
}

// format reads what follows USING or STORED AS.
func (p *parser) format() string {
	p.refuseAny("SEQUENCEFILE", "RCFILE")
	switch {
	case p.accept("TEXTFILE"):
		return hiveText
	case p.accept("INPUTFORMAT"):
		format := p.hiveClass()
		p.expect("OUTPUTFORMAT")
		p.stringLiteral()
		return format
	}
	return functionName(p.name())
}

// withRowFormat returns a table's format and options, given those that its other clauses state.
func (p *parser) withRowFormat(
	r rowFormat, format string, options, tableProperties map[string]string,
) (string, map[string]string) {
	switch {
	case r.format == "":
	case format == "" || format == hiveText && r.format == "json":
		format = r.format
	case format != r.format:
		p.failAt(r.origin, "INVALID_SQL_SYNTAX.ROW_FORMAT", "this ROW FORMAT does not go with files in the format %s", format)
	}
	if format != hiveText && len(r.properties) == 0 {
		return format, options
	}
	all := map[string]string{}
	maps.Copy(all, r.properties)
	maps.Copy(all, SerDeProperties(format, tableProperties))
	maps.Copy(all, options)
	return format, all
}

// SerDeProperties returns those of a table's properties that Hive gives to its SerDe too, with keys in lower case.
func SerDeProperties(format string, tableProperties map[string]string) map[string]string {
	found := map[string]string{}
	for key, value := range tableProperties {
		key = strings.ToLower(key)
		if format == hiveText && (strings.HasPrefix(key, "skip.") || strings.HasPrefix(key, "serialization.") ||
			strings.HasSuffix(key, ".delim") || key == "timestamp.formats") {
			found[key] = value
		}
	}
	return found
}
