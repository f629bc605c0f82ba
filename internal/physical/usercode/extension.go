// Package usercode is what an engine keeps of the functions, rules and steps that its user adds, and the guard that
// they run under.
package usercode

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Extension is one addition to an engine.
type Extension struct {
	name      string
	scalar    func(function.Call, Options) (function.Bound, error)
	aggregate func(function.Call, Options) (function.BoundAggregate, error)
	options   Options
	rule      func(plan.Node) (plan.Node, error)
	portable  []any
	err       error
}

// Options is what a function has opted in to.
type Options struct {
	Pure, Borrows bool
	// Result, if set, is the function's SQL type, in place of the one that its Go type gives.
	Result *types.Type
}

// Scalar adds a scalar function.
func Scalar(name string, bind func(function.Call, Options) (function.Bound, error), err error) Extension {
	return Extension{name: name, scalar: bind, err: err}
}

// Aggregate adds an aggregate function.
func Aggregate(name string, bind func(function.Call, Options) (function.BoundAggregate, error), err error) Extension {
	return Extension{name: name, aggregate: bind, err: err}
}

// Rule adds a rewrite of single steps.
func Rule(name string, rewrite func(plan.Node) (plan.Node, error)) Extension {
	return Extension{name: name, rule: rewrite}
}

// Portable lets the values travel.
func Portable(values []any) Extension { return Extension{name: "Portable", portable: values} }

// With returns a function with other options.
func With(e Extension, change func(*Options)) Extension {
	change(&e.options)
	switch {
	case e.scalar != nil:
	case e.options.Pure || e.options.Borrows:
		e.err = cmp.Or(e.err, errors.New("only a scalar or a table function can be pure, or borrow"))
	case e.aggregate == nil:
		e.err = cmp.Or(e.err, errors.New("only a function has a result"))
	}
	return e
}

// Set is the extensions of an engine.
type Set []Extension

// Register adds the functions to a registry, and makes the portable values known.
func (s Set) Register(registry *function.Registry) error {
	for _, e := range s {
		err, names := e.err, []string{strings.ToLower(e.name)}
		switch {
		case err != nil:
		case e.scalar != nil:
			bind := func(c function.Call) (function.Bound, error) { return e.scalar(c, e.options) }
			err = registry.AddScalar(function.Scalar{Names: names, Bind: bind})
		case e.aggregate != nil:
			bind := func(c function.Call) (function.BoundAggregate, error) { return e.aggregate(c, e.options) }
			err = registry.AddAggregate(function.Aggregate{Names: names, Bind: bind})
		}
		for _, value := range e.portable {
			err = cmp.Or(err, portable.Register(value))
		}
		if err != nil {
			return fault.New("INVALID_EXTENSION", "%s: %w", strings.TrimPrefix(e.name, function.TablePrefix), err)
		}
	}
	return nil
}

// Rewrite applies each rule to each step of an analyzed plan, inputs first.
func (s Set) Rewrite(root plan.Node) (_ plan.Node, err error) {
	for _, e := range s {
		if e.rule == nil {
			continue
		}
		root = plan.Rewrite(root, func(node plan.Node) plan.Node {
			rewritten := node
			err = cmp.Or(err, Guard("the rule "+e.name, func() error {
				changed, err := e.rule(node)
				if err == nil && (changed == nil || !algebra.SameColumns(changed.Output(), node.Output())) {
					return fmt.Errorf("it changed the columns of %s", node)
				} else if err == nil {
					rewritten = changed
				}
				return err
			}))
			return rewritten
		})
	}
	return root, err
}
