package testkit

import (
	"cmp"
	"math"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

// Compare is a plain statement of Spark's ascending order, with null least, for tests to check kernels against.
func Compare(t types.Type, a, b types.Value) int {
	switch {
	case !a.Valid || !b.Valid:
		return vector.Bit(a.Valid) - vector.Bit(b.Valid)
	case t.IsFloating():
		if x, y := math.IsNaN(a.Float()), math.IsNaN(b.Float()); x || y {
			return vector.Bit(x) - vector.Bit(y)
		}
		return cmp.Compare(a.Float(), b.Float())
	}
	for i := range min(len(a.Items), len(b.Items)) {
		if order := Compare(t.Fields[i%len(t.Fields)].Type, a.Items[i], b.Items[i]); order != 0 {
			return order
		}
	}
	return cmp.Or(cmp.Compare(len(a.Items), len(b.Items)), cmp.Compare(a.Text, b.Text),
		cmp.Compare(a.High, b.High), cmp.Compare(uint64(a.Low), uint64(b.Low)))
}

// CompareDirected is Compare for a sort key with a direction.
func CompareDirected(t types.Type, a, b types.Value, descending, nullsFirst bool) int {
	if !a.Valid || !b.Valid {
		descending = !nullsFirst
	}
	if descending {
		return Compare(t, b, a)
	}
	return Compare(t, a, b)
}
