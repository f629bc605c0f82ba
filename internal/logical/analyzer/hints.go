package analyzer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// joinHints gives the strategy that each hint asks for. A nested loop is what a broadcast does with no equality.
var joinHints = map[string]plan.JoinStrategy{
	"BROADCAST": plan.Broadcast, "BROADCASTJOIN": plan.Broadcast, "MAPJOIN": plan.Broadcast,
	"MERGE": plan.SortMerge, "SHUFFLE_MERGE": plan.SortMerge, "MERGEJOIN": plan.SortMerge,
	"SHUFFLE_HASH": plan.ShuffleHash, "SHUFFLE_REPLICATE_NL": plan.AutoStrategy,
	"SKEW": plan.Salted, "SALTED": plan.Salted,
	"ITERATIVE_BROADCAST": plan.IterativeBroadcast, "BROADCAST_MAP_PARTITIONS": plan.BroadcastMapPartitions,
}

// precedence orders the strategies for a join whose sides ask for different ones. Those of Spark are in its order.
var precedence = []plan.JoinStrategy{
	plan.Salted, plan.IterativeBroadcast, plan.BroadcastMapPartitions,
	plan.Broadcast, plan.SortMerge, plan.ShuffleHash, plan.AutoStrategy, "",
}

// relationHint is a join hint that waits for the relation that it names.
type relationHint struct {
	source plan.Hint
	name   []string
	hint   plan.JoinHint
	// skew is what follows the relation in SKEW. Only its columns tell what that means.
	skew []expr.Expr
	used bool
}

// waitingHint is a join hint on a relation, on its way up to the next join.
type waitingHint struct {
	plan.JoinHint
	source plan.Hint
}

func (a *analyzer) attach(r relation, hint plan.JoinHint, source plan.Hint) relation {
	if earlier := r.hint; a.take(earlier).Strategy != hint.Strategy && earlier != nil {
		a.job.Warn(fmt.Sprintf("the hint %s is ignored: %s is on the same rows", earlier.source, source))
	}
	r.hint = &waitingHint{hint, source}
	a.waiting = append(a.waiting, r.hint)
	return r
}

// take notes that a hint, which may be nil, waits no longer.
func (a *analyzer) take(h *waitingHint) plan.JoinHint {
	if h == nil {
		return plan.JoinHint{}
	}
	a.waiting = slices.DeleteFunc(a.waiting, func(other *waitingHint) bool { return other == h })
	return h.JoinHint
}

func (a *analyzer) warnOfWaitingHints() {
	for _, hint := range slices.Compact(list.Map(a.waiting, func(h *waitingHint) string { return h.source.String() })) {
		a.job.Warn(fmt.Sprintf("the hint %s has no effect here: what it names is no side of a join. "+
			"For IN or EXISTS, hint the subquery", hint))
	}
}

func (a *analyzer) hinted(n plan.Hinted) relation {
	return a.applyPartitionHints(a.underHints(n.Hints, n.Input), n.Hints)
}

// underHints analyzes the input of a step that has hints, and gives its relations the join hints among them.
func (a *analyzer) underHints(hints []plan.Hint, input plan.Node) relation {
	defer a.restore(a.context)
	var own []*relationHint
	for _, hint := range hints {
		if _, isJoin := joinHints[hint.Name]; isJoin {
			own = append(own, a.relationHints(hint)...)
		}
	}
	a.hints = slices.Concat(own, a.hints)
	r := a.relation(input)
	for _, h := range own {
		if h.name == nil {
			r = a.attach(r, h.hint, h.source)
		} else if !h.used && a.err == nil {
			a.job.Warn(fmt.Sprintf("the hint %s is ignored: the query has no table or alias called %s",
				h.source, quote(h.name...)))
		}
	}
	return r
}

// relationHints reads a join hint. Its arguments name relations, but for SKEW, which takes a relation, optionally its
// key columns, and optionally the hot keys: SKEW(orders, (1, 2)) or SKEW('orders', 'customer', (1, 2)).
func (a *analyzer) relationHints(source plan.Hint) []*relationHint {
	defer a.leave(a.at(source.Origin))
	hint, relations := plan.JoinHint{Strategy: joinHints[source.Name]}, source.Args
	var skew []expr.Expr
	if hint.Strategy == plan.Salted && len(relations) > 1 {
		relations, skew = relations[:1], relations[1:]
	}
	if len(relations) == 0 {
		return []*relationHint{{source: source, hint: hint}}
	}
	return list.Map(relations, func(arg expr.Expr) *relationHint {
		name := hintName(arg)
		if name == nil {
			a.fail("INVALID_HINT_PARAMETER", "%s takes the names of tables, and %s is not one", source.Name, arg)
		}
		return &relationHint{source: source, name: name, hint: hint, skew: skew}
	})
}

func hintName(arg expr.Expr) []string {
	if arg.Kind == expr.KindLiteral && arg.Type.Kind == types.KindString && arg.Value.Valid {
		arg = expr.Col(arg.Value.Text)
	}
	if arg.Kind != expr.KindName {
		return nil
	}
	return arg.Path
}

