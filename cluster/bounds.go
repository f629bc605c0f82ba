package cluster

import (
	"math"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/assign"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/hashtable"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/internal/simd"
	"github.com/keel/keel/internal/sortkey"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// sampling asks a task for its number of rows in each group, and for at most so many of their keys.
type sampling struct {
	Groups, Order []expr.Expr
	Most          int
}

type sampledGroup struct {
	Values []types.Value
	Rows   int64
	Keys   [][]types.Value
}

const (
	sampledPerCut = 100
	mostSampled   = 2 << 20
)

// withBounds plans the input of a partitioner, and replaces one that samples by its bounds.
func (p *planner) withBounds(input plan.Node, by partitioner.Partitioner) (s spread, _ partitioner.Partitioner, err error) {
	if err := assign.Check(by, typesOf(by.Exprs())); err != nil {
		return s, by, err
	}
	if s, err = p.plan(input); err != nil || by.Method != partitioner.MethodRange && by.Method != partitioner.MethodOrganized {
		return s, by, err
	}
	var keys spread
	if narrow, ok := physical.Narrowed(input, by.Exprs()); ok {
		keys, err = p.plan(narrow)
	} else {
		var h held
		if h, err = p.holding("hold rows", s); err == nil {
			s = p.read(h, nil)
			keys = s
		}
	}
	if err != nil {
		return s, by, err
	}
	groups, most := 0, by.Count*sampledPerCut
	if by.Method == partitioner.MethodOrganized {
		groups, most = len(by.Keys)-1, mostSampled
	}
	ask := sampling{by.Exprs()[:groups], by.Exprs()[groups:], min(max(most/keys.tasks(), 1000), 64<<10)}
	reports, err := p.run("sample the keys", keys, outlet{Sample: &ask}, nil)
	if err != nil {
		return s, by, err
	}
	return s, partitioner.ByBounds(boundsOf(by, groups, reports), by.Exprs()...), nil
}

// sortedTuples sorts items by their values of the keys, and marks each that differs from the one before it.
func sortedTuples[T any](keys []expr.SortKey, items []T, tuple func(T) []types.Value) (sorted []T, isNew []bool) {
	columns, orders := make([]*vector.Vector, len(keys)), sortkey.OrdersOf(keys)
	for c, key := range keys {
		columns[c] = vector.FromValues(key.Expr.Type, list.Map(items, func(item T) types.Value { return tuple(item)[c] })...)
	}
	order := upTo(len(items))
	compare := func(i, j int) int { return sortkey.Compare(orders, columns, i, columns, j) }
	slices.SortStableFunc(order, compare)
	for i := range order {
		isNew = append(isNew, i == 0 || compare(order[i-1], order[i]) != 0)
	}
	return list.Pick(items, order), isNew
}

func boundsOf(by partitioner.Partitioner, groups int, reports []report) (b partitioner.Bounds) {
	columns := list.Map(by.Keys, func(key expr.SortKey) partitioner.Column {
		return partitioner.Column{Name: assign.NameOf(key.Expr), Type: key.Expr.Type, Descending: key.Descending, NullsFirst: key.NullsFirst}
	})
	b.GroupBy, b.OrderBy, b.Rest = columns[:groups], columns[groups:], groups > 0
	var all []sampledGroup
	for _, r := range reports {
		all = append(all, r.Groups...)
	}
	if len(all) == 0 && groups == 0 {
		b.Groups = []partitioner.Group{{}}
	}
	all, isNew := sortedTuples(by.Keys[:groups], all, func(g sampledGroup) []types.Value { return g.Values })
	for first, end := 0, 1; first < len(all); first, end = end, end+1 {
		for end < len(all) && !isNew[end] {
			end++
		}
		b.Groups = append(b.Groups, partitioner.Group{Values: all[first].Values, Cuts: cutsOf(by, by.Keys[groups:], all[first:end])})
	}
	return b
}

// weighted is a sampled key, and the rows that it stands for.
type weighted struct {
	key  []types.Value
	rows float64
}

// cutsOf takes what each task found of one group.
func cutsOf(by partitioner.Partitioner, order []expr.SortKey, found []sampledGroup) (cuts [][]types.Value) {
	var sample []weighted
	var rows int64
	var sampled float64
	for _, g := range found {
		for _, key := range g.Keys {
			sample = append(sample, weighted{key, float64(g.Rows) / float64(len(g.Keys))})
			sampled += sample[len(sample)-1].rows
		}
		rows += g.Rows
	}
	sample, isNew := sortedTuples(order, sample, func(w weighted) []types.Value { return w.key })
	if by.Method == partitioner.MethodRange {
		return rangeCuts(sample, isNew, sampled, min(by.Count, len(sample)))
	}
	partitions := (rows + by.Rows - 1) / by.Rows
	size, before, next := sampled/float64(partitions), 0.0, 1.0
	for i, w := range sample {
		if isNew[i] && before+w.rows/2 > next*size && int64(len(cuts)) < partitions-1 && i > 0 {
			cuts, next = append(cuts, sample[i-1].key), max(next+1, math.Round(before/size)+1)
		}
		before += w.rows
	}
	return cuts
}

// rangeCuts follows Spark's rule, as one machine does, so that inputs that are sampled whole get the same bounds.
func rangeCuts(sample []weighted, isNew []bool, rows float64, partitions int) (cuts [][]types.Value) {
	step := rows / float64(partitions)
	target, passed, isUncut := step, 0.0, false
	for i := 0; i < len(sample) && len(cuts) < partitions-1; i++ {
		if passed, isUncut = passed+sample[i].rows, isUncut || isNew[i]; passed >= target && isUncut {
			cuts, target, isUncut = append(cuts, sample[i].key), target+step, false
		}
	}
	return cuts
}

// sampler is the sink of a task that samples. It keeps each row whose lot is below a limit, which falls as they come.
type sampler struct {
	sampling
	columns []expr.Column
	groups  *hashtable.Groups
	rows    []int64

	drawn, limit uint64
	kept         []keptRow
}

type keptRow struct {
	lot   uint64
	group int32
	key   []types.Value
}

func newSampler(job *exec.Job, s sampling, columns []expr.Column, task int) *sampler {
	return &sampler{sampling: s, columns: columns, groups: hashtable.NewGroups(job.Memory, typesOf(s.Groups), false),
		drawn: uint64(task) << 40, limit: math.MaxUint64}
}

// Open is called once, since a task has one worker.
func (s *sampler) Open(w *exec.Worker) (exec.Consumer, error) {
	keys, err := w.Job.Env().CompileAll(slices.Concat(s.Groups, s.Order), s.columns, &w.Position)
	return exec.PushFunc(func(batch *vector.Batch) error {
		flat, err := keys.EvalFlat(batch)
		if err != nil {
			return err
		}
		groups, err := s.groups.Assign(flat[:len(s.Groups)], batch.Len)
		s.rows = append(s.rows, make([]int64, s.groups.Len()-len(s.rows))...)
		for row, group := range groups {
			s.rows[group]++
			if s.drawn++; simd.Mix(s.drawn) <= s.limit {
				s.kept = append(s.kept, keptRow{simd.Mix(s.drawn), group, valuesAt(flat[len(s.Groups):], row)})
			}
		}
		for len(s.kept) > s.Most {
			s.limit /= 2
			s.kept = slices.DeleteFunc(s.kept, func(k keptRow) bool { return k.lot > s.limit })
		}
		return err
	}), err
}

func valuesAt(columns []*vector.Vector, row int) []types.Value {
	return list.Map(columns, func(v *vector.Vector) types.Value { return v.Value(row) })
}

func (s *sampler) result() []sampledGroup {
	groups := make([]sampledGroup, len(s.rows))
	for i := range groups {
		groups[i] = sampledGroup{Values: valuesAt(s.groups.Keys().Columns, i), Rows: s.rows[i]}
	}
	for _, k := range s.kept {
		groups[k.group].Keys = append(groups[k.group].Keys, k.key)
	}
	return groups
}
