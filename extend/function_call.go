package extend

import (
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/types"
)

// A Go function runs over a batch in three steps. Each argument's column becomes a slice, a loop calls the function for
// each row, and the slice of results becomes a column. Only the loop knows the Go types.

// loop fills a slice of results from a slice of each argument.
type loop func(args []any, results any) error

type goFunction struct {
	signature reflect.Type
	params    []goconv.Column
	result    goconv.Column
	run       loop
}

// newGoFunction calls the function through reflection if there is no loop.
func newGoFunction(value any, run loop) (f goFunction, err error) {
	t := reflect.TypeOf(value)
	isFunction := t != nil && t.Kind() == reflect.Func && !t.IsVariadic()
	if !isFunction || t.NumOut() != 1 && (t.NumOut() != 2 || t.Out(1) != reflect.TypeFor[error]()) {
		return f, fmt.Errorf(
			"it must be a function with fixed parameters that returns a value, or a value and an error, not %T", value)
	}
	f = goFunction{signature: t, run: run}
	if run == nil {
		f.run = reflectedLoop(reflect.ValueOf(value))
	}
	if f.params, err = list.TryMap(slices.Collect(t.Ins()), goconv.ColumnOf); err == nil {
		f.result, err = goconv.ColumnOf(t.Out(0))
	}
	return f, err
}

func reflectedLoop(function reflect.Value) loop {
	return func(args []any, results any) error {
		columns, out := list.Map(args, reflect.ValueOf), reflect.ValueOf(results)
		values := make([]reflect.Value, len(args))
		for row := range out.Len() {
			for i, column := range columns {
				values[i] = column.Index(row)
			}
			returned := function.Call(values)
			if len(returned) == 2 && !returned[1].IsNil() {
				return returned[1].Interface().(error)
			}
			out.Index(row).Set(returned[0])
		}
		return nil
	}
}

func (f goFunction) bind(c function.Call, options usercode.Options) (_ function.Bound, err error) {
	f.params = sparingCasts(f.params, c)
	if f.result, err = returned(f.result, c, options); err != nil {
		return function.Bound{}, err
	}
	return bound(c, options, typesOf(f.params), f.result.Type, func() (computation, error) {
		return f.start(c.Zone, options.Borrows)
	})
}

// sparingCasts gives a parameter the type of its argument where its Go type reads that as it is. A cast would round a
// decimal, and spoil the bytes of a UUID.
func sparingCasts(params []goconv.Column, c function.Call) []goconv.Column {
	params = slices.Clone(params)
	for i := range min(len(params), len(c.Args)) {
		if given := c.Args[i].Type; given.Kind != types.KindVoid && params[i].Takes(given) {
			params[i].Type = given
		}
	}
	return params
}

// returned is a function's result, as its options say.
func returned(result goconv.Column, c function.Call, options usercode.Options) (_ goconv.Column, err error) {
	if options.Result == nil {
		return result, nil
	}
	if result, err = result.As(*options.Result); err != nil {
		return result, fault.New("INVALID_EXTENSION", "%s: %w", c.Name, err)
	}
	return result, nil
}

func typesOf(columns []goconv.Column) []types.Type {
	return list.Map(columns, func(c goconv.Column) types.Type { return c.Type })
}

// caller is one worker's part of a Go function.
type caller struct {
	goFunction
	filter    function.NullFilter
	arguments []*argument
	values    []any
	results   scratch
	encoder   *goconv.ColumnEncoder
	spread    *vector.Vector
	places    []int32
}

func (f goFunction) start(zone *time.Location, borrows bool) (computation, error) {
	c := &caller{goFunction: f, filter: function.NullFilter{MayBeNull: nullable(f.params)},
		values:  make([]any, len(f.params)),
		results: scratch{element: f.signature.Out(0)}, encoder: f.result.NewEncoder(), spread: vector.New(f.result.Type)}
	for i, param := range f.params {
		a, err := newArgument(param, f.signature.In(i), zone, borrows)
		if err != nil {
			return nil, err
		}
		c.arguments = append(c.arguments, a)
	}
	return c.compute, nil
}

func (c *caller) compute(args []*vector.Vector, rows int) (*vector.Vector, error) {
	nulls := c.filter.NullRows(args, rows)
	if nulls == nil {
		return c.callEach(args, rows)
	}
	present, args := c.filter.Without(nulls, args)
	if len(present) == 0 {
		c.spread.Reset(rows)
		c.spread.AddNulls(nulls)
		return c.spread, nil
	}
	results, err := c.callEach(args, len(present))
	if err != nil {
		return nil, err
	}
	c.places = vector.Sized(c.places, rows)
	clear(c.places)
	for place, row := range present {
		c.places[row] = int32(place)
	}
	c.spread.Gather(results, c.places)
	c.spread.AddNulls(nulls)
	return c.spread, nil
}

func (c *caller) callEach(args []*vector.Vector, rows int) (_ *vector.Vector, err error) {
	for i, a := range c.arguments {
		if c.values[i], err = a.read(args[i]); err != nil {
			return nil, err
		}
	}
	results := c.results.sized(rows)
	if err := c.run(c.values, results); err != nil {
		return nil, err
	}
	return c.encoder.Encode(results)
}

// nullable tells the parameters that can hold a null. A row with a null for any other is left out.
func nullable(params []goconv.Column) func(arg int) bool {
	return func(arg int) bool { return params[arg].Nullable }
}

// argument turns the flat columns of one parameter into slices.
type argument struct {
	isPlain bool
	decoder *goconv.ColumnDecoder
	scratch
}

func newArgument(param goconv.Column, goType reflect.Type, zone *time.Location, borrows bool) (*argument, error) {
	decoder, err := param.NewDecoder("argument", zone, borrows)
	return &argument{isPlain: param.IsPlain(), decoder: decoder, scratch: scratch{element: goType}}, err
}

// read returns a slice that is valid until the next call, and must not be changed.
func (a *argument) read(v *vector.Vector) (any, error) {
	if a.isPlain {
		return reflect.SliceAt(a.element, unsafe.Pointer(unsafe.SliceData(v.Bytes())), v.Len).Interface(), nil
	}
	values := a.sized(v.Len)
	return values, a.decoder.Decode(values, v)
}

// scratch is a slice that is reused, of a type that is known only when the program runs.
type scratch struct {
	element reflect.Type
	slice   reflect.Value
}

func (s *scratch) sized(n int) any {
	if !s.slice.IsValid() || s.slice.Len() < n {
		s.slice = reflect.MakeSlice(reflect.SliceOf(s.element), n, n)
	}
	return s.slice.Slice(0, n).Interface()
}
