package analyzer

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// analysis implements [plan.Analysis] for one node.
type analysis struct {
	a     *analyzer
	input names
}

func (a *analyzer) extension(n plan.Analyzable) relation {
	var input names
	node := algebra.MapInputs(n, func(below plan.Node) plan.Node {
		r := a.relation(below)
		input = append(input, r.names.visible()...)
		if a.openParts > 0 {
			return r.exact()
		}
		return a.withParts(r.exact()) // a write follows its columns back to the scans
	})
	analyzable, ok := node.(plan.Analyzable)
	if !ok {
		a.report(fault.Internal("WithInputs of %T gives a node that cannot be analyzed", n))
	}
	if a.err != nil {
		return relation{}
	}
	node, err := analyzable.Analyze(analysis{a, input})
	if err != nil {
		a.report(err)
		return relation{}
	}
	passed := make(map[expr.ID]attribute, len(input))
	for _, attr := range input {
		passed[attr.ID] = attr
	}
	return relation{node: node, names: list.Map(node.Output(), func(column expr.Column) attribute {
		attr := passed[column.ID]
		attr.Column = column
		return attr
	})}
}

func (x analysis) Job() *exec.Job { return x.a.job }

func (x analysis) NewColumn(name string, t types.Type) expr.Column { return x.a.newColumn(name, t) }

func (x analysis) Resolve(e expr.Expr) (resolved expr.Expr, err error) {
	err = x.attempt(func() {
		if resolved = x.a.rowValue(e, over(x.input), "this step"); algebra.Holds(resolved, expr.KindSubquery) {
			x.a.report(fault.Unsupported("a subquery in this step"))
		}
	})
	if e.Kind == expr.KindAlias {
		resolved = x.a.define(e.Name, resolved)
	}
	return resolved, err
}

func (x analysis) Analyze(root plan.Node) (node plan.Node, err error) {
	err = x.attempt(func() { node = x.a.relation(root).exact() })
	return node, err
}

// attempt hands an error to the node, which may have another way, or more to say.
func (x analysis) attempt(work func()) (err error) {
	work()
	err, x.a.err = x.a.err, nil
	return err
}
