package analyzer

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// The steps of this file change some columns of a frame, and pass the others on.

func (a *analyzer) withColumn(n plan.WithColumn) relation {
	input := a.relation(n.Input)
	s := newSelection(over(input.names))
	added := a.resolveResult(n.Expr.As(n.Name), s, s.input)
	add := func() {
		for _, r := range added {
			r.Column = a.columnFor(r.Name, r.value)
			s.add(r)
		}
	}
	replaced := false
	for _, attr := range input.names.visible() {
		if a.env.SameName(attr.Name, n.Name) {
			add()
			replaced = true
		} else {
			s.add(result{attr, attr.Ref()})
		}
	}
	if !replaced {
		add()
	}
	return a.finishSelection(input, s, plan.Select{})
}

func (a *analyzer) drop(n plan.Drop) relation {
	r := a.relation(n.Input)
	dropped := algebra.Set{}
	for _, column := range n.Columns {
		if column.Kind != expr.KindName {
			a.resolve(column, over(r.names))
			continue
		}
		found, fields := a.match(r.names, column.Path)
		if len(found) == 0 {
			found, fields = a.match(r.names, []string{strings.Join(column.Path, ".")})
		}
		for _, attr := range found {
			dropped[attr.ID] = dropped[attr.ID] || len(fields) == 0
		}
	}
	r.beneath = r.scope()
	r.names = list.Filter(r.names, func(attr attribute) bool { return !dropped[attr.ID] })
	return r
}

func (a *analyzer) rename(n plan.Rename) relation {
	r := a.relation(n.Input)
	r.beneath, r.names = r.scope(), slices.Clone(r.names)
	var aliases []expr.Expr
	for i, attr := range r.names {
		if !attr.hidden && a.env.SameName(attr.Name, n.From) {
			alias := a.define(n.To, attr.Ref())
			aliases = append(aliases, alias)
			r.names[i] = attribute{Column: alias.Column()}
		}
	}
	r.node = algebra.Extend(r.node, aliases...)
	return r
}
