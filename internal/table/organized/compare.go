package organized

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// comparison sets some columns of a table beside a source's.
type comparison struct {
	*Table
	*version
	// compared are stored columns. Those of the groups are compared by grouping.
	compared columnSet
	// ours and theirs have those columns and the groups', and the key's if hasKey is set.
	ours, theirs plan.Node
	hasKey       bool
}

// compare returns the chosen partitions whose rows are not the source's.
func (t *Table) compare(v *version, chosen selection, source plan.Node, columns []string) ([]table.Problem, error) {
	c := comparison{Table: t, version: v, compared: leading(v.schema, v.stored), ours: v.rowsOf(chosen.files)}
	for _, name := range columns {
		if spelling.IndexOfField(v.schema, name) < 0 {
			return nil, noSuchColumn(name, v.schema)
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
	ours := list.Map(chosen.files, func(f numbered) groupSum { return groupSum{f.group(), f.tally} })
	if len(columns) > 0 {
		if ours, err = c.sums(c.ours); err != nil {
			return nil, err
		}
	}
	return c.differences(ours, list.Filter(theirs, func(s groupSum) bool { return chosen.has(v.group, s.group) }))
}

func (c *comparison) readSource(source plan.Node, condition *expr.Expr) error {
	schema, err := c.schemaOf(source)
	if err != nil {
		return err
	}
	c.hasKey = !slices.ContainsFunc(c.key.fields, func(f types.Field) bool {
		return spelling.IndexOfField(schema, f.Name) < 0
	})
	var cast, renamed []expr.Expr
	for at, field := range c.schema {
		isKey := c.hasKey && slices.Contains(c.key.at, at)
		if isKey || slices.Contains(c.compared.at, at) || slices.Contains(c.group.at, at) {
			position := spelling.IndexOfField(schema, field.Name)
			if position < 0 {
				return noSuchColumn(field.Name, schema)
			}
			value, from := named(field.Name), schema[position].Type
			converted, err := assignment.Convert(value, from, field, true)
			if err != nil { // text, say, which only a cast reads
				converted = value.Cast(field.Type)
			}
			cast = append(cast, assignment.Guard(value, from, field, converted).As(field.Name))
			renamed = append(renamed, named(field.Name).As(columnName(at)))
		}
	}
	c.theirs = selecting(where(selecting(source, cast...), *cmp.Or(condition, new(expr.Lit(true)))), renamed...)
	return nil
}

type groupSum struct {
	group tuple
	tally
}

// hashed returns the rows' hashes, and the columns that are kept.
func (c *comparison) hashed(rows plan.Node, kept []expr.Expr) plan.Node {
	var inputs []expr.Expr
	for i, column := range c.compared.columns() {
		inputs = append(inputs, column.As(fmt.Sprint("compared", i)))
	}
	hashed := step{Input: selecting(rows, append(inputs, kept...)...), Work: hashing{c.compared.fields}}
	return selecting(hashed, append(kept, rowHash)...)
}

func (c *comparison) sums(rows plan.Node) ([]groupSum, error) {
	sums, err := c.collect(grouping(c.hashed(rows, c.group.columns()), c.group.columns(), counting...))
	return list.Map(sums, func(row tuple) groupSum { return groupSum{row[:len(row)-2], tallyOf(row)} }), err
}

// explained is how many of the partitions that differ are searched for keys.
const explained = 10

func (c *comparison) differences(ours, theirs []groupSum) (problems []table.Problem, _ error) {
	groups := c.group.sorted(list.Map(slices.Concat(ours, theirs), func(s groupSum) tuple { return s.group }))
	sums := make([][2]tally, len(groups))
	for side, all := range [][]groupSum{ours, theirs} {
		for _, s := range all {
			at, _ := slices.BinarySearchFunc(groups, s.group, c.group.compare)
			sums[at][side].add(s.tally)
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

func (c *comparison) differingKeys(group tuple) (text string, _ error) {
	within := expr.Lit(true)
	for i, column := range c.group.columns() {
		within = within.And(column.EqNullSafe(literal(c.group.fields[i].Type, group[i])))
	}
	keys, own, other := c.key.columns(), named("own"), named("other")
	side := func(rows plan.Node, name string) plan.Node {
		return selecting(c.hashed(where(rows, within), c.key.columns()), append(c.key.columns(), rowHash.As(name))...)
	}
	both := joining(side(c.ours, "own"), side(c.theirs, "other"), plan.FullJoin, keys...)
	differing := selecting(where(both, expr.Not(own.EqNullSafe(other))), append(c.key.columns(), own, other)...)
	sorted := plan.Sort{Input: differing, Keys: list.Map(keys, expr.Expr.Asc)}
	rows, err := c.collect(plan.Limit{Input: sorted, Count: sampleKeys})
	slices.SortFunc(rows, func(a, b tuple) int { return c.key.compare(a[:len(keys)], b) })
	for _, row := range rows {
		how := "has other values"
		if !row[len(keys)].Valid {
			how = "is only in the source"
		} else if !row[len(keys)+1].Valid {
			how = "is only in the table"
		}
		text += fmt.Sprintf("; %s %s", c.key.spell(row[:len(keys)]), how)
	}
	return text, err
}
