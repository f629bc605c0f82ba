package frame

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/layout"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// BucketBy shares the rows of each folder among files for n buckets, by Spark's hash of the columns, and records that
// in a side file. Two datasets with as many buckets, of keys of the same types, join bucket by bucket with no exchange.
// [SortBy] then sorts each bucket.
func BucketBy(n int, columns ...string) WriteOption {
	return func(o *writeOptions) { o.buckets = &buckets{n, slices.Clone(columns)} }
}

type buckets struct {
	count   int
	columns []string
}

// RecordLayout records in a side file how the keys of [PartitionBy] or [DataFrame.SplitBy] were computed from the
// stored columns, as id % 4 is. Two datasets with the same expression then join folder by folder on those columns,
// with no exchange.
func RecordLayout() WriteOption { return func(o *writeOptions) { o.recordLayout = true } }

// bucketed returns the plan with a partition for each bucket, and the rule to record.
func (b buckets) bucketed(root plan.Node, inputs int, folderKeys []int) (plan.Node, output.Recorded, error) {
	if b.count < 1 || len(b.columns) == 0 {
		return nil, output.Recorded{}, badArgument("BucketBy needs at least one bucket and one column")
	}
	all := root.Output()[:inputs]
	names := list.Map(all, func(c expr.Column) string { return c.Name })
	columns, err := list.TryMap(b.columns, func(name string) (expr.Column, error) {
		position := indexOfName(names, name)
		if position < 0 {
			return expr.Column{}, fault.New("UNRESOLVED_COLUMN.WITH_SUGGESTION", "cannot bucket by `%s`: the columns are %s", name, list.Join(names))
		} else if slices.Contains(folderKeys, position) {
			return expr.Column{}, badArgument("`%s` names folders, so it cannot be a key of buckets too", name)
		}
		return all[position], nil
	})
	return plan.Repartition{Input: root, By: partitioner.Hash(b.count, list.Map(columns, expr.Column.Ref)...)},
		output.Recorded{Rule: layout.Buckets(b.count, columns), Key: output.ByPartition}, err
}

// folderRules returns the rules of those folder keys that are computed from other columns.
func folderRules(job *exec.Job, keyed keyedPlan, folderKeys []int) (rules []output.Recorded, err error) {
	columns, definitions := keyed.node.Output(), definitionsIn(keyed.node)
	err = badArgument("RecordLayout needs a key of PartitionBy or SplitBy that is computed from the stored columns")
	for key, position := range folderKeys {
		column := columns[position]
		if _, isComputed := definitions[column.ID]; !isComputed {
			continue
		}
		rule, cause := layout.RuleOf(column, columns[:keyed.inputs], definitions, job.Settings.Zone)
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
