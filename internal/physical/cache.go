package physical

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/cache"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/list"
)

// cached reads a cache, which it first fills if no job has.
func (p *planner) cached(n cache.Scan) (s stream, err error) {
	source := n.Snapshot.Plan.Output()
	var earlier []stream
	rows := n.Snapshot.Peek(p.job)
	if rows == nil && p.dry {
		if s, err = p.planSnapshot(n.Snapshot); err != nil {
			return s, err
		}
		s = leaf(n.String()+", to be filled by this job", storeStep{}, source, s).partitionedLike(s)
		return s.picking(n), nil
	}
	if rows == nil {
		rows, err = n.Snapshot.Rows(p.job, func() (*cache.Rows, error) {
			s, err := p.planSnapshot(n.Snapshot)
			if err != nil {
				return nil, err
			}
			earlier = append(earlier, s)
			return p.keep(s)
		})
		if err != nil {
			return s, err
		}
	}
	s = leaf(n.String(), storeStep{hold(p, rows.Held.(*shuffle.Store)), rows.Morsels}, source, earlier...).counted(rows.Partitions, "as cached")
	s.by = rows.By
	return s.picking(n), nil
}

func (p *planner) planSnapshot(snapshot *cache.Snapshot) (stream, error) {
	root, err := NewOptimizer(p.job).Cached(p.job.Context(), snapshot)
	if err != nil {
		return stream{}, err
	}
	return p.planExact(root, true)
}

// picking turns a stream of all of a snapshot's columns into one of those that the scan reads.
func (s stream) picking(n cache.Scan) stream {
	exprs := list.Map(list.Pick(s.columns, n.Fields), expr.Column.Ref)
	for i, column := range n.Columns {
		exprs[i] = column.Define(exprs[i])
	}
	return s.computing("", exprs)
}

// keep runs a stream into a store that outlives the job. Rows that were only just exchanged stay where they lie.
func (p *planner) keep(s stream) (_ *cache.Rows, err error) {
	read, ok := s.ownStore()
	if !ok {
		if s, err = p.stored(s); err != nil {
			return nil, err
		}
		read, _ = s.ownStore()
	}
	store := s.stores[0].Store
	store.Outlive()
	return &cache.Rows{Held: store, Morsels: read.Morsels, Partitions: s.partitions, By: s.by}, nil
}
