// Package parts cuts a plan's rows by the values of some keys in one pass, and holds each part as a dataset.
package parts

import (
	"slices"
	"sync"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/memory"
	"github.com/keel/keel/internal/planning"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

const (
	// buckets is how many partitions hold the rows until the number of parts is known. Part n is in n % buckets.
	buckets  = 1024
	maxParts = 1_000_000
)

// Set is the parts of one pass. It outlives its job, and is safe for concurrent use.
type Set struct {
	// Keys has a row for each part, in no order.
	Keys *vector.Batch

	schema types.Schema
	scope  *memory.Scope
	// store has a partition for each part, and after the schema's columns one with the part's number.
	store *shuffle.Store

	mu sync.Mutex
	// users counts the jobs that read the store, which is freed when the set is closed and there are none.
	users  int
	closed bool
}

// Cut runs an optimized plan. The parts hold its first so many columns, and keys gives the positions of the keys.
// Each part keeps the order of its rows. The caller must close the set.
func Cut(job *exec.Job, runner planning.Runner, root plan.Node, columns int, keys []int) (*Set, error) {
	schema := plan.SchemaOf(root.Output())
	s := &Set{schema: schema[:columns], scope: job.Memory.Pool().NewScope("the parts of a split")}
	n := newNumbering(job, typesOf(list.Pick(schema, keys)))
	s.store = s.newStore(job, buckets)
	err := runner.Run(job, root, &sink{store: s.store, numbering: n, columns: columns, keys: keys})
	if err == nil {
		s.store.Seal()
		err = s.separate(job, n.shared.Len())
	}
	kept := vector.NewBatchBuilder(nil, n.keyTypes)
	if err == nil {
		err = kept.Append(n.shared.Keys())
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.Keys = kept.Batch()
	return s, nil
}

func typesOf(schema types.Schema) []types.Type {
	return list.Map(schema, func(field types.Field) types.Type { return field.Type })
}

func (s *Set) newStore(job *exec.Job, partitions int) *shuffle.Store {
	return shuffle.New(job, append(typesOf(s.schema), types.Int), partitions,
		shuffle.Options{Purpose: "the parts of a split", Owner: s.scope})
}

// separate gives each part a partition of its own, if they share buckets.
func (s *Set) separate(job *exec.Job, parts int) error {
	if parts <= buckets {
		return nil
	}
	mixed := s.store
	defer mixed.Close()
	mixed.ReadOnce()
	s.store = s.newStore(job, parts)
	err := job.Run(exec.Stage{
		Name:      "separate the parts",
		Pipelines: []exec.Pipeline{{Source: mixed.Source(mixed.Morsels(nil))}},
		Sink: s.store.Sink(func(*exec.Worker) (shuffle.Router, error) {
			return func(batch *vector.Batch) ([]int32, error) {
				return vector.Values[int32](batch.Columns[len(s.schema)]), nil
			}, nil
		}),
	})
	if err == nil {
		s.store.Seal()
	}
	return err
}

// Close frees the rows, once the jobs that read them have ended. Closing twice is harmless.
func (s *Set) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.freeIfUnused()
}

func (s *Set) freeIfUnused() {
	if s.closed && s.users == 0 {
		s.store.Close()
		s.scope.Close()
	}
}

// hold keeps the rows until the job ends.
func (s *Set) hold(job *exec.Job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return fault.New("PARTS_CLOSED", "the frame is a part of a split whose parts have been closed")
	}
	s.users++
	job.Defer(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.users--
		s.freeIfUnused()
	})
	return nil
}

// Part is the dataset of the rows that have one row of Keys.
type Part struct {
	Set    *Set
	Number int
}

// Rows returns the number of rows.
func (p Part) Rows() int64 { return p.Set.store.Sizes()[p.Number].Rows }

// Schema implements [exec.Dataset].
func (p Part) Schema() types.Schema { return p.Set.schema }

func (p Part) String() string { return list.Count(p.Rows(), "row") + " of a split" }

// Scan implements [exec.Dataset].
func (p Part) Scan(job *exec.Job, request plan.ScanRequest) (exec.Scan, error) {
	if err := p.Set.hold(job); err != nil {
		return exec.Scan{}, err
	}
	const morselRows = 128 << 10
	store := p.Set.store
	morsels := list.Map(store.Whole(p.Number).Cut(1+p.Rows()/morselRows), func(slice shuffle.Slice) shuffle.Morsel {
		return shuffle.Morsel{Slices: []shuffle.Slice{slice}}
	})
	source := picked{Source: store.Source(morsels), fields: slices.Clone(request.Fields)}
	return exec.Scan{Source: source, Partitions: 1, Rule: "a part of a split", Rows: p.Rows(), Bytes: store.Sizes()[p.Number].Bytes}, nil
}

// picked is some columns of a source.
type picked struct {
	exec.Source
	fields []int
}

func (p picked) Open(w *exec.Worker) (exec.Reader, error) {
	reader, err := p.Source.Open(w)
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		return reader.Read(morsel, exec.PushFunc(func(batch *vector.Batch) error {
			return out.Push(&vector.Batch{Columns: list.Pick(batch.Columns, p.fields), Len: batch.Len})
		}))
	}), err
}
