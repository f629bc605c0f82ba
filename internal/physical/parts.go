package physical

import (
	"math"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

const maxParts = 1_000_000

// Parts is rows that were cut by the values of some keys. It outlives its job, and is safe for concurrent use.
type Parts struct {
	// Keys has a row for each part, in no order.
	Keys *vector.Batch

	schema types.Schema
	// rows has a partition for each part. Its first columns are the schema's.
	rows shuffle.Rows

	mu sync.Mutex
	// users counts the jobs that read the rows, which are freed when the parts are closed and there are none.
	users  int
	closed bool
}

// Parts runs an optimized plan once. The parts hold its first so many columns, and keys gives the positions of the
// keys. Each part keeps the order of its rows. The caller must close them.
func (r Runner) Parts(job *exec.Job, root plan.Node, columns int, keys []int) (*Parts, error) {
	p, s, err := r.plan(job, root, running)
	if err != nil {
		return nil, err
	}
	parts := &Parts{schema: plan.SchemaOf(s.columns)[:columns]}
	if p.isDistributed() {
		parts.rows, parts.Keys, err = p.cutByCensus(s, keys)
	} else {
		parts.rows, parts.Keys, err = p.cutAsKeysCome(s, columns, keys)
	}
	if err != nil {
		return nil, err
	}
	parts.rows.Outlive()
	return parts, nil
}

// cutByCensus lists the keys before it moves the rows, since tasks cannot agree on a key's number as they meet it.
func (p *planner) cutByCensus(s stream, keys []int) (shuffle.Rows, *vector.Batch, error) {
	s, err := p.repeatable(s)
	if err != nil {
		return nil, nil, err
	}
	columns := list.Pick(s.columns, keys)
	by := partitioner.Organized(math.MaxInt64, expr.Lit(int32(0)).Asc(), algebra.Refs(columns)...)
	bounds, err := p.sampleComputed(s, by)
	if err != nil {
		return nil, nil, err
	}
	if len(bounds.Groups) > maxParts {
		return nil, nil, errTooManyParts()
	}
	values := &vector.Batch{Len: len(bounds.Groups)}
	for i, column := range columns {
		own := list.Map(bounds.Groups, func(group partitioner.Group) types.Value { return group.Values[i] })
		values.Columns = append(values.Columns, vector.FromValues(column.Type, own...))
	}
	bounds.Rest = len(bounds.Groups) == 0 // an exchange needs a partition
	rows, err := p.exchange(s, partitioner.ByBounds(bounds, by.Exprs()...), nil)
	if err != nil {
		return nil, nil, err
	}
	return rows.rows, values, nil
}

func errTooManyParts() error {
	return fault.New("TOO_MANY_OUTPUTS", "a split has at most %d parts. Split by fewer values", maxParts)
}

// Close frees the rows, once the jobs that read them have ended. Closing twice is harmless.
func (s *Parts) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.freeIfUnused()
}

func (s *Parts) freeIfUnused() {
	if s.closed && s.users == 0 {
		s.rows.Close()
	}
}

// hold keeps the rows until the job ends.
func (s *Parts) hold(job *exec.Job) error {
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
	Of     *Parts
	Number int
}

// Size returns how much the part holds.
func (p Part) Size() shuffle.Size { return p.Of.rows.Sizes()[p.Number] }

// Schema implements [plan.Dataset].
func (p Part) Schema() types.Schema { return p.Of.schema }

func (p Part) String() string { return list.Count(p.Size().Rows, "row") + " of a split" }

// Estimate implements [exec.Estimator].
func (p Part) Estimate(*exec.Job, plan.ScanRequest) (rows, bytes int64, err error) {
	return p.Size().Rows, p.Size().Bytes, nil
}

func (p *planner) readPart(n plan.Scan, part Part) (stream, error) {
	if err := part.Of.hold(p.job); err != nil {
		return stream{}, err
	}
	rows := part.Of.rows
	if p.stages.hasLost(rows) {
		return stream{}, fault.New("PARTS_CLOSED",
			"the frame is a part of a split whose rows ended with the cluster's session")
	}
	stored := list.Map(rows.Types(), func(t types.Type) expr.Column { return p.newColumn("stored", t) })
	s := leaf(n.String(), piecesStep{[][]shuffle.Piece{{shuffle.AllOf(part.Number)}}}, stored)
	s.root.Reads = []*input{newInput(rows, false)}
	return s.counted(1, "a part of a split").picking(n.Columns, n.Fields), nil
}
