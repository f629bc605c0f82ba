package physical

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/types"
)

// cached reads a cache, which it first fills if no job has.
func (p *planner) cached(n cache.Scan) (s stream, err error) {
	rows := n.Snapshot.Peek(p.job)
	if rows != nil && p.stages.hasLost(rows.Held) {
		n.Snapshot.Forget(rows)
		rows = nil
	}
	var filling stream
	if rows == nil && p.isDry() {
		if filling, err = p.planSnapshot(n.Snapshot); err != nil {
			return s, err
		}
		s = leaf(n.String()+", to be filled by this job", readStep{}, n.Snapshot.Plan.Output())
		s.root.Reads, s.root.earlier = []*input{emptyInput(p.job, s.types())}, []*node{filling.root}
		return s.partitionedLike(filling).picking(n.Columns, n.Fields), nil
	}
	if rows == nil {
		rows, err = n.Snapshot.Rows(p.job, func() (_ *cache.Rows, err error) {
			if filling, err = p.planSnapshot(n.Snapshot); err != nil {
				return nil, err
			}
			return p.keep(filling)
		})
		if err != nil {
			return s, err
		}
	}
	s = leaf(n.String(), readStep{Numbers: rows.Numbers, Spread: rows.By != nil}, n.Snapshot.Plan.Output())
	s.root.Reads = []*input{newInput(rows.Held, false)}
	if filling.root != nil {
		s.root.earlier = []*node{filling.root}
	}
	s = s.counted(rows.Partitions, "as cached")
	s.by = rows.By
	return s.picking(n.Columns, n.Fields), nil
}

func emptyInput(job *exec.Job, columnTypes []types.Type) *input {
	store := shuffle.New(job, columnTypes, 0, shuffle.Options{})
	store.Seal()
	return newInput(store, false)
}

func (p *planner) planSnapshot(snapshot *cache.Snapshot) (stream, error) {
	root, err := p.optimizer.Cached(p.job.Context(), snapshot)
	if err != nil {
		return stream{}, err
	}
	// The snapshot was optimized alone, so its shared parts are numbered apart from those of the plan that reads it.
	defer func(outer map[int]heldRows) { p.sharedRows = outer }(p.sharedRows)
	p.sharedRows = map[int]heldRows{}
	return p.planExact(p.packed(root), true)
}

// keep runs a stream into an exchange that outlives the job. Rows that were only just exchanged stay where they lie.
func (p *planner) keep(s stream) (_ *cache.Rows, err error) {
	read, ok := s.justExchanged()
	if !ok {
		if s, err = p.stored(s); err != nil {
			return nil, err
		}
		read = readStep{}
	}
	rows := s.root.Reads[0].rows
	rows.Outlive()
	s.root.measured.Rows = rows.Total().Rows
	return &cache.Rows{Held: rows, Numbers: read.Numbers, Partitions: s.partitions, By: s.by}, nil
}
