package physical

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/layout"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/scalar"
	"github.com/keel/keel/plan"
)

// keyedScan is the scan that a side's rows come straight from.
type keyedScan struct {
	dataset layout.Dataset
	// fields gives the field of the dataset that each key of the join is, or -1.
	fields []int
}

func findScan(node plan.Node, keys []expr.Expr) (keyedScan, bool) {
	switch n := node.(type) {
	case plan.Filter:
		if !n.Condition.Has(expr.Positional) {
			return findScan(n.Input, keys)
		}
	case plan.Project:
		if !anyHas(n.Exprs, expr.Positional) {
			return findScan(n.Input, list.Map(keys, func(key expr.Expr) expr.Expr {
				if key.Kind != expr.KindColumn {
					return key
				}
				return n.Exprs[scalar.IndexOf(n.Output(), key.ID)].Unaliased()
			}))
		}
	case plan.Scan:
		dataset, ok := n.Dataset.(layout.Dataset)
		return keyedScan{dataset, list.Map(keys, func(key expr.Expr) int {
			if key.Kind != expr.KindColumn {
				return -1
			}
			return n.Fields[scalar.IndexOf(n.Columns, key.ID)]
		})}, ok
	}
	return keyedScan{}, false
}

func withDataset(node plan.Node, dataset exec.Dataset) plan.Node {
	if scan, ok := node.(plan.Scan); ok {
		scan.Dataset = dataset
		return scan
	}
	return node.WithInputs(withDataset(node.Inputs()[0], dataset))
}

// useSharedLayout has both sides read by a recorded layout, if they share one over the keys. It returns that layout's
// rule, or nil.
func (j *joining) useSharedLayout() *layout.Rule {
	left, isLeftScan := findScan(j.sides[0].input, j.sides[0].keys)
	right, isRightScan := findScan(j.sides[1].input, j.sides[1].keys)
	if !isLeftScan || !isRightScan {
		return nil
	}
	isKey := func(leftField, rightField int) bool {
		for key := range left.fields {
			if left.fields[key] == leftField && right.fields[key] == rightField {
				return true
			}
		}
		return false
	}
	leftLayouts, rightLayouts := left.dataset.Layouts(j.job), right.dataset.Layouts(j.job)
	for _, l := range leftLayouts {
		for _, r := range rightLayouts {
			if l.Text != r.Text || !slices.EqualFunc(l.Fields, r.Fields, isKey) {
				continue
			}
			groups := slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.Groups, r.Groups))))
			j.sides[0].input = withDataset(j.sides[0].input, l.Regroup(groups))
			j.sides[1].input = withDataset(j.sides[1].input, r.Regroup(groups))
			return &l.Rule
		}
	}
	return nil
}
