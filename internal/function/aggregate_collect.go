package function

import (
	"cmp"
	"math"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/types"
)

func collectAggregates() []Aggregate {
	return []Aggregate{
		defineAggregate("collect_list(x): an array of the values that are not null.", 1, 1, bindCollectList, "array_agg"),
		defineAggregate("collect_set(x): an array of the distinct values that are not null.", 1, 1, bindCollectSet),
		defineAggregate("listagg(text[, delimiter]): the strings, joined.", 1, 2,
			func(c Call) (BoundAggregate, error) { return bindListAgg(c, nil) }, "string_agg"),
		defineOrdered("listagg(text[, delimiter]) WITHIN GROUP (ORDER BY key, ...): the strings, joined in order.",
			bindListAgg, "string_agg"),
		defineAggregate("mode(x[, deterministic]): the most frequent value, and of several the least.", 1, 2, bindMode),
		defineOrdered("mode() WITHIN GROUP (ORDER BY x): the most frequent value, and of several the first in order.",
			func(c Call, orders []sortkey.Order) (BoundAggregate, error) {
				bound := modeOf(c.Args[0].Type, orders[0].Descending).reading(0)
				bound.Args = c.argTypes()
				return bound, c.soleOrder(orders, 0)
			}),
		defineAggregate("approx_top_k(x[, k[, maxItemsTracked]]): the k most frequent values with their counts, "+
			"which are exact.",
			1, 3, bindTopK),
		{Names: []string{CollectInOrder}, Bind: bindCollectInOrder},
	}
}

func firstColumn(out vec, spans []vector.Span, columns []vec) error {
	copy(vector.Values[vector.Span](out), spans)
	out.Children[0] = columns[0]
	return nil
}

func bindCollectList(c Call) (BoundAggregate, error) {
	bound := keepingRows(types.Array(c.Args[0].Type), firstColumn, c.Args[0].Type)
	bound.Ordered, bound.Bag.FinishLarge = true, bound.Bag.finishAll
	return bound, nil
}

// CollectInOrder names an aggregate that only the analyzer calls. It takes an int key and a value, and gives an array
// of the values, nulls too, in the order of their keys. It skips rows whose key is null.
const CollectInOrder = "collect in order"

func bindCollectInOrder(c Call) (BoundAggregate, error) {
	if err := c.checkCount(2, 2); err != nil {
		return BoundAggregate{}, err
	}
	t := c.Args[1].Type
	return keepingRows(types.Array(t), func(out vec, spans []vector.Span, columns []vec) error {
		keys, entries := vector.Values[int32](columns[0]), vector.Sequence(nil, 0, columns[0].Len)
		for _, span := range spans {
			slices.SortFunc(entries[span.Start:][:span.Len], func(a, b int32) int { return cmp.Compare(keys[a], keys[b]) })
		}
		copy(vector.Values[vector.Span](out), spans)
		out.Children[0].Gather(columns[1], entries)
		return nil
	}, types.Int, t), nil
}

func bindCollectSet(c Call) (BoundAggregate, error) {
	t := c.Args[0].Type
	if t.Contains(types.KindMap) {
		return BoundAggregate{}, c.mismatch("UNSUPPORTED_INPUT_TYPE", "maps cannot be compared")
	}
	return countingValues(types.Array(t), firstColumn, t), nil
}

func bindListAgg(c Call, orders []sortkey.Order) (BoundAggregate, error) {
	keys := c.argTypes()[len(c.Args)-len(orders):]
	c.Args = c.Args[:len(c.Args)-len(orders)]
	if err := c.checkCount(1, 2); err != nil {
		return BoundAggregate{}, err
	}
	t := types.String
	if c.Args[0].Type.Kind == types.KindBinary {
		t = types.Binary
	}
	err := c.requireAll(t)
	var delimiter types.Value
	if err == nil && len(c.Args) == 2 {
		delimiter, err = c.requireConstant(1)
	}
	positions := []int{0}
	for i := range keys {
		positions = append(positions, len(c.Args)+i)
	}
	bound := keepingRows(t, joining(delimiter.Text, orders), append([]types.Type{t}, keys...)...).reading(positions...)
	bound.Args = append(c.forAll(t), keys...)
	bound.Ordered = len(orders) == 0
	bound.Bag.FirstKey, bound.Bag.Orders = 1, orders
	bound.Bag.FinishLarge = joiningLarge(delimiter.Text, len(orders) > 0)
	bound.Bag.Swelling += int64(len(delimiter.Text))
	return bound, err
}

