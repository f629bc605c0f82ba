package physical

import (
	"fmt"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/types"
)

// stream is a stage that has no sink yet, and what is known of its rows. It is a value: methods return changed copies.
type stream struct {
	root    *node
	columns []expr.Column

	partitions int
	// adaptive is set if the sizes of earlier stages decide the number of partitions.
	adaptive bool
	// coalesced is set if the user bounded their number, and so the files of a write.
	coalesced bool
	// by is the rule that the partitions follow, over the stream's columns, or nil if none is known.
	by *partitioner.Partitioner
	// together, if set, are expressions whose equal values lie in one partition, though by no rule that is known.
	together []expr.Expr
	// hashed, if set, says which keys each morsel holds.
	hashed *hashing
	order  ordering

	traits traits
	// tableBytes is the memory of the stage's broadcast tables.
	tableBytes int64
	// stepColumns adds up the columns of the stage's steps, for each of which every worker keeps a vector.
	stepColumns int
}

// traits limit what may be put on top of a stream within its stage.
type traits uint8

const (
	// sequential: an expression counts the rows of its partition, as monotonically_increasing_id does. So one worker
	// must take each partition whole.
	sequential traits = 1 << iota
	// interleaved: a partition's rows come from several pipelines, as in a union of parts that are hashed alike. So no
	// one worker can take it whole.
	interleaved
	// lateRows: some rows are known only once all morsels were read, as the unmatched build rows of an outer join are.
	// So no morsel may be left out.
	lateRows
	// stateful: the stream is more than one pipeline of operators that keep nothing. So a join cannot read its morsels
	// in any order and any number of times.
	stateful
)

func (s stream) types() []types.Type { return scalar.TypesOf(s.columns) }

// through returns the stream with a step on top, which gives the same columns and partitions. Nothing is claimed of
// where its rows lie within those.
func (s stream) through(label string, next step) stream {
	s.root = &node{Step: next, Inputs: []*node{s.root}, Label: label}
	s.hashed, s.order, s.stepColumns = nil, ordering{}, s.stepColumns+len(s.columns)
	return s
}

// then is through for an operator that is plain data, and is declared in encode.go.
func (s stream) then(label string, operator exec.Operator) stream {
	return s.through(label, applyStep{operator})
}

// thenInPlace is then for an operator that leaves each row that it gives in its morsel and its order, as a filter does.
func (s stream) thenInPlace(label string, operator exec.Operator) stream {
	next := s.then(label, operator)
	next.hashed, next.order = s.hashed, s.order
	return next
}

// defining returns the stream with the columns that the expressions define, and restates its claims over those.
func (s stream) defining(exprs []expr.Expr) stream {
	s.columns = list.Map(exprs, expr.Expr.Column)
	s.by, s.hashed, s.order = carry(s.by, exprs), s.hashed.carry(exprs), s.order.carry(exprs)
	s.together = restateAll(s.together, exprs)
	return s
}

// giving returns the stream with other columns. It forgets the claims that read a column that is gone.
func (s stream) giving(columns []expr.Column) stream { return s.defining(algebra.Refs(columns)) }

// counted sets the number of partitions, and has the top step show the rule that gave it.
func (s stream) counted(partitions int, rule string) stream {
	s.partitions, s.by, s.together = partitions, nil, nil
	s.root.Details = append(s.root.Details, fmt.Sprintf("%s (%s)", list.Count(partitions, "partition"), rule))
	return s
}

// countedBySize is counted for a number that measured sizes gave, and that a dry run therefore does not know.
func (p *planner) countedBySize(s stream, partitions int, rule string) stream {
	s.adaptive = true
	if !p.isDry() {
		return s.counted(partitions, rule)
	}
	s.partitions, s.by, s.together = partitions, nil, nil
	s.root.Details = append(s.root.Details, "partitions decided when it runs ("+rule+")")
	return s
}

// leaf starts a stage.
func leaf(label string, first step, columns []expr.Column) stream {
	return stream{root: &node{Step: first, Label: label}, columns: columns}
}

// reading starts a stage with a step that reads what an earlier stream left.
func reading(label string, first step, rows *input, earlier stream) stream {
	s := leaf(label, first, earlier.columns)
	s.root.Reads, s.root.earlier = []*input{rows}, []*node{earlier.root}
	return s
}

// partitionedLike gives the stream the partitions of another that has its columns.
func (s stream) partitionedLike(other stream) stream {
	s.partitions, s.adaptive, s.by = other.partitions, other.adaptive, other.by
	s.together, s.coalesced = other.together, other.coalesced
	return s
}

// absorb adds what another stream in the same stage needs and holds.
func (s stream) absorb(other stream) stream {
	s.traits |= other.traits
	s.adaptive = s.adaptive || other.adaptive
	s.coalesced = s.coalesced || other.coalesced
	s.tableBytes += other.tableBytes
	return s
}
