package evolve

import (
	"errors"

	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/types"
)

// The options with which a user accepts less than a file holds.
const (
	FallbackOption = "fallbackTypes"
	TruncateOption = "truncateNanoseconds"
)

// ErrNanoseconds is a reader's error for a time that must be exact, and is not a whole number of microseconds.
var ErrNanoseconds = errors.New("it has nanoseconds, and Keel would store only the microseconds. " +
	"To accept that, give the input the option " + TruncateOption + "=true")

// Unsupported refuses a column that is of a type that Keel lacks. What it is completes "column `c` is".
func Unsupported(column, what string, fallback types.Type) error {
	return fault.New("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
		"column `%s` is %s, which Keel does not support. Leave it out, or read it as a plain %s with the option %s=true",
		column, what, fallback, FallbackOption)
}
