package physical

import (
	"cmp"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/operator"
	"github.com/keel/keel/exec/shuffle/placement"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// Bounds returns where a range or an organized partitioner cuts the rows of n.Input.
func (r Runner) Bounds(job *exec.Job, n plan.Repartition) (partitioner.Bounds, error) {
	p, err := r.newPlanner(job, running)
	if err != nil {
		return partitioner.Bounds{}, err
	}
	by := n.By
	by.Count = cmp.Or(by.Count, job.Settings.ShufflePartitions)
	if err := placement.Check(by, keyTypes(by)); err != nil {
		return partitioner.Bounds{}, err
	}
	if narrow, ok := narrowed(n.Input, by.Exprs()); ok {
		return p.sampleScan(narrow, by)
	}
	s, by, err := p.planKeys(n.Input, by)
	if err != nil {
		return partitioner.Bounds{}, err
	}
	return p.sampleComputed(s, by)
}

// repartitionByRange is repartition for a partitioner that needs bounds, and has its count.
func (p *planner) repartitionByRange(
	n plan.Repartition, by partitioner.Partitioner, rule string, wanted []int,
) (stream, error) {
	if err := placement.Check(by, keyTypes(by)); err != nil {
		return stream{}, err
	}
	s, by, err := p.planKeys(n.Input, by)
	if err == nil {
		s, err = p.exchangeByRange(s, n, by, rule, wanted)
	}
	if err != nil {
		return s, err
	}
	return s.keeping(n.Output()), nil
}

// exchangeByRange carries out a repartition of a stream, over whose columns by is stated.
func (p *planner) exchangeByRange(
	s stream, asked plan.Repartition, by partitioner.Partitioner, rule string, wanted []int,
) (stream, error) {
	s, bounds, err := p.boundsOf(s, asked, by)
	if err != nil {
		return s, err
	}
	by = partitioner.ByBounds(bounds, by.Exprs()...)
	rows, err := p.exchange(s, by, wanted)
	if err != nil {
		return s, err
	}
	rule += ", or fewer if the keys are few"
	if asked.By.Method == partitioner.MethodOrganized {
		rule = "as many as the rows need"
	}
	out := p.exchanged(asked, by, rule, rows, s)
	if p.isDry() && !out.adaptive {
		known := out.by
		out.root.Details = nil
		out = p.countedBySize(out, by.Count, rule)
		out.by = known
	}
	out.adaptive = true
	return out, nil
}

// boundsOf samples the keys of a stream, and returns it fit to run.
func (p *planner) boundsOf(
	s stream, asked plan.Repartition, by partitioner.Partitioner,
) (_ stream, bounds partitioner.Bounds, err error) {
	if narrow, ok := narrowed(asked.Input, asked.By.Exprs()); ok {
		by.Keys = asked.By.Keys
		bounds, err = p.sampleScan(narrow, by)
	} else if s, err = p.repeatable(s); err == nil {
		bounds, err = p.sampleComputed(s, by)
	}
	return s, bounds, err
}

// planKeys plans the input of a partitioner. Keys that depend on a row's position become columns, so that sampling and
// moving the rows see the same values.
func (p *planner) planKeys(input plan.Node, by partitioner.Partitioner) (stream, partitioner.Partitioner, error) {
	positional := anyHas(by.Exprs(), expr.Positional)
	s, err := p.planExact(input, p.exact && positional)
	if err != nil || !positional {
		return s, by, err
	}
	s, positions, err := p.extend(s, by.Exprs())
	by.Keys = slices.Clone(by.Keys)
	for i, position := range positions {
		by.Keys[i].Expr = s.columns[position].Ref()
	}
	return s, by, err
}

// repeatable returns the stream in a form that is cheap to run twice, and gives the same rows both times.
func (p *planner) repeatable(s stream) (stream, error) {
	for n := s.root; ; n = n.Inputs[0] {
		if _, ok := n.Step.(readStep); ok {
			return s, nil
		}
		apply, _ := n.Step.(applyStep)
		if _, ok := apply.Operator.(*operator.Project); !ok {
			return p.stored(s)
		}
	}
}

// narrowed returns a plan that reads no more than the expressions need, if the node is only stored rows, filtered and
// projected. Such a plan is cheap to run a second time, and each row has a position that no other query changes.
func narrowed(node plan.Node, reads []expr.Expr) (_ plan.Node, ok bool) {
	if anyHas(reads, expr.Positional) {
		return nil, false
	}
	switch n := node.(type) {
	case plan.Range, plan.Values:
		return n, true
	case plan.Scan:
		kept := columnsRead(n.Columns, slices.Concat(reads, n.Filters))
		n.Fields = list.Map(kept, func(c expr.Column) int { return n.Fields[scalar.IndexOf(n.Columns, c.ID)] })
		n.Columns = kept
		return n, true
	case plan.Filter:
		n.Input, ok = narrowed(n.Input, append(slices.Clip(reads), n.Condition))
		return n, ok
	case plan.Project:
		columns := n.Output()
		n.Exprs = list.Map(columnsRead(columns, reads), func(c expr.Column) expr.Expr {
			return n.Exprs[scalar.IndexOf(columns, c.ID)]
		})
		n.Input, ok = narrowed(n.Input, n.Exprs)
		return n, ok
	}
	return nil, false
}
