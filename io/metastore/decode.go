package metastore

// This file makes a table of the catalog from one of the metastore.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/metastore/internal/wire"
)

// Parameters of tables.
const (
	providerKey   = "spark.sql.sources.provider"
	versionKey    = "spark.sql.create.version"
	trackingKey   = "spark.sql.partitionProvider"
	externalKey   = "EXTERNAL"
	translatedKey = "TRANSLATED_TO_EXTERNAL"
	purgeKey      = "external.table.purge"
	commentKey    = "comment"
	// pathParameter is among those of the SerDe.
	pathParameter = "path"
)

// isReserved reports whether a parameter says what a table is, and so is no property for a user to see or set.
func isReserved(key string) bool {
	return strings.HasPrefix(key, "spark.sql.") || strings.HasPrefix(key, "view.") || isStatistic(key) ||
		strings.EqualFold(key, externalKey) || key == translatedKey || key == commentKey
}

func idOf(stored wire.Struct) string {
	return fmt.Sprint(wire.Get[int32](stored, tableCreated), "-", wire.Get[int64](stored, tableID))
}

func isTrue(text string) bool { return strings.EqualFold(text, "true") }

// pathOf returns where Spark looks for the files of a table that was made with USING.
func pathOf(stored wire.Struct) string {
	for key, value := range stored.Struct(tableStorage).Struct(storageSerDe).Properties(serDeParameters) {
		if strings.EqualFold(key, pathParameter) {
			return value
		}
	}
	return ""
}

func decodeTable(stored wire.Struct) *catalog.Table {
	parameters, storage := stored.Properties(tableParameters), stored.Struct(tableStorage)
	t := &catalog.Table{
		Name: catalog.Name{Database: stored.Text(tableDatabase), Table: stored.Text(tableName)}, ID: idOf(stored),
		Comment: parameters[commentKey], Properties: maps.Clone(parameters),
		Location:         fromHadoop(storage.Text(storageLocation)),
		PartitionColumns: len(wire.Items[wire.Struct](stored, tablePartitionKeys)),
	}
	maps.DeleteFunc(t.Properties, func(key, _ string) bool { return isReserved(key) })
	// Hive 3 and 4 store a managed table that is not transactional as an external one, whose files a drop deletes.
	wasManaged := isTrue(parameters[translatedKey]) && isTrue(parameters[purgeKey])
	t.External = (stored.Text(tableType) == externalTable || isTrue(parameters[externalKey])) && !wasManaged
	if wasManaged {
		delete(t.Properties, purgeKey)
	}
	provider := strings.ToLower(parameters[providerKey])
	switch {
	case stored.Text(tableType) == virtualView:
		t.PartitionColumns, t.Location = 0, ""
		t.View, t.Refusal = decodeView(stored, parameters)
	case icebergMetadata(parameters) != "": // that file has all else
		t.Format, t.Location, t.External, t.PartitionColumns = icebergFormat, icebergMetadata(parameters), true, 0
		return t
	case provider == deltaProvider: // whose log has its columns, partitions and properties
		t.Format, t.PartitionColumns = provider, 0
		t.Location, t.Refusal = cmp.Or(fromHadoop(pathOf(stored)), t.Location), refusalOf(stored, parameters)
		return t
	case provider == "" || provider == "hive":
		t.IsHive = true
		t.Format, t.Refusal = hiveFormatOf(storage)
		t.Options = hiveOptionsOf(t.Format, storage, parameters)
		t.Buckets = hiveBucketsOf(storage)
	default:
		t.Format = formatOfProvider(provider)
		t.Options, t.Buckets = sparkOptionsOf(t.Format, storage), sparkBucketsOf(parameters)
		t.Location = cmp.Or(fromHadoop(pathOf(stored)), t.Location)
		if !slices.Contains(providers, t.Format) {
			t.Refusal = "a table of the source " + provider
		} else if t.PartitionColumns > 0 && parameters[trackingKey] != "catalog" {
			t.Refusal = "a table whose partitions Spark has not entered in the metastore. Run MSCK REPAIR TABLE in Spark"
		}
	}
	t.Options, t.Statistics = withDefaults(t), decodeStatistics(parameters)
	var badColumn string
	t.Columns, badColumn = decodeColumns(stored, t)
	t.PartitionColumns = min(t.PartitionColumns, len(t.Columns))
	t.WriteOptions = writeOptionsOf(t)
	t.Refusal = cmp.Or(refusalOf(stored, parameters), t.Refusal, badColumn)
	return t
}

const deltaProvider = "delta"

// providers are the formats that USING may name.
var providers = []string{"avro", "csv", "json", "orc", "parquet", "text", "arrow", "organized", deltaProvider}

