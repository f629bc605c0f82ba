package extend

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/types"
)

// Scalar makes a Go function callable by name, from SQL and through expr.Call. Its parameters and its result have the
// types that frames convert, and it may return an error too.
//
// A parameter that can be nil gets nil for null. A null in any other gives null, with no call.
//
// A function from one or two of int, int64, float64 and string to one of those or a bool is called directly, and any
// other through reflection, which is slower. [Func1] and its kin call any function directly.
func Scalar(name string, function any) Extension { return scalar(name, function, directLoop(function)) }

func scalar(name string, function any, run loop) Extension {
	f, err := newGoFunction(function, run)
	return usercode.Scalar(name, f.bind, err)
}

// TableFunction is [Scalar] for a function that returns a slice of structs, which are rows. It serves in FROM, LATERAL
// and LATERAL VIEW, and through an engine's TableFunction. For more rows than fit in memory, write a [Source].
func TableFunction(name string, rows any) Extension {
	f, err := newGoFunction(rows, nil)
	if err == nil && f.result.Type.Kind == types.KindArray {
		f.result, err = asRows(f.result, f.signature.Out(0))
	}
	if t := f.result.Type; err == nil && (t.Kind != types.KindArray || t.Fields[0].Type.Kind != types.KindStruct) {
		err = fmt.Errorf("a table function returns a slice of structs, not %s", t)
	}
	return usercode.Scalar(function.TablePrefix+name, f.bind, err)
}

// asRows gives the elements of a slice a column for each field, whatever their methods.
func asRows(result goconv.Column, slice reflect.Type) (goconv.Column, error) {
	if slice.Kind() != reflect.Slice {
		return result, nil
	}
	row, err := goconv.RowOf(slice.Elem())
	if err != nil {
		return result, err
	}
	return result.As(types.Array(row.Type))
}

// Pure promises that a scalar or a table function gives the same result for the same arguments. It is then computed
// once for a constant, for a repeated call and for each value of a dictionary, and filters move across it.
func Pure(function Extension) Extension {
	return usercode.With(function, func(o *usercode.Options) { o.Pure = true })
}

// Borrowing promises that a scalar or a table function, or a [Kernel], neither keeps nor changes its arguments. Strings
// and Arrow's arrays are then lent to it, and not copied. It may return them, or parts of them.
func Borrowing(function Extension) Extension {
	return usercode.With(function, func(o *usercode.Options) { o.Borrows = true })
}

// Returning gives a function or an aggregate another SQL type than its Go result has by itself, such as decimal(12,2)
// for a [types.BigDecimal], or date for a time.Time.
func Returning(result types.Type, function Extension) Extension {
	return usercode.With(function, func(o *usercode.Options) { o.Result = &result })
}

// computation gives a function's values for so many rows of flat arguments. They are flat, and valid until the next
// call. It serves one worker.
type computation func(args []*vector.Vector, rows int) (*vector.Vector, error)

// bound returns a user's function as the evaluator runs it.
func bound(
	c function.Call, options usercode.Options, args []types.Type, result types.Type, start func() (computation, error),
) (function.Bound, error) {
	name := "the function " + strings.TrimPrefix(c.Name, function.TablePrefix)
	newKernel := func(*function.Position) function.Kernel {
		compute, startErr := start()
		return func(out *vector.Vector, args []*vector.Vector) error {
			return usercode.Guard(name, func() error {
				if startErr != nil {
					return startErr
				}
				values, err := compute(args, out.Len)
				if err == nil {
					out.View(values, 0, values.Len)
				}
				return err
			})
		}
	}
	return c.Signature(function.Bound{
		Form: function.NullAware, Fallible: true, Costly: true, Positional: !options.Pure, Foreign: true,
		NewKernel: newKernel,
	}, result, args...)
}
