// Package optimizer rewrites analyzed plans into ones that give the same rows with less work.
//
// Each rule has a file of its name here, and one in testdata that shows plans before and after it. A rule goes by
// column IDs, and keeps three promises:
//   - An expression that can fail never sees a row that a guard would have kept from it.
//   - An expression that depends on where a row is, such as rand(), sees the same rows.
//   - Beneath a Retain, each partition holds the same rows.
package optimizer

import (
	"context"
	"reflect"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Optimizer is all that the rules know beside a plan.
type Optimizer struct {
	Settings *settings.Settings
	// Env computes constant expressions.
	Env        scalar.Env
	Statistics Statistics
}

// Statistics tells the optimizer how large its inputs are.
type Statistics interface {
	// Measure describes a scan from metadata, or returns nil if it cannot.
	Measure(scan plan.Scan) *plan.ScanEstimate
}

// rule rewrites a whole plan into one with the same columns.
type rule struct {
	name  string
	apply func(*optimizer, plan.Node) plan.Node
}

// phases are the rules, in the order in which they run.
type phases struct {
	// first and last run once each. Between them, repeated run in rounds until none of them changes the plan.
	first, repeated, last []rule
}

var allRules = phases{
	first: []rule{
		roundRobinRule,
		// The uses of a common table look alike only until their filters are pushed and their columns pruned.
		{"share joins", (*optimizer).shareJoins},
	},
	// These feed each other. Pruning may remove a window that stopped a filter, which may then prove a step empty.
	repeated: []rule{
		{"simplify expressions", (*optimizer).simplifyExpressions},
		{"push filters", (*optimizer).pushFilters},
		{"drop empty steps", (*optimizer).dropEmptySteps},
		{"drop sorts", (*optimizer).dropSorts},
		{"prune columns", (*optimizer).pruneColumns},
	},
	last: []rule{
		{"filter shared parts", (*optimizer).filterSharedParts},
		// Sizes are now those of the wanted columns, and no unused expression hides one join from the next.
		{"measure scans", (*optimizer).measureScans},
		{"order joins", (*optimizer).orderJoins},
		// In their new order, joins need other columns of each other.
		{"prune columns", (*optimizer).pruneColumns},
		{"push limits", (*optimizer).pushLimits},
		{"merge projections", (*optimizer).mergeProjections},
		{"stop at first match", (*optimizer).stopAtFirstMatch},
		{"compute calls once", (*optimizer).computeCallsOnce},
		// The rules above see a join's equalities among its conditions.
		joinKeysRule,
		// Only now is it known which parts have come out the same.
		{"share aggregates", (*optimizer).shareAggregates},
	},
}

// requiredRules run even if the settings turn the optimizer off. A Retain needs the first, and without the second each
// join would be a nested loop.
var requiredRules = phases{first: []rule{roundRobinRule}, last: []rule{joinKeysRule}}

var (
	roundRobinRule = rule{"sort before round robin", (*optimizer).sortBeforeRoundRobin}
	joinKeysRule   = rule{"find join keys", (*optimizer).findJoinKeys}
)

// mostRounds bounds the rounds of the repeated rules. The plan is right after any round, and most need only one.
const mostRounds = 5

// Optimize returns a plan with the same columns and rows as an analyzed one.
func (o Optimizer) Optimize(ctx context.Context, root plan.Node) (plan.Node, error) {
	if !o.Settings.Optimize {
		return o.optimizeBy(ctx, requiredRules, root)
	}
	return o.optimizeBy(ctx, allRules, root)
}

func (o Optimizer) optimizeBy(ctx context.Context, rules phases, root plan.Node) (plan.Node, error) {
	run := &optimizer{Optimizer: o, ctx: ctx, rules: rules}
	algebra.Walk(root, func(node plan.Node) {
		for _, column := range node.Output() {
			run.lastID = max(run.lastID, column.ID)
		}
	})
	root = run.apply(root, rules.first...)
	root = run.toFixedPoint(root)
	root = run.apply(root, rules.last...)
	if run.err != nil {
		return nil, run.err
	}
	return root, nil
}

// optimizer is the state of one plan's optimization.
type optimizer struct {
	Optimizer
	ctx   context.Context
	rules phases
	// lastID is the greatest ID of any column.
	lastID expr.ID
	// estimator is that of the rule that is running.
	estimator estimator
	// err is the first error. No rule runs after it.
	err error
}

func (o *optimizer) newColumn(name string, t types.Type) expr.Column {
	o.lastID++
	return expr.Column{ID: o.lastID, Name: name, Type: t}
}

// apply runs each of the rules once.
func (o *optimizer) apply(root plan.Node, rules ...rule) plan.Node {
	columns := root.Output()
	for _, r := range rules {
		if o.err == nil {
			o.err = o.ctx.Err()
		}
		if o.err != nil {
			break
		}
		o.estimator = o.NewEstimator().estimator
		root = r.apply(o, root)
		if !algebra.SameColumns(root.Output(), columns) {
			o.err = fault.Internal("the rule %q changed the columns %v to %v", r.name, columns, root.Output())
		}
	}
	return root
}

// toFixedPoint runs the repeated rules in turn, until each has seen the plan and left it as it was.
func (o *optimizer) toFixedPoint(root plan.Node) plan.Node {
	rules := o.rules.repeated
	unchangedBy := 0
	for turn := 0; turn < mostRounds*len(rules) && unchangedBy < len(rules); turn++ {
		before := root
		root = o.apply(root, rules[turn%len(rules)])
		if isUnchanged(before, root) {
			unchangedBy++
		} else {
			unchangedBy = 0
		}
	}
	return root
}

// isUnchanged compares two plans in what the repeated rules rewrite: the steps, their expressions, the types of the
// joins and the columns of the leaves.
func isUnchanged(before, after plan.Node) bool {
	if reflect.TypeOf(before) != reflect.TypeOf(after) {
		return false
	}
	if join, ok := before.(plan.Join); ok && join.Type != after.(plan.Join).Type {
		return false
	}
	inputs := before.Inputs()
	if len(inputs) == 0 {
		return algebra.SameColumns(before.Output(), after.Output())
	}
	return slices.EqualFunc(exprsOf(before), exprsOf(after), expr.Expr.SameAs) &&
		slices.EqualFunc(inputs, after.Inputs(), isUnchanged)
}

// exprsOf is [algebra.Exprs] for a reader that can take aliases. It spares a copy of the widest steps.
func exprsOf(node plan.Node) []expr.Expr {
	switch n := node.(type) {
	case plan.Project:
		return n.Exprs
	case plan.Aggregate:
		return slices.Concat(n.Keys, n.Aggregates)
	}
	return algebra.Exprs(node)
}
