package sortkey

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/kernel"
)

// Compare orders row i of the flat columns a against row j of b. It is for cold paths.
func Compare(orders []Order, a []*vector.Vector, i int, b []*vector.Vector, j int) int {
	for c, order := range orders {
		sign := kernel.Compare(a[c], i, b[c], j)
		if sign == 0 {
			continue
		}
		if a[c].IsNull(i) || b[c].IsNull(j) {
			order.Descending = !order.NullsFirst
		}
		if order.Descending {
			return -sign
		}
		return sign
	}
	return 0
}
