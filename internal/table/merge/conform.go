package merge

import (
	"fmt"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/logical/lineage"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Conformed returns rows that have all of a table's columns, by name, and no others.
func (t Table) Conformed(s *Shape, source plan.Node) (plan.Node, error) {
	schema, err := t.SchemaOf(source)
	if err != nil {
		return nil, err
	}
	return s.Whole(source, schema)
}

// Whole is Conformed for a source whose columns are known.
func (s *Shape) Whole(source plan.Node, schema types.Schema) (plan.Node, error) {
	if extra := s.lacking(schema); len(extra) > 0 {
		return nil, errExtraColumn(extra[0])
	}
	columns, err := s.conform(schema, func(_ int, refusal error) (expr.Expr, error) { return expr.Expr{}, refusal })
	return plans.Select(source, columns...), err
}

// lacking returns those of some columns that the table does not have.
func (s *Shape) lacking(columns types.Schema) types.Schema {
	return list.Filter(columns, func(f types.Field) bool { return spelling.IndexOfField(s.Schema, f.Name) < 0 })
}

func errExtraColumn(field types.Field) error {
	return fault.New("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS",
		"the table has no column `%s`. Drop it from the feed, or choose to add columns (--add-columns)", field.Name)
}

func missingColumn(field types.Field, source types.Schema) string {
	given := list.Filter(source.Names(), func(name string) bool { return name != lineage.OmittedColumn })
	return fmt.Sprintf("the table's column `%s` is missing: there are only %s", field.Name, list.Join(given))
}

// conform returns the table's columns from those of the same names in a schema. A value that would change is an error.
// For a column that the schema lacks, absent gives a value, or returns the refusal.
func (s *Shape) conform(
	schema types.Schema, absent func(at int, refusal error) (expr.Expr, error),
) (columns []expr.Expr, err error) {
	if err := CheckNames(schema); err != nil {
		return nil, err
	}
	for at, field := range s.Schema {
		var value expr.Expr
		if position := spelling.IndexOfField(schema, field.Name); position >= 0 {
			value, err = assignment.Exactly(plans.Named(field.Name), schema[position].Type, field)
		} else {
			value, err = absent(at, fault.New(classMissing, "%s", missingColumn(field, schema)))
		}
		if err != nil {
			return nil, err
		}
		if s.Stored != nil && slices.Contains(s.Key.At, at) {
			value = s.Stored(field.Name, value)
		}
		columns = append(columns, value.As(plans.ColumnName(at)))
	}
	return columns, nil
}

const classMissing = "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_FIND_DATA"
