package extend

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/types"
)

// Kernel is [Scalar] for a function over Arrow arrays of one length, nulls included.
func Kernel(
	name string, args []types.Type, result types.Type, kernel func(args []arrow.Array) (arrow.Array, error),
) Extension {
	inputs := list.Map(args, func(t types.Type) types.Field { return types.Field{Name: "argument", Type: t} })
	return usercode.Scalar(name, func(c function.Call, options usercode.Options) (function.Bound, error) {
		result := *cmp.Or(options.Result, &result)
		return bound(c, options, args, result, func() (computation, error) {
			k := &kernelCaller{kernel: kernel, result: types.Schema{{Name: "result", Type: result}},
				exporter: arrowconv.NewExporter(inputs, c.Zone, arrowconv.ExportOptions{Lend: options.Borrows}),
				wrapper:  arrowconv.NewWrapper(result), copied: vector.NewBuilder(nil, result)}
			return k.compute, nil
		})
	}, nil)
}

// kernelCaller is one worker's part of a kernel.
type kernelCaller struct {
	kernel   func([]arrow.Array) (arrow.Array, error)
	result   types.Schema
	exporter *arrowconv.Exporter
	wrapper  *arrowconv.Wrapper
	// checked is the type of the last result.
	checked arrow.DataType
	// copied lets the kernel use the memory of a result again.
	copied *vector.Builder
}

func (k *kernelCaller) compute(args []*vector.Vector, rows int) (*vector.Vector, error) {
	defer k.exporter.Reclaim()
	arrays, err := k.exporter.Arrays(args)
	if err != nil {
		return nil, err
	}
	values, err := k.kernel(arrays)
	if err != nil {
		return nil, err
	}
	if values == nil || values.Len() != rows {
		return nil, fmt.Errorf("it must give a value for each of its %d rows", rows)
	}
	if t := values.DataType(); t != k.checked {
		if err := checkFields([]arrow.Field{{Name: "result", Type: t}}, k.result); err != nil {
			return nil, err
		}
		k.checked = t
	}
	wrapped, err := k.wrapper.Wrap(values, rows)
	if err != nil {
		return nil, err
	}
	k.copied.Reset()
	return k.copied.Vector(), k.copied.Append(wrapped)
}

// checkFields is checkTypes for Arrow's columns.
func checkFields(fields []arrow.Field, declared types.Schema) error {
	given, err := arrowconv.ImportSchema(arrow.NewSchema(fields, nil))
	if err != nil {
		return err
	}
	return checkTypes(given, declared)
}

func checkTypes(given, declared types.Schema) error {
	if !slices.EqualFunc(given, declared, func(a, b types.Field) bool { return a.Type.Equal(b.Type) }) {
		return fmt.Errorf("it gave the columns (%s), and declared (%s)", given, declared)
	}
	return nil
}
