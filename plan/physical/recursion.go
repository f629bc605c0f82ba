package physical

import (
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/plan"
)

// recursion runs each round into a store, from which both the next round and the result read.
func (p *planner) recursion(n plan.Recursion) (stream, error) {
	var rounds []plan.Node
	var total int64
	for node := n.First; ; {
		round, err := p.holding(node, "Round of "+n.String())
		if err != nil {
			return stream{}, err
		}
		rows, _ := round.Size()
		rounds, total = append(rounds, round), total+rows
		if p.dry && len(rounds) == 2 || !p.dry && (rows == 0 || n.Enough != plan.NoLimit && total >= n.Enough) {
			break
		}
		if most := p.job.Settings.RecursionRounds; most >= 0 && len(rounds) > most {
			return stream{}, fault.New("RECURSION_LEVEL_LIMIT_EXCEEDED",
				"a recursive query has not ended after %d rounds; if it will, raise spark.sql.cteRecursionLevelLimit", most)
		}
		node = plan.Rewrite(n.Next, func(node plan.Node) plan.Node {
			if previous, ok := node.(plan.PreviousRound); ok && previous.ID == n.ID {
				return round.as(previous.Columns)
			}
			return node
		})
	}
	s, err := p.union(plan.Union{Parts: rounds, Columns: n.Columns})
	s.measured = true
	return s, err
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

// Size implements [plan.Sized].
func (h heldRows) Size() (rows, bytes int64) {
	for _, size := range h.store.Sizes() {
		rows, bytes = rows+size.Rows, bytes+size.Bytes
	}
	return rows, bytes
}
