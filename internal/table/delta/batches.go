package delta

import (
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// replay returns the version that applied a batch. If there is none it returns -1, and the draft takes the batch.
func (d *draft) replay(batch merge.Batch) (int64, error) {
	m := d.memory
	m.Batches = m.Batches.WithColumns([]types.Type{types.String}, types.Long, types.Long, types.Long)
	id := plans.Constants(types.Schema(m.Batches.Columns[:1]), []plans.Tuple{{types.TextValue(batch.ID)}})
	var found []plans.Tuple
	entries, err := m.annex.LookUp(m.Batches, id)
	if err == nil && entries != nil {
		found, err = d.Collect(plans.Join(entries, id, plan.SemiJoin, plans.Column(0)))
	}
	if err != nil || len(found) == 0 {
		m.batch = &batch
		return -1, err
	}
	version := found[0][3].Low
	if plans.TallyOf(found[0][:3]) != batch.Content {
		return version, batch.Reused(version, d.Location())
	}
	return version, nil
}

// enterBatch notes the batch that the draft has taken, if any.
func (m *feedMemory) enterBatch(version int64) (err error) {
	if m.batch == nil {
		return nil
	}
	content := m.batch.Content
	entry := append(plans.Tuple{types.TextValue(m.batch.ID)},
		list.Map([]int64{content.Rows, int64(content.Checksum), version}, types.IntValue)...)
	m.Batches, err = m.annex.Enter(m.Batches, plans.Constants(types.Schema(m.Batches.Columns), []plans.Tuple{entry}), 1)
	return err
}
