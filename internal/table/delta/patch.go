package delta

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/types"
)

// patching is the task that writes a file anew for each partition of its input. That is the table's columns, the number
// of a row to remove, and whether the columns take its place. The numbers rise.
//
// A row that stays in its partition keeps its place, so files keep the order and the ranges that their writer gave
// them.
type patching struct {
	To  destination
	Old []oldFile
}

func (patching) String() string     { return "Rewrite the table's changed files" }
func (patching) Gives() types.Field { return plans.OutcomeField }

func (p patching) Start(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	c, err := p.To.openCarrier(w, next)
	return patcher{c, p.Old}, err
}

type patcher struct {
	*carrier
	old []oldFile
}

func (p patcher) Push(batch *vector.Batch) error {
	if p.reader == nil {
		if err := p.openOld(p.old[p.worker.Partition]); err != nil {
			return p.explain(err)
		}
	}
	width := len(p.definition.Schema.Columns)
	rows, replaces := vector.Values[int64](batch.Columns[width].Flat()), vector.Values[bool](batch.Columns[width+1].Flat())
	stored := p.storedOf(batch)
	for from, to := 0, 1; from < batch.Len; from, to = to, to+1 {
		for to < batch.Len && rows[to] == rows[to-1]+1 && replaces[to] == replaces[from] {
			to++
		}
		if rows[from] < p.row || rows[to-1] >= p.rows() {
			return fault.Internal("row %d of %s is changed twice, or does not exist", rows[from], p.name)
		}
		err := p.carryUpTo(rows[from])
		if err == nil && replaces[from] {
			err = p.runs.Pass(stored, from, to)
		}
		if err != nil {
			return p.explain(err)
		}
		p.row = rows[to-1] + 1
	}
	return nil
}

func (p patcher) Flush() error {
	if p.reader == nil || !p.worker.LastOfPartition {
		return nil
	}
	if err := p.finishOld(); err != nil {
		return p.explain(err)
	}
	return p.endFile()
}
