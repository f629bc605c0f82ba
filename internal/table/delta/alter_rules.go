package delta

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/analyzer"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// newRule is what an alteration asks of rows that were written without it.
type newRule struct {
	holds       expr.Expr
	class, text string
}

// checkNewRules refuses a definition whose new constraints some rows break, and reports whether there are any such.
// An alteration that adds one changes no column's name or type, so the rows are read as the base has them.
func (t *Table) checkNewRules(base *deltalog.Snapshot, next *deltalog.Definition) (hasRead bool, _ error) {
	rules := newNotNulls(base.Schema.Columns, next.Schema.Columns)
	for _, constraint := range next.Constraints() {
		if slices.Contains(base.Constraints(), constraint) {
			continue
		}
		holds, err := t.parseConstraint(constraint, next.Schema.Logical())
		if err != nil {
			return false, err
		}
		text := "the constraint " + constraint.Name + " (" + constraint.SQL + ")"
		rules = append(rules, newRule{holds, "DELTA_NEW_CHECK_CONSTRAINT_VIOLATION", text})
	}
	if len(rules) == 0 {
		return false, nil
	}
	breaches, err := plans.Runner{Job: t.job, Engine: t.engine}.Aggregate(plan.Scan{Dataset: allRows(base)},
		list.Map(rules, func(r newRule) expr.Expr { return expr.Call("count_if", expr.Not(r.holds.EqNullSafe(true))) })...)
	if err != nil {
		return false, err
	}
	for i, r := range rules {
		if count := breaches[i].Low; count > 0 {
			return false, fault.New(r.class, "%s of %s would break %s", list.Count(count, "row"), t.Location(), r.text)
		}
	}
	return true, nil
}

// newNotNulls matches columns by their physical names, which a rename keeps.
func newNotNulls(before, after []deltalog.Column) (rules []newRule) {
	for _, column := range after {
		at := slices.IndexFunc(before, func(old deltalog.Column) bool { return old.Physical == column.Physical })
		if at < 0 {
			continue
		}
		added := newlyNotNull(before[at], column)
		if holds, binds := hasNoBarredNull(plans.Named(added.Name), added); binds {
			rules = append(rules, newRule{holds, "DELTA_NEW_NOT_NULL_VIOLATION", "NOT NULL of `" + added.Name + "`"})
		}
	}
	return rules
}

// newlyNotNull returns a column as it was, with NotNull set only for the parts that gain it.
func newlyNotNull(before, after deltalog.Column) deltalog.Column {
	before.NotNull = after.NotNull && !before.NotNull
	before.Children = list.Map(before.Children, func(old deltalog.Column) deltalog.Column {
		at := slices.IndexFunc(after.Children, func(c deltalog.Column) bool { return c.Physical == old.Physical })
		if at < 0 {
			return newlyNotNull(old, deltalog.Column{})
		}
		return newlyNotNull(old, after.Children[at])
	})
	return before
}

// parseConstraint refuses SQL that would mean something else in another session, or at another time.
func (t *Table) parseConstraint(constraint deltalog.Constraint, columns types.Schema) (expr.Expr, error) {
	condition, err := t.engine.ParseExpr(constraint.SQL)
	if err != nil {
		return condition, err
	}
	unfit := fault.New("DELTA_UNSUPPORTED_EXPRESSION_CHECK_CONSTRAINT",
		"the constraint %s must go by the values of one row alone, and %s does not", constraint.Name, constraint.SQL)
	for e := range condition.Nodes() {
		if e.Kind == expr.KindSubquery {
			return condition, unfit
		}
	}
	// With no catalog there are no variables, and no functions written in SQL.
	analyzed, err := analyzer.Analyze(t.job, nil, plans.Select(plans.Constants(columns, nil), condition))
	if err != nil {
		return condition, err
	}
	project, isProject := analyzed.(plan.Project)
	if !isProject || len(project.Exprs) != 1 || project.Exprs[0].Has(expr.Positional) {
		return condition, unfit
	} else if _, isPlain := project.Input.(plan.Scan); !isPlain {
		return condition, unfit
	} else if given := project.Exprs[0].Type; given.Kind != types.KindBoolean {
		return condition, fault.New("DELTA_NON_BOOLEAN_CHECK_CONSTRAINT",
			"the constraint %s is of the type %s, and no condition", constraint.Name, given)
	}
	return condition, nil
}
