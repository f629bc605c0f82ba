package extend

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/types"
)

// Scalar makes a Go function callable by name, from SQL and through expr.Call. Its parameters and its result have the
// types that frames convert, and it may return an error too.
//
// A parameter that can be nil gets nil for null. A null in any other gives null, with no call.
func Scalar(name string, function any) Extension {
	f, err := newGoFunction(name, function)
	return usercode.Scalar(name, f.bind, err)
}

// TableFunction is [Scalar] for a function that returns a slice of structs, which are rows. It serves in FROM, LATERAL
// and LATERAL VIEW, and through an engine's TableFunction. For more rows than fit in memory, write a [Source].
func TableFunction(name string, rows any) Extension {
	f, err := newGoFunction(name, rows)
	if t := f.result.Type; err == nil && (t.Kind != types.KindArray || t.Fields[0].Type.Kind != types.KindStruct) {
		err = fmt.Errorf("a table function returns a slice of structs, not %s", t)
	}
	return usercode.Scalar(function.TablePrefix+name, f.bind, err)
}

// Kernel is [Scalar] for a function over Arrow arrays of one length, nulls included. It is several times faster.
func Kernel(
	name string, args []types.Type, result types.Type, kernel func(args []arrow.Array) (arrow.Array, error),
) Extension {
	inputs := list.Map(args, func(t types.Type) types.Field { return types.Field{Name: "argument", Type: t} })
	return usercode.Scalar(name, func(c function.Call) (function.Bound, error) {
		schema := arrowconv.ExportSchema(inputs, c.Zone)
		return bound(c, args, result, func(columns []*vector.Vector, rows int) (*vector.Vector, error) {
			record, err := arrowconv.Export(schema, &vector.Batch{Columns: columns, Len: rows})
			if err != nil {
				return nil, err
			}
			values, err := kernel(record.Columns())
			if err != nil {
				return nil, err
			} else if values == nil || values.Len() != rows {
				return nil, fmt.Errorf("it must give a value for each of its %d rows", rows)
			}
			batch, err := importAs(types.Schema{{Name: "result", Type: result}}, recordOf("result", values))
			if err != nil {
				return nil, err
			}
			return batch.Columns[0], nil
		})
	}, nil)
}

// Pure promises that a scalar or a table function gives the same result for the same arguments. The optimizer may then
// compute it once for a constant or a repeated call, and move filters across it.
func Pure(function Extension) Extension { return usercode.Pure(function) }

// computation gives a function's values for so many rows of its arguments.
type computation func(args []*vector.Vector, rows int) (*vector.Vector, error)

func bound(c function.Call, args []types.Type, result types.Type, compute computation) (function.Bound, error) {
	kernel := func(out *vector.Vector, args []*vector.Vector) error {
		return usercode.Guard("the function "+strings.TrimPrefix(c.Name, function.TablePrefix), func() error {
			values, err := compute(args, out.Len)
			if err == nil {
				out.View(values, 0, values.Len)
			}
			return err
		})
	}
	opaque := function.Bound{Form: function.NullAware, Fallible: true, Positional: true, Kernel: kernel}
	return c.Signature(opaque, result, args...)
}

type goFunction struct {
	name   string
	value  reflect.Value
	params []goconv.Column
	result goconv.Column
}

func newGoFunction(name string, value any) (f goFunction, err error) {
	f = goFunction{name: name, value: reflect.ValueOf(value)}
	t := reflect.TypeOf(value)
	isFunction := t != nil && t.Kind() == reflect.Func && !t.IsVariadic()
	if !isFunction || t.NumOut() != 1 && (t.NumOut() != 2 || t.Out(1) != reflect.TypeFor[error]()) {
		return f, fmt.Errorf(
			"it must be a function with fixed parameters that returns a value, or a value and an error, not %T", value)
	}
	if f.params, err = list.TryMap(slices.Collect(t.Ins()), goconv.ColumnOf); err == nil {
		f.result, err = goconv.ColumnOf(t.Out(0))
	}
	return f, err
}

func typesOf(columns []goconv.Column) []types.Type {
	return list.Map(columns, func(c goconv.Column) types.Type { return c.Type })
}

// rowReader reads one row of some vectors into Go values. It is false if the row has a null for a type that has no nil.
type rowReader func(columns []*vector.Vector, row int, values []reflect.Value) (bool, error)

// arguments returns the reader of a function's arguments.
func arguments(params []goconv.Column, zone *time.Location) (rowReader, error) {
	decoders, err := list.TryMap(params, func(c goconv.Column) (func(*vector.Vector, int) (reflect.Value, error), error) {
		return c.NewDecoder("argument", zone)
	})
	return func(columns []*vector.Vector, row int, values []reflect.Value) (_ bool, err error) {
		for i, decode := range decoders {
			if columns[i].IsNull(row) && !params[i].Nullable {
				return false, nil
			} else if values[i], err = decode(columns[i], row); err != nil {
				return false, err
			}
		}
		return true, nil
	}, err
}

func (f goFunction) bind(c function.Call) (function.Bound, error) {
	read, err := arguments(f.params, c.Zone)
	if err != nil {
		return function.Bound{}, err
	}
	return bound(c, typesOf(f.params), f.result.Type, func(columns []*vector.Vector, rows int) (*vector.Vector, error) {
		args, results := make([]reflect.Value, len(columns)), make([]reflect.Value, rows)
		for row := range results {
			if ok, err := read(columns, row, args); err != nil {
				return nil, err
			} else if !ok {
				continue
			}
			returned := f.value.Call(args)
			if len(returned) == 2 && !returned[1].IsNil() {
				return nil, returned[1].Interface().(error)
			}
			results[row] = returned[0]
		}
		return f.result.Encode(results)
	})
}
