package physical

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/cache"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/plan/optimize"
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
	s = leaf(n.String(), storeStep{hold(p, rows.Store), rows.Morsels}, source, earlier...).counted(rows.Partitions, "as cached")
	s.by = rows.By
	return s.picking(n), nil
}

// planSnapshot plans a cache's source as if for a Retain, since any later job may put one above it.
func (p *planner) planSnapshot(snapshot *cache.Snapshot) (stream, error) {
	// Rows that the user never placed are not worth giving up the skipping of files for.
	root, placed := snapshot.Plan, placesRows(snapshot.Plan)
	if placed {
		root = plan.Retain{Input: root, Partitions: []int{0}}
	}
	root, err := optimize.Optimize(p.job, root)
	if err != nil {
		return stream{}, err
	}
	if placed {
		root = root.(plan.Retain).Input
	}
	return p.planExact(root, true)
}

func placesRows(node plan.Node) bool {
	_, places := node.(plan.Repartition)
	return places || slices.ContainsFunc(node.Inputs(), placesRows)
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
	return &cache.Rows{Store: store, Morsels: read.Morsels, Partitions: s.partitions, By: s.by}, nil
}
