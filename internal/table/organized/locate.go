package organized

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// fewShards are read whole for less than it takes to find out which are wanted.
const fewShards = 4

// filesOfReachedShards returns the files of the shards whose spans hold the values of at least one row.
func (t *Table) filesOfReachedShards(
	v *version, shards []int, rows plan.Node, by plans.ColumnSet, spanOf func(shard int) plans.Span,
) ([]numbered, error) {
	if len(shards) > fewShards {
		var err error
		if shards, err = plans.Reached(t.Runner, rows, by, shards, spanOf); err != nil {
			return nil, err
		}
	}
	return v.filesOf(shards)
}

// candidates returns the files that may hold a row that equals one of the rows in some columns, given by position.
func (t *Table) candidates(v *version, rows plan.Node, known []int) ([]numbered, error) {
	isKnown := func(at int) bool { return slices.Contains(known, at) }
	n := 0
	for n < len(v.key.At) && isKnown(v.key.At[n]) {
		n++
	}
	by := plans.ColumnSet{At: v.key.At[:n], Fields: v.key.Fields[:n]}
	ofShard := func(shard int) plans.Span {
		return plans.Span{Low: v.entries[shard].KeyFirst[:n], High: v.entries[shard].KeyLast[:n]}
	}
	ofFile := func(f numbered) plans.Span { return plans.Span{Low: f.KeyFirst[:n], High: f.KeyLast[:n]} }
	if n == 0 {
		c := len(v.zone.At) - 1
		for c >= 0 && !isKnown(v.zone.At[c]) {
			c--
		}
		if c < 0 {
			return v.filesOf(v.allShards())
		}
		by = plans.ColumnSet{At: v.zone.At[c : c+1], Fields: v.zone.Fields[c : c+1]}
		ofShard = func(shard int) plans.Span {
			return plans.Span{Low: v.entries[shard].Low[c : c+1], High: v.entries[shard].High[c : c+1]}
		}
		ofFile = func(f numbered) plans.Span {
			low, high := v.zoneOf(f.dataFile)
			return plans.Span{Low: low[c : c+1], High: high[c : c+1]}
		}
	}
	files, err := t.filesOfReachedShards(v, v.allShards(), rows, by, ofShard)
	if err != nil {
		return nil, err
	}
	return plans.Reached(t.Runner, rows, by, files, ofFile)
}

// newGroup is the home of a row whose group has no tidy file.
const newGroup = -1

var home = plans.Named("home")

// routing marks a row with its home: the number of the last tidy file of its group that starts at or before it, or else
// of the group's first. So whatever those files gain, their ranges stay disjoint.
type routing struct {
	// Cuts are the first and the last position of each of the files that have the Numbers.
	Cuts    plans.Cuts
	Numbers []int32
}

func (routing) String() string     { return "Route by the map" }
func (routing) Gives() types.Field { return types.Field{Name: "home", Type: types.Int} }

func (r routing) NewMarker() (plans.MarkFunc, error) {
	locator, err := r.Cuts.NewLocator()
	var groupLow, groupHigh []int32
	return func(batch *vector.Batch, marks *vector.Vector) error {
		locator.Start(batch.Len)
		for i, key := range (plans.ColumnSet{At: r.Cuts.At}).Of(batch) {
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
func (t *Table) routed(v *version, rows plan.Node, position plans.ColumnSet) (plan.Node, error) {
	// A row between two shards may belong to a file of either.
	tidy := v.allShards()[:v.tidyShards()]
	files, err := t.filesOfReachedShards(v, tidy, rows, position, func(shard int) (s plans.Span) {
		if shard > 0 {
			s.Low = v.entries[shard-1].Last
		}
		if shard+1 < len(tidy) {
			s.High = v.entries[shard+1].First
		}
		return s
	})
	if err != nil || len(files) == 0 {
		return plans.Select(rows, plans.All, expr.Lit(newGroup).Cast(types.Int).As("home")), err
	}
	r := routing{Cuts: plans.Cuts{At: position.At, Types: position.Types()}}
	for _, file := range files {
		r.Cuts.Tuples = append(r.Cuts.Tuples, file.First, file.Last)
		r.Numbers = append(r.Numbers, int32(file.number))
	}
	return plans.Step{Input: rows, Work: r}, nil
}
