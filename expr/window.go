package expr

import (
	"math"
	"time"

	"github.com/keel/keel/internal/base/list"
)

// PartitionBy returns the window of the rows that share their values of the columns. With none, it is all rows.
//
//	lastThree := expr.PartitionBy("account").OrderedBy("day").RowsBetween(-2, expr.CurrentRow)
//	expr.Avg("amount").Over(lastThree)
func PartitionBy(columns ...any) Window { return Window{PartitionBy: list.Map(columns, columnOf)} }

// OrderedBy orders the window's rows. A key is a [SortKey], or a column to sort upwards by.
func (w Window) OrderedBy(keys ...any) Window {
	w.OrderBy = list.Map(keys, func(key any) SortKey {
		if key, ok := key.(SortKey); ok {
			return key
		}
		return columnOf(key).Asc()
	})
	return w
}

// RowsBetween narrows the window to the rows from start to end, both included. Each is UnboundedPreceding, CurrentRow,
// UnboundedFollowing, or a number of rows after the current one, which is negative for rows before it.
func (w Window) RowsBetween(start, end any) Window {
	w.Frame = &Frame{Start: boundOf(start), End: boundOf(end)}
	return w
}

// RangeBetween is RowsBetween, with distances in values of the one sort key: numbers or, for dates and timestamps, a
// time.Duration. For a distance of another type, give a [Bound].
func (w Window) RangeBetween(start, end any) Window {
	w.Frame = &Frame{Range: true, Start: boundOf(start), End: boundOf(end)}
	return w
}

func boundOf(bound any) Bound {
	switch bound := bound.(type) {
	case Bound:
		return bound
	case BoundKind:
		if bound == UnboundedPreceding || bound == CurrentRow || bound == UnboundedFollowing {
			return Bound{Kind: bound}
		}
	case int:
		return boundAt(bound)
	case int64:
		return boundAt(bound)
	case float64:
		return boundAt(bound)
	case time.Duration:
		return boundAt(bound)
	}
	return Bound{Kind: Preceding, Offset: invalid("%v, of the Go type %[1]T, is not a bound of a window", bound)}
}

// boundAt takes the extremes of int64 for no bound, as Spark does.
func boundAt[N int | int64 | float64 | time.Duration](distance N) Bound {
	switch {
	case distance == 0:
		return Bound{Kind: CurrentRow}
	case float64(distance) <= math.MinInt64:
		return Bound{Kind: UnboundedPreceding}
	case float64(distance) >= math.MaxInt64:
		return Bound{Kind: UnboundedFollowing}
	case distance < 0:
		return Bound{Kind: Preceding, Offset: Lit(-distance)}
	}
	return Bound{Kind: Following, Offset: Lit(distance)}
}
