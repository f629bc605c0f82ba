package window_test

import (
	"slices"

	"github.com/keel/keel/exec/window"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/testing/exectest"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

// partition is the sorted rows of one partition, over which each function is computed by its definition.
// A column's ID is its position.
type partition struct {
	orderBy []expr.SortKey
	rows    []exectest.Row
}

func valueOf(e expr.Expr, row exectest.Row) types.Value {
	if e.Kind == expr.KindLiteral {
		return e.Value
	}
	return row[e.ID]
}

func compareBy(keys []expr.SortKey, a, b exectest.Row) int {
	for _, key := range keys {
		order := testkit.CompareDirected(key.Expr.Type, a[key.Expr.ID], b[key.Expr.ID], key.Descending, key.NullsFirst)
		if order != 0 {
			return order
		}
	}
	return 0
}

// side tells whether row j lies before, at or after a bound of the frame of row i.
func (p partition) side(f expr.Frame, bound expr.Bound, i, j int) int {
	switch {
	case bound.Kind == expr.UnboundedPreceding:
		return 1
	case bound.Kind == expr.UnboundedFollowing:
		return -1
	case f.Range && bound.Kind == expr.CurrentRow:
		return compareBy(p.orderBy, p.rows[j], p.rows[i])
	case f.Range:
		key := p.orderBy[0]
		other, target := p.rows[j][key.Expr.ID], p.rows[i][bound.Offset.ID]
		return testkit.CompareDirected(key.Expr.Type, other, target, key.Descending, key.NullsFirst)
	case bound.Kind == expr.Preceding:
		return j - i + int(bound.Offset.Value.Low)
	}
	return j - i - int(bound.Offset.Value.Low)
}

func (p partition) framed(call window.Call, i int) (values []types.Value) {
	for j, row := range p.rows {
		if p.side(call.Frame, call.Frame.Start, i, j) >= 0 && p.side(call.Frame, call.Frame.End, i, j) <= 0 {
			values = append(values, valueOf(call.Call.Args[0], row))
		}
	}
	return values
}

func present(values []types.Value, ignoreNulls bool) []types.Value {
	return list.Filter(values, func(v types.Value) bool { return v.Valid || !ignoreNulls })
}

func nth(values []types.Value, n int, fallback types.Value) types.Value {
	if n < 0 {
		n += len(values) + 1
	}
	if n < 1 || n > len(values) {
		return fallback
	}
	return values[n-1]
}

func (p partition) result(call window.Call, i int) types.Value {
	args := call.Call.Args
	switch call.Call.Name {
	case "row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile":
		return p.ranking(call.Call, i)
	case "lag", "lead":
		values := list.Map(p.rows, func(row exectest.Row) types.Value { return valueOf(args[0], row) })
		offset := int(args[1].Value.Low)
		if call.Call.Name == "lag" {
			offset = -offset
		}
		switch {
		case offset == 0:
			return values[i]
		case offset > 0:
			values = values[i+1:]
		default:
			values = values[:i]
		}
		return nth(present(values, call.IgnoreNulls), offset, valueOf(args[2], p.rows[i]))
	case "nth_value":
		return nth(present(p.framed(call, i), call.IgnoreNulls), int(args[1].Value.Low), types.Value{})
	case "percentile":
		weights := p.framed(window.Call{Call: expr.Expr{Args: args[2:]}, Frame: call.Frame}, i)
		var values []types.Value
		for j, value := range p.framed(call, i) {
			values = append(values, slices.Repeat([]types.Value{value}, int(weights[j].Low))...)
		}
		return median(present(values, true))
	case "median":
		return median(present(p.framed(call, i), true))
	case "mode":
		pairs := mostFrequent(args[0].Type, present(p.framed(call, i), true), 1)
		return nth(pairs, 1, types.NestedValue(types.Value{})).Items[0]
	case "approx_top_k":
		return types.NestedValue(mostFrequent(args[0].Type, p.framed(call, i), int(args[1].Value.Low))...)
	case "first":
		return nth(present(p.framed(call, i), args[1].Value.Bool()), 1, types.Value{})
	case "last":
		return nth(present(p.framed(call, i), args[1].Value.Bool()), -1, types.Value{})
	}
	return fold(call.Call, present(p.framed(call, i), true))
}

func (p partition) ranking(call expr.Expr, i int) types.Value {
	var before, notAfter, distinct int64
	for j, row := range p.rows {
		order := compareBy(p.orderBy, row, p.rows[i])
		if order < 0 {
			before++
		}
		if order <= 0 {
			notAfter++
			if j == 0 || compareBy(p.orderBy, p.rows[j-1], row) != 0 {
				distinct++
			}
		}
	}
	switch call.Name {
	case "row_number":
		return types.IntValue(int64(i + 1))
	case "rank":
		return types.IntValue(before + 1)
	case "dense_rank":
		return types.IntValue(distinct)
	case "percent_rank":
		return types.FloatValue(float64(before) / float64(max(1, len(p.rows)-1)))
	case "cume_dist":
		return types.FloatValue(float64(notAfter) / float64(len(p.rows)))
	}
	tiles := make([]int64, len(p.rows))
	for j := range tiles {
		tiles[j] = int64(j)%call.Args[0].Value.Low + 1
	}
	slices.Sort(tiles)
	return types.IntValue(tiles[i])
}

func median(ints []types.Value) types.Value {
	if len(ints) == 0 {
		return types.Value{}
	}
	sorted := slices.Sorted(slices.Values(list.Map(ints, func(v types.Value) int64 { return v.Low })))
	return types.FloatValue(float64(sorted[(len(sorted)-1)/2]+sorted[len(sorted)/2]) / 2)
}

// mostFrequent returns up to k pairs of a value and its count.
func mostFrequent(t types.Type, values []types.Value, k int) (pairs []types.Value) {
	slices.SortStableFunc(values, func(a, b types.Value) int { return testkit.Compare(t, a, b) })
	for i, value := range values {
		if i == 0 || testkit.Compare(t, values[i-1], value) != 0 {
			pairs = append(pairs, types.NestedValue(value, types.IntValue(0)))
		}
		pairs[len(pairs)-1].Items[1].Low++
	}
	slices.SortStableFunc(pairs, func(a, b types.Value) int { return int(b.Items[1].Low - a.Items[1].Low) })
	return pairs[:min(k, len(pairs))]
}

func fold(call expr.Expr, values []types.Value) types.Value {
	var sum int64
	for _, value := range values {
		sum += value.Low
	}
	compare := func(a, b types.Value) int { return testkit.Compare(call.Type, a, b) }
	switch {
	case call.Name == "count":
		return types.IntValue(int64(len(values)))
	case call.Name == "collect_list":
		return types.NestedValue(values...)
	case len(values) == 0:
		return types.Value{}
	case call.Name == "sum":
		return types.IntValue(sum)
	case call.Name == "avg":
		return types.FloatValue(float64(sum) / float64(len(values)))
	case call.Name == "min":
		return slices.MinFunc(values, compare)
	}
	return slices.MaxFunc(values, compare)
}
