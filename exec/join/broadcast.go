package join

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
)

// A broadcast join builds one hash table of the whole build side, and every worker streams its share of the probe side
// through it. The probe side is never stored or moved, and a hot key costs nothing extra, since its rows stay spread
// over all workers. It wins whenever the build side fits in memory.

// BuildSide is the side of a join that all workers share.
type BuildSide struct {
	Side int
	// Store holds its rows, which an [Exchange] routed by Keel's own hash. Each is read once.
	Store *shuffle.Store
	// Partition is where the build rows go that the join gives with no partner, such as the unmatched ones of an outer
	// join.
	Partition int
	// Task is set if other processes probe copies of the same rows.
	Task *Task
}

// chunk returns the i-th of n equal parts of every partition.
func (b BuildSide) chunk(i, n int) (regions []shuffle.Slice, rows int) {
	for partition, size := range b.Store.Sizes() {
		// The offset shares out the rows of partitions that have fewer than n.
		offset := int64(partition % n)
		from := (size.Rows*int64(i) + offset) / int64(n)
		to := (size.Rows*int64(i+1) + offset) / int64(n)
		regions = append(regions, shuffle.Slice{Partition: partition, From: from, To: to})
		rows += int(to - from)
	}
	return regions, rows
}

// Broadcast returns the pipelines of the join, given those of the probe side. The table is built in the scope, when
// the first of them starts.
func (s Spec) Broadcast(job *exec.Job, scope *memory.Scope, build BuildSide, probing []exec.Pipeline) []exec.Pipeline {
	t := &table{side: build.Side}
	regions, rows := build.chunk(0, 1)
	before := probing[0].Prepare
	probing[0].Prepare = func() error {
		if before != nil {
			if err := before(); err != nil {
				return err
			}
		}
		return s.load(job, scope.Child("the join's hash table"), t, build.Store, regions)
	}
	lookUp := &probeOperator{&s, t}
	for i := range probing {
		probing[i].Operators = append(slices.Clip(probing[i].Operators), lookUp)
	}
	return append(probing, s.leftovers(build, t, 0, rows)...)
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

// leftovers returns the pipeline, if one is needed, that gives the build rows that the join keeps with no partner
// (see [Keep]). It is for the hash table of one chunk of the build side.
func (s *Spec) leftovers(build BuildSide, t *table, chunk, rows int) []exec.Pipeline {
	settle := exec.Pipeline{Source: &tableSource{s, t, rows, build.Partition}, AfterEarlier: true}
	switch task := build.Task; {
	case s.Sides[t.side].Keep == KeepNone:
		return nil
	case task == nil:
	case len(task.Units) == 0:
		return []exec.Pipeline{afterwards(build.Partition, func() { task.report(chunk, &t.marks) })}
	default:
		return []exec.Pipeline{afterwards(build.Partition, func() { task.recall(chunk, &t.marks) }), settle}
	}
	return []exec.Pipeline{settle}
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
