package function

import (
	"cmp"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/types"
)

// A group whose bag does not fit in memory is finished in passes over its entries, which the operator keeps on disk
// and sorts if asked. A percentile or a mode picks the few entries that decide it, and finishes those as a small bag.
// A result that holds all entries is measured in one pass and filled in another, so it takes no more than its own size.

// Scan gives all entries of one group as flat batches, each time that it is called.
type Scan = func(visit func(entries *vector.Batch) error) error

// largeFinisher makes the one row of out, which has been reset, the result of a group. It may read the entries in
// their order of arrival, or sorted. What it keeps belongs to the scope.
type largeFinisher func(scope *memory.Scope, out vec, entries, sorted Scan) error

// byValue is the order of entries that are a value and its weight.
func byValue(descending bool) []sortkey.Order { return []sortkey.Order{{Descending: descending}} }

func (b *Bag) finishOne(out vec, entries *vector.Batch) error {
	return b.Finish(out, []vector.Span{{Len: int32(entries.Len)}}, entries.Columns)
}

// AddWeights returns the total with the weights added to it.
func AddWeights(total int64, weights ...int64) (int64, error) {
	for _, weight := range weights {
		if total += weight; weight < 0 || total < 0 {
			return 0, badFrequency(weight)
		}
	}
	return total, nil
}

// AppendWeights weighs the values at the ascending ranks among so many rows, so that they keep those ranks when they
// stand alone. Of 10 rows, those at ranks 4 and 5 weigh 5 and 5.
func AppendWeights(weights, ranks []int64, rows int64) []int64 {
	before := int64(-1)
	for i, rank := range ranks {
		if i == len(ranks)-1 {
			rank = rows - 1
		}
		weights, before = append(weights, rank-before), rank
	}
	return weights
}

// finishByRanks keeps only the values at the bag's Ranks.
func (b *Bag) finishByRanks(scope *memory.Scope, out vec, entries, sorted Scan) error {
	var rows, passed int64
	err := entries(func(batch *vector.Batch) (err error) {
		rows, err = AddWeights(rows, vector.Values[int64](batch.Columns[1])...)
		return err
	})
	if err != nil {
		return err
	}
	ranks := b.Ranks(nil, rows)
	kept := vector.NewBatchBuilder(scope, b.Columns)
	var chosen []int32
	err = sorted(func(batch *vector.Batch) error {
		chosen = chosen[:0]
		for row, weight := range vector.Values[int64](batch.Columns[1]) {
			passed += weight
			for next := kept.Len() + len(chosen); next < len(ranks) && ranks[next] < passed; next++ {
				chosen = append(chosen, int32(row))
			}
		}
		return kept.AppendRows(batch, chosen)
	})
	if err != nil {
		return err
	}
	copy(vector.Values[int64](kept.Batch().Columns[1]), AppendWeights(nil, ranks, rows))
	return b.finishOne(out, kept.Batch())
}

// finishByCounts keeps only the values that can be among the bag's Top.
func (b *Bag) finishByCounts(scope *memory.Scope, out vec, _, sorted Scan) error {
	kept, spare := vector.NewBatchBuilder(scope, b.Columns), vector.NewBatchBuilder(scope, b.Columns)
	var rows []int32
	var least int64 // a value must weigh more to be kept, since it loses a tie
	err := b.totalled(scope, sorted)(func(entries *vector.Batch) error {
		rows = rows[:0]
		for row, weight := range vector.Values[int64](entries.Columns[1]) {
			if weight > least {
				rows = append(rows, int32(row))
			}
		}
		if err := kept.AppendRows(entries, rows); err != nil || kept.Len()/2 < b.Top {
			return err
		}
		weights := vector.Values[int64](kept.Batch().Columns[1])
		rows = vector.Sequence(rows, 0, len(weights))
		slices.SortFunc(rows, func(a, b int32) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), int(a-b)) })
		least = weights[rows[b.Top-1]]
		kept, spare = spare, kept
		kept.Reset()
		return kept.AppendRows(spare.Batch(), rows[:b.Top])
	})
	if err != nil {
		return err
	}
	return b.finishOne(out, kept.Batch())
}

