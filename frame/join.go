package frame

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
)

// JoinCondition says which pairs of rows match. [Using], [On] and [Natural] make one.
type JoinCondition struct {
	using   []string
	on      *expr.Expr
	natural bool
}

// Using matches rows that are equal in the named columns, which both sides have. The result has each of them once.
func Using(names ...string) JoinCondition { return JoinCondition{using: slices.Clone(names)} }

// On matches the pairs for which the condition is true. Where both sides have a column of one name, tell them apart
// with [DataFrame.As].
func On(condition expr.Expr) JoinCondition { return JoinCondition{on: &condition} }

// Natural is Using with all names that both sides have.
func Natural() JoinCondition { return JoinCondition{natural: true} }

// JoinOption is a [JoinType], a [JoinStrategy] or [HotKeys].
type JoinOption interface{ applyToJoin(*plan.Join) error }

// JoinType says which rows a join gives.
type JoinType uint8

const (
	// InnerJoin gives the pairs that match. It is the default.
	InnerJoin = JoinType(plan.InnerJoin)
	// LeftJoin also gives the left rows that match nothing, with nulls on the right.
	LeftJoin = JoinType(plan.LeftJoin)
	// RightJoin also gives the right rows that match nothing, with nulls on the left.
	RightJoin = JoinType(plan.RightJoin)
	// FullJoin also gives the rows of either side that match nothing.
	FullJoin = JoinType(plan.FullJoin)
	// SemiJoin gives the left rows that match, once each.
	SemiJoin = JoinType(plan.SemiJoin)
	// AntiJoin gives the left rows that match nothing.
	AntiJoin = JoinType(plan.AntiJoin)
)

func (t JoinType) applyToJoin(join *plan.Join) error {
	if t > AntiJoin {
		return badArgument("there is no join type %d", t)
	}
	join.Type = plan.JoinType(t)
	return nil
}

// JoinStrategy is how the rows of a join's sides meet. It changes how long a join takes, and never its rows. Each
// strategy serves every [JoinType]. Its text is that of the setting keel.join.strategy.
type JoinStrategy string

const (
	// AutoStrategy lets the engine choose, and choose again as it learns the sizes. It is the default.
	AutoStrategy = JoinStrategy(plan.AutoStrategy)
	// Broadcast builds one hash table of the smaller side, for all workers to probe.
	Broadcast = JoinStrategy(plan.Broadcast)
	// ShuffleHash partitions both sides by the key, and builds a hash table of one partition at a time.
	ShuffleHash = JoinStrategy(plan.ShuffleHash)
	// SortMerge partitions and sorts both sides by the key.
	SortMerge = JoinStrategy(plan.SortMerge)
	// Salted spreads each hot key over as many tasks as its weight calls for.
	Salted = JoinStrategy(plan.Salted)
	// IterativeBroadcast broadcasts the smaller side in chunks that fit the budget, and reads the larger once for each.
	IterativeBroadcast = JoinStrategy(plan.IterativeBroadcast)
	// BroadcastMapPartitions builds one hash table of the smaller side, and probes it with each partition of the larger.
	BroadcastMapPartitions = JoinStrategy(plan.BroadcastMapPartitions)
)

var joinStrategies = []JoinStrategy{
	AutoStrategy, Broadcast, ShuffleHash, SortMerge, Salted, IterativeBroadcast, BroadcastMapPartitions,
}

func (s JoinStrategy) applyToJoin(join *plan.Join) error {
	if !slices.Contains(joinStrategies, s) {
		return badArgument("there is no join strategy %q; there are %s", s, list.Join(joinStrategies))
	}
	join.Hint.Strategy = plan.JoinStrategy(s)
	return nil
}

// HotKeys asks for the strategy Salted, and names the keys to salt so that the engine need not find them. In a join
// on several columns, a key is a []any with a value for each.
func HotKeys(keys ...any) JoinOption {
	return hotKeys(list.Map(keys, func(key any) []expr.Expr {
		if values, ok := key.([]any); ok {
			return list.Map(values, expr.Lit)
		}
		return []expr.Expr{expr.Lit(key)}
	}))
}

type hotKeys [][]expr.Expr

func (keys hotKeys) applyToJoin(join *plan.Join) error {
	join.Hint.Strategy, join.Hint.HotKeys = plan.Salted, keys
	return nil
}

// Join pairs the rows of df with those of right that match them. A null key matches nothing, unless the condition
// compares with EqNullSafe. Skewed keys need no special care.
func (df DataFrame) Join(right DataFrame, condition JoinCondition, options ...JoinOption) DataFrame {
	if len(condition.using) == 0 && condition.on == nil && !condition.natural {
		return df.refuse("Join", badArgument("the condition is empty: to pair all rows, use CrossJoin"))
	}
	node := plan.Join{Using: condition.using, Condition: condition.on, Natural: condition.natural}
	return df.join("Join", right, node, options)
}

// CrossJoin pairs every row of df with every row of right.
func (df DataFrame) CrossJoin(right DataFrame) DataFrame {
	return df.join("CrossJoin", right, plan.Join{}, nil)
}

// LateralJoin pairs each row of df with the rows that right gives for it. The steps of right may read the columns
// of df. With LeftJoin, a row for which right gives nothing is kept.
func (df DataFrame) LateralJoin(right DataFrame, options ...JoinOption) DataFrame {
	return df.join("LateralJoin", right, plan.Join{Lateral: true}, options)
}

func (df DataFrame) join(name string, right DataFrame, join plan.Join, options []JoinOption) DataFrame {
	join.Left, join.Right = df.node, right.node
	for _, option := range options {
		if option == nil {
			continue
		}
		if err := option.applyToJoin(&join); err != nil {
			return df.refuse(name, err)
		}
	}
	return df.then(name, join, right)
}

// Hint gives any of SQL's hints. One about joins, such as "broadcast", is about this frame's side of the next join.
// One about partitions, such as "rebalance", acts at once. A string argument names a column.
func (df DataFrame) Hint(name string, args ...any) DataFrame {
	hint := plan.Hint{Name: strings.ToUpper(name), Args: list.Map(args, func(arg any) expr.Expr {
		if name, ok := arg.(string); ok {
			return expr.Col(name)
		}
		return expr.Lit(arg)
	})}
	return df.then("Hint", plan.Hinted{Input: df.node, Hints: []plan.Hint{hint}})
}
