package extend

import (
	"reflect"
	"slices"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/io/inmemory"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/types"
)

// accumulator folds values, which are arguments or other states, into one slice of states. That lies in Go's heap, and
// counts against the budget.
type accumulator[Value, State any] struct {
	name     string
	scope    *memory.Scope
	startErr error
	params   []goconv.Column
	read     func(args []*vector.Vector, n int) ([]Value, error)
	fold     func(states []State, groups []int32, values []Value) error
	emit     func(states []State) (*vector.Vector, error)

	states  []State
	encoder *goconv.ColumnEncoder
	decoder *goconv.ColumnDecoder
	// isGrowing states are taken to gain a little with each row, so that the table that holds them is emptied in time.
	isGrowing bool
	// untilRepack counts down the bytes that are read, if states can keep parts of them.
	canKeep     bool
	untilRepack int64
}

const leastBetweenRepacks = 4 << 20

func newAccumulator[Value, State any](
	name string, scope *memory.Scope, params []goconv.Column, state goconv.Column, zone *time.Location,
) *accumulator[Value, State] {
	a := &accumulator[Value, State]{name: name, scope: scope, params: params,
		encoder: state.NewEncoder(), untilRepack: leastBetweenRepacks,
		canKeep: state.Type.Contains(types.KindString) || !goconv.IsSelfContained(reflect.TypeFor[State]())}
	a.decoder, a.startErr = state.NewDecoder("state", zone, false)
	return a
}

// readOne has each value made of the one argument.
func (a *accumulator[Value, State]) readOne(zone *time.Location) error {
	only, err := newArgument(a.params[0], reflect.TypeFor[Value](), zone, false)
	a.read = func(args []*vector.Vector, _ int) ([]Value, error) {
		values, err := only.read(args[0])
		return values.([]Value), err
	}
	return err
}

// readArguments is readOne, unless a value is a struct with a field for each argument.
func (a *accumulator[Value, State]) readArguments(whole goconv.Column, zone *time.Location) error {
	if len(goconv.Fields(reflect.TypeFor[Value]())) == 0 {
		return a.readOne(zone)
	}
	schema := slices.Clone(whole.Type.Fields)
	for i, param := range a.params {
		schema[i].Type = param.Type
	}
	decoder, err := goconv.NewDecoder[Value](schema, zone)
	var values []Value
	a.read = func(args []*vector.Vector, n int) ([]Value, error) {
		values = vector.Sized(values, n)
		clear(values)
		return values, decoder.Decode(values, &vector.Batch{Columns: args, Len: n})
	}
	return err
}

func (a *accumulator[Value, State]) Grow(n int) error {
	more := max(n-len(a.states), 0)
	a.states = append(a.states, make([]State, more)...)
	return a.scope.Reserve(2 * int64(more) * int64(reflect.TypeFor[State]().Size()))
}

func (a *accumulator[Value, State]) Update(groups []int32, args []*vector.Vector, n int) error {
	if a.isGrowing {
		const bytesPerRow = 16
		if err := a.scope.Reserve(int64(n * bytesPerRow)); err != nil {
			return err
		}
	}
	return usercode.Guard(a.name, func() error {
		if a.startErr != nil {
			return a.startErr
		}
		values, err := a.read(args, n)
		if err != nil {
			return err
		}
		if err := a.fold(a.states, function.RowGroups(groups, n), values); err != nil || !a.canKeep {
			return err
		}
		a.untilRepack -= inmemory.SizeOf(args)
		if a.untilRepack > 0 {
			return nil
		}
		return a.repack()
	})
}

// repack copies the states. The strings and slices of a batch are allocated together, so states that each keep one
// would otherwise keep all of the input in memory.
func (a *accumulator[Value, State]) repack() error {
	var copies []State
	a.untilRepack = leastBetweenRepacks
	for states := range slices.Chunk(a.states, vector.BatchRows) {
		encoded, err := a.encoder.Encode(states)
		if err != nil {
			return err
		}
		a.untilRepack += inmemory.SizeOf([]*vector.Vector{encoded})
		copies = vector.Sized(copies, len(states))
		if err := a.decoder.Decode(copies, encoded); err != nil {
			return err
		}
		copy(states, copies)
	}
	return nil
}

func (a *accumulator[Value, State]) emitStates(states []State) (*vector.Vector, error) {
	return a.encoder.Encode(states)
}

func (a *accumulator[Value, State]) Emit(out *vector.Vector, from, to int) error {
	return usercode.Guard(a.name, func() error {
		values, err := a.emit(a.states[from:to])
		if err == nil {
			out.View(values, 0, values.Len)
		}
		return err
	})
}
