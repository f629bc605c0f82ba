package physical

import (
	"fmt"
	"slices"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/scalar"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/types"
)

// stream is a stage that has no sink yet, and what is known of its rows. It is a value: methods return changed copies.
type stream struct {
	root    *node
	columns []expr.Column

	partitions int
	// measured is set if the sizes of earlier stages decide the number of partitions.
	measured bool
	// by is the rule that the partitions follow, over the stream's columns, or nil if none is known.
	by *partitioner.Partitioner

	traits traits
	// stores are those that the stage reads. They are closed when it has run.
	stores []storeUse
	joins  []eventlog.JoinReport
	// tableBytes is the memory of the stage's broadcast tables.
	tableBytes int64
}

// traits limit what may be put on top of a stream within its stage.
type traits uint8

const (
	// sequential streams need each partition to be one task.
	sequential traits = 1 << iota
	// scattered streams give a partition from several pipelines, so it cannot be one task.
	scattered
	// entangled streams have rows that depend on all morsels being read, so none may be left out.
	entangled
	// compound streams are more than one pipeline of operators that keep nothing, so they cannot be flattened.
	compound
)

type storeUse struct {
	*shuffle.Store
	// once is set if the stage reads no row twice.
	once bool
}

func (s stream) types() []types.Type { return scalar.TypesOf(s.columns) }

// through returns the stream with a step on top, which gives the same columns and partitions.
func (s stream) through(label string, next step) stream {
	s.root = &node{Step: next, Inputs: []*node{s.root}, label: label}
	return s
}

// then is through for an operator that is plain data, is listed in stepTypes, and keeps nothing between batches.
func (s stream) then(label string, operator exec.Operator) stream {
	return s.through(label, applyStep{operator})
}

// giving returns the stream with other columns. It forgets a rule that reads a column that is gone.
func (s stream) giving(columns []expr.Column) stream {
	s.columns, s.by = columns, carry(s.by, list.Map(columns, expr.Column.Ref))
	return s
}

// counted sets the number of partitions, and has the top step show the rule that gave it.
func (s stream) counted(partitions int, rule string) stream {
	s.partitions, s.by = partitions, nil
	s.root.label += fmt.Sprintf("; %s (%s)", list.Count(partitions, "partition"), rule)
	return s
}

// countedBySize is counted for a number that measured sizes gave, and that a dry run therefore does not know.
func (p *planner) countedBySize(s stream, partitions int, rule string) stream {
	if s.measured = true; !p.dry {
		return s.counted(partitions, rule)
	}
	s.partitions, s.by = partitions, nil
	s.root.label += "; partitions decided when it runs (" + rule + ")"
	return s
}

// leaf starts a stage. The earlier streams are those whose stages made what it reads.
func leaf(label string, first step, columns []expr.Column, earlier ...stream) stream {
	roots := list.Map(earlier, func(s stream) *node { return s.root })
	return stream{root: &node{Step: first, label: label, earlier: roots}, columns: columns}
}

// fromSource starts a stage with a source that lives in this process.
func (p *planner) fromSource(label string, source exec.Source, columns []expr.Column, earlier ...stream) stream {
	return leaf(label, heldStep{hold(p, source)}, columns, earlier...)
}

// consuming notes that the stage reads each row of a store once. The store's memory is freed as it goes.
func (s stream) consuming(store *shuffle.Store) stream {
	s.stores = append(slices.Clip(s.stores), storeUse{store, true})
	return s
}

// readAgain notes that the stage may read the rows of its stores more than once.
func (s stream) readAgain() stream {
	s.stores = list.Map(s.stores, func(use storeUse) storeUse { return storeUse{use.Store, false} })
	return s
}

// partitionedLike gives the stream the partitions of another that has its columns.
func (s stream) partitionedLike(other stream) stream {
	s.partitions, s.measured, s.by = other.partitions, other.measured, other.by
	return s
}

// absorb adds what another stream in the same stage needs and holds.
func (s stream) absorb(other stream) stream {
	s.traits |= other.traits
	s.measured = s.measured || other.measured
	s.stores, s.joins = slices.Concat(s.stores, other.stores), slices.Concat(s.joins, other.joins)
	s.tableBytes += other.tableBytes
	return s
}
