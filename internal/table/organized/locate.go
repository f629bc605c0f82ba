package organized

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

// cuts are sorted tuples, among which a row's columns are looked up.
type cuts struct {
	At     []int
	Types  []types.Type
	Tuples []tuple
}

func (c cuts) newLocator() (*sortkey.Locator, error) {
	columns := make([]*vector.Vector, len(c.Types))
	for i, t := range c.Types {
		columns[i] = vector.FromValues(t, list.Map(c.Tuples, func(values tuple) types.Value { return values[i] })...)
	}
	return sortkey.NewLocator(slices.Repeat([]sortkey.Order{{NullsFirst: true}}, len(columns)), columns, len(c.Tuples))
}

// placing marks a row with 2i+1 if it equals cut i, and with 2i if it lies just before it. No two cuts are equal. Among
// the cuts 10 and 20, the values 5, 10, 15, 20 and 25 have the places 0 to 4.
type placing struct{ Cuts cuts }

func (placing) String() string     { return "Place among the map's bounds" }
func (placing) gives() types.Field { return types.Field{Name: "place", Type: types.Int} }

func (p placing) newMarker() (markFunc, error) {
	locator, err := p.Cuts.newLocator()
	return func(batch *vector.Batch, marks *vector.Vector) error {
		if err := locator.Locate(columnSet{at: p.Cuts.At}.of(batch), batch.Len); err != nil {
			return err
		}
		places := vector.Values[int32](marks)
		for row := range places {
			places[row] = locator.Low[row] + locator.High[row]
		}
		return nil
	}, err
}

// span is the tuples from low to high, both included. An end that is nil is open.
type span struct{ low, high tuple }

// reached returns the items whose spans hold the values of at least one row. The spans may overlap.
func reached[T any](t *Table, rows plan.Node, by columnSet, items []T, spanOf func(T) span) ([]T, error) {
	var ends []tuple
	for _, item := range items {
		s := spanOf(item)
		ends = append(ends, s.low, s.high)
	}
	ends = slices.DeleteFunc(ends, func(end tuple) bool { return end == nil })
	if len(ends) == 0 {
		return items, nil
	}
	ends = by.sorted(ends)
	among := cuts{At: leading(by.fields, len(by.at)).at, Types: by.types(), Tuples: ends}
	placed := step{Input: selecting(rows, by.columns()...), Work: placing{among}}
	found, err := t.collect(grouping(placed, []expr.Expr{named("place")}))
	if err != nil {
		return nil, err
	}
	places := slices.Sorted(slices.Values(list.Map(found, func(row tuple) int { return int(row[0].Low) })))
	placeOf := func(end tuple, open int) int {
		if end == nil {
			return open
		}
		at, _ := slices.BinarySearchFunc(ends, end, by.compare)
		return 2*at + 1
	}
	return list.Filter(items, func(item T) bool {
		s := spanOf(item)
		first, _ := slices.BinarySearch(places, placeOf(s.low, 0))
		return first < len(places) && places[first] <= placeOf(s.high, math.MaxInt)
	}), nil
}

// fewShards are read whole for less than it takes to find out which are wanted.
const fewShards = 4

// filesOfReachedShards returns the files of the shards whose spans hold the values of at least one row.
func (t *Table) filesOfReachedShards(
	v *version, shards []int, rows plan.Node, by columnSet, spanOf func(shard int) span,
) ([]numbered, error) {
	if len(shards) > fewShards {
		var err error
		if shards, err = reached(t, rows, by, shards, spanOf); err != nil {
			return nil, err
		}
	}
	return v.filesOf(shards)
}

// candidates returns the files that may hold a row that equals one of the rows in some columns, given by position.
func (t *Table) candidates(v *version, rows plan.Node, known []int) ([]numbered, error) {
	isKnown := func(at int) bool { return slices.Contains(known, at) }
	n := 0
	for n < len(v.key.at) && isKnown(v.key.at[n]) {
		n++
	}
	by := columnSet{v.key.at[:n], v.key.fields[:n]}
	ofShard := func(shard int) span { return span{v.entries[shard].KeyFirst[:n], v.entries[shard].KeyLast[:n]} }
	ofFile := func(f numbered) span { return span{f.KeyFirst[:n], f.KeyLast[:n]} }
	if n == 0 {
		c := len(v.zone.at) - 1
		for c >= 0 && !isKnown(v.zone.at[c]) {
			c--
		}
		if c < 0 {
			return v.filesOf(v.allShards())
		}
		by = columnSet{v.zone.at[c : c+1], v.zone.fields[c : c+1]}
		ofShard = func(shard int) span { return span{v.entries[shard].Low[c : c+1], v.entries[shard].High[c : c+1]} }
		ofFile = func(f numbered) span {
			low, high := v.zoneOf(f.dataFile)
			return span{low[c : c+1], high[c : c+1]}
		}
	}
	files, err := t.filesOfReachedShards(v, v.allShards(), rows, by, ofShard)
	if err != nil {
		return nil, err
	}
	return reached(t, rows, by, files, ofFile)
}

// newGroup is the home of a row whose group has no tidy file.
const newGroup = -1

var home = named("home")

// routing marks a row with its home: the number of the last tidy file of its group that starts at or before it, or else
// of the group's first. So whatever those files gain, their ranges stay disjoint.
type routing struct {
	// Cuts are the first and the last position of each of the files that have the Numbers.
	Cuts    cuts
	Numbers []int32
}

func (routing) String() string     { return "Route by the map" }
func (routing) gives() types.Field { return types.Field{Name: "home", Type: types.Int} }

func (r routing) newMarker() (markFunc, error) {
	locator, err := r.Cuts.newLocator()
	var groupLow, groupHigh []int32
	return func(batch *vector.Batch, marks *vector.Vector) error {
		locator.Start(batch.Len)
		for i, key := range (columnSet{at: r.Cuts.At}).of(batch) {
			groupLow, groupHigh = append(groupLow[:0], locator.Low...), append(groupHigh[:0], locator.High...)
			if err := locator.Narrow(i, key); err != nil {
				return err
			}
		}
		homes := vector.Values[int32](marks)
		for row := range homes {
			homes[row] = newGroup
			if groupLow[row] < groupHigh[row] {
				homes[row] = r.Numbers[max(locator.High[row]-1, groupLow[row])/2]
			}
		}
		return nil
	}, err
}

// routed returns the rows with their homes in a version. Position is their columns that stand for the version's.
func (t *Table) routed(v *version, rows plan.Node, position columnSet) (plan.Node, error) {
	// A row between two shards may belong to a file of either.
	tidy := v.allShards()[:v.tidyShards()]
	files, err := t.filesOfReachedShards(v, tidy, rows, position, func(shard int) (s span) {
		if shard > 0 {
			s.low = v.entries[shard-1].Last
		}
		if shard+1 < len(tidy) {
			s.high = v.entries[shard+1].First
		}
		return s
	})
	if err != nil || len(files) == 0 {
		return selecting(rows, all, expr.Lit(newGroup).Cast(types.Int).As("home")), err
	}
	r := routing{Cuts: cuts{At: position.at, Types: position.types()}}
	for _, file := range files {
		r.Cuts.Tuples = append(r.Cuts.Tuples, file.First, file.Last)
		r.Numbers = append(r.Numbers, int32(file.number))
	}
	return step{Input: rows, Work: r}, nil
}
