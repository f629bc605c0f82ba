// Package usercode is what an engine keeps of the functions and rules that its user adds.
package usercode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/plan"
)

// Extension is one addition to an engine.
type Extension struct {
	name      string
	scalar    func(function.Call) (function.Bound, error)
	aggregate func(function.Call) (function.BoundAggregate, error)
	rule      func(plan.Node) (plan.Node, error)
	portable  []any
	err       error
}

// Scalar adds a scalar function.
func Scalar(name string, bind func(function.Call) (function.Bound, error), err error) Extension {
	return Extension{name: name, scalar: bind, err: err}
}

// Aggregate adds an aggregate function.
func Aggregate(name string, bind func(function.Call) (function.BoundAggregate, error), err error) Extension {
	return Extension{name: name, aggregate: bind, err: err}
}

// Rule adds a rewrite of single steps.
func Rule(name string, rewrite func(plan.Node) (plan.Node, error)) Extension {
	return Extension{name: name, rule: rewrite}
}

// Portable lets the values travel.
func Portable(values []any) Extension { return Extension{name: "Portable", portable: values} }

// Pure returns a scalar function whose result the optimizer may take to depend on its arguments alone.
func Pure(e Extension) Extension {
	bind := e.scalar
	if bind == nil {
		e.err = cmp.Or(e.err, errors.New("only a scalar or a table function can be pure"))
	}
	e.scalar = func(c function.Call) (function.Bound, error) {
		bound, err := bind(c)
		bound.Positional = false
		return bound, err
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
			err = registry.AddScalar(function.Scalar{Names: names, Bind: e.scalar})
		case e.aggregate != nil:
			err = registry.AddAggregate(function.Aggregate{Names: names, Bind: e.aggregate})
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

// Guard runs a user's code, and puts its name to an error or a panic.
func Guard(name string, run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fault.New(ClassFailed, "%s panicked: %v\n%s", name, cause, debug.Stack())
		}
	}()
	if err = run(); err == nil || errors.Is(err, context.Canceled) || fault.HasClass(err, memory.ClassOverBudget) {
		return err
	}
	return fault.New(ClassFailed, "%s failed: %w", name, err)
}

// ClassFailed is the class of an error in a user's code.
const ClassFailed = "EXTENSION_FAILED"
