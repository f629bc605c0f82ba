// Package join pairs the rows of two inputs.
//
// Every strategy puts rows of one side, the build side, in a hash table, and looks up the rows of the other, the
// probe side. That loop is written once, in probe.go. A strategy only decides which rows are joined in which task,
// and has a file of its name:
//
//	broadcast.go            one table of the whole build side, which all workers probe
//	iterative_broadcast.go  the same, with the build side in chunks and a pass over the probe side for each
//	shuffle_hash.go         both sides are cut by the key's hash, and each pair of parts is joined alone
//	sort_merge.go           the same, but a pair of parts is sorted and merged
//	skew_split.go           a partition that is too large is cut, and its other side copied
//	salted.go               each hot key gets a partition of its own, which is then cut
//	partition_wise.go       the sides are already partitioned alike, and no row moves
//
// Under every strategy, ranges, OR and NOT IN are answered from indexes: see condition.go and range_join.go.
//
// Either side may be the build side, whatever the type of join. A join of your own can use an [Index].
//
// Names that docs/engine-operators.md and the examples do not show may change in any release.
package join

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

// Spec is a join, as plain data. Sides are named by their index in Sides.
type Spec struct {
	Sides [2]Side
	// Pairs is set if the join gives the pairs that match.
	Pairs bool
	// NullSafe says, for each key, whether null equals null.
	NullSafe []bool
	// Condition must hold of a pair too.
	Condition *expr.Expr
	// Alternatives spare the condition most pairs, if there are any. Each pair that passes it passes one of them.
	Alternatives []Alternative
	// Output are columns of the sides.
	Output []expr.Column
}

// Side is one input of a join.
type Side struct {
	Columns []expr.Column
	// Keys are positions in Columns. With none, every pair is a candidate.
	Keys []int
	Keep Keep
}

// Keep says which rows of a side the join gives with no partner, and so with nulls for the other side. A left outer
// join has Pairs, and keeps the unmatched rows of the left side.
type Keep uint8

// An outer or anti join keeps unmatched rows, and a semi join matched ones.
const (
	KeepNone Keep = iota
	KeepMatched
	KeepUnmatched
)

func other(side int) int { return 1 - side }

func (s Side) types() []types.Type { return scalar.TypesOf(s.Columns) }

// onlyExistence reports whether all that matters of a side is which keys it has, as of a semi join's right side.
func (s *Spec) onlyExistence(side int) bool {
	return !s.Pairs && s.Condition == nil && s.Sides[side].Keep == KeepNone
}

// tested returns the columns that the condition reads.
func (s *Spec) tested() []expr.Column {
	if s.Condition == nil {
		return nil
	}
	return columnsOf(*s.Condition)
}

func columnsOf(exprs ...expr.Expr) (columns []expr.Column) {
	for _, root := range exprs {
		for e := range root.Nodes() {
			if e.Kind == expr.KindColumn && scalar.IndexOf(columns, e.ID) < 0 {
				columns = append(columns, e.Column())
			}
		}
	}
	return columns
}

// locate returns the side that a column comes from, and its position there.
func (s *Spec) locate(column expr.Column) (side, position int) {
	if position = scalar.IndexOf(s.Sides[0].Columns, column.ID); position >= 0 {
		return 0, position
	}
	return 1, scalar.IndexOf(s.Sides[1].Columns, column.ID)
}

// keyReader hashes the keys of one side, for one worker.
type keyReader struct {
	positions []int
	nullSafe  []bool
	hasher    kernel.Hasher
	// exact is set if equal hashes mean equal keys, so that keys are neither kept nor compared.
	exact bool

	keys        []*vector.Vector
	unmatchable []bool
}

func (s *Spec) keyReader(job *exec.Job, side int) *keyReader {
	k := &keyReader{positions: s.Sides[side].Keys, nullSafe: s.NullSafe, keys: make([]*vector.Vector, len(s.NullSafe)),
		hasher: kernel.Hasher{Collide: job.Settings.CollideHashes}}
	k.exact = k.hasher.IsExact(list.Pick(s.Sides[side].types(), k.positions)) && !slices.Contains(s.NullSafe, true)
	return k
}

// read returns the hash of each row, and marks the rows that a null keeps from matching. The marks may be nil.
// It leaves the flat keys in k.keys.
func (k *keyReader) read(batch *vector.Batch) (hashes []uint64, unmatchable []bool) {
	for i, position := range k.positions {
		k.keys[i] = batch.Columns[position].Flat()
		switch nulls := k.keys[i].Nulls; {
		case nulls == nil || k.nullSafe[i]:
		case unmatchable == nil:
			unmatchable = nulls[:batch.Len]
		default:
			k.unmatchable = append(k.unmatchable[:0], unmatchable...)
			unmatchable = k.unmatchable
			vector.Or(unmatchable, nulls)
		}
	}
	return k.hasher.Hash(k.keys, batch.Len), unmatchable
}
