package option

import (
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
)

// Use is the reading or the writing of one format.
type Use struct {
	name string
	// lacking has the options that change the rows or the files in Spark or Hive. Unless the format asks for one, it is
	// refused with any value but the one here, which says what Keel does anyway.
	lacking map[string]string
}

// never is a value that no user gives.
const never = "\x00"

// The uses of the built-in formats.
var (
	ReadingCSV = Use{"reading CSV", withHives(map[string]string{
		"charToEscapeQuoteEscaping": never, "columnNameOfCorruptRecord": never, "enableDateTimeParsingFallback": "true",
		"locale": "en-US", "preferDate": "true", "singleVariantColumn": never, "unescapedQuoteHandling": "RAISE_ERROR",
	})}
	WritingCSV = Use{"writing CSV", withHives(map[string]string{
		"charToEscapeQuoteEscaping": never, "escapeQuotes": "true", "locale": "en-US",
	})}
	ReadingJSON = Use{"reading JSON", map[string]string{
		"allowBackslashEscapingAnyCharacter": "false", "allowComments": "false", "allowNonNumericNumbers": "true",
		"allowNumericLeadingZeros": "false", "allowSingleQuotes": "false", "allowUnquotedControlChars": "true",
		"allowUnquotedFieldNames": "false", "columnNameOfCorruptRecord": never, "enableDateTimeParsingFallback": "true",
		"inferTimestamp": "false", "lineSep": "\n", "locale": "en-US", "singleVariantColumn": never,
	}}
	WritingJSON = Use{"writing JSON", map[string]string{
		"lineSep": "\n", "locale": "en-US", "pretty": "false", "writeNonAsciiCharacterAsCodePoint": "false",
		"writeNullIfWithDefaultValue": never,
	}}
	// A line ends at LF, CRLF and CR alike, which no one lineSep says.
	ReadingText = Use{"reading text", map[string]string{
		"lineSep": never, "skip.footer.line.count": "0", "skip.header.line.count": "0",
	}}
	WritingText     = Use{"writing text", map[string]string{"lineSep": "\n"}}
	ReadingHiveText = Use{"reading Hive's text", hiveLacks}
	WritingHiveText = Use{"writing Hive's text", hiveLacks}
	ReadingParquet  = Use{"reading Parquet", map[string]string{
		"datetimeRebaseMode": "CORRECTED", "int96RebaseMode": "CORRECTED", "parquet.column.index.access": "false",
		"parquet.crypto.factory.class": never,
	}}
	WritingParquet = Use{"writing Parquet", map[string]string{
		"parquet.crypto.factory.class": never, "parquet.encryption.column.keys": never,
		"parquet.encryption.footer.key": never, "parquet.encryption.uniform.key": never,
	}}
	ReadingAvro = Use{"reading Avro", map[string]string{"ignoreExtension": "true", "positionalFieldMatching": "false"}}
	WritingAvro = Use{"writing Avro", map[string]string{"positionalFieldMatching": "false"}}
	ReadingORC  = Use{"reading ORC", map[string]string{
		"orc.force.positional.evolution.level": "1", "orc.schema.evolution.case.sensitive": "false",
		"orc.key.provider": never,
	}}
	WritingORC = Use{"writing ORC", map[string]string{
		"orc.encrypt": never, "orc.key.provider": never, "orc.mask": never, "orc.proleptic.gregorian": "true",
		"orc.write.format": "0.12",
	}}
	ReadingArrow    = Use{"reading Arrow", nil}
	WritingArrow    = Use{"writing Arrow", nil}
	ReadingDatabase = Use{"reading a database", databaseLacks}
	WritingDatabase = Use{"writing a database", databaseLacks}
)

var databaseLacks = map[string]string{
	"connectionProvider": never, "customSchema": never, "keytab": never, "preferTimestampNTZ": "true",
	"prepareQuery": never, "principal": never, "sessionInitStatement": never,
}

var hiveLacks = map[string]string{
	"escapeChar": never, "hive.serialization.decode.binary.as.base64": "true",
	"hive.serialization.extend.nesting.levels": "false",
	"input.regex": never, "quoteChar": never, "separatorChar": never, "timestamp.formats": never,
	// CSV's options for what Hive's text has properties of its own.
	"delimiter": never, "header": "false", "nullValue": never, "sep": never, "skipRows": "0",
}

// withHives adds the properties that lay out Hive's text, for which CSV has options of its own.
func withHives(lacking map[string]string) map[string]string {
	maps.Copy(lacking, map[string]string{
		"colelction.delim": never, "collection.delim": never, "escape.delim": never, "escapeChar": never,
		"field.delim": never, "input.regex": never, "line.delim": "\n", "mapkey.delim": never, "quoteChar": never,
		"separatorChar": never, "serialization.escape.crlf": "false", "serialization.last.column.takes.rest": "false",
		"serialization.null.format": never, "skip.footer.line.count": "0", "skip.header.line.count": "0",
		"timestamp.formats":    never,
		"serialization.format": "1", // which a metastore gives every table
	})
	return lacking
}

