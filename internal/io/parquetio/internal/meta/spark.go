package meta

import (
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/kernel/sparkschema"
	"github.com/keel/keel/types"
)

// applySparkProperties takes from Spark's notes in a footer what Parquet's own types cannot say.
func (f *File) applySparkProperties(properties map[string]string) {
	f.findCalendars(properties)
	schema := properties["org.apache.spark.sql.parquet.row.metadata"]
	if slices.ContainsFunc(sparkOnly, func(word string) bool { return strings.Contains(schema, word) }) {
		// Spark too goes by Parquet's types if it cannot parse its own.
		if root, err := sparkschema.Parse(schema); err == nil {
			f.Root.applySparkType(root)
		}
	}
}

// sparkOnly has a word for each of Spark's types that Parquet cannot spell. Most schemas have none, and are not parsed.
var sparkOnly = []string{
	`"interval`, `"time(`, "__COLLATIONS", " collate ", `"variant"`, `"udt"`, `"geometry`, `"geography`,
}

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

// applySparkType goes by the names of fields, since tools that drop or add columns leave Spark's schema as it was.
func (n *Node) applySparkType(t sparkschema.Type) {
	switch name, _, _ := strings.Cut(t.Name, "("); {
	case t.Name == sparkschema.UserDefined:
		n.applySparkType(t.Fields[0].Type)
		n.Unsupported = "of Spark's user-defined type " + t.Class
	case name == "variant":
		n.markVariant()
	case name == "time" && n.Type.Kind == types.KindTime:
		n.markPrecision(t.Name)
	case name == "geometry" || name == "geography":
		n.Unsupported = "a " + strings.ToUpper(name)
	case strings.HasPrefix(name, "string collate "):
		n.collate(strings.TrimPrefix(name, "string collate "))
	case strings.HasPrefix(name, "interval "):
		n.markInterval(name)
	case name == sparkschema.Array && n.Type.Kind == types.KindArray,
		name == sparkschema.Map && n.Type.Kind == types.KindMap:
		for i, part := range t.Fields {
			n.Children[i].applySparkType(part.Type)
		}
	case name == sparkschema.Struct && n.Type.Kind == types.KindStruct:
		n.applySparkFields(t.Fields)
	}
	for i := range n.Type.Fields {
		n.Type.Fields[i].Type = n.Children[i].Type
	}
}

func (n *Node) applySparkFields(fields []sparkschema.Field) {
	children := make(map[string]*Node, len(n.Children))
	for _, child := range n.Children {
		children[child.Name] = child
	}
	for _, field := range fields {
		if child := children[field.Name]; child != nil {
			child.applySparkType(field.Type)
			if collation := field.Collation(); collation != "" {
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

func (n *Node) markPrecision(name string) {
	for precision := range types.MaxTimePrecision {
		if t := types.Time(precision); t.String() == name {
			n.Type = t
		}
	}
}

// markInterval gives an integer or a time that holds an interval the type that Spark names.
func (n *Node) markInterval(name string) {
	t, ok := calendar.IntervalNamed(name)
	stored := types.KindLong
	if t.Kind == types.KindYearMonthInterval {
		stored = types.KindInt
	}
	if ok && (n.Type.Kind == stored && !n.Unsigned || n.Type.Kind == types.KindTime && stored == types.KindLong) {
		n.Type = t
	}
}
