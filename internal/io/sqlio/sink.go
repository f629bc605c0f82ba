package sqlio

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

// Write checks a schema against the table, has run push the rows, and commits them. It holds no connection until the
// first rows arrive.
func (t *Target) Write(job *exec.Job, schema types.Schema, run func(exec.Sink) error) (rows int64, _ error) {
	ctx := job.Context()
	columns, isNew, err := t.columnsFor(ctx, schema)
	if err != nil {
		return 0, err
	}
	life, end := outlive(ctx)
	defer end()
	x := &transaction{Target: t, columns: columns, isNew: isNew, life: life}
	defer x.close()
	if err := run(&sink{transaction: x}); err != nil {
		return 0, err
	}
	if err := x.commit(ctx); err != nil {
		return 0, t.explain(ctx, err)
	}
	return x.written, nil
}

// sink makes parameters on all workers, which take turns at the one connection. Rows thus keep their order.
type sink struct {
	*transaction
	turns exec.Turns
}

func (s *sink) Open(w *exec.Worker) (exec.Consumer, error) { return &sinkWorker{sink: s, w: w}, nil }

type sinkWorker struct {
	*sink
	w         *exec.Worker
	held      []any
	heldBytes int
}

// readAhead bounds the bytes that all workers together hold while they wait for their turns.
const readAhead = 8 << 20

func (s *sinkWorker) Push(batch *vector.Batch) error {
	for row := range batch.Len {
		for i, v := range batch.Columns {
			arg, err := s.dialect.argument(s.columns[i], v.Type, v.Value(row))
			if err != nil {
				return err
			}
			s.held = append(s.held, arg)
		}
		s.heldBytes += sizeOf(s.held[len(s.held)-len(s.columns):])
		if s.heldBytes < readAhead/s.w.Job.Threads() {
			continue
		}
		if err := s.send(); err != nil {
			return err
		}
	}
	if s.turns.Mine(s.w) {
		return s.send()
	}
	return nil
}

func (s *sinkWorker) Flush() error {
	if err := s.send(); err != nil {
		return err
	}
	return s.turns.Pass(s.w)
}

func (s *sinkWorker) send() error {
	if err := s.turns.Wait(s.w); err != nil {
		return err
	}
	ctx := s.w.Context()
	err := s.w.Block(func() error { return s.explain(ctx, s.add(ctx, s.held)) })
	clear(s.held)
	s.held, s.heldBytes = s.held[:0], 0
	return err
}
