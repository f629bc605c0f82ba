package cluster

import (
	"slices"
	"sync/atomic"

	"github.com/keel/keel/internal/cache"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/physical"
)

// cachedRows is the rows of a cache, which outlive their job. They end with their session, and are then computed again.
type cachedRows struct{ atomic.Pointer[keptRows] }

type keptRows struct {
	held
	session *session
}

func (k *keptRows) views() []string {
	return list.Map(k.sources, func(s source) string { return s.view })
}

func (c *cachedRows) Total() shuffle.Size { return c.Load().total() }

func (c *cachedRows) Close() {
	kept := c.Load()
	kept.session.drop(kept.views())
}

// fill computes a cache's rows, in place of those that it had. If another job was quicker, they serve only this one.
func (p *planner) fill(c *cachedRows, old *keptRows, snapshot *cache.Snapshot) (*keptRows, error) {
	root, err := physical.NewOptimizer(p.job).Cached(p.job.Context(), snapshot)
	if err != nil {
		return nil, err
	}
	h, err := p.hold("fill a cache", root)
	if err != nil {
		return nil, err
	}
	kept := &keptRows{h, p.session}
	if !p.dry && c.CompareAndSwap(old, kept) {
		views := kept.views()
		p.views = slices.DeleteFunc(p.views, func(view string) bool { return slices.Contains(views, view) })
	}
	return kept, nil
}

func (p *planner) cached(n cache.Scan, wanted []int) (_ spread, err error) {
	c := &cachedRows{}
	rows := n.Snapshot.Peek(p.job)
	if rows == nil && !p.dry {
		rows, err = n.Snapshot.Rows(p.job, func() (*cache.Rows, error) {
			if _, err := p.fill(c, nil, n.Snapshot); err != nil {
				return nil, err
			}
			return &cache.Rows{Held: c}, nil
		})
		if err != nil {
			return spread{}, err
		}
	}
	if rows != nil {
		c = rows.Held.(*cachedRows)
	}
	kept := c.Load()
	if kept == nil || kept.session != p.session {
		if kept, err = p.fill(c, kept, n.Snapshot); err != nil {
			return spread{}, err
		}
	}
	return p.read(kept.held, wanted).picking(n.Columns, n.Fields), nil
}
