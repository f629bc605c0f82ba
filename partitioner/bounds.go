package partitioner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

// Bounds are where a range or an organized partitioner cuts. They are plain data: get them from a frame's Bounds or
// write them out, save and load them with package encoding/json, and apply them with [ByBounds].
//
// Partitions are numbered through the groups in order, and each group has one more than it has cuts.
type Bounds struct {
	// GroupBy are the columns whose values never share a partition, and OrderBy those that are cut into ranges.
	GroupBy, OrderBy []Column
	// Groups are sorted by their values. Without GroupBy, there is exactly one.
	Groups []Group
	// Rest adds a last partition, for the rows of all groups that are not listed. Without it, they fail the query.
	Rest bool
}

// Column is a key of some bounds.
type Column struct {
	Name                   string
	Type                   types.Type
	Descending, NullsFirst bool
}

// Group is the partitions of the rows that have the same values of GroupBy.
type Group struct {
	Values []types.Value
	// Cuts are values of OrderBy, in sorted order. Each is the last key that belongs to its partition. The group's
	// last partition takes all keys beyond them.
	Cuts [][]types.Value
}

// Columns returns GroupBy and then OrderBy.
func (b Bounds) Columns() []Column { return slices.Concat(b.GroupBy, b.OrderBy) }

// Count returns the number of partitions. Bounds of no rows have one, which stays empty.
func (b Bounds) Count() int {
	count := len(b.Groups) + vector.Bit(b.Rest)
	for _, group := range b.Groups {
		count += len(group.Cuts)
	}
	return max(count, 1)
}

// Equal reports whether the bounds send every row to the same partition. Column names do not matter.
func (b Bounds) Equal(other Bounds) bool {
	sameColumn := func(x, y Column) bool {
		return x.Type.Equal(y.Type) && x.Descending == y.Descending && x.NullsFirst == y.NullsFirst
	}
	sameKey := func(x, y []types.Value) bool { return slices.EqualFunc(x, y, types.Value.Equal) }
	return b.Rest == other.Rest && slices.EqualFunc(b.GroupBy, other.GroupBy, sameColumn) &&
		slices.EqualFunc(b.OrderBy, other.OrderBy, sameColumn) &&
		slices.EqualFunc(b.Groups, other.Groups, func(x, y Group) bool {
			return sameKey(x.Values, y.Values) && slices.EqualFunc(x.Cuts, y.Cuts, sameKey)
		})
}

// String lists the partitions, one a line, such as "3: region = east, id after 120 through 250". Times are in UTC.
func (b Bounds) String() string {
	if err := b.Validate(); err != nil {
		return err.Error()
	}
	var lines []string
	for _, group := range b.Groups {
		for i := range len(group.Cuts) + 1 {
			text := names(b.OrderBy)
			if len(b.GroupBy) > 0 {
				text = names(b.GroupBy) + " = " + spell(b.GroupBy, group.Values) + ", " + text
			}
			if i > 0 {
				text += " after " + spell(b.OrderBy, group.Cuts[i-1])
			}
			if i < len(group.Cuts) {
				text += " through " + spell(b.OrderBy, group.Cuts[i])
			} else if i == 0 {
				text += " of any value"
			}
			lines = append(lines, fmt.Sprintf("%d: %s", len(lines), text))
		}
	}
	if b.Rest {
		lines = append(lines, fmt.Sprintf("%d: any other %s", len(lines), names(b.GroupBy)))
	}
	return strings.Join(lines, "\n")
}

func names(columns []Column) string {
	return tuple(list.Map(columns, func(c Column) string { return c.Name }))
}

func spell(columns []Column, key []types.Value) string {
	parts := make([]string, len(key))
	for i, value := range key {
		parts[i] = textconv.Value(columns[i].Type, value, time.UTC)
	}
	return tuple(parts)
}

func tuple(parts []string) string {
	if len(parts) == 1 {
		return parts[0]
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

func invalidBounds(format string, args ...any) error {
	return fault.New("INVALID_PARTITION_BOUNDS", format, args...)
}

// Validate returns an error unless the values fit their columns, and groups and cuts are sorted with no repeats.
// Queries and loading check it too.
func (b Bounds) Validate() error {
	for _, column := range b.Columns() {
		if !isOrderable(column.Type) {
			return invalidBounds("the bounds' column %s is of type %s, which has no order", column.Name, column.Type)
		}
	}
	if len(b.OrderBy) == 0 {
		return invalidBounds("the bounds have no column to order by")
	}
	if len(b.GroupBy) == 0 && (len(b.Groups) != 1 || b.Rest) {
		return invalidBounds("bounds with no column to group by have exactly one group, and no rest")
	}
	values := list.Map(b.Groups, func(g Group) []types.Value { return g.Values })
	if err := checkKeys("group", b.GroupBy, values); err != nil {
		return err
	}
	for _, group := range b.Groups {
		if err := checkKeys("cut", b.OrderBy, group.Cuts); err != nil {
			return err
		}
	}
	return nil
}

func checkKeys(noun string, columns []Column, keys [][]types.Value) error {
	for _, key := range keys {
		if len(key) != len(columns) {
			return invalidBounds("a %s has %s for %s", noun, list.Count(len(key), "value"), list.Count(len(columns), "column"))
		}
		for i, value := range key {
			if !fits(columns[i].Type, value) {
				return invalidBounds("a %s has a value for %s that is no %s", noun, columns[i].Name, columns[i].Type)
			}
		}
	}
	if len(keys) < 2 {
		return nil
	}
	orders, vectors := make([]sortkey.Order, len(columns)), make([]*vector.Vector, len(columns))
	for i, column := range columns {
		orders[i] = sortkey.Order{Descending: column.Descending, NullsFirst: column.NullsFirst}
		vectors[i] = vector.FromValues(column.Type, list.Map(keys, func(key []types.Value) types.Value { return key[i] })...)
	}
	for row := 1; row < len(keys); row++ {
		if sortkey.Compare(orders, vectors, row-1, vectors, row) >= 0 {
			return invalidBounds("the %s %s must sort after %s", noun, spell(columns, keys[row]), spell(columns, keys[row-1]))
		}
	}
	return nil
}

func isOrderable(t types.Type) bool {
	switch t.Kind {
	case types.KindDecimal:
		return len(t.Fields) == 0 && 0 <= t.Scale && max(t.Scale, 1) <= t.Precision && t.Precision <= types.MaxPrecision
	case types.KindTime:
		return len(t.Fields) == 0 && 0 <= t.Precision && t.Precision <= types.MaxTimePrecision
	case types.KindArray:
		return len(t.Fields) == 1 && isOrderable(t.Fields[0].Type)
	case types.KindStruct:
		return !slices.ContainsFunc(t.Fields, func(f types.Field) bool { return !isOrderable(f.Type) })
	}
	return t.Kind < types.KindArray && len(t.Fields) == 0
}

func fits(t types.Type, value types.Value) bool {
	switch {
	case !value.Valid:
		return len(value.Items) == 0
	case t.Kind == types.KindStruct && len(value.Items) != len(t.Fields), t.Kind == types.KindVoid:
		return false
	case t.IsNested():
		for i, item := range value.Items {
			if !fits(t.Fields[i%len(t.Fields)].Type, item) {
				return false
			}
		}
		return true
	case len(value.Items) > 0:
		return false
	case t.IsFloating():
		return value.Text == "" && value.High == 0
	}
	return vector.FromValues(t, value).Value(0).Equal(value)
}
