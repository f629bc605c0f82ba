// Package optimize rewrites analyzed plans into ones that give the same rows with less work.
//
// Programs that only run queries do not need it. Each rule has a file, goes by column IDs, and keeps three promises:
// an expression that can fail never sees a row that a guard would have kept from it; an expression that depends on
// where a row is sees the same rows; and beneath a Retain, each partition holds the same rows.
package optimize

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/algebra"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/scalar"
	"github.com/keel/keel/plan"
)

type optimizer struct {
	job *exec.Job
	env scalar.Env
}

// rule rewrites a whole plan into one with the same columns.
type rule struct {
	name  string
	apply func(*optimizer, plan.Node) plan.Node
}

// rules run once each, in order.
var rules = []rule{
	fixDealing,
	{"simplify expressions", (*optimizer).simplifyExpressions},
	{"push filters", (*optimizer).pushFilters},
	// A filter that passed a projection may now compare constants.
	{"simplify expressions", (*optimizer).simplifyExpressions},
	{"prune columns", (*optimizer).pruneColumns},
	{"merge projections", (*optimizer).mergeProjections},
	// The rules above see a join's equalities among its conditions.
	findKeys,
}

var (
	fixDealing = rule{"fix the order of dealt rows", (*optimizer).fixDealing}
	findKeys   = rule{"find join keys", (*optimizer).findJoinKeys}
)

// Optimize returns a plan with the same columns and rows as an analyzed one. If the job's settings turn the optimizer
// off, it only does what a Retain needs, and finds the keys of joins, without which each would be a nested loop.
func Optimize(job *exec.Job, root plan.Node) (plan.Node, error) {
	o, columns, chosen := &optimizer{job: job, env: job.Env()}, root.Output(), rules
	if !job.Settings.Optimize {
		chosen = []rule{fixDealing, findKeys}
	}
	for _, r := range chosen {
		if err := job.Context().Err(); err != nil {
			return nil, err
		}
		if root = r.apply(o, root); !algebra.SameColumns(root.Output(), columns) {
			return nil, fault.Internal("the rule %q changed the columns %v to %v", r.name, columns, root.Output())
		}
	}
	return root, nil
}
