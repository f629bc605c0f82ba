package deltalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/sparkschema"
	"github.com/keel/keel/types"
)

// Keys of a field's metadata.
const (
	physicalNameKey = "delta.columnMapping.physicalName"
	columnIDKey     = "delta.columnMapping.id"
	typeChangesKey  = "delta.typeChanges"
	invariantsKey   = "delta.invariants"
	generationKey   = "delta.generationExpression"
	identityKey     = "delta.identity.start"
)

// Mapping is how the columns of a table are found in its data files.
type Mapping string

// The modes of column mapping.
const (
	NoMapping Mapping = "none"
	ByName    Mapping = "name"
	ByID      Mapping = "id"
)

// Schema is a table's columns.
type Schema struct {
	Columns []Column
	// Partitions has the positions of the partition columns, in the order of their folders.
	Partitions []int
	Mapping    Mapping
	tree       sparkschema.Type
}

// Column is a column, or a part of a nested one.
type Column struct {
	Name string
	// Physical is the name in data files, statistics and partition values. Without column mapping it is Name.
	Physical string
	// ID is Parquet's field ID. It is 0 without column mapping, and for the parts of arrays and maps.
	ID      int32
	Type    types.Type
	NotNull bool
	// Children follow the Fields of Type.
	Children []Column
	Comment  string
	// CharType is the declared type, such as "varchar(3)" or "array<char(2)>", of a column whose strings have a length.
	CharType string
	// Invariant is SQL that each row must make true, and Generated is SQL that gives the column's value.
	Invariant, Generated string

	metadata map[string]json.RawMessage
	changes  []typeChange
}

// typeChange records a widening of a field, or of a part of its arrays and maps.
type typeChange struct {
	From string `json:"fromType"`
	To   string `json:"toType"`
	Path string `json:"fieldPath,omitempty"`
}

// Logical returns the columns as queries see them.
func (s *Schema) Logical() types.Schema { return list.Map(s.Columns, Column.logicalField) }

func (c Column) logicalField() types.Field { return field(c.Name, c.Type) }

// Physical returns the columns under their physical names, at all depths.
func (s *Schema) Physical() types.Schema { return list.Map(s.Columns, Column.PhysicalField) }

// PhysicalField returns the column under its physical names.
func (c Column) PhysicalField() types.Field {
	t := c.Type
	if t.IsNested() {
		t.Fields = list.Map(c.Children, Column.PhysicalField)
	}
	return field(c.Physical, t)
}

// All yields each column and each part of one, with the names that lead to it. Those are valid until the next.
func (s *Schema) All() iter.Seq2[[]string, *Column] {
	return func(yield func([]string, *Column) bool) { walk(s.Columns, nil, yield) }
}

func walk(columns []Column, above []string, yield func([]string, *Column) bool) bool {
	for i := range columns {
		path := append(slices.Clip(above), columns[i].Name)
		if !yield(path, &columns[i]) || !walk(columns[i].Children, path, yield) {
			return false
		}
	}
	return true
}

// find returns the dotted name of the first column or part that is wanted, or "".
func (s *Schema) find(wanted func(*Column) bool) string {
	for path, column := range s.All() {
		if wanted(column) {
			return quoted(path)
		}
	}
	return ""
}

func quoted(path []string) string { return "`" + strings.Join(path, "`.`") + "`" }