func joining(delimiter string, orders []sortkey.Order) bagFinisher {
	return func(out vec, spans []vector.Span, columns []vec) error {
		texts, keys := vector.Values[string](columns[0]), columns[1:]
		var entries []int32
		return orFail.eachText(out, nil, func(text []byte, row int) ([]byte, error) {
			if spans[row].Len == 0 {
				return nil, errNull
			}
			entries = elementsOf(entries, spans[row])
			if len(orders) > 0 {
				slices.SortFunc(entries, func(a, b int32) int {
					return cmp.Or(sortkey.Compare(orders, keys, int(a), keys, int(b)), cmp.Compare(a, b))
				})
			}
			text = slices.Grow(text, columns[0].Size(int(spans[row].Start), int(spans[row].Start+spans[row].Len), math.MaxInt))
			for _, entry := range entries {
				text = append(append(text, texts[entry]...), delimiter...)
			}
			return text[:len(text)-len(delimiter)], nil
		})
	}
}

// elementsOf returns, in rows, the positions that a span covers.
func elementsOf(rows []int32, span vector.Span) []int32 {
	return vector.Sequence(rows, int(span.Start), int(span.Len))
}

func bindMode(c Call) (BoundAggregate, error) {
	t := c.Args[0].Type
	_, err := c.setting(1, types.Boolean, types.Value{})
	bound := modeOf(t, false).reading(0)
	bound.Args = c.given(t, types.Boolean)
	return bound, cmp.Or(err, requireOrder(c, t))
}

// byFrequency orders the entries of a counted bag: the most frequent first, and of those the least or the greatest.
func byFrequency(columns []vec, greatestFirst bool) func(a, b int32) int {
	values := columns[0]
	counts := vector.Values[int64](columns[1])
	sign := 1 - 2*vector.Bit(greatestFirst)
	return func(a, b int32) int {
		if counts[a] != counts[b] {
			return cmp.Compare(counts[b], counts[a])
		}
		return sign * kernel.Compare(values, int(a), values, int(b))
	}
}

func modeOf(t types.Type, greatest bool) BoundAggregate {
	return countingTop(t, func(out vec, spans []vector.Span, columns []vec) error {
		order := byFrequency(columns, greatest)
		winners := make([]int32, len(spans))
		var entries []int32
		for i, span := range spans {
			winners[i] = absent
			if span.Len > 0 {
				entries = elementsOf(entries, span)
				winners[i] = slices.MinFunc(entries, order)
			}
		}
		gatherOrNull(out, columns[0], winners)
		return nil
	}, t, 1, greatest)
}

// absent stands for a null among the rows that gatherOrNull takes.
const absent = -1

// gatherOrNull makes out the given rows of src, some of which may be absent.
func gatherOrNull(out, src vec, rows []int32) {
	switch {
	case !slices.Contains(rows, absent):
		out.Gather(src, rows)
		return
	case src.Len == 0:
		out.Reset(len(rows))
	default:
		present := make([]int32, len(rows))
		for i, row := range rows {
			present[i] = max(row, 0)
		}
		out.Gather(src, present)
	}
	nulls := out.OwnNulls()
	for i, row := range rows {
		nulls[i] = nulls[i] || row == absent
	}
}

func bindTopK(c Call) (BoundAggregate, error) {
	t := c.Args[0].Type
	if t.IsNested() {
		return BoundAggregate{}, c.unexpected(0, "number, text, boolean, date or timestamp")
	}
	k, err := c.setting(1, types.Int, types.IntValue(5))
	if _, trackedErr := c.setting(2, types.Int, types.Value{}); err != nil || trackedErr != nil {
		return BoundAggregate{}, cmp.Or(err, trackedErr)
	}
	if k.Low <= 0 {
		return BoundAggregate{}, fault.New("APPROX_TOP_K_NON_POSITIVE_ARG", "k must be positive")
	}
	item := types.Struct(types.Field{Name: "item", Type: t}, types.Field{Name: "count", Type: types.Long})
	bound := countingTop(types.Array(item), func(out vec, spans []vector.Span, columns []vec) error {
		var entries, top []int32
		for i, span := range spans {
			entries = elementsOf(entries, span)
			slices.SortFunc(entries, byFrequency(columns, false))
			span = vector.Span{Start: int32(len(top)), Len: min(span.Len, int32(k.Low))}
			vector.Values[vector.Span](out)[i] = span
			top = append(top, entries[:span.Len]...)
		}
		out.Children[0].Reset(len(top))
		for i, field := range out.Children[0].Children {
			field.Gather(columns[i], top)
		}
		return nil
	}, t, int(k.Low), false).reading(0)
	bound.Args = c.given(t, types.Int, types.Int)
	return bound, nil
}
