package merge

import (
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/table"
)

// Expire forgets the sequences that were applied longer ago than the retention. From then on a change is refused if
// nothing is remembered of its key, unless it is newer than all that were forgotten. NewestAt returns the version that
// was the last at a time.
func (t Table) Expire(retention time.Duration, newestAt func(time.Time) (int64, error)) (table.Result, error) {
	if retention < 0 {
		return table.Result{}, fault.New("INVALID_PARAMETER_VALUE", "the retention cannot be negative")
	}
	return t.Change(func(base Version) (table.Result, error) {
		d, result := base.Begin("expire sequences"), base.Unchanged()
		defer d.Close()
		memories, err := d.Memories()
		if err != nil || len(memories.Sequences.Keys.Runs) == 0 {
			return result, err
		}
		last, err := newestAt(time.Now().Add(-retention))
		if err != nil {
			return result, err
		}
		if expired, err := t.expire(d, &memories.Sequences, last); err != nil || !expired {
			return result, err
		}
		return d.Commit(result)
	})
}

// expire drops the entries of the versions up to the last, and reports whether there were any.
func (t Table) expire(d Draft, m *Sequences, last int64) (bool, error) {
	entries, err := d.Entries(m.Keys)
	if err != nil {
		return false, err
	}
	entries = t.Kept(entries)
	expires := m.entry(entryVersion).Le(last)
	greatest := expr.Greatest(expr.Max(m.entry(entrySequence)), m.literal(m.Expired))
	found, err := t.Aggregate(plans.Where(entries, expires), expr.Count("*"), greatest)
	if err != nil || found[0].Low == 0 {
		return false, err
	}
	m.Expired = storedValue(found[1])
	m.Keys, err = d.Refill(m.Keys, plans.Where(entries, expr.Not(expires)))
	return true, err
}