func indexOfColumn(columns []Column, name string) int {
	return slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

func errSchema(format string, args ...any) error {
	return fault.New("DELTA_INVALID_SCHEMA", format, args...)
}

func parseSchema(metadata Metadata, mapping Mapping) (s *Schema, err error) {
	s = &Schema{Mapping: mapping}
	if s.tree, err = sparkschema.Parse(metadata.SchemaString); err != nil {
		return nil, errSchema("its schema cannot be read: %v", err)
	} else if s.tree.Name != sparkschema.Struct {
		return nil, errSchema("its schema is no struct")
	}
	if s.Columns, err = s.parseParts(s.tree, nil); err != nil {
		return nil, err
	}
	for _, name := range metadata.PartitionColumns {
		switch at := indexOfColumn(s.Columns, name); {
		case at < 0:
			return nil, fault.New("DELTA_PARTITION_COLUMN_NOT_FOUND", "the partition column `%s` is not in the schema", name)
		case slices.Contains(s.Partitions, at):
			return nil, fault.New("DELTA_DUPLICATE_COLUMNS_FOUND", "the partition column `%s` is named twice", name)
		case s.Columns[at].Type.IsNested() || s.Columns[at].Type.Kind == types.KindVariant:
			return nil, fault.New("DELTA_INVALID_PARTITION_COLUMN_TYPE",
				"the partition column `%s` is of the type %s, which cannot name a folder",
				name, s.Columns[at].Type)
		default:
			s.Partitions = append(s.Partitions, at)
		}
	}
	return s, nil
}

func (s *Schema) parseParts(t sparkschema.Type, above []string) ([]Column, error) {
	names, physicals, ids := map[string]bool{}, map[string]bool{}, map[int32]bool{}
	return list.TryMap(t.Fields, func(f sparkschema.Field) (Column, error) {
		path := append(slices.Clip(above), f.Name)
		c, err := s.parseColumn(f, path)
		if err != nil {
			return c, err
		}
		if s.Mapping != NoMapping && t.Name == sparkschema.Struct {
			c.Physical = f.Noted(physicalNameKey)
			if json.Unmarshal(f.Metadata[columnIDKey], &c.ID) != nil || c.Physical == "" || ids[c.ID] {
				return c, errSchema("the column %s lacks a physical name or an ID of its own", quoted(path))
			}
		}
		name, physical := strings.ToLower(c.Name), strings.ToLower(c.Physical)
		if names[name] || physicals[physical] {
			return c, fault.New("DELTA_DUPLICATE_COLUMNS_FOUND", "there are two columns named %s", quoted(path))
		}
		names[name], physicals[physical], ids[c.ID] = true, true, true
		return c, nil
	})
}

func (s *Schema) parseColumn(f sparkschema.Field, path []string) (c Column, err error) {
	c = Column{
		Name: f.Name, Physical: f.Name, NotNull: !f.Nullable, Comment: f.Noted(sparkschema.CommentKey),
		CharType: f.Noted(sparkschema.CharTypeKey), Generated: f.Noted(generationKey), metadata: f.Metadata,
	}
	if collation := f.Collation(); collation != "" {
		return c, fault.Unsupported("the column %s has the collation %s", quoted(path), collation)
	}
	if f.Metadata[invariantsKey] != nil {
		var rule struct{ Expression struct{ Expression string } }
		_ = json.Unmarshal([]byte(f.Noted(invariantsKey)), &rule) // CheckWritable refuses one that is not understood
		c.Invariant = rule.Expression.Expression
	}
	if raw := f.Metadata[typeChangesKey]; raw != nil && json.Unmarshal(raw, &c.changes) != nil {
		return c, errSchema("the %s of the column %s cannot be read", typeChangesKey, quoted(path))
	}
	kind, isNested := nestedKinds[f.Type.Name]
	if !isNested {
		var ok bool
		if c.Type, ok = plainType(f.Type.Name); !ok {
			return c, fault.Unsupported("the column %s is of the type %s", quoted(path), cmp.Or(f.Type.Class, f.Type.Name))
		}
		if c.Type.Kind == types.KindString && f.Type.Name != "string" {
			c.CharType = f.Type.Name
		}
		return c, nil
	}
	c.Children, err = s.parseParts(f.Type, path)
	c.Type = types.Type{Kind: kind, Fields: list.Map(c.Children, Column.logicalField)}
	return c, err
}

var nestedKinds = map[string]types.Kind{
	sparkschema.Struct: types.KindStruct, sparkschema.Array: types.KindArray, sparkschema.Map: types.KindMap,
}

var plainTypes = map[string]types.Type{
	"boolean": types.Boolean, "byte": types.Byte, "short": types.Short, "integer": types.Int, "long": types.Long,
	"float": types.Float, "double": types.Double, "string": types.String, "binary": types.Binary, "date": types.Date,
	"timestamp": types.Timestamp, "timestamp_ntz": types.TimestampNTZ, "void": types.Void, "null": types.Void,
	"decimal": types.Decimal(10, 0), "variant": types.Variant,
}

func plainType(name string) (types.Type, bool) {
	if t, ok := plainTypes[name]; ok {
		return t, true
	}
	var precision, scale int
	if _, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &precision, &scale); err == nil {
		return types.Decimal(precision, scale), 0 <= scale && max(scale, 1) <= precision && precision <= types.MaxPrecision
	}
	if strings.HasPrefix(name, "char(") || strings.HasPrefix(name, "varchar(") {
		return types.String, true
	}
	return calendar.IntervalNamed(name)
}
