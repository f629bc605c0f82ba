package merge

import (
	"encoding/json"
	"slices"

	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Memories are what a table knows of its feeds, and its data files do not tell.
type Memories struct {
	Sequences Sequences `json:"sequences,omitzero"`
	// Taken lists the files of feeds that were merged as new ones.
	Taken Ledger `json:"taken,omitzero"`
	// Offsets say how far each stream has been merged, in its connector's words. Versions share the map.
	Offsets map[string]string `json:"offsets,omitempty"`
}

// Ledgers returns all that the memories name.
func (m Memories) Ledgers() []Ledger { return []Ledger{m.Sequences.Keys, m.Taken} }

// Ledger is entries that a table keeps for itself, one for each of some keys.
type Ledger struct {
	// Columns are named as in plans, and start with the Keys. Older runs may lack the last, or have narrower types.
	Columns plans.StoredSchema `json:"columns"`
	Keys    int                `json:"keys"`
	// Runs say where the entries are, in the words of the [Ledgers] that wrote them. An empty ledger has none.
	Runs []json.RawMessage `json:"runs"`
}

// WithColumns returns the ledger with columns of other types, which must be able to hold those that it had.
func (l Ledger) WithColumns(keys []types.Type, others ...types.Type) Ledger {
	l.Keys, l.Columns = len(keys), nil
	for at, t := range slices.Concat(keys, others) {
		l.Columns = append(l.Columns, types.Field{Name: plans.ColumnName(at), Type: t})
	}
	return l
}

// Ledgers reads and writes the entries of ledgers. What it writes lasts only if its draft is committed.
type Ledgers interface {
	Entries(l Ledger) (plan.Node, error)
	// LookUp returns the entries of some keys, and perhaps others. It returns nil if it is sure that there are none.
	LookUp(l Ledger, keys plan.Node) (plan.Node, error)
	// Enter returns the ledger with so many more entries, whose keys are distinct.
	Enter(l Ledger, entries plan.Node, count int64) (Ledger, error)
	// Refill returns the ledger with other entries.
	Refill(l Ledger, entries plan.Node) (Ledger, error)
}
