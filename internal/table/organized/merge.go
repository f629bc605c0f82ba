package organized

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
func (t *Table) Merge(name string, source plan.Node, on expr.Expr, given []table.Clause) (table.Result, error) {
	clauses := list.Map(given, func(c table.Clause) clause.Parts { return clause.Clause(c).Parts() })
	if err := checkClauses(clauses); err != nil {
		return table.Result{}, err
	}
	sourceName := "source"
	if alias, ok := source.(plan.Alias); ok && alias.Name != "" {
		sourceName = alias.Name
	}
	if !t.job.Settings.OmittedIsNull {
		source = lineage.WithOmitted{Input: source}
	}
	held, _, err := t.Hold(source)
	if err != nil {
		return table.Result{}, err
	}
	source = plan.Alias{Input: held, Name: sourceName}
	analyzed, err := t.Engine.Analyze(t.job, source)
	if err != nil {
		return table.Result{}, err
	}
	return t.change(t.current, func(v *version) (table.Result, error) {
		m := merging{Table: t, version: v, name: name, source: sourceName, rows: analyzed}
		whole := &snapshot{version: v, addressed: true}
		near, err := m.near(whole, source, on)
		if err != nil {
			return table.Result{}, err
		}
		var parts []plan.Node
		for w, rows := range []plan.Join{
			clause.Matched:            {Left: m.target(near), Right: source, Type: plan.InnerJoin},
			clause.NotMatched:         {Left: source, Right: m.target(near), Type: plan.AntiJoin},
			clause.NotMatchedBySource: {Left: m.target(whole), Right: source, Type: plan.AntiJoin},
		} {
			own := list.Filter(clauses, func(c clause.Parts) bool { return c.When == clause.When(w) })
			if len(own) == 0 {
				continue
			}
			rows.Condition = &on
			// As in Spark, several source rows may match one row of the table, if all that they can do is delete it.
			if clause.When(w) == clause.Matched && own[0].Action == clause.Deleting && own[0].Condition == nil {
				rows.Type = plan.SemiJoin
			}
			part, err := m.editOf(rows, own, rows.Type == plan.InnerJoin)
			if err != nil {
				return table.Result{}, err
			}
			parts = append(parts, part)
		}
		return m.apply("merge", plan.Union{Parts: parts}, clauses)
	})
}

// Update sets columns of the rows for which a condition is true, with the table under a name.
func (t *Table) Update(name string, condition expr.Expr, values map[string]expr.Expr) (table.Result, error) {
	return t.alter("update", name, condition, clause.Clause(table.WhenMatched().Update(values)).Parts())
}

// Delete removes the rows for which a condition is true, with the table under a name.
func (t *Table) Delete(name string, condition expr.Expr) (table.Result, error) {
	return t.alter("delete", name, condition, clause.Clause(table.WhenMatched().Delete()).Parts())
}

func (t *Table) alter(operation, name string, condition expr.Expr, only clause.Parts) (table.Result, error) {
	return t.change(t.current, func(v *version) (table.Result, error) {
		m := merging{Table: t, version: v, name: name}
		edit, err := m.editOf(plans.Where(m.target(&snapshot{version: v, addressed: true}), condition), []clause.Parts{only}, false)
		if err != nil {
			return table.Result{}, err
		}
		return m.apply(operation, edit, []clause.Parts{only})
	})
}

// Insert adds rows, whose columns are matched by name.
func (t *Table) Insert(source plan.Node) (table.Result, error) {
	return t.change(t.current, func(v *version) (table.Result, error) {
		rows, err := t.conformed(v.shape, source)
		if err != nil {
			return table.Result{}, err
		}
		return merging{Table: t, version: v}.apply("insert", v.inserting(rows), nil)
	})
}

// merging turns clauses into an edit of a version.
type merging struct {
	*Table
	*version
	// name and source qualify the columns of the table and of the source.
	name, source string
	// rows is the analyzed source, if there is one.
	rows plan.Node
}

func (m merging) target(s *snapshot) plan.Node {
	return plan.Alias{Input: plan.Scan{Dataset: s}, Name: m.name}
}

// near narrows a snapshot to the files that the equalities of a condition let the source match.
func (m merging) near(whole *snapshot, source plan.Node, on expr.Expr) (*snapshot, error) {
	var known []int
	var values []expr.Expr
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
			if from, to := schema[0].Type, m.schema[at].Type; from.Equal(to) || from.IsIntegral() && to.IsIntegral() {
				known = append(known, at)
				values = append(values, value.TryCast(to).As(plans.ColumnName(at)))
			}
		}
	}
	if len(known) == 0 || m.IsExplained() {
		return whole, nil
	}
	files, err := m.candidates(m.version, plans.Select(source, values...), known)
	return &snapshot{version: m.version, addressed: true, chosen: true, files: files}, err
}

// columnOf returns the position of the table's column that an expression names, or -1.
func (m merging) columnOf(e expr.Expr) int {
	if !isColumnOf(m.name, e) {
		return -1
	}
	return spelling.IndexOfField(m.schema, e.Path[len(e.Path)-1])
}

// isColumnOf reports whether an expression is a column's name, alone or after the qualifier.
func isColumnOf(qualifier string, e expr.Expr) bool {
	return e.Kind == expr.KindName && (len(e.Path) < 2 || len(e.Path) == 2 && strings.EqualFold(e.Path[0], qualifier))
}