// formatOfProvider also knows the names of classes that old scripts give, such as com.databricks.spark.csv.
func formatOfProvider(provider string) string {
	for _, prefix := range []string{"org.apache.spark.sql.", "com.databricks.spark."} {
		if rest, ok := strings.CutPrefix(provider, prefix); ok {
			for part := range strings.SplitSeq(rest, ".") {
				if slices.Contains(providers, part) {
					return part
				}
			}
		}
	}
	return provider
}

// refusalOf names the tables whose rows are not simply those of their files.
func refusalOf(stored wire.Struct, parameters map[string]string) string {
	lowered := map[string]string{}
	for key, value := range parameters {
		lowered[strings.ToLower(key)] = value
	}
	switch {
	case isTrue(lowered["transactional"]):
		return "a transactional (ACID) Hive table"
	case strings.EqualFold(lowered["table_type"], "iceberg"):
		return "an Iceberg table"
	case lowered["storage_handler"] != "":
		return "stored by " + lowered["storage_handler"]
	case stored.Text(tableType) == materializedView:
		return "a materialized view"
	case wire.Get[bool](stored.Struct(tableStorage), storageInSubfolders):
		return "a table that Hive stores in a folder for each skewed value"
	}
	return ""
}

func hiveColumns(fields []wire.Struct) []catalog.Column {
	return list.Map(fields, func(f wire.Struct) catalog.Column {
		return catalog.Column{Name: f.Text(columnName), Type: f.Text(columnType), Comment: f.Text(columnComment)}
	})
}

// decodeColumns returns Spark's columns, unless Hive has changed its own since. It also returns a refusal.
func decodeColumns(stored wire.Struct, t *catalog.Table) (columns []catalog.Column, refusal string) {
	data := hiveColumns(wire.Items[wire.Struct](stored.Struct(tableStorage), storageColumns))
	keys := hiveColumns(wire.Items[wire.Struct](stored, tablePartitionKeys))
	columns = slices.Concat(data, keys)
	fields, err := sparkFields(stored.Properties(tableParameters))
	if err != nil {
		return columns, "a table whose schema Spark left damaged"
	}
	// Old releases of Spark left the partition columns where the statement had them.
	sparks := list.Map(fields, columnOfSpark)
	for _, key := range keys {
		isKey := func(c catalog.Column) bool { return strings.EqualFold(c.Name, key.Name) }
		if at := slices.IndexFunc(sparks, isKey); at >= 0 {
			key = sparks[at]
			sparks = slices.Delete(sparks, at, at+1)
		}
		sparks = append(sparks, key)
	}
	isDecoy := len(data) == 0 || slices.EqualFunc(data, decoyColumns, isSameInHive)
	isSparks := t.View == nil && !t.IsHive
	if fields != nil && (isSparks || isDecoy || slices.EqualFunc(columns, sparks, isSameInHive)) {
		columns = sparks
	} else if isSparks || len(data) == 0 {
		refusal = "a table whose columns the metastore does not have"
	}
	for i, column := range columns {
		columns[i].NotNull = column.NotNull && t.View == nil
		if _, err := parser.ParseColumnType(column.Type); err != nil || nestedChar().MatchString(column.Type) {
			refusal = cmp.Or(refusal, fmt.Sprintf("a table whose column %s is of type %s", column.Name, column.Type))
		}
	}
	return columns, refusal
}

// nestedChar finds a CHAR inside another type, which Spark pads and Keel does not.
var nestedChar = lazy.Regexp(`(?i)[<:,]\s*char\(`)

func isSameInHive(a, b catalog.Column) bool {
	if !strings.EqualFold(a.Name, b.Name) {
		return false
	}
	typeA, errA := parser.ParseColumnType(a.Type)
	typeB, errB := parser.ParseColumnType(b.Type)
	return errA == nil && errB == nil && strings.EqualFold(typeA.TypeText(), typeB.TypeText())
}

func hiveBucketsOf(storage wire.Struct) *catalog.Buckets {
	count := int(wire.Get[int32](storage, storageBucketCount))
	if count <= 0 {
		return nil
	}
	orders := wire.Items[wire.Struct](storage, storageSortColumns)
	return &catalog.Buckets{
		Count: count, By: wire.Items[string](storage, storageBucketColumns), ByHive: true,
		SortBy: list.Map(orders, func(order wire.Struct) string { return order.Text(columnName) }),
	}
}

func sparkBucketsOf(parameters map[string]string) *catalog.Buckets {
	count, _ := strconv.Atoi(parameters[schemaKey+".numBuckets"]) // most tables have none
	if count <= 0 {
		return nil
	}
	return &catalog.Buckets{
		Count: count, By: numbered(parameters, schemaKey+".bucketCol."), SortBy: numbered(parameters, schemaKey+".sortCol."),
	}
}
