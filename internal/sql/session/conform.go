package session

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/logical/lineage"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// conform returns an insert's query with the table's columns and types, except those that have a static value.
func (c command) conform(in insertion) (plan.Node, error) {
	t := in.table
	wanted := slices.Concat(t.columns[:len(t.columns)-t.PartitionColumns], in.dynamic)
	names, given := columnNames(wanted), in.Columns
	if given == nil {
		given = names
	}
	for _, name := range in.Columns {
		if !c.isAmong(columnNames(t.columns), name) {
			return nil, fault.New("UNRESOLVED_COLUMN.WITH_SUGGESTION", "%s has no column %s, only %s",
				t, parser.QuoteName(name), quotedList(names))
		}
	}
	defaults, err := list.TryMap(wanted, c.defaultOf)
	if err != nil {
		return nil, err
	}
	query := withDefaults(in.Query, func(position int) (expr.Expr, bool) {
		if in.ByName || position >= len(given) || spelling.IndexOf(names, given[position]) < 0 {
			return expr.Expr{}, false
		}
		return defaults[spelling.IndexOf(names, given[position])], true
	})
	return reshape{c.bind(query), func(rows plan.Node) (results []expr.Expr, err error) {
		given, input := given, rows.Output()
		if in.ByName {
			given = list.Map(input, func(column expr.Column) string { return column.Name })
		}
		if err := c.checkGiven(t, given, names, len(input)); err != nil {
			return nil, err
		}
		for i, column := range wanted {
			value := fitLength(assignment.CheckedCast(c.job.Env().Semantics, defaults[i], column.Type), column)
			if position := spelling.IndexOfBest(given, column.Name); position >= 0 {
				if err := lineage.CheckText(rows, input[position], types.Field{Name: column.Name, Type: column.Type}); err != nil {
					return nil, err
				}
				if value, err = c.assign(input[position].Ref(), input[position].Type, column, in.ByName); err != nil {
					return nil, err
				}
			}
			results = append(results, refuseNull(value, column).As(column.Name))
		}
		return results, nil
	}}, nil
}

func checkArity(target string, given []string, count int) error {
	if count == len(given) {
		return nil
	}
	class := "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS"
	if count > len(given) {
		class = "INSERT_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS"
	}
	return fault.New(class, "the query gives %s, and %s takes %d here: %s",
		list.Count(count, "column"), target, len(given), quotedList(given))
}

func (c command) isAmong(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return c.job.Settings.SameName(other, name) })
}

func (c command) checkGiven(t table, given, wanted []string, count int) error {
	if err := checkArity(t.String(), given, count); err != nil {
		return err
	}
	if extra := list.Filter(given, func(name string) bool { return !c.isAmong(wanted, name) }); len(extra) > 0 {
		return fault.New("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS", "%s takes %s here, and not %s",
			t, quotedList(wanted), quotedList(extra))
	}
	return checkDistinct(given)
}

func (c command) defaultOf(column parser.Column) (expr.Expr, error) {
	if column.Default == "" {
		return expr.Lit(nil), nil
	}
	return parser.ParseExpr(column.Default, parser.Env{Semantics: c.job.Settings.Semantics})
}

// withDefaults replaces the word DEFAULT where it is a whole result of the query, or a whole item of its VALUES.
func withDefaults(query plan.Node, defaultAt func(position int) (expr.Expr, bool)) plan.Node {
	replace := func(row []expr.Expr) []expr.Expr {
		row = slices.Clone(row)
		for i, e := range row {
			if e.Kind == expr.KindStar {
				break
			}
			if e.Kind == expr.KindName && len(e.Path) == 1 && strings.EqualFold(e.Path[0], "DEFAULT") {
				if value, ok := defaultAt(i); ok {
					row[i] = value
				}
			}
		}
		return row
	}
	switch node := query.(type) {
	case plan.Values:
		node.Rows = list.Map(node.Rows, replace)
		return node
	case plan.Select:
		node.Exprs = replace(node.Exprs)
		return node
	case plan.Alias, plan.With, plan.Slice:
		return node.WithInputs(withDefaults(node.Inputs()[0], defaultAt))
	}
	return query
}

func (c command) assign(value expr.Expr, from types.Type, column parser.Column, byName bool) (expr.Expr, error) {
	field := types.Field{Name: column.Name, Type: column.Type}
	value, err := assignment.Store(c.job.Env().Semantics, value, from, field, byName)
	return fitLength(value, column), err
}

func refuseNull(value expr.Expr, column parser.Column) expr.Expr {
	if !column.NotNull {
		return value
	}
	return expr.When(value.IsNull(), assignment.Raise(classNull, expr.Lit(nullMessage(column)))).Otherwise(value)
}

const classNull = "NOT_NULL_ASSERT_VIOLATION"

func nullMessage(column parser.Column) string {
	return "the column " + parser.QuoteName(column.Name) + " is NOT NULL, and a row has null there"
}

func fitLength(value expr.Expr, column parser.Column) expr.Expr {
	if column.Length == 0 {
		return value
	}
	return assignment.FitLength(value, column.Name, column.Length, column.Padded)
}
