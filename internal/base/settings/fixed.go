package settings

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Each setting of Spark 4.1 is one of three kinds. Keel follows it, and has a field for it; or it can change a result
// and is listed here, with the values under which Keel's results are right; or it only tunes Spark, and passes quietly.

const sqlPrefix = "spark.sql."

// fixedValues lists, after sqlPrefix, the settings that cannot change. The first value is Keel's default.
var fixedValues = map[string][]string{
	"catalog.spark_catalog":                 {"builtin", "org.apache.spark.sql.delta.catalog.DeltaCatalog"},
	"catalog.spark_catalog.defaultDatabase": {"default"},
	"columnNameOfCorruptRecord":             {"_corrupt_record"},
	"defaultCatalog":                        {"spark_catalog"},
	"globalTempDatabase":                    {"global_temp"},
	"sources.default":                       {"parquet"},
	"timeTravelTimestampKey":                {"timestampAsOf"},
	"timeTravelVersionKey":                  {"versionAsOf"},

	// Keel writes today's calendar, and timestamps as Parquet's own type.
	"parquet.datetimeRebaseModeInWrite": {"corrected"},
	"parquet.int96RebaseModeInWrite":    {"corrected"},
	"parquet.outputTimestampType":       {"TIMESTAMP_MICROS"},
}

// alwaysOn and alwaysOff list the flags that cannot change, after sqlPrefix.
const (
	alwaysOn = `
		analyzer.preferColumnOverLcaInArrayIndex chunkBase64String.enabled defaultColumn.enabled
		defaultColumn.useNullsForMissingDefaultValues icu.caseMappings.enabled
		json.enableExactStringParsing json.enablePartialResults parquet.inferTimestampNTZ.enabled parquet.int96AsTimestamp
		readSideCharPadding retainGroupColumns runSQLOnFiles
		sources.partitionColumnTypeInference.enabled sources.validatePartitionColumns mapZipWithUsesJavaCollections
		assumeAnsiFalseIfNotPersisted.enabled analyzer.sqlFunctionResolution.applyConfOverrides
		enforceTypeCoercionBeforeUnionDeduplication.enabled variant.allowReadingShredded orderingAwareLimitOffset
		parquet.variant.annotateLogicalType.enabled

		legacy.followThreeValuedLogicInArrayExists legacy.literal.pickMinimumPrecision`

	alwaysOff = `
		ansi.relationPrecedence charAsVarchar files.ignoreCorruptFiles
		files.ignoreInvalidPartitionPaths files.ignoreMissingFiles
		parquet.binaryAsString parquet.fieldId.read.enabled parquet.ignoreVariantAnnotation
		parquet.int96TimestampConversion parquet.writeLegacyFormat preserveCharVarcharTypeInfo
		stableDerivedColumnAlias.enabled variant.allowDuplicateKeys
		optimizer.decorrelateExistsSubqueryLegacyIncorrectCountHandling.enabled
		optimizer.decorrelateSubqueryLegacyIncorrectCountHandling.enabled

		legacy.allowHashOnMapType legacy.allowNegativeScaleOfDecimal legacy.allowNonEmptyLocationInCTAS
		legacy.allowNullComparisonResultInArraySort legacy.allowParameterlessCount
		legacy.allowStarWithSingleTableIdentifierInCount legacy.allowZeroIndexInFormatString
		legacy.avro.allowIncompatibleSchema legacy.castComplexTypesToString.enabled legacy.charVarcharAsString
		legacy.codingErrorAction legacy.consecutiveStringLiterals.enabled legacy.createEmptyCollectionUsingStringType
		legacy.createHiveTableByDefault legacy.csv.enableDateTimeParsingFallback
		legacy.db2.booleanMapping.enabled legacy.db2.numericMapping.enabled legacy.decimal.retainFractionDigitsOnTruncate
		legacy.disableMapKeyNormalization legacy.doLooseUpcast
		legacy.fromDayTimeString.enabled legacy.groupingIdWithAppendedUserGroupBy
		legacy.integerGroupingId legacy.interval.enabled legacy.javaCharsets legacy.json.allowEmptyString.enabled
		legacy.json.enableDateTimeParsingFallback legacy.keepCommandOutputSchema legacy.keepPartitionSpecAsStringLiteral
		legacy.lpadRpadAlwaysReturnString legacy.mssqlserver.datetimeoffsetMapping.enabled
		legacy.mssqlserver.numericMapping.enabled legacy.mysql.bitArrayMapping.enabled
		legacy.mysql.timestampNTZMapping.enabled legacy.noCharPaddingInPredicate
		legacy.notReserveProperties legacy.nullValueWrittenAsQuotedEmptyStringCsv legacy.oracle.timestampMapping.enabled
		legacy.parquet.nanosAsLong legacy.parquet.returnNullStructIfAllFieldsMissing
		legacy.parseNullPartitionSpecAsStringLiteral legacy.parseQueryWithoutEof
		legacy.pathOptionBehavior.enabled legacy.percentileDiscCalculation legacy.postgres.datetimeMapping.enabled
		legacy.scalarSubqueryAllowGroupByNonEqualityCorrelatedPredicate legacy.scalarSubqueryCountBugBehavior
		legacy.skipTypeValidationOnAlterPartition legacy.statisticalAggregate
		legacy.truncateForEmptyRegexSplit legacy.typeCoercion.datetimeToString.enabled legacy.useCurrentConfigsForView
		legacy.nullInEmptyListBehavior legacy.inSubqueryNullability legacy.duplicateBetweenInput
		legacy.allowSessionVariableInPersistedView legacy.dataFrameWriterV2IgnorePathOption legacy.v1IdentifierNoCatalog
		parquet.reader.respectUnknownTypeAnnotation.enabled mergeNestedTypeCoercion.enabled hive.convertCTAS`
)

// fixedFields returns the settings that cannot change. They hold no state, so all engines share them.
var fixedFields = sync.OnceValue(func() map[string]field {
	fields := map[string]field{"hive.exec.default.partition.name": only("__HIVE_DEFAULT_PARTITION__")}
	for name, allowed := range fixedValues {
		fields[sqlPrefix+name] = only(allowed...)
	}
	for value, names := range map[string]string{"true": alwaysOn, "false": alwaysOff} {
		for name := range strings.FieldsSeq(names) {
			fields[sqlPrefix+name] = only(value)
		}
	}
	return fields
})

// only is a setting of which Keel follows some values. Ignoring another would give other answers than Spark's.
func only(allowed ...string) field {
	return field{get: func() string { return allowed[0] }, set: func(text string) error {
		for _, value := range allowed {
			if strings.EqualFold(text, value) {
				return nil
			}
		}
		return fmt.Errorf("%s, as Keel supports nothing else", strings.Join(allowed, " or "))
	}}
}

// isOfWriting reports whether a fixed setting bears only on what is made or written, and so on no view.
func isOfWriting(key string) bool {
	key = strings.ToLower(key)
	return slices.ContainsFunc([]string{
		"write", "output", "ctas", "createhivetable", "sources.default", "catalog", "notreserveproperties",
	}, func(word string) bool { return strings.Contains(key, word) })
}