// hotKeys reads what follows the relation in SKEW. Quoted words are its columns if it has them, and otherwise keys.
func (a *analyzer) hotKeys(h *relationHint, r relation) [][]expr.Expr {
	isList := func(e expr.Expr) bool { return algebra.IsCall(e, "struct") }
	items := func(e expr.Expr) []expr.Expr {
		if isList(e) {
			return e.Args
		}
		return []expr.Expr{e}
	}
	unknown := list.Filter(items(h.skew[0]), func(e expr.Expr) bool {
		name := hintName(e)
		return !slices.ContainsFunc(r.names, func(attr attribute) bool {
			return slices.ContainsFunc(name, func(part string) bool { return strings.EqualFold(part, attr.Name) })
		})
	})
	columns, args := items(h.skew[0]), h.skew[1:]
	if i := slices.IndexFunc(unknown, func(e expr.Expr) bool { return e.Kind == expr.KindName }); i >= 0 {
		a.job.Warn(fmt.Sprintf("the keys of the hint %s are ignored: %s has no column %s",
			h.source, quote(h.name...), quote(unknown[i].Path...)))
		return nil
	} else if len(unknown) > 0 {
		columns, args = nil, h.skew
	}
	// One list holds the keys, unless it is itself the one key of several columns.
	if len(args) == 1 && (len(columns) < 2 || slices.ContainsFunc(args[0].Args, isList)) {
		args = items(args[0])
	}
	return list.Map(args, items)
}

func (a *analyzer) applyRelationHints(r relation, name []string) relation {
	for _, h := range slices.Backward(a.hints) {
		if len(h.name) > 0 && a.endsWith(name, h.name) {
			r = a.attach(r, h.hint, h.source)
			h.used = true
			if h.skew != nil {
				r.hint.HotKeys = a.hotKeys(h, r)
			}
		}
	}
	return r
}

// joinHint chooses among the join's own hint and those of its sides.
func (a *analyzer) joinHint(own plan.JoinHint, onLeft, onRight *waitingHint) plan.JoinHint {
	left, right := a.take(onLeft), a.take(onRight)
	left.Side, right.Side = plan.LeftSide, plan.RightSide
	hint, other := left, right
	if slices.Index(precedence, right.Strategy) < slices.Index(precedence, left.Strategy) {
		hint, other = right, left
	}
	switch {
	case own.Strategy != "":
		hint = own
		if !slices.Contains(precedence, own.Strategy) {
			a.fail("INVALID_HINT_PARAMETER", "there is no join strategy called %q; there are %s",
				own.Strategy, list.Join(precedence[:len(precedence)-1]))
		}
	case hint.Strategy == "":
		return plan.JoinHint{}
	case hint.Strategy == plan.AutoStrategy:
		a.job.Warn("the hint SHUFFLE_REPLICATE_NL is ignored: a nested loop is used only where the condition has no equality")
		return plan.JoinHint{}
	case hint.Strategy == other.Strategy:
		hint.Side, hint.HotKeys = plan.EitherSide, slices.Concat(hint.HotKeys, other.HotKeys)
	case other.Strategy != "":
		a.job.Warn(fmt.Sprintf("the %s hint is ignored: the other side of the join asks for %s",
			other.Strategy, hint.Strategy))
	}
	hint.HotKeys = list.Map(hint.HotKeys, func(key []expr.Expr) []expr.Expr {
		return list.Map(key, func(e expr.Expr) expr.Expr { return a.constant(e, "INVALID_HINT_PARAMETER", "a hot key") })
	})
	return hint
}

// applyPartitionHints applies the hints that move rows. As in Spark, the leftmost has the last word.
func (a *analyzer) applyPartitionHints(r relation, hints []plan.Hint) relation {
	for _, hint := range slices.Backward(hints) {
		if _, isJoin := joinHints[hint.Name]; !isJoin {
			r = a.applyPartitionHint(r, hint)
		}
	}
	return r
}

func (a *analyzer) applyPartitionHint(r relation, hint plan.Hint) relation {
	defer a.leave(a.at(hint.Origin))
	count, keys := 0, hint.Args
	if len(keys) > 0 && keys[0].Kind == expr.KindLiteral && keys[0].Type.IsIntegral() {
		count, keys = int(keys[0].Value.Low), keys[1:]
	}
	keys = list.Map(keys, func(key expr.Expr) expr.Expr {
		if name := hintName(key); name != nil {
			return expr.Expr{Kind: expr.KindName, Path: name, Origin: key.Origin}
		}
		return key
	})
	misused := func(usage string) {
		a.fail("INVALID_HINT_PARAMETER", "write the hint as %s(%s), not %s", hint.Name, usage, hint)
	}
	n := plan.Repartition{By: partitioner.Hash(count, keys...), Rebalance: hint.Name == "REBALANCE"}
	switch hint.Name {
	case "COALESCE":
		if len(hint.Args) != 1 || len(keys) > 0 {
			misused("partitions")
		}
		return a.coalesce(r, count)
	case "REPARTITION", "REBALANCE":
		if len(keys) == 0 {
			n.By = partitioner.RoundRobin(count)
		}
	case "REPARTITION_BY_RANGE":
		n.By = partitioner.Range(count, list.Map(keys, expr.Expr.Asc)...)
		if len(keys) == 0 {
			misused("[partitions,] column, …")
		}
	case "REPARTITION_BY_ID":
		if len(hint.Args) != 2 || len(keys) != 1 {
			misused("partitions, number")
			return r
		}
		n.By = partitioner.Direct(count, keys[0])
	default:
		a.job.Warn(fmt.Sprintf("the hint %s is ignored: there is no hint called %s", hint, strings.ToUpper(hint.Name)))
		return r
	}
	if len(keys) < len(hint.Args) {
		a.requirePartitions(count, hint.Name)
	}
	return a.repartition(r, n)
}
