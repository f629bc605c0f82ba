package versioned

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Definition implements [Table]. As in Spark, the properties also tell of the protocol.
func (t DeltaTable) Definition() (Definition, error) {
	last, err := t.Describe()
	if err != nil {
		return Definition{}, err
	}
	own := Definition{
		Schema: last.Schema.Logical(), PartitionBy: partitionNames(last), Description: last.Metadata.Description,
		Comments: map[string]string{}, CharTypes: map[string]string{}, Properties: last.Properties(),
	}
	for _, column := range last.Schema.Columns {
		own.Comments[column.Name], own.CharTypes[column.Name] = column.Comment, column.CharType
		if column.NotNull {
			own.NotNull = append(own.NotNull, column.Name)
		}
	}
	own.Properties["delta.minReaderVersion"] = strconv.Itoa(last.Protocol.MinReaderVersion)
	own.Properties["delta.minWriterVersion"] = strconv.Itoa(last.Protocol.MinWriterVersion)
	for _, feature := range last.Protocol.WriterFeatures {
		own.Properties["delta.feature."+feature] = "supported"
	}
	return own, nil
}

func partitionNames(s *deltalog.Snapshot) []string {
	return list.Map(s.Schema.Partitions, func(at int) string { return s.Schema.Columns[at].Name })
}

// Detail gives the one row of DESCRIBE DETAIL, with Spark's columns. The name is the catalog's for the table, or "".
func (t DeltaTable) Detail(name, location string) (plan.Node, error) {
	last, err := t.Describe()
	if err != nil {
		return nil, err
	}
	files, err := last.Files()
	if err != nil {
		return nil, err
	}
	modified, err := last.Timeline().Time(last.Version)
	if err != nil {
		return nil, err
	}
	var bytes int64
	for _, file := range files {
		bytes += file.Size
	}
	created := plans.Null(types.Timestamp)
	if millis := last.Metadata.CreatedTime; millis != nil {
		created = expr.Lit(time.UnixMilli(*millis))
	}
	text := func(value string) expr.Expr {
		return plans.Literal(types.String, types.Value{Valid: value != "", Text: value})
	}
	texts := func(values []string) expr.Expr { return expr.Lit(append([]string{}, values...)) }
	number := func(n int) expr.Expr { return plans.Literal(types.Int, types.IntValue(int64(n))) }
	properties := last.Properties()
	keys := slices.Sorted(maps.Keys(properties))
	values := list.Map(keys, func(key string) string { return properties[key] })
	return plans.Select(plan.Values{Rows: [][]expr.Expr{{}}},
		text(Delta).As("format"), text(last.Metadata.ID).As("id"), text(cmp.Or(name, last.Metadata.Name)).As("name"),
		text(last.Metadata.Description).As("description"), text(location).As("location"),
		created.As("createdAt"), expr.Lit(modified).As("lastModified"),
		texts(partitionNames(last)).As("partitionColumns"),
		expr.Lit(int64(len(files))).As("numFiles"), expr.Lit(bytes).As("sizeInBytes"),
		expr.Call("map_from_arrays", texts(keys), texts(values)).As("properties"),
		number(last.Protocol.MinReaderVersion).As("minReaderVersion"),
		number(last.Protocol.MinWriterVersion).As("minWriterVersion"),
		texts(last.Protocol.Features()).As("tableFeatures"),
	), nil
}
