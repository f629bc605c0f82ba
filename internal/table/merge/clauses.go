package merge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/logical/lineage"
	"github.com/keel/keel/internal/table/clause"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// Merge is SQL's MERGE INTO, with the table under a name. The source is a [plan.Alias] if columns are to be qualified.
func (t Table) Merge(name string, source plan.Node, on expr.Expr, given []table.Clause) (table.Result, error) {
	clauses := list.Map(given, t.partsOf)
	source, on = plans.UsersRows(t.Job, source), plans.UsersValue(t.Job, on)
	if err := checkClauses(clauses); err != nil {
		return table.Result{}, err
	}
	sourceName := "source"
	if alias, ok := source.(plan.Alias); ok && alias.Name != "" {
		sourceName = alias.Name
	}
	if !t.Job.Settings.OmittedIsNull {
		source = lineage.WithOmitted{Input: source}
	}
	return t.Change(func(v Version) (table.Result, error) {
		// Each attempt reads the source anew, since it may be made of the table's own rows.
		held, _, err := t.Hold(source)
		if err != nil {
			return table.Result{}, err
		}
		m := merging{Table: t, Shape: v.Shape(), version: v, name: name, source: sourceName}
		return m.merge(plan.Alias{Input: held, Name: sourceName}, on, clauses)
	})
}

// Update sets columns of the rows for which a condition is true, with the table under a name.
func (t Table) Update(name string, condition expr.Expr, values map[string]expr.Expr) (table.Result, error) {
	return t.alter("update", name, condition, t.partsOf(table.WhenMatched().Update(values)))
}

// Delete removes the rows for which a condition is true, with the table under a name.
func (t Table) Delete(name string, condition expr.Expr) (table.Result, error) {
	return t.alter("delete", name, condition, t.partsOf(table.WhenMatched().Delete()))
}

func (t Table) partsOf(c table.Clause) clause.Parts {
	parts := clause.Clause(c).Parts()
	parts.Condition, parts.Values = plans.UsersCondition(t.Job, parts.Condition), maps.Clone(parts.Values)
	for name, value := range parts.Values {
		parts.Values[name] = plans.UsersValue(t.Job, value)
	}
	return parts
}

func (t Table) alter(operation, name string, condition expr.Expr, only clause.Parts) (table.Result, error) {
	condition = plans.UsersValue(t.Job, condition)
	return t.Change(func(v Version) (table.Result, error) {
		m := merging{Table: t, Shape: v.Shape(), version: v, name: name}
		rows, err := v.Rows()
		if err != nil {
			return table.Result{}, err
		}
		edit, err := m.editOf(plans.Where(m.target(rows), condition), []clause.Parts{only}, false)
		if err != nil {
			return table.Result{}, err
		}
		return t.Commit(v, operation, edit)
	})
}

// merging turns clauses into an edit of a version.
type merging struct {
	Table
	*Shape
	version Version
	// name and source qualify the columns of the table and of the source.
	name, source string
	// rows is the analyzed source, if there is one.
	rows plan.Node
}

func (m merging) target(rows plan.Node) plan.Node { return plan.Alias{Input: rows, Name: m.name} }

func (m merging) merge(source plan.Node, on expr.Expr, clauses []clause.Parts) (_ table.Result, err error) {
	if m.rows, err = m.Engine.Analyze(m.Job, source); err != nil {
		return table.Result{}, err
	}
	known, values := m.equalities(source, on)
	near := sync.OnceValues(func() (plan.Node, error) {
		if len(known) == 0 || m.IsExplained() {
			return m.version.Rows()
		}
		return m.version.Near(plans.Select(source, values...), known)
	})
	var parts []plan.Node
	mayRepeat := false
	for when := range clause.NotMatchedBySource + 1 {
		own := list.Filter(clauses, func(c clause.Parts) bool { return c.When == when })
		if len(own) == 0 {
			continue
		}
		rows, err := m.rowsOf(own[0], near, source)
		if err != nil {
			return table.Result{}, err
		}
		rows.Condition = &on
		part, err := m.editOf(rows, own, rows.Type == plan.InnerJoin)
		if err != nil {
			return table.Result{}, err
		}
		parts, mayRepeat = append(parts, part), mayRepeat || rows.Type == plan.InnerJoin
	}
	if !mayRepeat {
		return m.Commit(m.version, "merge", plan.Union{Parts: parts})
	}
	return m.commit(m.version, "merge", plan.Union{Parts: parts}, func(edit plan.Node) error {
		return m.refuseSecondMatches(m.version, edit, known)
	})
}

// rowsOf returns the join, without its condition, that gives the rows of the clauses of one kind.
func (m merging) rowsOf(first clause.Parts, near func() (plan.Node, error), source plan.Node) (plan.Join, error) {
	if first.When == clause.NotMatchedBySource {
		rows, err := m.version.Rows()
		return plan.Join{Left: m.target(rows), Right: source, Type: plan.AntiJoin}, err
	}
	rows, err := near()
	switch {
	case first.When == clause.NotMatched:
		return plan.Join{Left: source, Right: m.target(rows), Type: plan.AntiJoin}, err
	// As in Spark, several source rows may match one row of the table, if all that they can do is delete it.
	case first.Action == clause.Deleting && first.Condition == nil:
		return plan.Join{Left: m.target(rows), Right: source, Type: plan.SemiJoin}, err
	}
	return plan.Join{Left: m.target(rows), Right: source, Type: plan.InnerJoin}, err
}

