package extend

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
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
	fields := goconv.Fields(reflect.TypeFor[In]())
	a := goAggregate[In, State, Out]{Aggregator: aggregator, name: "the aggregate " + name, fields: fields}
	paramTypes := list.Map(a.fields, func(f reflect.StructField) reflect.Type { return f.Type })
	if len(a.fields) == 0 {
		paramTypes = []reflect.Type{reflect.TypeFor[In]()}
	}
	columns, err := list.TryMap(append(paramTypes, reflect.TypeFor[State](), reflect.TypeFor[Out]()), goconv.ColumnOf)
	if err != nil {
		return usercode.Aggregate(name, nil, err)
	}
	a.params, a.state, a.result = columns[:len(paramTypes)], columns[len(paramTypes)], columns[len(paramTypes)+1]
	if lost := goconv.LostField(reflect.TypeFor[State]()); lost != "" {
		err = fmt.Errorf("the state's field %s must be exported, or it would be lost between workers", lost)
	}
	return usercode.Aggregate(name, a.bind, err)
}

type goAggregate[In, State, Out any] struct {
	Aggregator[In, State, Out]
	name          string
	fields        []reflect.StructField
	params        []goconv.Column
	state, result goconv.Column
}

func (a goAggregate[In, State, Out]) bind(c function.Call) (function.BoundAggregate, error) {
	signature, signatureErr := c.Signature(function.Bound{}, a.result.Type, typesOf(a.params)...)
	readArgs, argsErr := arguments(a.params, c.Zone)
	readState, stateErr := arguments([]goconv.Column{a.state}, c.Zone)
	return function.BoundAggregate{
		Args: signature.Args, State: a.state.Type, Result: a.result.Type,
		NewPartial: func(scope *memory.Scope) function.Accumulator {
			growing := a.state.Type.Contains(types.KindArray) || a.state.Type.Contains(types.KindMap)
			return &accumulator[State]{name: a.name, scope: scope, read: readArgs, out: a.state, growing: growing,
				fold:   func(state *State, args []reflect.Value) error { return a.Add(state, a.input(args)) },
				finish: func(state State) (any, error) { return state, nil }}
		},
		NewFinal: func(scope *memory.Scope) function.Accumulator {
			return &accumulator[State]{name: a.name, scope: scope, read: readState, out: a.result,
				fold:   func(state *State, args []reflect.Value) error { return a.Merge(state, args[0].Interface().(State)) },
				finish: func(state State) (any, error) { return a.Result(state) }}
		},
	}, cmp.Or(signatureErr, argsErr, stateErr)
}

func (a goAggregate[In, State, Out]) input(args []reflect.Value) (value In) {
	whole := reflect.ValueOf(&value).Elem()
	if len(a.fields) == 0 {
		whole.Set(args[0])
	}
	for i, field := range a.fields {
		whole.FieldByIndex(field.Index).Set(args[i])
	}
	return value
}

// accumulator keeps states in Go's heap, and counts them against the budget.
type accumulator[State any] struct {
	name   string
	scope  *memory.Scope
	read   func([]*vector.Vector, int, []reflect.Value) (bool, error)
	fold   func(*State, []reflect.Value) error
	finish func(State) (any, error)
	out    goconv.Column
	// growing states are taken to gain a little with each row, so that the table that holds them is emptied in time.
	growing bool
	states  []State
}

func (a *accumulator[State]) Grow(n int) error {
	more := max(n-len(a.states), 0)
	a.states = append(a.states, make([]State, more)...)
	return a.scope.Reserve(2 * int64(more) * int64(reflect.TypeFor[State]().Size()))
}

func (a *accumulator[State]) Update(groups []int32, columns []*vector.Vector, n int) error {
	const bytesPerRow = 16
	if err := a.scope.Reserve(int64(n * bytesPerRow * vector.Bit(a.growing))); err != nil {
		return err
	}
	return usercode.Guard(a.name, func() error {
		args := make([]reflect.Value, len(columns))
		for row := range n {
			group := int32(0)
			if groups != nil {
				group = groups[row]
			}
			ok, err := a.read(columns, row, args)
			if ok {
				err = a.fold(&a.states[group], args)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (a *accumulator[State]) Emit(out *vector.Vector, from, to int) error {
	return usercode.Guard(a.name, func() error {
		results, err := list.TryMap(a.states[from:to], func(state State) (reflect.Value, error) {
			result, err := a.finish(state)
			return reflect.ValueOf(result), err
		})
		if err != nil {
			return err
		}
		values, err := a.out.Encode(results)
		if err == nil {
			out.View(values, 0, values.Len)
		}
		return err
	})
}
