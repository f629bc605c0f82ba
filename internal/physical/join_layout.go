package physical

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/io/layout"
	"github.com/keel/keel/plan"
)

// keyedScan is the scan that a side's rows come straight from.
type keyedScan struct {
	scan plan.Scan
	// fields gives the field of the dataset that each key of the join is, or -1.
	fields []int
}

func findScan(node plan.Node, keys []expr.Expr) (keyedScan, bool) {
	switch n := node.(type) {
	case keyFiltered:
		return findScan(n.Input, keys)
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
		return keyedScan{n, list.Map(keys, func(key expr.Expr) int {
			if key.Kind != expr.KindColumn {
				return -1
			}
			return n.Fields[scalar.IndexOf(n.Columns, key.ID)]
		})}, true
	}
	return keyedScan{}, false
}

func withDataset(node plan.Node, dataset plan.Dataset) plan.Node {
	if scan, ok := node.(plan.Scan); ok {
		scan.Dataset = dataset
		return scan
	}
	return node.WithInputs(withDataset(node.Inputs()[0], dataset))
}

// useSharedLayout has both sides read by a recorded layout, if they share one over the keys. It says by what they
// are laid out.
func (j *joining) useSharedLayout() (by string, ok bool) {
	left, isLeftScan := findScan(j.sides[0].input, j.sides[0].keys)
	right, isRightScan := findScan(j.sides[1].input, j.sides[1].keys)
	if !isLeftScan || !isRightScan {
		return "", false
	}
	isKey := func(leftField, rightField int) bool {
		for key := range left.fields {
			if left.fields[key] == leftField && right.fields[key] == rightField {
				return true
			}
		}
		return false
	}
	leftDataset, rightDataset := described(j.job, left.scan), described(j.job, right.scan)
	both, by, ok := alignGroups(j.job, leftDataset, rightDataset, isKey)
	if ranged, isRanged := leftDataset.(layout.Ranged); isRanged {
		both, by, ok = ranged.Align(j.job, rightDataset, isKey)
	}
	for side := 0; ok && side < len(both); side++ {
		j.sides[side].input = withDataset(j.sides[side].input, both[side])
	}
	return by, ok
}

// alignGroups is [layout.Ranged.Align] for datasets that recorded a layout when they were written.
func alignGroups(
	job *exec.Job, left, right plan.Dataset, isKey func(left, right int) bool,
) (both [2]plan.Dataset, by string, ok bool) {
	leftFiles, isLeftFiles := left.(layout.Dataset)
	rightFiles, isRightFiles := right.(layout.Dataset)
	if !isLeftFiles || !isRightFiles {
		return both, "", false
	}
	leftLayouts, rightLayouts := leftFiles.Layouts(job), rightFiles.Layouts(job)
	for _, l := range leftLayouts {
		for _, r := range rightLayouts {
			if l.Text == r.Text && slices.EqualFunc(l.Fields, r.Fields, isKey) {
				groups := slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.Groups, r.Groups))))
				return [2]plan.Dataset{l.Regroup(groups), r.Regroup(groups)}, l.String(), true
			}
		}
	}
	return both, "", false
}
