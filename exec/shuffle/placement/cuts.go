package placement

import (
	"math"
	"sort"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/types"
)

// sorted is rows of flat keys, seen in order.
type sorted struct {
	orders []sortkey.Order
	keys   []*vector.Vector
	rows   []int32
}

func (s *Sampler) sort(orders []sortkey.Order, batch *vector.Batch) (sorted, error) {
	keys := batch.Columns[:len(orders)]
	rows, err := sortkey.NewSorter(s.scope, orders).Sort(keys, batch.Len)
	return sorted{orders, keys, rows}, err
}

func (s sorted) compare(i, j int) int {
	return sortkey.Compare(s.orders, s.keys, int(s.rows[i]), s.keys, int(s.rows[j]))
}

func (s sorted) values(i int) []types.Value {
	return list.Map(s.keys, func(v *vector.Vector) types.Value { return canonical(v.Type, v.Value(int(s.rows[i]))) })
}

// canonical gives equal values one form, so that bounds do not depend on which of them was seen first.
func canonical(t types.Type, value types.Value) types.Value {
	switch {
	case !value.Valid:
	case t.IsFloating() && value.Float() == 0:
		return types.FloatValue(0)
	case t.IsFloating() && math.IsNaN(value.Float()):
		return types.FloatValue(math.NaN())
	}
	for i, item := range value.Items {
		value.Items[i] = canonical(t.Fields[i%len(t.Fields)].Type, item)
	}
	return value
}

// Bounds returns the bounds, once every feed has finished.
func (s *Sampler) Bounds() (partitioner.Bounds, error) {
	columns := make([]partitioner.Column, len(s.keyTypes))
	for i, key := range s.by.Keys {
		columns[i] = partitioner.Column{
			Name: NameOf(key.Expr), Type: s.keyTypes[i], Descending: key.Descending, NullsFirst: key.NullsFirst,
		}
	}
	sample, err := s.sort(scalar.OrdersOf(s.by.Keys), s.sample.Batch())
	if err != nil {
		return partitioner.Bounds{}, err
	}
	if s.by.Method == partitioner.MethodRange {
		return partitioner.Bounds{OrderBy: columns, Groups: []partitioner.Group{{Cuts: sample.cutInto(s.by.Count)}}}, nil
	}
	last := len(columns) - 1
	bounds := partitioner.Bounds{GroupBy: columns[:last], OrderBy: columns[last:]}
	if bounds.Groups, err = s.organize(sample); last == 0 && len(bounds.Groups) == 0 {
		bounds.Groups = []partitioner.Group{{}}
	}
	return bounds, err
}

// NameOf returns the name by which bounds and assigners know a key.
func NameOf(key expr.Expr) string {
	if key.Kind == expr.KindColumn || key.Kind == expr.KindAlias {
		return key.Name
	}
	return key.DefaultName()
}

// cutInto chooses cuts by Spark's rule, so that input small enough to be sampled whole is partitioned as Spark does it.
// A cut that would repeat the one before it is put off until the next greater key.
func (s sorted) cutInto(count int) (cuts [][]types.Value) {
	count = min(count, len(s.rows))
	step := float64(len(s.rows)) / float64(count)
	target, last := step, -1
	for i := 0; i < len(s.rows) && len(cuts) < count-1; i++ {
		if float64(i+1) >= target && (last < 0 || s.compare(i, last) > 0) {
			cuts = append(cuts, s.values(i))
			last = i
			target += step
		}
	}
	return cuts
}

func (s *Sampler) organize(sample sorted) ([]partitioner.Group, error) {
	last := len(sample.keys) - 1
	groups, err := s.sort(sample.orders[:last], s.census.groups.Keys())
	if err != nil {
		return nil, err
	}
	organized := make([]partitioner.Group, len(groups.rows))
	rest := sample.rows
	partitions := int64(0)
	for i, group := range groups.rows {
		parts := (s.census.counts[group]-1)/s.by.Rows + 1
		if partitions += parts; partitions > maxPartitions {
			return nil, tooManyPartitions()
		}
		n := sort.Search(len(rest), func(j int) bool {
			return sortkey.Compare(groups.orders, sample.keys, int(rest[j]), groups.keys, int(group)) > 0
		})
		members := sorted{sample.orders[last:], sample.keys[last:], rest[:n]}
		organized[i] = partitioner.Group{Values: groups.values(i), Cuts: members.cutEvenly(int(parts))}
		rest = rest[n:]
	}
	return organized, nil
}

// cutEvenly aims at count parts. A value that many rows share moves a cut to its nearer end, and what follows is
// divided anew.
func (s sorted) cutEvenly(count int) (cuts [][]types.Value) {
	n := len(s.rows)
	step := max(1, float64(n)/float64(count))
	for from := 0; ; {
		parts := int(math.Round(float64(n-from) / step))
		if parts < 2 {
			return cuts
		}
		aim := from + (n-from)/parts
		start := from + sort.Search(aim-from, func(i int) bool { return s.compare(from+i, aim-1) == 0 })
		end := aim + sort.Search(n-aim, func(i int) bool { return s.compare(aim+i, aim-1) > 0 })
		if start > from && (aim-start < end-aim || end == n) {
			end = start
		}
		if end == n {
			return cuts
		}
		cuts = append(cuts, s.values(end-1))
		from = end
	}
}
