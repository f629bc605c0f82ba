package extend

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/types"
)

// Aggregator folds rows into a State, which starts as its zero value. The rows of a group are folded in parts, on many
// workers, and the parts' states are then merged in any order. States are stored as columns, so that they can spill and
// travel: all their fields must be exported.
//
// In is the type of the argument, or a struct with a field for each. A row is left out if it has a null that In
// cannot hold.
type Aggregator[In, State, Out any] interface {
	Add(state *State, value In) error
	Merge(state *State, other State) error
	Result(state State) (Out, error)
}

// Aggregate makes an aggregator callable by name, from SQL and through expr.Call, in groups and in windows.
func Aggregate[In, State, Out any](name string, aggregator Aggregator[In, State, Out]) Extension {
	a := goAggregate[In, State, Out]{Aggregator: aggregator, name: "the aggregate " + name}
	var inputErr, stateErr, resultErr error
	a.input, inputErr = goconv.RowOf(reflect.TypeFor[In]())
	a.state, stateErr = goconv.StateOf(reflect.TypeFor[State]())
	a.result, resultErr = goconv.ColumnOf(reflect.TypeFor[Out]())
	err := cmp.Or(inputErr, stateErr, resultErr)
	if err != nil {
		return usercode.Aggregate(name, nil, err)
	}
	if lost := goconv.LostField(reflect.TypeFor[State]()); lost != "" {
		err = fmt.Errorf("the state's field %s must be exported, or it would be lost between workers", lost)
	}
	return usercode.Aggregate(name, a.bind, err)
}

type goAggregate[In, State, Out any] struct {
	Aggregator[In, State, Out]
	name                 string
	input, state, result goconv.Column
}

func (a goAggregate[In, State, Out]) bind(
	c function.Call, options usercode.Options,
) (_ function.BoundAggregate, err error) {
	if a.result, err = returned(a.result, c, options); err != nil {
		return function.BoundAggregate{}, err
	}
	params, err := paramsOf(reflect.TypeFor[In](), a.input)
	if err != nil {
		return function.BoundAggregate{}, err
	}
	params = sparingCasts(params, c)
	signature, err := c.Signature(function.Bound{}, a.result.Type, typesOf(params)...)
	return function.BoundAggregate{
		Args: signature.Args, State: a.state.Type, Result: a.result.Type,
		NewPartial: func(scope *memory.Scope) function.Accumulator {
			p := newAccumulator[In, State](a.name, scope, params, a.state, c.Zone)
			p.fold, p.emit = a.addAll, p.emitStates
			p.isGrowing = a.state.Type.Contains(types.KindArray) || a.state.Type.Contains(types.KindMap)
			p.startErr = cmp.Or(p.startErr, p.readArguments(a.input, c.Zone))
			return function.SkippingNulls(p, nullable(p.params))
		},
		NewFinal: func(scope *memory.Scope) function.Accumulator {
			f := newAccumulator[State, State](a.name, scope, []goconv.Column{a.state}, a.state, c.Zone)
			f.fold, f.emit = a.mergeAll, a.newResulter()
			f.startErr = cmp.Or(f.startErr, f.readOne(c.Zone))
			return function.SkippingNulls(f, nullable(f.params))
		},
	}, err
}

// paramsOf returns the parameters that a Go type stands for: a struct's fields, or else itself.
func paramsOf(goType reflect.Type, whole goconv.Column) ([]goconv.Column, error) {
	fields := goconv.Fields(goType)
	if len(fields) == 0 {
		return []goconv.Column{whole}, nil
	}
	params := make([]goconv.Column, len(fields))
	for i, field := range fields {
		untagged, err := goconv.ColumnOf(field.Type)
		if err == nil {
			params[i], err = untagged.As(whole.Type.Fields[i].Type)
		}
		if err != nil {
			return nil, err
		}
	}
	return params, nil
}

func (a goAggregate[In, State, Out]) addAll(states []State, groups []int32, values []In) (err error) {
	for i := 0; i < len(values) && err == nil; i++ {
		err = a.Add(&states[groups[i]], values[i])
	}
	return err
}

func (a goAggregate[In, State, Out]) mergeAll(states []State, groups []int32, others []State) (err error) {
	for i := 0; i < len(others) && err == nil; i++ {
		err = a.Merge(&states[groups[i]], others[i])
	}
	return err
}

func (a goAggregate[In, State, Out]) newResulter() func([]State) (*vector.Vector, error) {
	encoder := a.result.NewEncoder()
	var results []Out
	return func(states []State) (_ *vector.Vector, err error) {
		results = vector.Sized(results, len(states))
		for i, state := range states {
			if results[i], err = a.Result(state); err != nil {
				return nil, err
			}
		}
		return encoder.Encode(results)
	}
}
