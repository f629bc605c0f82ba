// Package cache keeps the rows of plans for later jobs, in memory while the budget allows and on disk beyond that.
//
// A [Cache] stands in a plan for its source. The first analysis that meets it takes a [Snapshot] of the source, and
// that one and all later ones put a [Scan] of the snapshot in its place. The first job that runs such a scan fills it.
package cache

import (
	"maps"
	"slices"
	"sync"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/plan"
)

// Set is the caches of one engine. The zero Set is ready, and it and its caches are safe for concurrent use.
type Set struct {
	// mu guards the state of all of the set's caches and snapshots.
	mu     sync.Mutex
	filled map[*Cache]bool
}

// New returns a cache of a plan that is not yet analyzed.
func (s *Set) New(source plan.Node) *Cache { return &Cache{Source: source, set: s} }

// Close drops every cache that holds rows.
func (s *Set) Close() {
	s.mu.Lock()
	filled := slices.Collect(maps.Keys(s.filled))
	s.mu.Unlock()
	for _, c := range filled {
		c.Drop()
	}
}

// Cache is a step of a plan, which analysis replaces.
type Cache struct {
	Source plan.Node

	set     *Set
	current *Snapshot
	dropped bool
}

// Inputs implements [plan.Node].
func (*Cache) Inputs() []plan.Node { return nil }

// WithInputs implements [plan.Node].
func (c *Cache) WithInputs(...plan.Node) plan.Node { return c }

// Output implements [plan.Node].
func (*Cache) Output() []expr.Column { return nil }

func (*Cache) String() string { return "Cache" }

// Snapshot returns the current snapshot, or nil if there is none yet. Once dropped, the cache takes none any more.
func (c *Cache) Snapshot() (_ *Snapshot, dropped bool) {
	c.set.mu.Lock()
	defer c.set.mu.Unlock()
	return c.current, c.dropped
}

// Take returns a snapshot of the analyzed source, or the one that another job took first.
func (c *Cache) Take(analyzed plan.Node, names any) *Snapshot {
	c.set.mu.Lock()
	defer c.set.mu.Unlock()
	taken := &Snapshot{Plan: analyzed, Names: names, cache: c}
	if c.dropped {
		return taken
	}
	if c.current == nil {
		c.current = taken
	}
	return c.current
}

// Refresh frees the rows, once the jobs that read them have ended. The next job reads the source anew, and caches it.
func (c *Cache) Refresh() {
	c.set.mu.Lock()
	defer c.set.mu.Unlock()
	c.forget()
}

// Drop is like Refresh, and from then on the cache keeps nothing.
func (c *Cache) Drop() {
	c.set.mu.Lock()
	defer c.set.mu.Unlock()
	c.dropped = true
	c.forget()
}

func (c *Cache) forget() {
	if old := c.current; old != nil {
		c.current = nil
		delete(c.set.filled, c)
		old.freeIfUnused()
	}
}

// Scan is the analyzed step that reads some columns of a snapshot.
type Scan struct {
	Snapshot *Snapshot
	// Fields gives the position of each of Columns among those of the snapshot's plan.
	Columns []expr.Column
	Fields  []int
}

// Inputs implements [plan.Node].
func (Scan) Inputs() []plan.Node { return nil }

// WithInputs implements [plan.Node].
func (s Scan) WithInputs(...plan.Node) plan.Node { return s }

// Output implements [plan.Node].
func (s Scan) Output() []expr.Column { return s.Columns }

func (s Scan) String() string { return "Cached [" + list.Join(s.Columns) + "]" }

// Prune implements [logical.Prunable].
func (s Scan) Prune(keep []expr.Column) plan.Node {
	s.Fields = list.Map(keep, func(c expr.Column) int { return s.Fields[scalar.IndexOf(s.Columns, c.ID)] })
	s.Columns = keep
	return s
}
