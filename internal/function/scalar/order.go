package scalar

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/sortkey"
)

// OrdersOf returns the directions of the keys.
func OrdersOf(keys []expr.SortKey) []sortkey.Order {
	return list.Map(keys, func(key expr.SortKey) sortkey.Order {
		return sortkey.Order{Descending: key.Descending, NullsFirst: key.NullsFirst}
	})
}
