// Package optimize rewrites analyzed plans into ones that give the same rows with less work.
//
// Each rule has a file, goes by column IDs, and keeps three promises:
// an expression that can fail never sees a row that a guard would have kept from it; an expression that depends on
// where a row is sees the same rows; and beneath a Retain, each partition holds the same rows.
package optimize

import (
	"context"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/algebra"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/scalar"
	"github.com/keel/keel/internal/settings"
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

// optimizer is the state of one plan's optimization.
type optimizer struct {
	Optimizer
	// lastID is the greatest ID of any column.
	lastID expr.ID
}

func (o *optimizer) newColumn(name string, t types.Type) expr.Column {
	o.lastID++
	return expr.Column{ID: o.lastID, Name: name, Type: t}
}

// rule rewrites a whole plan into one with the same columns.
type rule struct {
	name  string
	apply func(*optimizer, plan.Node) plan.Node
}

// rules run once each, in order.
var rules = []rule{
	sortBeforeRoundRobin,
	{"simplify expressions", (*optimizer).simplifyExpressions},
	{"push filters", (*optimizer).pushFilters},
	// A filter that passed a projection may now compare constants.
	{"simplify expressions", (*optimizer).simplifyExpressions},
	{"drop empty steps", (*optimizer).dropEmptySteps},
	{"drop sorts", (*optimizer).dropSorts},
	// Sizes are those of the wanted columns, and unused expressions would hide one join from the next.
	{"prune columns", (*optimizer).pruneColumns},
	{"measure scans", (*optimizer).measureScans},
	{"order joins", (*optimizer).orderJoins},
	{"prune columns", (*optimizer).pruneColumns},
	{"push limits", (*optimizer).pushLimits},
	{"merge projections", (*optimizer).mergeProjections},
	{"compute calls once", (*optimizer).computeCallsOnce},
	// The rules above see a join's equalities among its conditions.
	findKeys,
	// No rule may change one use of a shared part and not another.
	{"share parts", (*optimizer).shareAggregates},
}

var (
	sortBeforeRoundRobin = rule{"fix the order of dealt rows", (*optimizer).sortBeforeRoundRobin}
	findKeys             = rule{"find join keys", (*optimizer).findJoinKeys}
)

// Optimize returns a plan with the same columns and rows as an analyzed one. If the settings turn the optimizer
// off, it only does what a Retain needs, and finds the keys of joins, without which each would be a nested loop.
func (given Optimizer) Optimize(ctx context.Context, root plan.Node) (plan.Node, error) {
	o, columns, chosen := &optimizer{Optimizer: given}, root.Output(), rules
	if !o.Settings.Optimize {
		chosen = []rule{sortBeforeRoundRobin, findKeys}
	}
	algebra.Walk(root, func(node plan.Node) {
		for _, column := range node.Output() {
			o.lastID = max(o.lastID, column.ID)
		}
	})
	for _, r := range chosen {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if root = r.apply(o, root); !algebra.SameColumns(root.Output(), columns) {
			return nil, fault.Internal("the rule %q changed the columns %v to %v", r.name, columns, root.Output())
		}
	}
	return root, nil
}
