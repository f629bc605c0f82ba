package physical

import (
	"fmt"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// shared runs a part of the plan at its first use, and reads its rows at each.
func (p *planner) shared(n plan.Shared) (stream, error) {
	if rows, ok := p.sharedRows[n.Number]; ok {
		return rows.as(n.Output()).read(), nil
	}
	rows, err := p.holding(n.Input, n.String())
	if err != nil {
		return stream{}, err
	}
	p.sharedRows[n.Number] = rows
	return rows.read(), nil
}

// sharing runs each part before those that use it, which are then planned from its measured size.
func (p *planner) sharing(n plan.Sharing) (stream, error) {
	held := map[int]heldRows{}
	var withRows func(node plan.Node) plan.Node
	withRows = func(node plan.Node) plan.Node {
		switch n := node.(type) {
		case plan.Sharing:
			return n
		case plan.Reuse:
			rows := held[n.Number]
			held[n.Number] = rows.as(rows.columns)
			return plan.Project{Input: rows, Exprs: n.Exprs}
		}
		return algebra.MapInputs(node, withRows)
	}
	for i, part := range slices.Backward(n.Parts) {
		s, err := p.plan(withRows(part))
		if err != nil {
			return stream{}, err
		}
		// A union of a part with itself doubles the partitions, and a chain of such steps must not.
		if most := p.job.Settings.ShufflePartitions; s.partitions > most {
			numbers := make([]int, s.partitions)
			for partition := range numbers {
				numbers[partition] = partition * most / s.partitions
			}
			s = s.renumbered("Merge partitions", numbers).counted(most, "neighbours merged")
		}
		rows, err := p.hold(s, part.Output(), fmt.Sprintf("Part %d", n.Numbers[i]))
		if err != nil {
			return stream{}, err
		}
		held[n.Numbers[i]] = rows
	}
	return p.plan(withRows(n.Input))
}

// heldRows is a leaf for rows that an earlier stage left, and that any number of stages may read.
type heldRows struct {
	label   string
	rows    *input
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
	return p.hold(s, node.Output(), label)
}

func (p *planner) hold(s stream, columns []expr.Column, label string) (heldRows, error) {
	to := exchangeSink{Partitions: max(s.partitions, 1), Purpose: "rows that are read more than once"}
	rows, err := p.fill("hold rows", s, to)
	return heldRows{label, rows, columns, s}, err
}

// asInput returns the rows for one more step to read. The cost of holding them is shown only at the first.
func (h heldRows) asInput() *input {
	in := newInput(h.rows.rows, false)
	in.filling, h.rows.filling = h.rows.filling, measure{}
	return in
}

// as returns the rows under other columns, which match by position, without the steps that made them.
func (h heldRows) as(columns []expr.Column) heldRows {
	h.columns, h.filled.root = columns, nil
	return h
}

func (h heldRows) read() stream {
	s := leaf(h.label, readStep{}, h.columns)
	s.root.Reads = []*input{h.asInput()}
	if h.filled.root != nil {
		s.root.earlier = []*node{h.filled.root}
	}
	s.partitions, s.adaptive = max(h.filled.partitions, 1), h.filled.adaptive
	return s
}

func (heldRows) Inputs() []plan.Node                 { return nil }
func (h heldRows) WithInputs(...plan.Node) plan.Node { return h }
func (h heldRows) Output() []expr.Column             { return h.columns }
func (h heldRows) String() string                    { return h.label }

// Size implements [logical.Sized].
func (h heldRows) Size() (rows, bytes int64) {
	total := h.rows.rows.Total()
	return total.Rows, total.Bytes
}
