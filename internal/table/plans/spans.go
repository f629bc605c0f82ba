package plans

import (
	"math"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Cuts are sorted tuples, among which a row's columns are looked up.
type Cuts struct {
	At     []int
	Types  []types.Type
	Tuples []Tuple
}

// NewLocator returns what looks rows up, for one worker.
func (c Cuts) NewLocator() (*sortkey.Locator, error) {
	columns := make([]*vector.Vector, len(c.Types))
	for i, t := range c.Types {
		columns[i] = vector.FromValues(t, list.Map(c.Tuples, func(values Tuple) types.Value { return values[i] })...)
	}
	return sortkey.NewLocator(slices.Repeat([]sortkey.Order{{NullsFirst: true}}, len(columns)), columns, len(c.Tuples))
}

// placing marks a row with 2i+1 if it equals cut i, and with 2i if it lies just before it. No two cuts are equal. Among
// the cuts 10 and 20, the values 5, 10, 15, 20 and 25 have the places 0 to 4.
type placing struct{ Cuts Cuts }

func (placing) String() string     { return "Place among the map's bounds" }
func (placing) Gives() types.Field { return types.Field{Name: "place", Type: types.Int} }

func (p placing) NewMarker() (MarkFunc, error) {
	locator, err := p.Cuts.NewLocator()
	return func(batch *vector.Batch, marks *vector.Vector) error {
		if err := locator.Locate(ColumnSet{At: p.Cuts.At}.Of(batch), batch.Len); err != nil {
			return err
		}
		places := vector.Values[int32](marks)
		for row := range places {
			places[row] = locator.Low[row] + locator.High[row]
		}
		return nil
	}, err
}

// Span is the tuples from low to high, both included. An end that is nil is open.
type Span struct{ Low, High Tuple }

// Reached returns the items whose spans hold the values of at least one row. The spans may overlap.
func Reached[T any](r Runner, rows plan.Node, by ColumnSet, items []T, spanOf func(T) Span) ([]T, error) {
	var ends []Tuple
	for _, item := range items {
		s := spanOf(item)
		ends = append(ends, s.Low, s.High)
	}
	ends = slices.DeleteFunc(ends, func(end Tuple) bool { return end == nil })
	if len(ends) == 0 {
		return items, nil
	}
	ends = by.Sorted(ends)
	among := Cuts{At: Leading(by.Fields, len(by.At)).At, Types: by.Types(), Tuples: ends}
	placed := Step{Input: Select(rows, by.Columns()...), Work: placing{among}}
	found, err := r.Collect(Group(placed, []expr.Expr{Named("place")}))
	if err != nil {
		return nil, err
	}
	places := slices.Sorted(slices.Values(list.Map(found, func(row Tuple) int { return int(row[0].Low) })))
	placeOf := func(end Tuple, open int) int {
		if end == nil {
			return open
		}
		at, _ := slices.BinarySearchFunc(ends, end, by.Compare)
		return 2*at + 1
	}
	return list.Filter(items, func(item T) bool {
		s := spanOf(item)
		first, _ := slices.BinarySearch(places, placeOf(s.Low, 0))
		return first < len(places) && places[first] <= placeOf(s.High, math.MaxInt)
	}), nil
}
