package cache

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// Snapshot is a cache's source as one analysis found it and, once a job has run that, its rows.
type Snapshot struct {
	// Plan is analyzed and not yet optimized. Its column IDs mean nothing in any other plan.
	Plan plan.Node
	// Names is whatever else the analyzer wants to remember of the source.
	Names any

	cache *Cache
	rows  *Rows
	// filling is closed when the job that is computing the rows has ended its attempt.
	filling chan struct{}
	// users counts the jobs that read the rows.
	users int
}

// Rows is the result of a snapshot's plan.
type Rows struct {
	// Held has been told to outlive its job. Users see its partition p as Numbers[p], or as p if Numbers is nil.
	Held       shuffle.Rows
	Numbers    []int
	Partitions int
	// By is the rule that the partitions follow, over the plan's columns, or nil.
	By *partitioner.Partitioner
}

// Size returns how much the snapshot holds, or false if it is not filled.
func (s *Snapshot) Size() (_ shuffle.Size, filled bool) {
	s.cache.set.mu.Lock()
	defer s.cache.set.mu.Unlock()
	if s.rows == nil {
		return shuffle.Size{}, false
	}
	return s.rows.Held.Total(), true
}

// Peek returns the rows, which stay until the job ends, or nil if there are none yet.
func (s *Snapshot) Peek(job *exec.Job) *Rows {
	s.cache.set.mu.Lock()
	defer s.cache.set.mu.Unlock()
	return s.hold(job)
}

// Forget drops rows that were lost with a cluster's session, so that the next job to ask computes them again.
func (s *Snapshot) Forget(lost *Rows) {
	s.cache.set.mu.Lock()
	defer s.cache.set.mu.Unlock()
	if s.rows == lost {
		s.rows = nil
	}
}

// Rows returns the rows, which stay until the job ends. If there are none it calls fill, or waits for the job that has.
func (s *Snapshot) Rows(job *exec.Job, fill func() (*Rows, error)) (*Rows, error) {
	for {
		s.cache.set.mu.Lock()
		rows := s.hold(job)
		other := s.filling
		if rows == nil && other == nil {
			s.filling = make(chan struct{})
		}
		s.cache.set.mu.Unlock()
		if rows != nil {
			return rows, nil
		}
		if other == nil {
			return s.fill(job, fill)
		}
		select {
		case <-other:
		case <-job.Context().Done():
			return nil, job.Context().Err()
		}
	}
}

func (s *Snapshot) fill(job *exec.Job, compute func() (*Rows, error)) (rows *Rows, err error) {
	defer func() {
		c := s.cache
		c.set.mu.Lock()
		defer c.set.mu.Unlock()
		close(s.filling)
		s.filling, s.rows = nil, rows
		switch s.hold(job); {
		case c.current != s:
		case rows == nil:
			c.forget() // the files that the analysis found may be gone
		case c.set.filled == nil:
			c.set.filled = map[*Cache]bool{c: true}
		default:
			c.set.filled[c] = true
		}
	}()
	return compute()
}

func (s *Snapshot) hold(job *exec.Job) *Rows {
	if s.rows != nil {
		s.users++
		job.Defer(func() {
			s.cache.set.mu.Lock()
			defer s.cache.set.mu.Unlock()
			s.users--
			s.freeIfUnused()
		})
	}
	return s.rows
}

func (s *Snapshot) freeIfUnused() {
	if s.rows != nil && s.users == 0 && s.cache.current != s {
		s.rows.Held.Close()
		s.rows = nil
	}
}
