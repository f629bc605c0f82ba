package optimizer

import "github.com/keel/keel/plan"

// pushLimits moves a limit through projections to a sort, which then keeps only the top rows, or to another limit.
// No other step gains by it, since a stage stops reading once its limit is reached.
func (o *optimizer) pushLimits(root plan.Node) plan.Node {
	return plan.Rewrite(root, func(node plan.Node) plan.Node {
		if limit, ok := node.(plan.Limit); ok {
			if pushed, ok := limited(limit.Input, limit); ok {
				return pushed
			}
		}
		return node
	})
}

func limited(node plan.Node, limit plan.Limit) (plan.Node, bool) {
	switch n := node.(type) {
	case plan.Project:
		input, ok := limited(n.Input, limit)
		return n.WithInputs(input), ok && !isPositional(n)
	case plan.Sort:
		return limit.WithInputs(n), !n.WithinPartitions
	case plan.Limit:
		if n.Count != plan.NoLimit {
			left := max(n.Count-limit.Offset, 0)
			if limit.Count == plan.NoLimit || left < limit.Count {
				limit.Count = left
			}
		}
		limit.Offset += n.Offset
		return limit.WithInputs(n.Input), limit.Offset >= 0 && limit.Offset+max(limit.Count, 0) >= 0
	}
	return node, false
}
