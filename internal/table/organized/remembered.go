package organized

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// sequences is what a table remembers of the order of its changes.
type sequences struct {
	// Ordering and Kind say what the sequences count. Only those that agree in both are compared.
	Ordering string       `json:"ordering,omitempty"`
	Kind     sequenceKind `json:"kind,omitempty"`
	// Keys has an entry for each key that took a change: the key, and the columns that are named below.
	Keys ledger `json:"keys,omitzero"`
	// Columns are those that a partial change has left as they were. One that was dropped since is "".
	Columns []string `json:"columns,omitempty"`
	// Came has the positions in Columns of those that were added after a partial change.
	Came []int `json:"came,omitempty"`
	// Greatest is of all sequences, and Expired of those that were forgotten. Cleared is that of the last truncation.
	Greatest storedValue `json:"greatest,omitzero"`
	Expired  storedValue `json:"expired,omitzero"`
	Cleared  storedValue `json:"cleared,omitzero"`
	// HashedFrom is the version that last changed columns. Earlier entries' hashes are of other columns.
	HashedFrom int64 `json:"hashed_from,omitempty"`
	// Restarted is set once a source has counted anew, after which a sequence in a row of the table tells nothing.
	Restarted bool `json:"restarted,omitempty"`
}

// An entry's columns after its key, by their positions there.
const (
	entrySequence = iota
	// entryOp is I, U or D, or one of the two below.
	entryOp
	entryHash
	// entryVersion is the one that made the entry.
	entryVersion
	// entryColumns has the sequence that last set each of Columns, or null if none did. The whole is null, and an item is
	// left off, where that is the entry's own. The ledger gains this column with the first partial change.
	entryColumns
)

const (
	// opReplace is a delete and an insert of one sequence.
	opReplace = "R"
	// opVainDelete is a delete that found no row. An insert of its sequence may as well have come before it as after.
	opVainDelete = "X"
)

// A change's columns for its key's entry. They are null if there is none, and the hash also if it tells nothing.
var (
	knownSequence, knownOp  = plans.Named("known sequence"), plans.Named("known op")
	knownHash, knownColumns = plans.Named("known hash"), plans.Named("known columns")
)

// storedValue is one value as JSON.
type storedValue types.Value

func (v storedValue) MarshalJSON() ([]byte, error) { return json.Marshal(plans.Tuple{types.Value(v)}) }

func (v *storedValue) UnmarshalJSON(data []byte) error {
	var values plans.Tuple
	err := json.Unmarshal(data, &values)
	if len(values) > 0 {
		*v = storedValue(values[0])
	}
	return err
}

func (m sequences) entry(part int) expr.Expr { return plans.Column(m.Keys.Keys + part) }

func (m sequences) valueType() types.Type {
	if m.Ordering == "" {
		return types.Void
	}
	return m.Keys.Columns[m.Keys.Keys+entrySequence].Type
}

func (m sequences) literal(value storedValue) expr.Expr {
	return plans.Literal(m.valueType(), types.Value(value))
}

// covers is true for a change whose sequence, of the given type, is not beyond all that are remembered.
func (m sequences) covers(t types.Type) expr.Expr {
	return sequence.Le(m.literal(m.Greatest).Cast(t))
}

// fitted returns the memory with the types of a table's key and of a sequence, which can hold the ones that it had.
func (m sequences) fitted(s *shape, t types.Type) (sequences, error) {
	for _, value := range []*storedValue{&m.Greatest, &m.Expired, &m.Cleared} {
		converted, ok := evolve.Value(types.Value(*value), m.valueType(), t)
		if !ok {
			return m, fault.New(classOtherSequence, "a sequence that the table remembers is no value of type %s", t)
		}
		*value = storedValue(converted)
	}
	others := []types.Type{entrySequence: t, entryOp: types.String, entryHash: types.Long, entryVersion: types.Long}
	if len(m.Columns) > 0 {
		others = append(others, types.Array(t))
	}
	m.Keys = m.Keys.withColumns(s.set(s.Layout.Key).Types(), others...)
	return m, nil
}

