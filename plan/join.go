package plan

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
)

// JoinType says which rows a join gives.
type JoinType uint8

const (
	// InnerJoin gives the pairs that match. With no condition it is a cross join.
	InnerJoin JoinType = iota
	// LeftJoin also gives the left rows that match nothing, with nulls on the right.
	LeftJoin
	// RightJoin also gives the right rows that match nothing.
	RightJoin
	// FullJoin also gives the rows of either side that match nothing.
	FullJoin
	// SemiJoin gives the left rows that match, once each.
	SemiJoin
	// AntiJoin gives the left rows that match nothing.
	AntiJoin
)

func (t JoinType) String() string {
	return [...]string{"inner", "left", "right", "full", "semi", "anti"}[t]
}

// Join pairs the rows of two inputs.
type Join struct {
	Left, Right Node
	Type        JoinType
	// Keys and Condition must both hold for a pair to match. The optimizer moves equalities from one to the other.
	Keys      []JoinKey
	Condition *expr.Expr
	// Using names columns that both sides have, and Natural stands for all such names. They must be equal, and
	// appear once in the result. Analysis turns both into a Condition.
	Using   []string
	Natural bool
	// Lateral lets Right read the columns of Left. Analysis turns it into a plain join.
	Lateral bool
	Hint    JoinHint
}

// JoinStrategy is how the rows of a join's inputs meet. It never changes which rows the join gives.
type JoinStrategy string

// The strategies, as the setting keel.join.strategy spells them.
const (
	AutoStrategy           JoinStrategy = "auto"
	Broadcast              JoinStrategy = "broadcast"
	ShuffleHash            JoinStrategy = "shuffle-hash"
	SortMerge              JoinStrategy = "sort-merge"
	Salted                 JoinStrategy = "salted"
	IterativeBroadcast     JoinStrategy = "iterative-broadcast"
	BroadcastMapPartitions JoinStrategy = "broadcast-map-partitions"
)

// Side is one input of a join.
type Side uint8

// The sides. The zero Side leaves the choice to the planner.
const (
	EitherSide Side = iota
	LeftSide
	RightSide
)

// JoinHint is the user's choice of strategy. The zero JoinHint is no choice.
type JoinHint struct {
	Strategy JoinStrategy
	// Side is the input that the hint names: the skewed one for Salted, and otherwise the build side.
	Side Side
	// HotKeys are the keys to salt, each a constant expression for every equality of the join in turn.
	HotKeys [][]expr.Expr
}

// JoinKey is an equality between an expression over the left input and one, of the same type, over the right.
type JoinKey struct {
	Left, Right expr.Expr
	// NullSafe makes null equal to null.
	NullSafe bool
}

func (k JoinKey) String() string {
	if k.NullSafe {
		return k.Left.String() + " <=> " + k.Right.String()
	}
	return k.Left.String() + " = " + k.Right.String()
}

// Inputs implements [Node].
func (j Join) Inputs() []Node { return []Node{j.Left, j.Right} }

// WithInputs implements [Node].
func (j Join) WithInputs(inputs ...Node) Node {
	j.Left, j.Right = inputs[0], inputs[1]
	return j
}

// Output implements [Node].
func (j Join) Output() []expr.Column { return slices.Clip(appendOutput(nil, j)) }

func (j Join) String() string {
	text := "Join " + j.Type.String() + list.Labelled("using", j.Using) + list.Labelled("keys", j.Keys)
	if j.Natural {
		text += ", natural"
	}
	if j.Hint.Strategy != "" {
		text += ", hint " + string(j.Hint.Strategy)
	}
	if j.Condition != nil {
		text += ", on " + j.Condition.String()
	}
	return text
}
