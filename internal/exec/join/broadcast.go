package join

import (
	"slices"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/memory"
	"github.com/keel/keel/internal/vector"
)

// Indexed is the side of a join that all workers share.
type Indexed struct {
	Side int
	// Store holds its rows, which an [Exchange] routed by Keel's own hash. Each is read once.
	Store *shuffle.Store
	// Partition is where the rows go that the join keeps of this side alone.
	Partition int
}

// chunk returns the i-th of n equal parts of every partition.
func (x Indexed) chunk(i, n int) (regions []shuffle.Slice, rows int) {
	for partition, size := range x.Store.Sizes() {
		// The offset shares out the rows of partitions that have fewer than n.
		from, to := (size.Rows*int64(i)+int64(partition%n))/int64(n), (size.Rows*int64(i+1)+int64(partition%n))/int64(n)
		regions, rows = append(regions, shuffle.Slice{Partition: partition, From: from, To: to}), rows+int(to-from)
	}
	return regions, rows
}

// Broadcast returns the pipelines of the join, given those of the side that is not indexed. The table is built when
// the first of them starts, in the scope.
func (s Spec) Broadcast(job *exec.Job, scope *memory.Scope, indexed Indexed, probing []exec.Pipeline) []exec.Pipeline {
	t := &table{side: indexed.Side}
	regions, rows := indexed.chunk(0, 1)
	lookUp, before := &probeOperator{&s, t}, probing[0].Prepare
	probing[0].Prepare = func() error {
		if before != nil {
			if err := before(); err != nil {
				return err
			}
		}
		return s.load(job, scope.Child("the join's hash table"), t, indexed.Store, regions)
	}
	for i := range probing {
		probing[i].Operators = append(slices.Clip(probing[i].Operators), lookUp)
	}
	return append(probing, s.leftovers(t, rows, indexed.Partition)...)
}

type probeOperator struct {
	spec  *Spec
	table *table
}

func (o *probeOperator) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	out := o.spec.newOutput(w)
	out.next = next
	p, err := o.spec.newProber(out, other(o.table.side))
	return probeConsumer{p, o.table}, err
}

type probeConsumer struct {
	prober *prober
	table  *table
}

func (c probeConsumer) Push(batch *vector.Batch) error { return c.prober.joinAll(c.table, batch) }

func (c probeConsumer) Flush() error {
	c.prober.worker.CountJoined(0)
	return nil
}

// Iterate returns the pipelines of a join that holds only one chunk of the indexed side at a time, and reads the other
// side once for each. That must give the same rows in the same order every time.
func (s Spec) Iterate(job *exec.Job, scope *memory.Scope, indexed Indexed, passes int, probing exec.Source) (pipelines []exec.Pipeline) {
	var seen []marks
	if passes > 1 && s.Sides[other(indexed.Side)].Keep != KeepNone {
		seen = slices.Repeat([]marks{{scope: scope}}, len(probing.Morsels()))
	}
	chunkScope := scope.Child("the join's hash table")
	for i := range passes {
		t := &table{side: indexed.Side}
		regions, rows := indexed.chunk(i, passes)
		pipelines = append(pipelines, exec.Pipeline{
			Source:       &pass{Source: probing, spec: &s, table: t, seen: seen, isLast: i == passes-1},
			AfterEarlier: i > 0,
			Prepare: func() error {
				chunkScope.Reset()
				return s.load(job, chunkScope, t, indexed.Store, regions)
			},
		})
		pipelines = append(pipelines, s.leftovers(t, rows, indexed.Partition)...)
	}
	return pipelines
}

// pass is a source joined with one chunk.
type pass struct {
	exec.Source
	spec  *Spec
	table *table
	// seen holds the marks of each morsel, if any are needed.
	seen   []marks
	isLast bool
}

func (p *pass) Open(w *exec.Worker) (exec.Reader, error) {
	prober, err := p.spec.newProber(p.spec.newOutput(w), other(p.table.side))
	if err != nil {
		return nil, err
	}
	reader, err := p.Source.Open(w)
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		prober.begin(out)
		var seen *marks
		if p.seen != nil {
			seen = &p.seen[morsel]
		}
		return reader.Read(morsel, prober.inOrder(p.table, seen, true, p.isLast))
	}), err
}

// inOrder returns a consumer that calls joinSome for rows that are numbered from 0 as they come. It grows marks that
// are its own.
func (p *prober) inOrder(t *table, seen *marks, own, isLast bool) exec.Consumer {
	var next int64
	return exec.PushFunc(func(batch *vector.Batch) error {
		at := place{first: next}
		if next += int64(batch.Len); seen != nil && own {
			if err := seen.grow(next); err != nil {
				return err
			}
		}
		if err := p.worker.Err(); err != nil {
			return err
		}
		return p.joinSome(t, batch, seen, at, isLast)
	})
}

// leftovers returns the pipeline, if one is needed, that gives the rows that the join keeps of a table alone.
func (s *Spec) leftovers(t *table, rows, partition int) []exec.Pipeline {
	if s.Sides[t.side].Keep == KeepNone {
		return nil
	}
	return []exec.Pipeline{{Source: &tableSource{s, t, rows, partition}, AfterEarlier: true}}
}

type tableSource struct {
	spec            *Spec
	table           *table
	rows, partition int
}

const tableMorselRows = 64 << 10

func (s *tableSource) Morsels() []int {
	return slices.Repeat([]int{s.partition}, (s.rows+tableMorselRows-1)/tableMorselRows)
}

func (s *tableSource) Open(w *exec.Worker) (exec.Reader, error) {
	o := s.spec.newOutput(w)
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		o.begin(out)
		return o.settleTable(s.table, morsel*tableMorselRows, min((morsel+1)*tableMorselRows, s.rows))
	}), nil
}
