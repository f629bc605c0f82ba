package organized

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// comparison sets some columns of a table beside a source's.
type comparison struct {
	*Table
	*version
	// compared are stored columns. Those of the groups are compared by grouping.
	compared plans.ColumnSet
	// ours and theirs have those columns and the groups', and the key's if hasKey is set.
	ours, theirs plan.Node
	hasKey       bool
}

// compare returns the chosen partitions whose rows are not the source's.
func (t *Table) compare(v *version, chosen selection, source plan.Node, columns []string) ([]table.Problem, error) {
	c := comparison{Table: t, version: v, compared: plans.Leading(v.schema, v.stored), ours: v.rowsOf(chosen.files)}
	for _, name := range columns {
		if spelling.IndexOfField(v.schema, name) < 0 {
			return nil, merge.NoSuchColumn(name, v.schema)
		}
	}
	if len(columns) > 0 {
		c.compared = v.set(list.Filter(columns, func(name string) bool {
			return spelling.IndexOfField(v.schema, name) < v.stored
		}))
	}
	if err := c.readSource(source, chosen.condition); err != nil {
		return nil, err
	}
	theirs, err := c.sums(c.theirs)
	if err != nil {
		return nil, err
	}
	ours := list.Map(chosen.files, func(f numbered) groupSum { return groupSum{f.group(), f.Tally} })
	if len(columns) > 0 {
		if ours, err = c.sums(c.ours); err != nil {
			return nil, err
		}
	}
	return c.differences(ours, list.Filter(theirs, func(s groupSum) bool { return chosen.has(v.group, s.group) }))
}

func (c *comparison) readSource(source plan.Node, condition *expr.Expr) error {
	schema, err := c.SchemaOf(source)
	if err != nil {
		return err
	}
	c.hasKey = !slices.ContainsFunc(c.key.Fields, func(f types.Field) bool {
		return spelling.IndexOfField(schema, f.Name) < 0
	})
	var cast, renamed []expr.Expr
	for at, field := range c.schema {
		isKey := c.hasKey && slices.Contains(c.key.At, at)
		if isKey || slices.Contains(c.compared.At, at) || slices.Contains(c.group.At, at) {
			position := spelling.IndexOfField(schema, field.Name)
			if position < 0 {
				return merge.NoSuchColumn(field.Name, schema)
			}
			value, from := plans.Named(field.Name), schema[position].Type
			converted, err := assignment.Convert(value, from, field, true)
			if err != nil { // text, say, which only a cast reads
				converted = value.Cast(field.Type)
			}
			cast = append(cast, assignment.Guard(value, from, field, converted).As(field.Name))
			renamed = append(renamed, plans.Named(field.Name).As(plans.ColumnName(at)))
		}
	}
	c.theirs = plans.Select(plans.Where(plans.Select(source, cast...), *cmp.Or(condition, new(expr.Lit(true)))),
		renamed...)
	return nil
}

type groupSum struct {
	group plans.Tuple
	plans.Tally
}

// hashed returns the rows' hashes, and the columns that are kept.
func (c *comparison) hashed(rows plan.Node, kept []expr.Expr) plan.Node {
	var inputs []expr.Expr
	for i, column := range c.compared.Columns() {
		inputs = append(inputs, column.As(fmt.Sprint("compared", i)))
	}
	hashed := plans.Step{Input: plans.Select(rows, append(inputs, kept...)...),
		Work: plans.Hashing{Fields: c.compared.Fields}}
	return plans.Select(hashed, append(kept, plans.RowHash)...)
}

func (c *comparison) sums(rows plan.Node) ([]groupSum, error) {
	sums, err := c.Collect(plans.Group(c.hashed(rows, c.group.Columns()), c.group.Columns(), plans.Counting...))
	return list.Map(sums, func(row plans.Tuple) groupSum { return groupSum{row[:len(row)-2], plans.TallyOf(row)} }), err
}

// explained is how many of the partitions that differ are searched for keys.
const explained = 10

func (c *comparison) differences(ours, theirs []groupSum) (problems []table.Problem, _ error) {
	groups := c.group.Sorted(list.Map(slices.Concat(ours, theirs), func(s groupSum) plans.Tuple { return s.group }))
	sums := make([][2]plans.Tally, len(groups))
	for side, all := range [][]groupSum{ours, theirs} {
		for _, s := range all {
			at, _ := slices.BinarySearchFunc(groups, s.group, c.group.Compare)
			sums[at][side].Add(s.Tally)
		}
	}
	for at, group := range groups {
		own, other := sums[at][0], sums[at][1]
		if own == other {
			continue
		}
		detail := fmt.Sprintf("the table has %s and the source %d", list.Count(own.Rows, "row"), other.Rows)
		if own.Rows == other.Rows {
			detail = fmt.Sprintf("both have %s, with other values", list.Count(own.Rows, "row"))
		}
		if c.hasKey && len(problems) < explained {
			keys, err := c.differingKeys(group)
			if err != nil {
				return nil, err
			}
			detail += keys
		}
		partition := cmp.Or(c.partitionName(group), "the table")
		problems = append(problems, table.Problem{Kind: "differs", Where: partition, Detail: detail})
	}
	return problems, nil
}

func (c *comparison) differingKeys(group plans.Tuple) (text string, _ error) {
	within := expr.Lit(true)
	for i, column := range c.group.Columns() {
		within = within.And(column.EqNullSafe(plans.Literal(c.group.Fields[i].Type, group[i])))
	}
	keys, own, other := c.key.Columns(), plans.Named("own"), plans.Named("other")
	side := func(rows plan.Node, name string) plan.Node {
		return plans.Select(c.hashed(plans.Where(rows, within), c.key.Columns()),
			append(c.key.Columns(), plans.RowHash.As(name))...)
	}
	both := plans.Join(side(c.ours, "own"), side(c.theirs, "other"), plan.FullJoin, keys...)
	differing := plans.Select(plans.Where(both, expr.Not(own.EqNullSafe(other))), append(c.key.Columns(), own, other)...)
	sorted := plan.Sort{Input: differing, Keys: list.Map(keys, expr.Expr.Asc)}
	rows, err := c.Collect(plan.Limit{Input: sorted, Count: merge.SampleKeys})
	slices.SortFunc(rows, func(a, b plans.Tuple) int { return c.key.Compare(a[:len(keys)], b) })
	for _, row := range rows {
		how := "has other values"
		if !row[len(keys)].Valid {
			how = "is only in the source"
		} else if !row[len(keys)+1].Valid {
			how = "is only in the table"
		}
		text += fmt.Sprintf("; %s %s", c.key.Spell(row[:len(keys)]), how)
	}
	return text, err
}
