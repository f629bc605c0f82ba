package frame_test

import (
	"errors"
	"fmt"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
)

func ExampleErrorClass() {
	err := payments.Select(expr.Col("amount").Div(0)).Show(ctx)
	fmt.Println(errors.Is(err, frame.ErrDivideByZero))

	// The class of this error is UNRESOLVED_COLUMN.WITH_SUGGESTION.
	err = payments.Select("amuont").Show(ctx)
	fmt.Println(errors.Is(err, frame.ErrUnresolvedColumn), errors.Is(err, frame.ErrDivideByZero))
	fmt.Println(errors.Is(err, frame.ErrorClass("UNRESOLVED_COLUMN.WITH_SUGGESTION")))
	// Output:
	// true
	// true false
	// true
}