// totalled makes one entry of each run of equal values, with the sum of their weights.
func (b *Bag) totalled(scope *memory.Scope, sorted Scan) Scan {
	// The first of rows is the last run so far, which the next batch may go on with.
	rows, spare := vector.NewBatchBuilder(scope, b.Columns), vector.NewBatchBuilder(scope, b.Columns)
	runs := vector.NewBatch(b.Columns)
	var sequence, starts []int32
	var differs []bool
	return func(visit func(*vector.Batch) error) error {
		rows.Reset()
		err := sorted(func(batch *vector.Batch) error {
			if err := rows.Append(batch); err != nil {
				return err
			}
			n, values, weights := rows.Len(), rows.Batch().Columns[0], vector.Values[int64](rows.Batch().Columns[1])
			sequence, differs = vector.Sequence(sequence, 0, n), vector.Sized(differs, n)
			clear(differs)
			kernel.MarkDifferent(differs[1:], values, sequence[1:], values, sequence[:n-1])
			starts = append(starts[:0], 0)
			for row := 1; row < n; row++ {
				if differs[row] {
					starts = append(starts, int32(row))
				} else {
					weights[starts[len(starts)-1]] += weights[row]
				}
			}
			runs.Len = len(starts) - 1
			for i, column := range runs.Columns {
				column.Gather(rows.Batch().Columns[i], starts[:runs.Len])
			}
			if err := visit(runs); err != nil {
				return err
			}
			rows, spare = spare, rows
			rows.Reset()
			return rows.AppendRows(spare.Batch(), starts[runs.Len:])
		})
		if err != nil {
			return err
		}
		return visit(rows.Batch())
	}
}

// finishAll gives Finish the first column of all entries.
func (b *Bag) finishAll(scope *memory.Scope, out vec, entries, _ Scan) error {
	n := 0
	if err := entries(func(batch *vector.Batch) error { n += batch.Len; return nil }); err != nil {
		return err
	}
	if n > vector.MaxRows {
		return fault.New("COLLECTION_SIZE_LIMIT_EXCEEDED", "an array holds at most %d values", vector.MaxRows)
	}
	column, add, err := newSizedColumn(scope, b.Columns[0], n)
	if err == nil {
		err = entries(func(batch *vector.Batch) error { return add(batch.Columns[0]) })
	}
	if err != nil {
		return err
	}
	return b.finishOne(out, &vector.Batch{Columns: []vec{column}, Len: n})
}

// finishDistinct is finishAll for each value once.
func (b *Bag) finishDistinct(scope *memory.Scope, out vec, _, sorted Scan) error {
	return b.finishAll(scope, out, b.totalled(scope, sorted), nil)
}

// newSizedColumn returns a column for n values that are not null, and the function that adds them. A builder would take
// up to three times their size while it grows.
func newSizedColumn(scope *memory.Scope, t types.Type, n int) (column vec, add func(vec) error, err error) {
	column = vector.New(t)
	if column.Layout() > vector.String {
		builder := vector.NewBuilder(scope, t)
		return builder.Vector(), builder.Append, nil
	}
	arena, filled := &memory.Arena{Scope: scope}, 0
	return column, func(values vec) error {
		first := filled
		filled += values.Len
		if column.Layout() == vector.String {
			return vector.CloneStrings(vector.Values[string](column)[first:], vector.Values[string](values), arena)
		}
		copy(column.Bytes()[first*column.Layout().Width():], values.Bytes())
		return nil
	}, new(columnBuffer).reset(scope, column, n)
}

// joiningLarge is joining for a large group.
func joiningLarge(delimiter string, isOrdered bool) largeFinisher {
	return func(scope *memory.Scope, out vec, entries, sorted Scan) error {
		size, count := 0, 0
		err := entries(func(batch *vector.Batch) error {
			for _, text := range vector.Values[string](batch.Columns[0]) {
				size, count = size+len(text), count+1
			}
			return nil
		})
		if err != nil || count == 0 {
			out.OwnNulls()[0] = true
			return err
		}
		joined, err := memory.Alloc[byte](scope, size+count*len(delimiter))
		if err != nil {
			return err
		}
		vector.Values[string](out)[0] = memory.View(joined[:len(joined)-len(delimiter)])
		if isOrdered {
			entries = sorted
		}
		joined = joined[:0]
		return entries(func(batch *vector.Batch) error {
			for _, text := range vector.Values[string](batch.Columns[0]) {
				joined = append(append(joined, text...), delimiter...)
			}
			return nil
		})
	}
}
