package physical

import (
	"slices"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/sort"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/physical/usercode"
)

// storedInputs are the inputs that a user's step gets as stores.
type storedInputs struct {
	rows    []*input
	sorts   inputSorts
	earlier []*node
	// first is the stream that filled the first of them.
	first stream
}

// inputSorts has the order of each stored input. They are sorted in the process that reads them.
type inputSorts []sort.Sort

// storeInputs runs the inputs of a step, from the given one on, into exchanges.
func (p *planner) storeInputs(n usercode.Step, from int) (stored storedInputs, err error) {
	for i := from; i < len(n.From); i++ {
		s, err := p.plan(n.From[i])
		if err != nil {
			return stored, err
		}
		s = s.keeping(n.From[i].Output())
		asked := n.Needs[i]
		to := exchangeSink{Partitions: max(s.partitions, 1), Purpose: "an input of " + n.Name()}
		name, drawn := "hold rows", "Hold"
		switch {
		case len(asked.GroupBy) > 0:
			to.Partitions = p.hashPartitions()
			to.Hashed = list.Map(asked.GroupBy, func(key expr.Expr) int { return scalar.IndexOf(s.columns, key.ID) })
			name, drawn = "shuffle by "+list.Join(asked.GroupBy), "Exchange by "+list.Join(asked.GroupBy)
		case i > 0:
			s, to.Partitions, to.Gathered = s.asOne(), 1, true
			drawn = "Hold whole"
		}
		rows, err := p.fill(name, s, to)
		if err != nil {
			return stored, err
		}
		if i == from {
			stored.first = s
		}
		var order sort.Sort
		if len(asked.OrderBy) > 0 {
			keys := slices.Concat(list.Map(asked.GroupBy, expr.Expr.Asc), asked.OrderBy)
			drawn += ", sorted by " + list.Join(keys)
			// The keys are plain columns, so the stream gains none.
			if _, order, err = p.withSortKeys(s, keys); err != nil {
				return stored, err
			}
		}
		stored.rows = append(stored.rows, rows)
		stored.sorts = append(stored.sorts, order)
		stored.earlier = append(stored.earlier,
			&node{Label: drawn, earlier: []*node{s.root}, measured: measure{Rows: rows.rows.Total().Rows}})
	}
	return stored, nil
}

// stores returns the rows that a node reads, each in its order.
func (sorts inputSorts) stores(r *stageRun, n *node) (stores []*shuffle.Store, err error) {
	started, spilled := time.Now(), r.job.Spilled()
	stores = make([]*shuffle.Store, len(sorts))
	for i, in := range n.Reads {
		stores[i] = in.store()
		if len(sorts[i].Keys) > 0 {
			if stores[i], err = r.sortedStore(in, sorts[i]); err != nil {
				return nil, err
			}
		}
	}
	r.addCost(n, measure{Time: time.Since(started), Spilled: r.job.Spilled() - spilled})
	return stores, nil
}

// sortedStore returns a store with the partitions of an input, each sorted.
func (r *stageRun) sortedStore(in *input, order sort.Sort) (*shuffle.Store, error) {
	order.Owns = r.mayFree(in)
	sorted, err := order.Partitions(r.job, in.store())
	if err != nil {
		return nil, err
	}
	for _, held := range sorted.Stores() {
		if held != in.store() || order.Owns {
			held.ReadOnce()
			defer held.Close()
		}
	}
	store := shuffle.New(r.job, in.Types, in.Partitions, shuffle.Options{Purpose: forSort, Gathered: true})
	r.temporary = append(r.temporary, store)
	err = r.job.Run(exec.Stage{Name: "sort rows", Pipelines: []exec.Pipeline{{Source: sorted}}, Sink: store.Sink(nil)})
	if err != nil {
		return nil, err
	}
	store.Seal()
	return store, nil
}