var uses = []Use{
	ReadingCSV, WritingCSV, ReadingJSON, WritingJSON, ReadingText, WritingText, ReadingHiveText,
	ReadingParquet, WritingParquet, ReadingAvro, ReadingORC, WritingORC, ReadingDatabase,
}

// ofTables has the options of tables with a log. Plain files have no versions or change feed to choose from.
var ofTables = []string{
	"endingTimestamp", "endingVersion", "readChangeFeed", "replaceWhere", "startingTimestamp", "startingVersion",
	"timestampAsOf", "versionAsOf", "as-of-timestamp", "branch", "snapshot-id", "tag",
}

// honoured has the options that some part of Keel reads. The others let them pass, since a table has one set of
// options for its readers and its writers, and a command one for inputs of several formats.
var honoured = strings.Fields(`
	basePath exactValues maxBytesPerFile maxRecordsPerFile mergeSchema modifiedAfter modifiedBefore partitionOverwriteMode
	path pathGlobFilter recursiveFileLookup schema schemaHints

	charset codec compression dateFormat dateOrder decimal encoding inferSchema mode multiLine timeZone timestampFormat
	timestampNTZFormat wholeText

	comment delimiter emptyValue enforceSchema escape escapeFormulas extension header ignoreLeadingWhiteSpace
	ignoreTrailingWhiteSpace keepEmptyRows lineSep nanValue negativeInf nullValue positiveInf quote quoteAll sep
	sharedWithSpark skipRows totals

	dropFieldIfAllNull ignoreNullFields prefersDecimal primitivesAsString

	colelction.delim collection.delim escape.delim field.delim line.delim mapkey.delim serialization.encoding
	serialization.escape.crlf serialization.format serialization.last.column.takes.rest serialization.null.format
	skip.footer.line.count skip.header.line.count

	fallbackTypes parquet.compression stream truncateNanoseconds verifyChecksums

	avro.schema.literal avro.schema.url avroSchema avroSchemaUrl enableStableIdentifiersForUnionType recordName
	recordNamespace recursiveFieldMaxDepth stableIdentifierPrefixForUnionType

	orc.compress orc.force.positional.evolution orc.proleptic.gregorian.default orc.row.index.stride

	dbtable driver lowerBound numPartitions partitionColumn password query table upperBound url user`)

// tuning has Spark's options that change no row that Keel gives: they size buffers, or forgive what Keel then refuses.
var tuning = strings.Fields(`
	batchsize columnPruning fetchSize ignoreCorruptFiles ignoreMissingFiles inputBufferSize isolationLevel
	maxCharsPerColumn maxColumns maxMalformedLogPerPartition overwriteSchema parquet.block.size
	parquet.dictionary.page.size parquet.enable.dictionary parquet.page.size parquet.writer.version pushDownAggregate
	pushDownLimit pushDownOffset pushDownPredicate pushDownTableSample queryTimeout samplingRatio useUnsafeRow

	orc.block.padding orc.block.size orc.bloom.filter.columns orc.bloom.filter.fpp orc.column.encoding.direct
	orc.compress.size orc.compression.strategy orc.compression.zstd.level orc.create.index orc.dictionary.key.threshold
	orc.encoding.strategy orc.stripe.row.count orc.stripe.size`)

// knownNames has every option, by its name in lower case.
var knownNames = func() map[string]string {
	all := slices.Concat(ofTables, honoured, tuning)
	for _, use := range uses {
		all = slices.AppendSeq(all, maps.Keys(use.lacking))
	}
	known := map[string]string{}
	for _, name := range all {
		known[strings.ToLower(name)] = name
	}
	return known
}()

// IsKnown reports whether any format, in Keel or in Spark, has an option whose name in lower case is key.
func IsKnown(key string) bool {
	// A Bloom filter's options end in a column's name.
	return knownNames[key] != "" || strings.HasPrefix(key, "parquet.bloom.filter.")
}

// Finish returns the first mistake, once the format has asked for all that it reads. An option that is left is a
// mistake too, unless it is known to make no difference here.
func (s *Set) Finish(use Use) error {
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		if !slices.ContainsFunc(s.asked, func(name string) bool { return strings.EqualFold(name, key) }) {
			s.Fail(use.check(key, s.values[key]))
		}
	}
	return s.err
}

func (u Use) check(key, value string) error {
	name := knownNames[key]
	usual, lacks := u.lacking[name]
	switch {
	case !IsKnown(key):
		nearest := spelling.Nearest(key, slices.Sorted(maps.Values(knownNames)), 1)[0]
		return fault.New("INVALID_OPTIONS", "there is no option %q for %s. The nearest is %s", key, u.name, nearest)
	case slices.Contains(ofTables, name):
		return fault.New("INVALID_OPTIONS", "the option %s is for a table that keeps versions, and not for %s", name, u.name)
	case lacks && usual == never:
		return fault.Unsupported("the option %s for %s", name, u.name)
	case lacks && !strings.EqualFold(value, usual):
		return fault.Unsupported("the option %s for %s with a value other than %q", name, u.name, usual)
	}
	return nil
}
