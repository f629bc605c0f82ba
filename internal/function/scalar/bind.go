// Package scalar gives expressions their types, and evaluates them over batches.
package scalar

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/types"
)

// Env is what an expression's meaning depends on, besides its input.
type Env struct {
	Functions *function.Registry
	// Semantics is for the calls that have none of their own yet.
	*settings.Semantics
	Now time.Time
	// Memory counts the values that are computed, unless it is nil. Room is how many bytes of them one projection or
	// condition makes at a time, or 0 for [vector.BatchBytes].
	Memory *memory.Scope
	Room   int
}

// Rules returns those by which types meet and convert.
func (env Env) Rules() coerce.Rules { return coerce.Under(env.Semantics) }

// of returns the environment in which a call was written.
func (env Env) of(call expr.Expr) Env {
	env.Semantics = cmp.Or(call.Semantics, env.Semantics)
	return env
}

// Resolve types a call whose arguments have their types, and casts the arguments as the function wants them.
func (env Env) Resolve(call expr.Expr) (expr.Expr, error) {
	env = env.of(call)
	call.Semantics = env.Semantics
	if _, ok := env.Functions.Aggregate(call.Name); ok {
		bound, err := env.BindAggregate(call)
		if err != nil {
			return call, err
		}
		call.Kind, call.Type = expr.KindAggregate, bound.Result
		return env.castArgs(call, bound.Args)
	}
	bound, err := env.bind(call)
	if err != nil {
		return call, err
	}
	if call.Distinct {
		return call, fault.New("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
			"%s is not an aggregate function, so it does not take DISTINCT", call.Name)
	}
	if bound.Expansion != nil {
		return env.expand(*bound.Expansion, call.Args)
	}
	call.Type, call.Traits = bound.Result, traitsOf(bound)
	return env.castArgs(call, bound.Args)
}

// expand resolves the expression that a function stands for, with the call's arguments in their places.
func (env Env) expand(e expr.Expr, args []expr.Expr) (_ expr.Expr, err error) {
	if e.Kind == expr.KindName {
		return args[e.ID], nil
	}
	if e.Kind != expr.KindCall {
		return e, nil
	}
	e.Args, err = list.TryMap(e.Args, func(arg expr.Expr) (expr.Expr, error) { return env.expand(arg, args) })
	if err != nil {
		return e, err
	}
	if e.Name == "cast" {
		return env.Cast(e.Args[0], e.Type)
	}
	return env.Resolve(e)
}

// Call builds and resolves a call of typed arguments.
func (env Env) Call(name string, args ...expr.Expr) (expr.Expr, error) {
	return env.Resolve(expr.Expr{Kind: expr.KindCall, Name: name, Args: args})
}

// Cast converts a typed expression to a type, if it is of another.
func (env Env) Cast(e expr.Expr, to types.Type) (expr.Expr, error) {
	if e.Type.Equal(to) {
		return e, nil
	}
	if e.Kind == expr.KindLambda {
		return env.castLambda(e, to)
	}
	cast, err := env.Resolve(e.Cast(to))
	if err == nil && e.Kind == expr.KindLiteral {
		return env.Fold(cast), nil
	}
	return cast, err
}

func (env Env) castArgs(call expr.Expr, wanted []types.Type) (_ expr.Expr, err error) {
	call.Args = slices.Clone(call.Args)
	for i, to := range wanted {
		if call.Args[i], err = env.Cast(call.Args[i], to); err != nil {
			return call, err
		}
	}
	return call, nil
}

func traitsOf(bound function.Bound) (traits expr.Traits) {
	if bound.Fallible {
		traits |= expr.Fallible
	}
	if bound.Positional {
		traits |= expr.Positional
	}
	if bound.Sequential {
		traits |= expr.Positional | expr.Sequential
	}
	return traits
}

func (env Env) bind(call expr.Expr) (function.Bound, error) {
	f, ok := env.Functions.Scalar(call.Name)
	if !ok && function.IsLeftOut(call.Name) {
		return function.Bound{}, fault.Unsupported("Spark's function %s", call.Name)
	}
	if !ok {
		return function.Bound{}, fault.New("UNRESOLVED_ROUTINE", "there is no function called `%s`. The nearest are %s",
			call.Name, strings.Join(spelling.Nearest(call.Name, env.Functions.Names(), 3), ", "))
	}
	bound, err := f.Bind(env.describe(call))
	return bound, inCall(err, call)
}

// BindAggregate specializes the function of an aggregate call whose arguments have their types.
func (env Env) BindAggregate(call expr.Expr) (function.BoundAggregate, error) {
	f, ok := env.Functions.Aggregate(call.Name)
	if !ok {
		return function.BoundAggregate{}, fault.New("UNRESOLVED_ROUTINE", "there is no aggregate called `%s`", call.Name)
	}
	bound, err := f.Bind(env.describe(call))
	return bound, inCall(err, call)
}

func inCall(err error, call expr.Expr) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w, in %s", err, call.DefaultName())
}

func (env Env) describe(call expr.Expr) function.Call {
	args := list.Map(call.Args, func(arg expr.Expr) function.Arg {
		if arg.Kind == expr.KindLiteral {
			return function.Arg{Type: arg.Type, IsLiteral: true, Constant: func() (types.Value, bool) { return arg.Value, true }}
		}
		constant := sync.OnceValues(func() (types.Value, bool) {
			folded := env.Fold(arg)
			return folded.Value, folded.Kind == expr.KindLiteral
		})
		return function.Arg{Type: arg.Type, Name: nameOf(arg), Parameters: parameterCount(arg), Constant: constant}
	})
	return function.Call{Name: call.Name, Args: args, Target: call.Type, Semantics: env.of(call).Semantics, Now: env.Now}
}

func nameOf(e expr.Expr) string {
	switch {
	case e.Kind == expr.KindColumn || e.Kind == expr.KindVariable:
		return e.Name
	case e.Kind == expr.KindCall && e.Name == "getfield":
		return e.Args[1].Value.Text
	}
	return ""
}