// isPlain reports whether an expression is a column, perhaps cast, and so can neither fail in vain nor vary.
func isPlain(e expr.Expr) bool {
	return e.Kind == expr.KindName || algebra.IsCall(e, "cast", "try_cast") && isPlain(e.Args[0])
}

// rekeyed marks the rows of an edit whose keys may be in the table already.
var rekeyed = plans.Named("rekeyed")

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
		values, err := assigned(c, m.shape, m.source)
		if err != nil {
			return nil, err
		}
		if c.Action != clause.Deleting {
			adding = adding.Or(chosen.Eq(i))
		}
		for at, field := range m.schema {
			value, isSet := values[at]
			if c.Action == clause.Inserting || isSet && slices.Contains(m.key.At, at) {
				changesKey = changesKey.Or(chosen.Eq(i))
			}
			if isSet {
				if value, err = m.copied(value, field, c.Action); err != nil {
					return nil, err
				}
			} else if c.Action == clause.Updating {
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
	values := make([][]any, len(m.schema))
	for _, u := range uses {
		value, err := assignment.Convert(plans.Named(schema[u.input].Name), schema[u.input].Type, m.schema[u.column], true)
		if err != nil {
			return nil, err
		}
		values[u.column] = append(values[u.column], value)
	}
	var columns []expr.Expr
	for at, field := range m.schema {
		columns = append(columns, expr.Coalesce(append(values[at], plans.Null(field.Type))...).As(plans.ColumnName(at)))
	}
	return plans.Select(rows, append(columns, plans.FileNumber, plans.RowNumber, adding.As("adds"), changesKey.As("rekeyed"))...), nil
}

// choice returns the number of the first clause whose condition holds, or null.
func choice(clauses []clause.Parts) expr.Expr {
	var cases []expr.Expr
	for i, c := range clauses {
		cases = append(cases, *cmp.Or(c.Condition, new(expr.Lit(true))), expr.Lit(i))
	}
	return expr.Expr{Kind: expr.KindCall, Name: "case", Args: cases}
}

// apply checks that an edit leaves each key in the table once, and commits it.
func (m merging) apply(operation string, edit plan.Node, clauses []clause.Parts) (table.Result, error) {
	if m.IsExplained() {
		return table.Result{}, m.interceptEdit(operation, edit)
	}
	edit, _, err := m.Hold(edit)
	if err != nil {
		return table.Result{}, err
	}
	isMatched := func(c clause.Parts) bool { return c.When == clause.Matched }
	if operation == "merge" && slices.ContainsFunc(clauses, isMatched) {
		if err := m.refuseSecondMatches(edit); err != nil {
			return table.Result{}, err
		}
	}
	edit = plans.Where(edit, plans.Adds.IsNotNull())
	if err := m.refuseTakenKeys(edit); err != nil {
		return table.Result{}, err
	}
	e, err := m.edit(m.version, edit)
	if err != nil {
		return table.Result{}, err
	} else if e.isEmpty() {
		return e.result, nil
	}
	d := m.newDraft(m.version, operation)
	defer d.close()
	if err := e.write(d); err != nil {
		return table.Result{}, err
	}
	return d.commit(m.shape, e.result)
}

func (m merging) refuseSecondMatches(edit plan.Node) error {
	counts := plans.Group(plans.Where(edit, plans.FileNumber.IsNotNull()), []expr.Expr{plans.FileNumber, plans.RowNumber}, expr.Count("*").As("rows"))
	twice, err := m.Collect(plan.Limit{Input: plans.Where(counts, plans.Named("rows").Gt(1)), Count: sampleKeys + 1})
	if err != nil || len(twice) == 0 {
		return err
	}
	var files []numbered
	for _, row := range twice {
		file, err := m.file(int(row[0].Low))
		if err != nil {
			return err
		}
		files = append(files, numbered{file, int(row[0].Low)})
	}
	addresses := plans.Constants(types.Schema{{Name: "file", Type: types.Int}, {Name: "row", Type: types.Long}}, twice)
	return m.refuseKeys(m.shape, plans.Join(m.rowsOf(files), addresses, plan.SemiJoin, plans.FileNumber, plans.RowNumber),
		"MERGE_CARDINALITY_VIOLATION", "more than one row of the source matches each of these rows of the table")
}

func (m merging) refuseTakenKeys(edit plan.Node) error {
	keys := m.key.Columns()
	arriving, rows, err := m.Hold(plans.Select(plans.Where(edit, rekeyed), keys...))
	if err != nil || rows == 0 {
		return err
	}
	if err := m.refuseNullKeys(m.shape, arriving); err != nil {
		return err
	}
	if err := m.refuseRepeatedKeys(m.shape, plans.Where(edit, plans.Adds)); err != nil {
		return err
	}
	files, err := m.candidates(m.version, arriving, m.key.At)
	if err != nil {
		return err
	}
	present := plans.Select(m.rowsOf(files), append(keys, plans.FileNumber, plans.RowNumber)...)
	holders := plans.Join(present, arriving, plan.SemiJoin, keys...)
	staying := plans.Join(holders, plans.Select(edit, plans.FileNumber, plans.RowNumber), plan.AntiJoin, plans.FileNumber, plans.RowNumber)
	return m.refuseKeys(m.shape, staying, classDuplicate, "a key is in a table once, and these are there already")
}
