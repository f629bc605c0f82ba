package frame

import (
	"slices"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
)

// Union gives the rows of all the frames, and keeps duplicates, as SQL's UNION ALL does. Columns are matched by
// position, and take the first frame's names.
func (df DataFrame) Union(others ...DataFrame) DataFrame {
	return df.union("Union", plan.Union{}, others)
}

// UnionByName is Union for frames that have the same columns in any order.
func (df DataFrame) UnionByName(others ...DataFrame) DataFrame {
	return df.union("UnionByName", plan.Union{ByName: true}, others)
}

// UnionByNameAllowMissing is UnionByName, with nulls in the columns that a frame lacks.
func (df DataFrame) UnionByNameAllowMissing(others ...DataFrame) DataFrame {
	return df.union("UnionByNameAllowMissing", plan.Union{ByName: true, AllowMissing: true}, others)
}

func (df DataFrame) union(name string, union plan.Union, others []DataFrame) DataFrame {
	if len(others) == 0 {
		return df
	}
	nodes := list.Map(others, func(other DataFrame) plan.Node { return other.node })
	union.Parts = slices.Concat([]plan.Node{df.node}, nodes)
	return df.then(name, union, others...)
}

// Intersect gives the rows that both frames have, once each. Null equals null.
func (df DataFrame) Intersect(other DataFrame) DataFrame {
	return df.then("Intersect", plan.SetOperation{Left: df.node, Right: other.node}, other)
}

// IntersectAll gives each row as often as the frame that has it less often.
func (df DataFrame) IntersectAll(other DataFrame) DataFrame {
	return df.then("IntersectAll", plan.SetOperation{Left: df.node, Right: other.node, All: true}, other)
}

// Except gives the rows that the other frame lacks, once each. Null equals null.
func (df DataFrame) Except(other DataFrame) DataFrame {
	return df.then("Except", plan.SetOperation{Left: df.node, Right: other.node, Except: true}, other)
}

// ExceptAll takes away one equal row for each row of the other frame.
func (df DataFrame) ExceptAll(other DataFrame) DataFrame {
	return df.then("ExceptAll", plan.SetOperation{Left: df.node, Right: other.node, Except: true, All: true}, other)
}
