package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/coerce"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/sql"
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
		if indexOfName(columnNames(t.columns), name) < 0 {
			return nil, fault.New("UNRESOLVED_COLUMN.WITH_SUGGESTION", "%s has no column %s, only %s", t, sql.QuoteName(name), quotedList(names))
		}
	}
	defaults, err := list.TryMap(wanted, c.defaultOf)
	if err != nil {
		return nil, err
	}
	query := withDefaults(in.Query, func(position int) (expr.Expr, bool) {
		if in.ByName || position >= len(given) || indexOfName(names, given[position]) < 0 {
			return expr.Expr{}, false
		}
		return defaults[indexOfName(names, given[position])], true
	})
	return reshape{c.bind(query), func(input []expr.Column) (results []expr.Expr, err error) {
		given := given
		if in.ByName {
			given = list.Map(input, func(column expr.Column) string { return column.Name })
		}
		if err := checkGiven(t, given, names, len(input)); err != nil {
			return nil, err
		}
		for i, column := range wanted {
			value := fitLength(defaults[i].Cast(column.Type), column)
			if position := indexOfName(given, column.Name); position >= 0 {
				if value, err = assign(input[position].Ref(), input[position].Type, column, in.ByName); err != nil {
					return nil, err
				}
			}
			results = append(results, value.As(column.Name))
		}
		return results, nil
	}}, nil
}

func checkGiven(t table, given, wanted []string, count int) error {
	if count != len(given) {
		class := "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS"
		if count > len(given) {
			class = "INSERT_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS"
		}
		return fault.New(class, "the query gives %s, and %s takes %d here: %s", list.Count(count, "column"), t, len(given), quotedList(given))
	}
	if extra := list.Filter(given, func(name string) bool { return indexOfName(wanted, name) < 0 }); len(extra) > 0 {
		return fault.New("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS", "%s takes %s here, and not %s", t, quotedList(wanted), quotedList(extra))
	}
	return checkDistinct(given)
}

func (c command) defaultOf(column sql.Column) (expr.Expr, error) {
	if column.Default == "" {
		return expr.Lit(nil), nil
	}
	return sql.ParseExpr(column.Default, sql.Env{Zone: c.job.Settings.Zone})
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
	case plan.Alias, plan.With:
		return node.WithInputs(withDefaults(node.Inputs()[0], defaultAt))
	}
	return query
}

// assign converts a value for a column by the rules of ANSI store assignment.
func assign(value expr.Expr, from types.Type, column sql.Column, byName bool) (_ expr.Expr, err error) {
	name, to := sql.QuoteName(column.Name), column.Type
	if byName {
		if value, from, err = reorderFields(value, from, to, name); err != nil {
			return value, err
		}
	}
	switch {
	case !coerce.Assignable(from, to):
		return value, fault.New("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST", "the %s column %s cannot take a value of type %s without a CAST", to, name, from)
	case from.IsNumeric() && to.IsNumeric() && !from.Equal(to) && !to.IsFloating():
		message := expr.Call("concat", value.Cast(types.String), fmt.Sprintf(" does not fit the %s column %s", to, name))
		value = expr.Coalesce(value.TryCast(to), expr.When(value.IsNotNull(), raise("CAST_OVERFLOW_IN_TABLE_INSERT", message)))
	case !from.Equal(to):
		value = value.Cast(to)
	}
	return fitLength(value, column), nil
}

// fitLength pads a CHAR, and lets spaces, but nothing else, be cut off a CHAR or a VARCHAR.
func fitLength(value expr.Expr, column sql.Column) expr.Expr {
	if column.Length == 0 {
		return value
	}
	fitted := expr.Call("substr", value, 1, column.Length)
	if column.Padded {
		fitted = expr.Call("rpad", value, column.Length)
	}
	message := fmt.Sprintf("a value is too long for the %s column %s", column.TypeText(), sql.QuoteName(column.Name))
	return expr.When(expr.Call("length", expr.Call("rtrim", value)).Gt(column.Length), raise("EXCEED_LIMIT_LENGTH", expr.Lit(message))).Otherwise(fitted)
}

func raise(class string, message expr.Expr) expr.Expr {
	return expr.Call("raise class", class, message)
}

// reorderFields puts the fields of structs, at any depth, in the order of another type's.
func reorderFields(value expr.Expr, from, to types.Type, path string) (expr.Expr, types.Type, error) {
	if from.Kind != to.Kind || !to.Contains(types.KindStruct) || from.Equal(to) {
		return value, from, nil
	}
	if to.Kind != types.KindStruct {
		item, last := "item of "+path, len(to.Fields)-1
		body, itemType, err := reorderFields(columnNamed(item), from.Fields[last].Type, to.Fields[last].Type, path+"[]")
		if to.Kind == types.KindArray {
			return expr.Call("transform", value, expr.Lambda(body, item)), types.Array(itemType), err
		}
		return expr.Call("transform_values", value, expr.Lambda(body, "key of "+path, item)), types.Map(from.Fields[0].Type, itemType), err
	}
	names := columnNames(columnsOf(from.Fields))
	if extra := list.Filter(names, func(name string) bool { return indexOfName(columnNames(columnsOf(to.Fields)), name) < 0 }); len(extra) > 0 {
		return value, from, fault.New("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_STRUCT_FIELDS", "%s has no field %s", path, quotedList(extra))
	}
	var args []any
	var fields []types.Field
	for _, field := range to.Fields {
		position, below := indexOfName(names, field.Name), path+"."+sql.QuoteName(field.Name)
		if position < 0 {
			return value, from, fault.New("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_FIND_DATA", "the query gives nothing for %s", below)
		}
		item, itemType, err := reorderFields(expr.Call("getfield", value, field.Name), from.Fields[position].Type, field.Type, below)
		if err != nil {
			return value, from, err
		}
		args, fields = append(args, field.Name, item), append(fields, types.Field{Name: field.Name, Type: itemType})
	}
	return expr.When(value.IsNotNull(), expr.Call("named_struct", args...)), types.Struct(fields...), nil
}
