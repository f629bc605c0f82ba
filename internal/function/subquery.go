package function

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

// subqueryScalars are what analysis calls where it turns a subquery into a join, or makes groups.
func subqueryScalars() []Scalar {
	return []Scalar{
		hidden("at most one row", fixed(Bound{Fallible: true, Kernel: atMostOneRow}, types.Boolean, types.Long)),
		hidden("sorted maps", taking(1, 1, bindSortedMaps)),
	}
}

// atMostOneRow takes counts that are never null.
func atMostOneRow(out vec, args []vec) error {
	if slices.ContainsFunc(vector.Values[int64](args[0]), func(rows int64) bool { return rows > 1 }) {
		return fault.New("SCALAR_SUBQUERY_TOO_MANY_ROWS", "a subquery that stands for a value gave more than one row")
	}
	vector.Fill(vector.Values[bool](out), true)
	return nil
}
