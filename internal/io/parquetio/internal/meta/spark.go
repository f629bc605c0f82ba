package meta

import (
	"encoding/json"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/types"
)

// applySparkProperties takes from Spark's notes in a footer what Parquet's own types cannot say.
func (f *File) applySparkProperties(properties map[string]string) {
	if version, ok := properties["org.apache.spark.version"]; ok {
		_, legacy := properties["org.apache.spark.legacyDateTime"]
		_, legacyInt96 := properties["org.apache.spark.legacyINT96"]
		for _, leaf := range f.Leaves {
			// Spark too compares its versions as text.
			if leaf.Physical == format.Int96 {
				leaf.Julian = legacyInt96 || version < "3.1.0"
			} else if leaf.Type.Kind == types.KindDate || leaf.Type.Kind == types.KindTimestamp {
				leaf.Julian = legacy || version < "3.0.0"
			}
			leaf.JulianZone = properties["org.apache.spark.timeZone"]
		}
	}
	if schema := properties["org.apache.spark.sql.parquet.row.metadata"]; strings.Contains(schema, `"interval `) {
		var root sparkType
		if json.Unmarshal([]byte(schema), &root) == nil {
			root.markIntervals(f.Root)
		}
	}
}

// sparkType is a type in Spark's JSON: a name, or an object for a nested type.
type sparkType struct {
	name  string
	parts []*sparkType
}

func (t *sparkType) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &t.name)
	}
	var nested struct {
		Fields                          []struct{ Type *sparkType }
		ElementType, KeyType, ValueType *sparkType
	}
	err := json.Unmarshal(data, &nested)
	for _, field := range nested.Fields {
		t.parts = append(t.parts, field.Type)
	}
	for _, part := range []*sparkType{nested.ElementType, nested.KeyType, nested.ValueType} {
		if part != nil {
			t.parts = append(t.parts, part)
		}
	}
	return err
}

// markIntervals gives the integers that hold intervals their types.
func (t *sparkType) markIntervals(n *Node) {
	if t == nil || len(t.parts) != len(n.Children) {
		return
	}
	for i, child := range n.Children {
		t.parts[i].markIntervals(child)
		n.Type.Fields[i].Type = child.Type
	}
	unit, isInterval := strings.CutPrefix(t.name, "interval ")
	inMonths := strings.HasPrefix(unit, "year") || unit == "month"
	switch {
	case isInterval && inMonths && n.Type.Kind == types.KindInt && !n.Unsigned:
		n.Type = types.YearMonthInterval
	case isInterval && !inMonths && n.Type.Kind == types.KindLong && !n.Unsigned:
		n.Type = types.DayTimeInterval
	}
}
