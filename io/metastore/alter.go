package metastore

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/metastore/internal/wire"
)

// withChanges returns a stored table with what differs between two readings of it, and all else as it was.
func withChanges(stored wire.Struct, before, after *catalog.Table) (wire.Struct, error) {
	parameters := stored.Properties(tableParameters)
	if err := checkProperties(applyChanges(parameters, before.Properties, after.Properties)); err != nil {
		return nil, err
	}
	if after.Comment != before.Comment {
		parameters[commentKey] = after.Comment
		if after.Comment == "" {
			delete(parameters, commentKey)
		}
	}
	if !reflect.DeepEqual(before.View, after.View) {
		parameters[viewMode] = after.View.SchemaMode
		if !slices.Equal(before.View.Results, after.View.Results) {
			putNumbered(parameters, viewResults+"numCols", viewResults+"col.", after.View.Results)
		}
	}
	if !reflect.DeepEqual(before.Statistics, after.Statistics) {
		putStatistics(parameters, after)
	}
	if !maps.Equal(before.Options, after.Options) {
		stored = withSerDeParameters(stored, func(serDe map[string]string) {
			// Spark keeps the spelling of an option's name, and Keel does not.
			for key, value := range applyChanges(serDe, serDeParametersOf(before), serDeParametersOf(after)) {
				maps.DeleteFunc(serDe, func(other, _ string) bool { return other != key && strings.EqualFold(other, key) })
				if _, overrides := parameters[key]; overrides {
					parameters[key] = value
				}
			}
		})
	}
	if !slices.Equal(before.Columns, after.Columns) {
		var err error
		if stored, err = withColumns(stored, parameters, before.Columns, after); err != nil {
			return nil, err
		}
	}
	if after.Location != before.Location {
		stored = withLocation(stored, after.Location)
		forgetStatistics(parameters)
	}
	if after.External && !before.External {
		stored, parameters[externalKey] = stored.With(wire.Struct{tableType: externalTable}), "TRUE"
		delete(parameters, translatedKey)
		delete(parameters, purgeKey)
	}
	return stored.With(wire.Struct{tableParameters: wire.MapOf(parameters)}), nil
}

// applyChanges makes in target the changes that lead from before to after, and returns the values that it set.
func applyChanges(target, before, after map[string]string) map[string]string {
	for key := range before {
		if _, stays := after[key]; !stays {
			maps.DeleteFunc(target, func(other, _ string) bool { return strings.EqualFold(other, key) })
		}
	}
	set := map[string]string{}
	for key, value := range after {
		if old, existed := before[key]; !existed || old != value {
			set[key] = value
		}
	}
	maps.Copy(target, set)
	return set
}

func withStorage(stored, fields wire.Struct) wire.Struct {
	return stored.With(wire.Struct{tableStorage: stored.Struct(tableStorage).With(fields)})
}

func withSerDeParameters(stored wire.Struct, change func(map[string]string)) wire.Struct {
	serDe := stored.Struct(tableStorage).Struct(storageSerDe)
	parameters := serDe.Properties(serDeParameters)
	change(parameters)
	return withStorage(stored, wire.Struct{storageSerDe: serDe.With(wire.Struct{serDeParameters: wire.MapOf(parameters)})})
}

func withLocation(stored wire.Struct, location string) wire.Struct {
	return withSerDeParameters(withStorage(stored, wire.Struct{storageLocation: toHadoop(location)}),
		func(parameters map[string]string) {
			for key := range parameters {
				if strings.EqualFold(key, pathParameter) {
					parameters[key] = toHadoop(location)
				}
			}
		})
}

func withColumns(
	stored wire.Struct, parameters map[string]string, before []catalog.Column, t *catalog.Table,
) (wire.Struct, error) {
	if t.Options["avroschema"] != "" || t.Options["avroschemaurl"] != "" {
		return nil, fault.Unsupported("changing the columns of %s, which come from its Avro schema", t.Name)
	}
	// Only Spark's schema has a place for a default.
	hasDefault := func(column catalog.Column) bool { return column.Default != "" }
	if fields, _ := sparkFields(parameters); fields != nil || slices.ContainsFunc(t.Columns, hasDefault) {
		if err := putSparkSchema(parameters, t); err != nil {
			return nil, err
		}
	}
	old := wire.Items[wire.Struct](stored.Struct(tableStorage), storageColumns)
	if parameters[schemaKey+".numParts"] != "" && slices.EqualFunc(hiveColumns(old), decoyColumns, isSameInHive) {
		return stored, nil
	}
	columns, err := hiveFields(dataColumns(t), withNewComments(old, before, t.Columns)...)
	return withStorage(stored, wire.Struct{storageColumns: columns}), err
}

// withNewComments changes only the comments that differ between two readings, since Hive's may not be Spark's.
func withNewComments(fields []wire.Struct, before, after []catalog.Column) []wire.Struct {
	return list.Map(fields, func(field wire.Struct) wire.Struct {
		isNamed := func(column catalog.Column) bool { return strings.EqualFold(column.Name, field.Text(columnName)) }
		was, is := slices.IndexFunc(before, isNamed), slices.IndexFunc(after, isNamed)
		if was < 0 || is < 0 || before[was].Comment == after[is].Comment {
			return field
		}
		return field.With(wire.Struct{columnComment: after[is].Comment})
	})
}
