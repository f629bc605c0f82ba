package frame_test

import (
	"fmt"

	"gonum.org/v1/gonum/mat"
)

func ExampleDataFrame_Matrix() {
	m := must(eng.SQL("SELECT * FROM VALUES (1, 2.5), (3, NULL)").Matrix(ctx))
	fmt.Println(m.RawMatrix().Data)
	// Output:
	// [1 2.5 3 NaN]
}

func ExampleEngine_FromMatrix() {
	show(eng.FromMatrix(mat.NewDense(2, 2, []float64{1, 2, 3, 4}).T(), "x", "y"))
	// Output:
	// x,y
	// 1.0,3.0
	// 2.0,4.0
}
