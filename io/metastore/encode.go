package metastore

// This file makes a table of the metastore from one of the catalog, as Spark would have made it.

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/metastore/internal/wire"
	"github.com/keel/keel/types"
)

// decoyColumns go with [decoy].
var decoyColumns = []catalog.Column{{Name: "col", Type: "array<string>"}}

// hiveName is a name that does not break the lists in which Hive joins names and types.
var hiveName = lazy.Regexp(`^[^,:;<>()]+$`)
var hiveFieldName = lazy.Regexp(`^\w+$`)

var sparkOnlyKinds = []types.Kind{
	types.KindVoid, types.KindTimestampNTZ, types.KindTime, types.KindVariant, types.KindCalendarInterval,
}

func isHiveType(t types.Type) bool {
	if slices.Contains(sparkOnlyKinds, t.Kind) || t.IsInterval() {
		return false
	}
	return !slices.ContainsFunc(t.Fields, func(f types.Field) bool {
		return !isHiveType(f.Type) || t.Kind == types.KindStruct && !hiveFieldName().MatchString(f.Name)
	})
}

// hiveFields refuses the columns that Hive cannot describe. One that is among the old fields keeps their spelling.
func hiveFields(columns []catalog.Column, old ...wire.Struct) (wire.List, error) {
	known := hiveColumns(old)
	fields, err := list.TryMap(columns, func(column catalog.Column) (wire.Struct, error) {
		if at := slices.IndexFunc(known, func(other catalog.Column) bool { return isSameInHive(other, column) }); at >= 0 {
			return old[at], nil
		}
		parsed, err := parser.ParseColumnType(column.Type)
		if err != nil || !isHiveType(parsed.Type) || !hiveName().MatchString(column.Name) {
			return nil, fault.Unsupported("the column %s %s in a Hive table or as a partition column, since Hive does not",
				parser.QuoteName(column.Name), column.Type)
		}
		field := wire.Struct{columnName: strings.ToLower(column.Name), columnType: parsed.Type.String()}
		if parsed.Length > 0 {
			field[columnType] = parsed.TypeText()
		}
		if column.Comment != "" {
			field[columnComment] = column.Comment
		}
		return field, nil
	})
	return wire.ListOf(fields...), err
}

func dataColumns(t *catalog.Table) []catalog.Column {
	return t.Columns[:len(t.Columns)-t.PartitionColumns]
}

// checkProperties refuses those that would make Hive or Spark take a table for what it is not.
func checkProperties(properties map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		isRefused := refusalOf(nil, map[string]string{key: properties[key]}) != ""
		if isRefused || isReserved(key) && key != commentKey {
			return fault.Unsupported("setting the property %s of a table in a metastore", key)
		}
	}
	return nil
}

// encodeTable returns a new table or view. Hive can read those that Spark would let it read.
func encodeTable(t *catalog.Table) (wire.Struct, error) {
	parameters := map[string]string{}
	if t.Format == deltaProvider { // Spark leaves all else to the log
		t = &catalog.Table{Name: t.Name, Format: t.Format, Comment: t.Comment, Location: t.Location, External: t.External}
	}
	for key, value := range t.Properties {
		// Hive's SHOW CREATE TABLE prints these, which are of the table that it showed or say what the statement does.
		if !isStatistic(key) && key != versionKey && (key != externalKey || isTrue(value) != t.External) {
			parameters[key] = value
		}
	}
	if err := checkProperties(parameters); err != nil {
		return nil, err
	}
	if t.Comment != "" {
		parameters[commentKey] = t.Comment
	}
	if err := putSparkSchema(parameters, t); err != nil {
		return nil, err
	}
	keys, err := hiveFields(partitionColumns(t))
	if err != nil {
		return nil, err
	}
	storage, err := encodeStorage(t)
	if err != nil {
		return nil, err
	}
	stored := wire.Struct{
		tableName: t.Name.Table, tableDatabase: t.Name.Database, tableStorage: storage, tablePartitionKeys: keys,
		tableType: managedTable,
	}
	if t.View != nil {
		stored[tableType] = virtualView
		stored[tableViewOriginalText], stored[tableViewExpandedText] = t.View.Text, t.View.Text
		putView(parameters, t.View)
	} else if !t.IsHive {
		putSource(parameters, t)
	}
	// Without the parameter, the server takes the table for a managed one.
	if t.External {
		stored[tableType], parameters[externalKey] = externalTable, "TRUE"
	}
	stored[tableParameters] = wire.MapOf(parameters)
	return stored, nil
}

func encodeStorage(t *catalog.Table) (wire.Struct, error) {
	format, isKnown := hiveFormats[t.Format]
	columns, unfit := hiveFields(dataColumns(t))
	switch {
	case t.IsHive && !isKnown:
		return nil, fault.Unsupported("STORED AS %s in a metastore. Write USING %[1]s", t.Format)
	case t.IsHive && t.Buckets != nil:
		return nil, fault.Unsupported("buckets by Hive's hash. For Spark's, write USING in place of STORED AS")
	case t.IsHive && unfit != nil:
		return nil, unfit
	case t.View == nil && !t.IsHive && !slices.Contains(providers, t.Format):
		return nil, fault.Unsupported("USING %s in a metastore", t.Format)
	case t.View != nil && unfit == nil:
		format = decoy
	case !t.IsHive && (unfit != nil || t.Format != "parquet" && t.Format != "orc"):
		format = decoy
		columns, _ = hiveFields(decoyColumns)
	}
	parameters := serDeParametersOf(t)
	if _, ok := parameters["serialization.format"]; !ok {
		parameters["serialization.format"] = "1"
	}
	storage := wire.Struct{
		storageColumns: columns, storageInputFormat: format.input, storageOutputFormat: format.output,
		storageBucketCount: int32(-1), storageBucketColumns: wire.ListOf[string](),
		storageSortColumns: wire.ListOf[wire.Struct](), storageParameters: wire.MapOf(nil),
	}
	if t.View == nil {
		storage[storageLocation] = toHadoop(t.Location)
	}
	if t.View == nil && !t.IsHive {
		parameters[pathParameter] = toHadoop(t.Location)
	}
	storage[storageSerDe] = wire.Struct{serDeLibrary: format.serDe, serDeParameters: wire.MapOf(parameters)}
	return storage, nil
}

// putSource notes what Spark knows of a table that was made with USING.
func putSource(parameters map[string]string, t *catalog.Table) {
	parameters[providerKey] = t.Format
	if t.PartitionColumns > 0 || t.Format == deltaProvider {
		parameters[trackingKey] = "catalog"
	}
	if b := t.Buckets; b != nil {
		parameters[schemaKey+".numBuckets"] = strconv.Itoa(b.Count)
		putNumbered(parameters, schemaKey+".numBucketCols", schemaKey+".bucketCol.", b.By)
		if len(b.SortBy) > 0 {
			putNumbered(parameters, schemaKey+".numSortCols", schemaKey+".sortCol.", b.SortBy)
		}
	}
}
