package plans

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

// Gatherer passes on ranges of rows in order. It joins short ones first, since an encoder is quick only with long ones.
type Gatherer struct {
	next func(*vector.Batch) error
	few  *vector.BatchBuilder
	view *vector.Batch
}

// longRun is the fewest rows that are passed on without being gathered first.
const longRun = 64

// NewGatherer returns a gatherer of the leading columns of batches, which have the types.
func NewGatherer(scope *memory.Scope, columns []types.Type, next func(*vector.Batch) error) *Gatherer {
	return &Gatherer{next: next, few: vector.NewBatchBuilder(scope, columns), view: vector.NewBatch(columns)}
}

// Pass takes some rows of a batch.
func (g *Gatherer) Pass(batch *vector.Batch, from, to int) error {
	if from == to {
		return nil
	}
	g.view.Slice(batch, from, to)
	if to-from < longRun {
		if err := g.few.Append(g.view); err != nil || g.few.Len() < vector.BatchRows-longRun {
			return err
		}
		return g.Flush()
	}
	if err := g.Flush(); err != nil {
		return err
	}
	return g.next(g.view)
}

// Flush passes on the rows that wait.
func (g *Gatherer) Flush() error {
	if g.few.Len() == 0 {
		return nil
	}
	defer g.few.Reset()
	return g.next(g.few.Batch())
}
