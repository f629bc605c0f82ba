package placement

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// Sample is what one task's [Sampler] found, as plain data. Lots depend only on positions, so the samples of all tasks
// merge into the one that a single sampler would have drawn.
type Sample struct {
	Limit uint64
	// Keys has a column for each key, and a last one of lots.
	Keys [][]types.Value
	// Groups has a column for each key of an organized partitioner but the last. Counts has the rows of each group.
	Groups [][]types.Value
	Counts []int64
}

// ShareAmong makes the sampler one of so many, which together keep only a few times what one alone would.
func (s *Sampler) ShareAmong(tasks int) {
	const slack, fewest = 4, 1024
	s.most = min(s.most, max(slack*s.most/tasks, fewest))
}

// Export returns what the sampler holds, once every feed has finished.
func (s *Sampler) Export() Sample {
	exported := Sample{Limit: s.limit.Load(), Keys: valuesOf(s.sample.Batch())}
	if s.census.groups != nil {
		exported.Groups = valuesOf(s.census.groups.Keys())
		exported.Counts = slices.Clone(s.census.counts)
	}
	return exported
}

func valuesOf(batch *vector.Batch) [][]types.Value {
	return list.Map(batch.Columns, func(column *vector.Vector) []types.Value {
		values := make([]types.Value, batch.Len)
		for row := range values {
			values[row] = column.Value(row)
		}
		return values
	})
}

func batchOf(columnTypes []types.Type, columns [][]types.Value, from, to int) *vector.Batch {
	batch := &vector.Batch{Len: to - from}
	for i, values := range columns {
		batch.Columns = append(batch.Columns, vector.FromValues(columnTypes[i], values[from:to]...))
	}
	return batch
}

// Merge takes in the sample of other rows.
func (s *Sampler) Merge(other Sample) error {
	for s.limit.Load() > other.Limit {
		if err := s.thin(); err != nil {
			return err
		}
	}
	columnTypes := append(slices.Clip(s.keyTypes), types.Long)
	rows := len(other.Keys[0])
	for from := 0; from < rows; from += vector.BatchRows {
		batch := batchOf(columnTypes, other.Keys, from, min(from+vector.BatchRows, rows))
		lots := vector.Values[uint64](batch.Columns[len(s.keyTypes)])
		if err := s.keep(batch, within(nil, lots, s.limit.Load())); err != nil {
			return err
		}
	}
	if len(other.Counts) == 0 {
		return nil
	}
	groups := batchOf(s.keyTypes, other.Groups, 0, len(other.Counts))
	return s.census.add(groups.Columns, groups.Len, other.Counts)
}
