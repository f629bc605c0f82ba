package session

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/types"
)

func (c command) showCreate(s parser.ShowCreate) (Result, error) {
	if c.state.views[c.viewKey(s.Table)] != nil {
		return Result{}, fault.New("EXPECT_PERMANENT_VIEW_NOT_TEMP",
			"%s is temporary, so the catalog has no statement for it", parser.QuoteName(s.Table...))
	}
	t, err := c.findAny(s.Table)
	if err != nil {
		return Result{}, err
	}
	name, properties := t.String(), t.Properties
	if t.database == "" {
		name = parser.QuoteName(t.Format, t.name)
	} else if t.View == nil {
		name = catalogName + "." + name
	}
	if t.Format == versioned.Delta {
		properties = inheritable(properties)
	}
	lines := []string{"CREATE " + t.kind() + " " + name + " " + block(list.Map(t.columns, t.columnDefinition))}
	if t.View != nil && c.schemaMode(t.View) == catalog.SchemaEvolution { // a list would fix the names
		lines[0] = "CREATE VIEW " + name
	}
	add := func(present bool, line string) {
		if present {
			lines = append(lines, line)
		}
	}
	add(t.View == nil, "USING "+t.Format)
	add(len(t.Options) > 0, "OPTIONS "+propertyBlock(t.Options))
	add(len(t.partitionColumns()) > 0, "PARTITIONED BY ("+quotedList(columnNames(t.partitionColumns()))+")")
	if b := t.Buckets; b != nil {
		add(true, "CLUSTERED BY ("+quotedList(b.By)+")")
		add(b.SortBy != nil, "SORTED BY ("+quotedList(b.SortBy)+")")
		add(true, fmt.Sprintf("INTO %d BUCKETS", b.Count))
	}
	add(t.Comment != "", "COMMENT "+parser.QuoteString(t.Comment))
	add(t.External && t.database != "", "LOCATION "+parser.QuoteString(t.Location))
	add(len(properties) > 0, "TBLPROPERTIES "+propertyBlock(properties))
	if t.View != nil {
		add(true, "WITH SCHEMA "+c.schemaMode(t.View)+"\nAS "+t.View.Text)
	}
	add(t.MayBeHive && t.Options[catalog.OverwriteMode] == "", "-- An earlier release made it, perhaps with STORED AS")
	if t.Statistics != nil {
		summary, err := c.summarizeStatistics(t)
		if err != nil {
			return Result{}, err
		}
		add(true, "-- Statistics: "+summary)
	}
	return textResult("createtab_stmt", strings.Join(lines, "\n")+"\n"), nil
}

func block(items []string) string { return "(\n  " + strings.Join(items, ",\n  ") + ")" }

func propertyBlock(properties map[string]string) string {
	properties = withoutSecrets(properties)
	return block(list.Map(slices.Sorted(maps.Keys(properties)), func(key string) string {
		return parser.QuoteString(key) + " = " + parser.QuoteString(properties[key])
	}))
}

func (t table) columnDefinition(column parser.Column) string {
	text := parser.QuoteName(column.Name)
	if t.View == nil && column.Length > 0 {
		text += " " + strings.ToUpper(column.TypeText())
	} else if t.View == nil {
		text += " " + typeDefinition(column.Type)
	}
	if column.NotNull {
		text += " NOT NULL"
	}
	if column.Default != "" {
		text += " DEFAULT " + column.Default
	}
	if column.Comment != "" {
		text += " COMMENT " + parser.QuoteString(column.Comment)
	}
	return text
}

func typeDefinition(t types.Type) string {
	if !t.IsNested() {
		return strings.ToUpper(t.String())
	}
	return strings.ToUpper(t.Kind.String()) + "<" + list.Join(list.Map(t.Fields, func(field types.Field) string {
		if t.Kind == types.KindStruct {
			return parser.QuoteName(field.Name) + ": " + typeDefinition(field.Type)
		}
		return typeDefinition(field.Type)
	})) + ">"
}