// renamed follows new names of columns, which are given under the old ones.
func (m sequences) renamed(names map[string]string) sequences {
	ordering, columns := m.Ordering, m.Columns
	m.Columns = slices.Clone(columns)
	for from, to := range names {
		if ordering == orderingOfColumn(from) && to != "" {
			m.Ordering = orderingOfColumn(to)
		}
		if i := spelling.IndexOf(columns, from); i >= 0 {
			m.Columns[i] = to
		}
	}
	return m
}

// gaining notes the columns that a table gains, which the partial changes so far have left as they were.
func (m sequences) gaining(r reshaping) sequences {
	for at, source := range r.sources {
		if source < 0 && hasName(m.Columns, toCome.Name) {
			m.Came = append(slices.Clip(m.Came), len(m.Columns))
			m.Columns = append(slices.Clip(m.Columns), r.to.schema[at].Name)
		}
	}
	return m
}

func orderingOfColumn(name string) string { return "the column `" + strings.ToLower(name) + "`" }

// refitSequences makes a draft's memory fit the table's new shape, which has the same key.
func (t *Table) refitSequences(d *draft, s *shape) error {
	m := &d.root.Sequences
	if m.Ordering == "" {
		return nil
	}
	if !types.Struct(s.schema...).Equal(types.Struct(d.base.schema...)) {
		m.HashedFrom = d.record.Number
	}
	m.Columns = list.Map(m.Columns, func(name string) string {
		if spelling.IndexOfField(s.schema, name) < 0 && name != toCome.Name {
			return ""
		}
		return name
	})
	from, to := types.Schema(m.Keys.Columns)[:m.Keys.Keys].Types(), s.set(s.Layout.Key).Types()
	if slices.EqualFunc(from, to, types.Type.Equal) {
		return nil
	}
	entries, err := d.entriesOfLedger(m.Keys)
	if err != nil {
		return err
	}
	if *m, err = m.fitted(s, m.valueType()); err != nil {
		return err
	}
	var columns []expr.Expr
	for at, field := range m.Keys.Columns {
		columns = append(columns, plans.Column(at).Cast(field.Type))
	}
	m.Keys, err = d.refill(t, m.Keys, plans.Select(entries, columns...))
	return err
}

// hasKeyOf reports whether a table has the key of an earlier shape, perhaps in wider types.
func (s *shape) hasKeyOf(earlier *shape) bool {
	was, is := earlier.set(earlier.Layout.Key).Fields, s.set(s.Layout.Key).Fields
	return slices.EqualFunc(was, is, func(a, b types.Field) bool {
		return strings.EqualFold(a.Name, b.Name) && holdsAll(b.Type, a.Type)
	})
}

// ExpireSequences forgets the sequences that were applied longer ago than the retention. From then on a change is
// refused if nothing is remembered of its key, unless it is newer than all that were forgotten.
func (t *Table) ExpireSequences(retention time.Duration) (table.Result, error) {
	if retention < 0 {
		return table.Result{}, fault.New("INVALID_PARAMETER_VALUE", "the retention cannot be negative")
	}
	return t.change(t.current, func(base *version) (table.Result, error) {
		m, result := base.Sequences, table.Result{Version: base.Number, FilesKept: base.fileCount()}
		last, err := t.newestAt(base.Number, time.Now().Add(-retention))
		if err != nil || len(m.Keys.Runs) == 0 {
			return result, err
		}
		d := t.newDraft(base, "expire sequences")
		defer d.close()
		entries, err := d.entriesOfLedger(m.Keys)
		if err != nil {
			return result, err
		}
		entries = t.Kept(entries)
		expires := m.entry(entryVersion).Le(last)
		greatest := expr.Greatest(expr.Max(m.entry(entrySequence)), m.literal(m.Expired))
		found, err := t.Aggregate(plans.Where(entries, expires), expr.Count("*"), greatest)
		if err != nil || found[0].Low == 0 {
			return result, err
		}
		m.Expired = storedValue(found[1])
		if m.Keys, err = d.refill(t, m.Keys, plans.Where(entries, expr.Not(expires))); err != nil {
			return result, err
		}
		d.root.Sequences = m
		return d.commit(base.shape, result)
	})
}
