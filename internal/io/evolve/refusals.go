package evolve

import (
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

// The options with which a user accepts less than a file holds.
const (
	FallbackOption = "fallbackTypes"
	TruncateOption = "truncateNanoseconds"
)

// Unsupported refuses a column that is of a type that Keel lacks. What it is completes "column `c` is".
func Unsupported(column, what string, fallback types.Type) error {
	return fault.New("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
		"column `%s` is %s, which Keel does not support. Leave it out, or read it as a plain %s with the option %s=true",
		column, what, fallback, FallbackOption)
}
