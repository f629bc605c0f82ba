package placement

import (
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/types"
)

// ranges places rows by bounds. It searches a table with a row for each partition: its group's values and its cut,
// which is its upper bound. The cuts 10 and 20 make three partitions, and the key 15 goes to the second.
type ranges struct {
	*sortkey.Locator
	bounds  *partitioner.Bounds
	rest    int32
	unknown []int32
}

func byBounds(bounds *partitioner.Bounds) (Func, error) {
	columns := bounds.Columns()
	values := make([][]types.Value, len(columns))
	for _, group := range bounds.Groups {
		// The last partition's cut is never compared.
		for _, cut := range append(slices.Clip(group.Cuts), make([]types.Value, len(bounds.OrderBy))) {
			for i, value := range slices.Concat(group.Values, cut) {
				values[i] = append(values[i], value)
			}
		}
		if len(group.Cuts) > 0 {
			for _, column := range values[len(bounds.GroupBy):] {
				column[len(column)-1] = column[len(column)-2] // so that a column with no null cut has no null marks
			}
		}
	}
	orders, table := make([]sortkey.Order, len(columns)), make([]*vector.Vector, len(columns))
	for i, column := range columns {
		orders[i] = sortkey.Order{Descending: column.Descending, NullsFirst: column.NullsFirst}
		table[i] = vector.FromValues(column.Type, values[i]...)
	}
	locator, err := sortkey.NewLocator(orders, table, table[0].Len)
	return (&ranges{Locator: locator, bounds: bounds, rest: int32(table[0].Len)}).assign, err
}

func (r *ranges) assign(keys []*vector.Vector, rows int) ([]int32, error) {
	r.Start(rows)
	for i, key := range keys {
		if i == len(r.bounds.GroupBy) {
			if err := r.enterGroups(keys[:i]); err != nil {
				return nil, err
			}
		}
		if err := r.Narrow(i, key); err != nil {
			return nil, err
		}
	}
	for _, row := range r.unknown {
		r.Low[row] = r.rest
	}
	return r.Low, nil
}

// enterGroups reduces each row's span from its group's partitions to its group's cuts.
func (r *ranges) enterGroups(groups []*vector.Vector) error {
	r.unknown = r.unknown[:0]
	for row, low := range r.Low {
		switch {
		case low < r.High[row]:
			r.High[row]--
		case r.bounds.Rest:
			r.unknown = append(r.unknown, int32(row))
		default:
			values := make([]string, len(groups))
			for i, v := range groups {
				values[i] = r.bounds.GroupBy[i].Name + " = " + textconv.Value(v.Type, v.Value(row), time.UTC)
			}
			return fault.New("PARTITION_GROUP_NOT_IN_BOUNDS",
				"the bounds have no group for %s. Set their Rest to give such rows a partition", strings.Join(values, ", "))
		}
	}
	return nil
}

func checkBounds(p partitioner.Partitioner, keyTypes []types.Type) error {
	if err := p.Bounds.Validate(); err != nil {
		return err
	}
	columns := p.Bounds.Columns()
	if len(keyTypes) != len(columns) || p.Count != p.Bounds.Count() {
		return fault.New(classInvalid, "%s does not fit bounds of %s and %s", p,
			list.Count(len(columns), "column"), list.Count(p.Bounds.Count(), "partition"))
	}
	for i, t := range keyTypes {
		// Numbers of different widths have the same normalized keys, unless they are nested.
		want := columns[i].Type
		areLikeNumbers := t.IsIntegral() && want.IsIntegral() || t.IsFloating() && want.IsFloating()
		if !sameOrder(t, want) && !areLikeNumbers {
			return fault.New(classMismatch, "the bounds are for %s of type %s, but %s is of type %s. Cast it",
				columns[i].Name, want, p.Keys[i].Expr.DefaultName(), t)
		}
	}
	return nil
}

// sameOrder reports whether values of the types lie alike in memory and mean the same.
func sameOrder(a, b types.Type) bool {
	return a.Kind == b.Kind && (a.Scale == b.Scale || a.IsInterval()) && vector.LayoutOf(a) == vector.LayoutOf(b) &&
		slices.EqualFunc(a.Fields, b.Fields, func(x, y types.Field) bool { return sameOrder(x.Type, y.Type) })
}
