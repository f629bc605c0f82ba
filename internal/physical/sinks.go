package physical

import (
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/aggregate"
	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/types"
)

// sink is where a stage's rows end. All but [callerSink] are plain data.
type sink interface {
	// run has feed give the rows to a sink of the scheduler, and notes what came of it in the run's outcome.
	run(r *stageRun, feed output.Feed) error
}

// callerSink is a sink of this process.
type callerSink struct{ to exec.Sink }

func (c callerSink) run(_ *stageRun, feed output.Feed) error { return feed(c.to) }

// countSink counts the rows of each partition.
type countSink struct{}

func (countSink) run(r *stageRun, feed output.Feed) error {
	return feed(&counter{counts: r.outcome.Counts})
}

type counter struct {
	mu     sync.Mutex
	counts map[int]int64
}

func (c *counter) Open(w *exec.Worker) (exec.Consumer, error) {
	return exec.PushFunc(func(batch *vector.Batch) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.counts[w.Partition] += int64(batch.Len)
		return nil
	}), nil
}

// exchangeSink leaves the rows in partitions, for later stages.
type exchangeSink struct {
	Partitions int
	// Purpose names the rows in the error for a job over budget. Gathered is as in [shuffle.Options].
	Purpose  string
	Gathered bool
	// ForClient says that only the client will read the rows, so a cluster need not keep them.
	ForClient bool

	// Aggregate, if set, first folds the rows into the states of an aggregate, which have the types States.
	Aggregate *aggregate.Spec
	States    []types.Type

	// Rule or else Hashed picks each row's partition. Hashed are columns, for Keel's own hash. With neither, and no
	// Join, a row stays in the partition that it is in.
	Rule   *routingRule
	Hashed []int
	// Join is set for a side of a join, whose rows go by its keys unless there is a Rule.
	Join *joinRouting
}

// joinRouting is a [join.Exchange] as plain data.
type joinRouting struct {
	Spec   join.Spec
	Side   int
	Salted []uint64
}

func (e exchangeSink) types(columns []expr.Column) []types.Type {
	if e.Aggregate != nil {
		return e.States
	}
	return scalar.TypesOf(columns)
}

func (e exchangeSink) run(r *stageRun, feed output.Feed) (err error) {
	var route newRouter
	var side *join.Exchange
	switch {
	case e.Rule != nil:
		route = e.Rule.newRouter
	case e.Hashed != nil || e.Aggregate != nil:
		route = byOwnHash(e.Hashed, e.Partitions)
	}
	if j := e.Join; j != nil {
		side = &join.Exchange{Spec: j.Spec, Side: j.Side, Partitions: e.Partitions - len(j.Salted),
			Route: route, Salted: j.Salted}
		route = side.NewRouter
	}
	options := shuffle.Options{Purpose: e.Purpose, Gathered: e.Gathered}
	store := shuffle.New(r.job, e.types(r.Columns), e.Partitions, options)
	to := store.Sink(route)
	if e.Aggregate != nil {
		to = e.Aggregate.Partial(store, route)
	}
	if err := feed(to); err != nil {
		return err
	}
	store.Seal()
	r.outcome.rows = store
	if side != nil {
		return r.noteHeavyKeys(side, store)
	}
	return nil
}

// watchSink only finds the heavy keys of a side of a join.
type watchSink struct{ Join joinRouting }

func (w watchSink) run(r *stageRun, feed output.Feed) error {
	side := &join.Exchange{Spec: w.Join.Spec, Side: w.Join.Side, Partitions: 1}
	if err := feed(side.Watch()); err != nil {
		return err
	}
	return r.noteHeavyKeys(side, nil)
}

func (r *stageRun) noteHeavyKeys(side *join.Exchange, store *shuffle.Store) (err error) {
	if r.task == nil {
		r.outcome.Heavy = side.HeavyKeys()
	} else {
		r.outcome.Heavy, err = side.Summarize(r.job, store)
	}
	return err
}
