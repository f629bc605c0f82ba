package write

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/layout"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// layout also returns the positions of the columns that name folders.
func (o Target) layout(keyed Keyed) (keys []int, _ output.Layout, err error) {
	template := output.Folder(o.Path)
	if len(o.SplitBy) > 0 {
		if template, keys, err = bindTemplate(o.Path, o.SplitBy, keyed.Positions); err != nil {
			return nil, output.Layout{}, err
		}
	}
	schema := plan.SchemaOf(keyed.Node.Output())
	for _, position := range keyed.Positions[len(o.SplitBy):][:len(o.PartitionBy)] {
		template = template.WithHiveFolder(schema[position].Name)
		if len(template.Keys()) == len(keys) {
			return nil, output.Layout{}, fault.New("COLUMN_ALREADY_EXISTS", "`%s` names folders twice", schema[position].Name)
		}
		keys = append(keys, position)
	}
	bound, err := template.Bind(schema, keyed.Inputs, keys)
	return keys, bound, err
}

// bind returns the partitioner that gives each bucket a partition, and the rule to record.
func (b Buckets) bind(stored []expr.Column, folderKeys []int) (*partitioner.Partitioner, output.Recorded, error) {
	if b.Count < 1 || len(b.Columns) == 0 {
		return nil, output.Recorded{}, badArgument("BucketBy needs at least one bucket and one column")
	}
	names := namesOf(stored)
	columns, err := list.TryMap(b.Columns, func(name string) (expr.Column, error) {
		switch position := spelling.IndexOf(names, name); {
		case position < 0:
			return expr.Column{}, fault.New("UNRESOLVED_COLUMN.WITH_SUGGESTION",
				"cannot bucket by `%s`: the columns are %s", name, list.Join(names))
		case slices.Contains(folderKeys, position):
			return expr.Column{}, badArgument("`%s` names folders, so it cannot be a key of buckets too", name)
		default:
			return stored[position], nil
		}
	})
	by := partitioner.Hash(b.Count, algebra.Refs(columns)...)
	return &by, output.Recorded{Rule: layout.Buckets(b.Count, columns), Key: output.ByPartition}, err
}

// folderRules returns the rules of those folder keys that are computed from other columns.
func folderRules(job *exec.Job, keyed Keyed, folderKeys []int) (rules []output.Recorded, err error) {
	columns, definitions := keyed.Node.Output(), definitionsIn(keyed.Node)
	err = badArgument("RecordLayout needs a key of PartitionBy or SplitBy that is computed from the stored columns")
	for key, position := range folderKeys {
		column := columns[position]
		if _, isComputed := definitions[column.ID]; !isComputed {
			continue
		}
		rule, cause := layout.RuleOf(column, columns[:keyed.Inputs], definitions, job.Settings.Zone)
		if cause != nil {
			err = badArgument("the layout by `%s` cannot be recorded: %v", column.Name, cause)
		} else if len(rule.Columns) > 0 {
			rules = append(rules, output.Recorded{Rule: rule, Key: key})
		}
	}
	if len(rules) == 0 {
		return nil, err
	}
	return rules, nil
}

// definitionsIn returns how the last steps of an analyzed plan, which keep each row whole, compute its columns.
func definitionsIn(node plan.Node) map[expr.ID]expr.Expr {
	for definitions := map[expr.ID]expr.Expr{}; ; node = node.Inputs()[0] {
		switch n := node.(type) {
		case plan.Project:
			for _, e := range n.Exprs {
				if e.Kind == expr.KindAlias {
					definitions[e.ID] = e.Unaliased()
				}
			}
		case plan.Filter, plan.Sort, plan.Limit, plan.Repartition, plan.Coalesce, plan.Retain, plan.Sample:
		default:
			return definitions
		}
	}
}
