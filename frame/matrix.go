package frame

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// FromMatrix returns a frame over a copy of a matrix, with a column of doubles for each of the names.
func (e *Engine) FromMatrix(m mat.Matrix, names ...string) DataFrame {
	rows, columns := m.Dims()
	if len(names) != columns {
		return e.failed(badArgument("the matrix has %s, and there are %s",
			list.Count(columns, "column"), list.Count(len(names), "name")))
	}
	var schema types.Schema
	batch := &vector.Batch{Len: rows}
	for c, name := range names {
		column := vector.New(types.Double)
		vector.Wrap(column, mat.Col(nil, c, m), nil)
		schema = append(schema, types.Field{Name: name, Type: types.Double})
		batch.Columns = append(batch.Columns, column)
	}
	return e.inMemory("FromMatrix", schema, []*vector.Batch{batch}, nil)
}

// Matrix returns all rows as a matrix. Every column must be numeric, and a null becomes NaN. No rows give an empty one.
func (df DataFrame) Matrix(ctx context.Context) (*mat.Dense, error) {
	schema, err := df.Schema(ctx)
	if err != nil {
		return nil, err
	}
	names, values := make([]string, len(schema)), make([]any, len(schema))
	for i, field := range schema {
		if !field.Type.IsNumeric() {
			return nil, badArgument("a matrix holds numbers, and `%s` is of type %s", field.Name, field.Type)
		}
		names[i] = fmt.Sprint("c", i)
		values[i] = expr.Coalesce(expr.Col(names[i]).Cast(types.Double), expr.Lit(math.NaN()))
	}
	var cells []float64
	for row, err := range Rows[[]float64](ctx, df.ToDF(names...).Select(expr.Array(values...))) {
		if err != nil {
			return nil, err
		}
		cells = append(cells, row...)
	}
	if len(cells) == 0 {
		return &mat.Dense{}, nil
	}
	return mat.NewDense(len(cells)/len(schema), len(schema), cells), nil
}
