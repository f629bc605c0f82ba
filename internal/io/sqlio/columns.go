package sqlio

import (
	"context"
	"database/sql"
	"math"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/types"
)

// column is a column that is written, with what it holds unchanged.
type column struct {
	name, typeName string
	// kind is KindDecimal for any exact number, KindString for any type that is given as text, and KindVoid if nothing
	// is known.
	kind types.Kind
	// scale is the digits that it keeps after the point, of a number or of seconds.
	scale int
	// mostRunes and mostBytes bound its text.
	mostRunes, mostBytes int
}

const unlimited = math.MaxInt32

func newColumn(name, typeName string) column {
	return column{name: name, typeName: typeName, scale: unlimited, mostRunes: unlimited, mostBytes: unlimited}
}

// takes reports whether the column holds values of a type, if they fit.
func (c column) takes(t types.Type) bool {
	switch {
	case c.kind == types.KindVoid || t.Kind == types.KindVoid || c.kind == t.Kind:
		return true
	case c.kind == types.KindDecimal:
		// The reader gives a number of any length as a string.
		return t.IsNumeric() || t.Kind == types.KindString && c.scale == unlimited
	}
	return t.IsNumeric() && (c.kind == types.KindFloat || c.kind == types.KindDouble)
}

// columnsFor returns the table's column for each of a schema's, and whether the table must first be created.
func (t *Target) columnsFor(ctx context.Context, schema types.Schema) (_ []column, isNew bool, _ error) {
	if err := t.checkSchema(schema); err != nil {
		return nil, false, err
	}
	describe := t.describeByQuery
	if t.dialect == postgres {
		describe = t.describePostgres
	}
	held, exists, err := describe(ctx)
	switch {
	case err != nil:
		return nil, false, t.explain(ctx, err)
	case !exists:
		columns, err := list.TryMap(schema, t.declare)
		return columns, true, err
	case t.mode == output.FailIfPresent:
		return nil, false, fault.New("TABLE_OR_VIEW_ALREADY_EXISTS", "%s exists: append to it, or overwrite it", t.name)
	}
	columns, err := t.match(schema, held)
	return columns, false, err
}

const classNoSuchType = "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE"

func (t *Target) checkSchema(schema types.Schema) error {
	if len(schema) == 0 {
		return fault.New("EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", "rows with no columns cannot be written to %s", t.name)
	}
	seen := map[string]bool{}
	for _, field := range schema {
		if field.Type.Kind != types.KindVoid && t.dialect.typeName(field.Type) == "" {
			return fault.New(classNoSuchType, "column %s is of type %s, which cannot be written to a database: "+
				"make it a string, with a cast or to_json", field.Name, field.Type)
		}
		if seen[field.Name] {
			return fault.New("COLUMN_ALREADY_EXISTS", "two columns are called %s: rename or drop one", field.Name)
		}
		seen[field.Name] = true
	}
	return nil
}

// declare returns a column of a new table.
func (t *Target) declare(field types.Field) (column, error) {
	if field.Type.Kind == types.KindVoid {
		return column{}, fault.New(classNoSuchType, "column %s is of type void: cast it to the type that it should have",
			field.Name)
	}
	return newColumn(field.Name, t.dialect.typeName(field.Type)), t.dialect.checkName(field.Name)
}

func (t *Target) match(schema types.Schema, held []column) (columns []column, _ error) {
	names := list.Map(held, func(c column) string { return c.name })
	fields := list.Map(names, func(name string) types.Field { return types.Field{Name: name} })
	for i, at := range spelling.MatchFields(schema, fields) {
		field := schema[i]
		if at < 0 {
			return nil, fault.New("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS", "%s has no column for %s; the nearest are [%s]",
				t.name, field.Name, list.Join(spelling.Nearest(field.Name, names, 3)))
		}
		if !held[at].takes(field.Type) {
			return nil, fault.New("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
				"column %s is of type %s, and in %s of type %s: cast it", field.Name, field.Type, t.name, held[at].typeName)
		}
		columns = append(columns, held[at])
	}
	return columns, nil
}

// describeByQuery takes a table that cannot be read for missing. If it is not, creating it fails.
func (t *Target) describeByQuery(ctx context.Context) (_ []column, exists bool, _ error) {
	conn, err := t.db.Conn(ctx)
	if err != nil {
		return nil, false, err
	}
	defer conn.Close()
	rows, err := conn.QueryContext(ctx, "SELECT * FROM "+t.quoted+" WHERE 1 = 0")
	if err != nil && t.dialect == mysql && ctx.Err() == nil {
		return nil, false, fault.Unsupported("creating a table in MySQL, where that ends the transaction. %s: %s",
			t.name, t.hide(err))
	}
	if err != nil {
		return nil, false, ctx.Err()
	}
	defer rows.Close()
	described, err := rows.ColumnTypes()
	return list.Map(described, columnOf), true, err
}

func columnOf(described *sql.ColumnType) column {
	c := newColumn(described.Name(), described.DatabaseTypeName())
	name := strings.ToUpper(c.typeName)
	_, scale, hasScale := described.DecimalSize()
	switch {
	case typesByName[name].IsIntegral():
		c.scale = 0
	case hasScale && (name == "DECIMAL" || name == "NUMERIC" || typesByName[name].IsDatetime()):
		c.scale = int(min(scale, unlimited))
	}
	return c
}
