package physical

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/plan"
)

// shared runs a part of the plan at its first use, and reads its rows at each.
func (p *planner) shared(n plan.Shared) (stream, error) {
	if rows, ok := p.sharedRows[n.Number]; ok {
		return p.readHeld(rows.as(n.Output())), nil
	}
	rows, err := p.holding(n.Input, n.String())
	if err != nil {
		return stream{}, err
	}
	p.sharedRows[n.Number] = rows
	return p.readHeld(rows), nil
}

// heldRows is a leaf for rows that an earlier stage left in a store, and that any number of stages may read.
type heldRows struct {
	label   string
	store   *shuffle.Store
	columns []expr.Column
	// filled is the stream that gave the rows.
	filled stream
}

// holding runs a plan, and keeps its rows until the job ends.
func (p *planner) holding(node plan.Node, label string) (heldRows, error) {
	s, err := p.plan(node)
	if err != nil {
		return heldRows{}, err
	}
	store, err := p.fill("hold rows", s, max(s.partitions, 1), shuffle.Options{Purpose: "rows that are read more than once"}, nil)
	return heldRows{label, store, node.Output(), s}, err
}

// as returns the rows under other columns, which match by position, without the steps that made them.
func (h heldRows) as(columns []expr.Column) heldRows {
	h.columns, h.filled.root = columns, nil
	return h
}

func (p *planner) readHeld(h heldRows) stream {
	s := leaf(h.label, storeStep{hold(p, h.store), h.store.Morsels(nil)}, h.columns)
	if h.filled.root != nil {
		s.root.earlier = []*node{h.filled.root}
	}
	s.partitions, s.measured = max(h.filled.partitions, 1), h.filled.measured
	return s
}

func (heldRows) Inputs() []plan.Node                 { return nil }
func (h heldRows) WithInputs(...plan.Node) plan.Node { return h }
func (h heldRows) Output() []expr.Column             { return h.columns }
func (h heldRows) String() string                    { return h.label }

// Size implements [planning.Sized].
func (h heldRows) Size() (rows, bytes int64) {
	for _, size := range h.store.Sizes() {
		rows, bytes = rows+size.Rows, bytes+size.Bytes
	}
	return rows, bytes
}
