// Package native converts between Go's values and Keel's.
package native

import (
	"fmt"

	"github.com/keel/keel/types"
)

// Value converts one Go value.
func Value(value any) (types.Type, types.Value, error) {
	switch value := value.(type) {
	case nil:
		return types.Void, types.Value{}, nil
	case bool:
		return types.Boolean, types.BoolValue(value), nil
	case int32:
		return types.Int, types.IntValue(int64(value)), nil
	case int64:
		return types.Long, types.IntValue(value), nil
	case string:
		return types.String, types.TextValue(value), nil
	}
	return types.Void, types.Value{}, fmt.Errorf("a %T has no SQL type", value)
}
