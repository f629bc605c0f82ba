package delta

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// rule is a condition that each new row must make true, on the table's columns under their own names.
type rule struct {
	holds          expr.Expr
	class, message string
}

// admitted takes rows that have the table's columns, as plans name them, and then the extra ones. It returns them as
// they are stored, in a plan that fails on a row that breaks one of the table's rules, or one of some more.
func (d *draft) admitted(rows plan.Node, extra []string, more ...rule) (plan.Node, error) {
	schema := d.definition.Schema
	names := schema.Logical().Names()
	hidden := list.Map(extra, func(name string) string { return name + " of the edit" })
	own := slices.Concat(names, hidden)
	rows, err := d.completed(plan.Alias{Input: rows, Columns: own}, hidden)
	if err != nil {
		return nil, err
	}
	rules, err := d.rules()
	if err != nil {
		return nil, err
	}
	var cases []expr.Expr
	for _, r := range append(rules, more...) {
		cases = append(cases, expr.Not(r.holds.EqNullSafe(true)), assignment.Raise(r.class, d.complaint(r)))
	}
	if len(cases) > 0 {
		rows = plans.Where(rows, expr.Expr{Kind: expr.KindCall, Name: "case", Args: append(cases, expr.Lit(true))})
	}
	return plan.Alias{Input: rows, Columns: append(list.Map(plans.Leading(schema.Logical(), len(names)).At,
		plans.ColumnName), extra...)}, nil
}

// complaint is a rule's message, with the values that it read.
func (d *draft) complaint(r rule) expr.Expr {
	schema := d.definition.Schema.Logical()
	parts, separator := []expr.Expr{expr.Lit(r.message)}, ": a row has "
	var shown []int
	for node := range r.holds.Nodes() {
		if node.Kind != expr.KindName {
			continue
		}
		if at := spelling.IndexOfField(schema, node.Path[0]); at >= 0 && !slices.Contains(shown, at) {
			value := expr.Coalesce(plans.Named(schema[at].Name).Cast(types.String), expr.Lit("NULL"))
			parts = append(parts, expr.Lit(separator+schema[at].Name+"="), expr.Call("left", value, 100))
			shown, separator = append(shown, at), ", "
		}
	}
	return expr.Expr{Kind: expr.KindCall, Name: "concat", Args: append(parts, expr.Lit(". Nothing was changed"))}
}

// completed gives the rows the values that the table stores, with generated ones where they are null.
func (d *draft) completed(rows plan.Node, extra []string) (plan.Node, error) {
	schema := d.definition.Schema
	var values []expr.Expr
	for at, column := range schema.Columns {
		value := plans.Named(column.Name)
		if column.Generated != "" {
			generated, err := d.parse(column.Generated)
			if err != nil {
				return nil, err
			}
			value = expr.Coalesce(value, generated.Cast(column.Type))
		}
		values = append(values, asStored(schema, at, value).As(column.Name))
	}
	for path, column := range schema.All() {
		if column.CharType != "" && (len(path) > 1 || column.Type.IsNested()) {
			return nil, fault.Unsupported("writing to %s, whose column `%s` has a CHAR or a VARCHAR inside", d.Location(),
				path[0])
		}
	}
	for _, name := range extra {
		values = append(values, plans.Named(name))
	}
	return withChars(plans.Select(rows, values...), schema.Columns), nil
}

// asStored gives a string its declared length. An empty partition value becomes null, since the log cannot hold it.
func asStored(schema *deltalog.Schema, at int, value expr.Expr) expr.Expr {
	column := schema.Columns[at]
	kind, length, _ := strings.Cut(strings.TrimSuffix(column.CharType, ")"), "(")
	if kind == "char" || kind == "varchar" {
		most, _ := strconv.Atoi(length)
		value = assignment.FitLength(value, column.Name, most, kind == "char")
	}
	isText := column.Type.Kind == types.KindString || column.Type.Kind == types.KindBinary
	if isText && slices.Contains(schema.Partitions, at) {
		value = expr.When(expr.Call("length", value).Gt(0), value)
	}
	return value
}

func (d *draft) parse(sql string) (expr.Expr, error) {
	parsed, err := d.Engine.ParseExpr(sql)
	if err != nil {
		return parsed, fmt.Errorf("the rule %s of the Delta table %s: %w", sql, d.Location(), err)
	}
	return parsed, nil
}

const classConstraint = "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES"

// rules returns the table's NOT NULL and CHECK constraints, and those of invariants and generated columns.
func (d *draft) rules() (rules []rule, err error) {
	add := func(sql, message string, holds func(expr.Expr) expr.Expr) {
		if sql != "" && err == nil {
			var parsed expr.Expr
			parsed, err = d.parse(sql)
			rules = append(rules, rule{holds(parsed), classConstraint, message})
		}
	}
	itself := func(e expr.Expr) expr.Expr { return e }
	for _, column := range d.definition.Schema.Columns {
		value := plans.Named(column.Name)
		if holds, ok := hasNoBarredNull(value, column); ok {
			message := "the column `" + column.Name + "` is NOT NULL"
			if !column.NotNull {
				message = "a part of " + message
			}
			rules = append(rules, rule{holds, "NOT_NULL_ASSERT_VIOLATION", message})
		}
		message := fmt.Sprintf("the column `%s` is generated as %s, so set it to that or to null",
			column.Name, column.Generated)
		add(column.Generated, message,
			func(generated expr.Expr) expr.Expr { return value.EqNullSafe(generated.Cast(column.Type)) })
	}
	for _, column := range d.definition.Schema.All() {
		add(column.Invariant, "the invariant "+column.Invariant+" does not hold", itself)
	}
	for _, constraint := range d.definition.Constraints() {
		add(constraint.SQL, "the CHECK constraint "+constraint.Name+" ("+constraint.SQL+") does not hold", itself)
	}
	return rules, err
}

// hasNoBarredNull returns the condition that a value has no null where its column allows none, if there is such a
// place.
func hasNoBarredNull(value expr.Expr, column deltalog.Column) (holds expr.Expr, binds bool) {
	holds = expr.Lit(true)
	for i, child := range column.Children {
		if column.Type.Kind == types.KindMap && i == 0 {
			child.NotNull = false // no map has a null key
		}
		part, partBinds := hasNoBarredNull(value.GetField(child.Name), child)
		if !partBinds {
			continue
		}
		items := value
		if column.Type.Kind != types.KindStruct {
			if column.Type.Kind == types.KindMap {
				items = expr.Call([]string{"map_keys", "map_values"}[i], value)
			}
			ofItem, _ := hasNoBarredNull(plans.Named("item of the list"), child)
			part = expr.Call("forall", items, expr.Lambda(ofItem, "item of the list"))
		}
		holds, binds = holds.And(part), true
	}
	if column.NotNull {
		return value.IsNotNull().And(holds), true
	}
	return value.IsNull().Or(holds), binds
}
