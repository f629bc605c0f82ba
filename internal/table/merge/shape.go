package merge

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Shape is what a merge knows of a table's columns.
type Shape struct {
	Schema types.Schema
	// Key is the columns by which a feed finds rows, in the order that is best to search by. KeyNames has them as they
	// were declared. Both are empty where there is no key.
	Key      plans.ColumnSet
	KeyNames []string
	// IsUnique is set if the table holds each key once, and every change must keep it so.
	IsUnique    bool
	PartitionBy []string
	// Trailing is how many columns stay last when others are added.
	Trailing int
	// Generated names the columns that the table computes where a new row has null.
	Generated []string
	// Stored, if set, returns a value of a key column as the table would store it. Keys are matched in that form.
	Stored func(column string, value expr.Expr) expr.Expr
}

// Columns returns all columns, as plans name them.
func (s *Shape) Columns() []expr.Expr { return plans.Leading(s.Schema, len(s.Schema)).Columns() }

// Set returns the columns of some names, which must exist.
func (s *Shape) Set(names []string) plans.ColumnSet {
	at := list.Map(names, func(name string) int { return spelling.IndexOfField(s.Schema, name) })
	return plans.ColumnSet{At: at, Fields: list.Pick(s.Schema, at)}
}

func (s *Shape) declaredKey() plans.ColumnSet { return s.Set(s.KeyNames) }

// Addressed gives the columns of [Version.Rows] the names that plans use.
func (s *Shape) Addressed(rows plan.Node) plan.Node {
	names := list.Map(plans.Leading(s.Schema, len(s.Schema)).At, plans.ColumnName)
	return plan.Alias{Input: rows, Columns: append(names, "file", "row")}
}

// withKey checks the key that a feed names. Only a table that has none of its own takes it.
func (s *Shape) withKey(names []string) (*Shape, error) {
	for i, name := range names {
		switch at := spelling.IndexOfField(s.Schema, name); {
		case at < 0:
			return nil, NoSuchColumn(name, s.Schema)
		case spelling.IndexOf(names, name) != i:
			return nil, fault.New("INVALID_PARAMETER_VALUE", "`%s` is given twice for the key", name)
		case s.Schema[at].Type.IsNested() || !coerce.Orderable(s.Schema[at].Type):
			return nil, fault.New("INVALID_PARAMETER_VALUE", "`%s` is of type %s, which cannot serve for a key",
				name, s.Schema[at].Type)
		}
	}
	keyed := *s
	keyed.Key = s.Set(names)
	keyed.KeyNames = keyed.Key.Fields.Names()
	switch {
	case s.IsUnique && len(names) > 0 && !sameNames(names, s.KeyNames):
		return nil, fault.New("INVALID_PARAMETER_VALUE", "the table's key is %s, and not %s",
			list.Join(s.KeyNames), list.Join(names))
	case s.IsUnique:
		return s, nil
	case len(names) == 0:
		return nil, fault.New("INVALID_PARAMETER_VALUE",
			"the table has no key of its own, so a feed must name the columns that tell its rows apart (--key)")
	}
	return &keyed, nil
}

func sameNames(a, b []string) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(name string) bool { return !hasName(b, name) })
}

func hasName(names []string, name string) bool { return spelling.IndexOf(names, name) >= 0 }

// NoSuchColumn returns the error for a name that is not in a schema.
func NoSuchColumn(name string, schema types.Schema) error {
	return fault.New("UNRESOLVED_COLUMN.WITH_SUGGESTION",
		"there is no column `%s`. The columns are %s", name, list.Join(schema.Names()))
}

// CheckNames refuses columns that cannot be told apart.
func CheckNames(schema types.Schema) error {
	for i, field := range schema {
		if spelling.IndexOfField(schema, field.Name) != i {
			return fault.New("COLUMN_ALREADY_EXISTS", "two columns are named `%s`", field.Name)
		}
	}
	return nil
}