// equalities returns the table's columns that a condition equates with values of the source, and those values.
func (m merging) equalities(source plan.Node, on expr.Expr) (known []int, values []expr.Expr) {
	for _, equality := range scalar.Conjuncts(on) {
		for side := 0; algebra.IsCall(equality, "=", "==", "<=>") && side < 2; side++ {
			at, value := m.columnOf(equality.Args[side]), equality.Args[1-side]
			if at < 0 || slices.Contains(known, at) {
				continue
			}
			// What does not resolve here is no value of the source's alone. A real mistake is reported by the join.
			schema, err := m.SchemaOf(plans.Select(source, value))
			if err != nil || !isPlain(value) {
				continue
			}
			if from, to := schema[0].Type, m.Schema[at].Type; from.Equal(to) || from.IsIntegral() && to.IsIntegral() {
				known = append(known, at)
				values = append(values, value.TryCast(to).As(plans.ColumnName(at)))
			}
		}
	}
	return known, values
}

// columnOf returns the position of the table's column that an expression names, or -1.
func (m merging) columnOf(e expr.Expr) int {
	if !isColumnOf(m.name, e) {
		return -1
	}
	return spelling.IndexOfField(m.Schema, e.Path[len(e.Path)-1])
}

// isColumnOf reports whether an expression is a column's name, alone or after the qualifier.
func isColumnOf(qualifier string, e expr.Expr) bool {
	return e.Kind == expr.KindName && (len(e.Path) < 2 || len(e.Path) == 2 && strings.EqualFold(e.Path[0], qualifier))
}

// isPlain reports whether an expression is a column, perhaps cast, and so can neither fail in vain nor vary.
func isPlain(e expr.Expr) bool {
	return e.Kind == expr.KindName || algebra.IsCall(e, "cast", "try_cast") && isPlain(e.Args[0])
}

// editOf returns the edit that clauses of one kind make of their rows. Where one row of the table may be among those
// twice, it keeps the rows that no clause touches too, with a null in adds, so that the second can be found.
func (m merging) editOf(rows plan.Node, clauses []clause.Parts, mayRepeat bool) (plan.Node, error) {
	const chosenName = "clause of the row"
	chosen := plans.Named(chosenName)
	rows = plan.WithColumn{Input: rows, Name: chosenName, Expr: choice(clauses)}
	if !mayRepeat {
		rows = plans.Where(rows, chosen.IsNotNull())
	}
	// Each value is computed only for the rows of its clause, and its type must be known before it can be converted.
	inputs := []expr.Expr{chosen, plans.Null(types.Int).As("file"), plans.Null(types.Long).As("row")}
	if clauses[0].When != clause.NotMatched {
		inputs = []expr.Expr{chosen, plans.Named(plans.FileField).As("file"), plans.Named(plans.RowField).As("row")}
	}
	type use struct{ clause, column, input int }
	var uses []use
	adding, changesKey := expr.When(chosen.IsNotNull(), false), expr.Lit(false)
	for i, c := range clauses {
		values, err := m.assigned(c)
		if err != nil {
			return nil, err
		}
		if c.Action != clause.Deleting {
			adding = adding.Or(chosen.Eq(i))
		}
		for at, field := range m.Schema {
			value, isSet := values[at]
			if c.Action == clause.Inserting || isSet && slices.Contains(m.Key.At, at) {
				changesKey = changesKey.Or(chosen.Eq(i))
			}
			if isSet {
				if value, err = m.copied(value, field, c.Action); err != nil {
					return nil, err
				}
			} else if c.Action == clause.Updating && !hasName(m.Generated, field.Name) {
				value, isSet = plans.Named(m.name, field.Name), true
			}
			if isSet {
				uses = append(uses, use{i, at, len(inputs)})
				inputs = append(inputs, expr.When(chosen.Eq(i), value).As(fmt.Sprint("value", len(inputs))))
			}
		}
	}
	rows = plans.Select(rows, inputs...)
	schema, err := m.SchemaOf(rows)
	if err != nil {
		return nil, err
	}
	values := make([][]any, len(m.Schema))
	for _, u := range uses {
		given := schema[u.input]
		value, err := assignment.Store(m.Job.Env().Semantics, plans.Named(given.Name), given.Type, m.Schema[u.column], true)
		if err != nil {
			return nil, err
		}
		values[u.column] = append(values[u.column], value)
	}
	var columns []expr.Expr
	for at, field := range m.Schema {
		columns = append(columns, expr.Coalesce(append(values[at], plans.Null(field.Type))...).As(plans.ColumnName(at)))
	}
	return plans.Select(rows, append(columns, plans.FileNumber, plans.RowNumber, adding.As("adds"),
		changesKey.As("rekeyed"))...), nil
}

// choice returns the number of the first clause whose condition holds, or null.
func choice(clauses []clause.Parts) expr.Expr {
	var cases []expr.Expr
	for i, c := range clauses {
		cases = append(cases, *cmp.Or(c.Condition, new(expr.Lit(true))), expr.Lit(i))
	}
	return expr.Expr{Kind: expr.KindCall, Name: "case", Args: cases}
}
