package plans

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/plan"
)

// A table's plans mix its own steps with what the user wrote. The steps convert, order and check rows, and must mean
// the same in every session, so they are analyzed under Spark's defaults. Each plan or expression of the user's is
// marked on its way in, and keeps the session's settings.

// Own returns a plan that is analyzed under the defaults, but for the parts that are marked.
func Own(job *exec.Job, root plan.Node) plan.Node {
	return logical.Scoped{Input: root, Semantics: job.Settings.Defaults()}
}

// UsersRows marks a plan. A plain reading has nothing to mark, and feeds look into it.
func UsersRows(job *exec.Job, rows plan.Node) plan.Node {
	switch node := rows.(type) {
	case nil, plan.Read:
		return rows
	case plan.Alias:
		node.Input = UsersRows(job, node.Input)
		return node
	}
	return logical.Scoped{Input: rows, Semantics: job.Env().Semantics}
}

// UsersValue marks an expression.
func UsersValue(job *exec.Job, e expr.Expr) expr.Expr { return e.Under(job.Env().Semantics) }

// UsersCondition is UsersValue for one that may be absent.
func UsersCondition(job *exec.Job, e *expr.Expr) *expr.Expr {
	if e == nil {
		return nil
	}
	return new(UsersValue(job, *e))
}
