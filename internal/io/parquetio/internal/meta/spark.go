package meta

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/types"
)

// applySparkProperties takes from Spark's notes in a footer what Parquet's own types cannot say.
func (f *File) applySparkProperties(properties map[string]string) {
	f.findCalendars(properties)
	schema := properties["org.apache.spark.sql.parquet.row.metadata"]
	if slices.ContainsFunc(sparkOnly, func(word string) bool { return strings.Contains(schema, word) }) {
		// Spark too goes by Parquet's types if it cannot parse its own.
		if root := new(sparkType); json.Unmarshal([]byte(schema), root) == nil {
			root.apply(f.Root)
		}
	}
}

// sparkOnly has a word for each of Spark's types that Parquet cannot spell. Most schemas have none, and are not parsed.
var sparkOnly = []string{`"interval`, "__COLLATIONS", " collate ", `"variant"`, `"udt"`, `"geometry`, `"geography`}

func (f *File) findCalendars(properties map[string]string) {
	version, stated := properties["org.apache.spark.version"]
	_, legacy := properties["org.apache.spark.legacyDateTime"]
	_, legacyInt96 := properties["org.apache.spark.legacyINT96"]
	zone, err := calendar.RebaseZone(properties["org.apache.spark.timeZone"])
	f.StatesCalendar = stated
	for _, leaf := range f.Leaves {
		// Spark too compares its versions as text.
		if leaf.Physical == format.Int96 {
			leaf.Julian = stated && (legacyInt96 || version < "3.1.0")
		} else if leaf.HasCalendar() {
			leaf.Julian = stated && (legacy || version < "3.0.0")
		}
		if leaf.Type.Kind == types.KindTimestamp {
			leaf.Zone, leaf.Ambiguous = zone, err
		}
	}
}

// sparkType is a type in Spark's JSON: a name, or an object for a nested or user-defined type.
type sparkType struct {
	Name   string `json:"type"`
	Fields []struct {
		Name     string
		Type     *sparkType
		Metadata struct {
			// Collations are those of the field's strings, also in its arrays and maps, each as provider.name.
			Collations map[string]string `json:"__COLLATIONS"`
		}
	}
	ElementType, KeyType, ValueType *sparkType
	Class, PyClass                  string
	SQLType                         *sparkType
}

func (t *sparkType) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &t.Name)
	}
	type object sparkType
	return json.Unmarshal(data, (*object)(t))
}

// apply goes by the names of fields, since tools that drop or add columns leave Spark's schema as it was.
func (t *sparkType) apply(n *Node) {
	if t == nil {
		return
	}
	switch name, _, _ := strings.Cut(t.Name, "("); {
	case name == "udt":
		t.SQLType.apply(n)
		n.Unsupported = "of Spark's user-defined type " + cmp.Or(t.Class, t.PyClass)
	case name == "variant" || name == "geometry" || name == "geography":
		n.Unsupported = "a " + strings.ToUpper(name)
	case strings.HasPrefix(name, "string collate "):
		n.collate(strings.TrimPrefix(name, "string collate "))
	case strings.HasPrefix(name, "interval "):
		n.markInterval(name)
	case name == "array" && n.Type.Kind == types.KindArray:
		t.ElementType.apply(n.Children[0])
	case name == "map" && n.Type.Kind == types.KindMap:
		t.KeyType.apply(n.Children[0])
		t.ValueType.apply(n.Children[1])
	case name == "struct" && n.Type.Kind == types.KindStruct:
		t.applyToFields(n)
	}
	for i, child := range n.Children {
		n.Type.Fields[i].Type = child.Type
	}
}

func (t *sparkType) applyToFields(n *Node) {
	children := make(map[string]*Node, len(n.Children))
	for _, child := range n.Children {
		children[child.Name] = child
	}
	for _, field := range t.Fields {
		if child := children[field.Name]; child != nil {
			field.Type.apply(child)
			for _, path := range slices.Sorted(maps.Keys(field.Metadata.Collations)) {
				_, collation, _ := strings.Cut(field.Metadata.Collations[path], ".")
				child.collate(collation)
			}
		}
	}
}

func (n *Node) collate(collation string) {
	if !strings.EqualFold(collation, "UTF8_BINARY") {
		n.Unsupported = "text with the collation " + collation
	}
}

// markInterval gives an integer that holds an interval the type that Spark names.
func (n *Node) markInterval(name string) {
	t, ok := calendar.IntervalNamed(name)
	stored := types.KindLong
	if t.Kind == types.KindYearMonthInterval {
		stored = types.KindInt
	}
	if ok && n.Type.Kind == stored && !n.Unsigned {
		n.Type = t
	}
}
