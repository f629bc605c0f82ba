package merge

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/types"
)

// Sequences is what a table remembers of the order of its changes.
type Sequences struct {
	// Ordering and Kind say what the sequences count. Only those that agree in both are compared.
	Ordering string       `json:"ordering,omitempty"`
	Kind     sequenceKind `json:"kind,omitempty"`
	// Keys has an entry for each key that took a change: the key, and the columns that are named below.
	Keys Ledger `json:"keys,omitzero"`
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

func (m Sequences) entry(part int) expr.Expr { return plans.Column(m.Keys.Keys + part) }

func (m Sequences) valueType() types.Type {
	if m.Ordering == "" {
		return types.Void
	}
	return m.Keys.Columns[m.Keys.Keys+entrySequence].Type
}

func (m Sequences) literal(value storedValue) expr.Expr {
	return plans.Literal(m.valueType(), types.Value(value))
}

// covers is true for a change whose sequence, of the given type, is not beyond all that are remembered.
func (m Sequences) covers(t types.Type) expr.Expr {
	return sequence.Le(m.literal(m.Greatest).Cast(t))
}

// fitted returns the memory with the types of a table's key and of a sequence, which can hold the ones that it had.
func (m Sequences) fitted(s *Shape, t types.Type) (Sequences, error) {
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
	m.Keys = m.Keys.WithColumns(s.declaredKey().Types(), others...)
	return m, nil
}

// renamed follows new names of columns, which are given under the old ones.
func (m Sequences) renamed(names map[string]string) Sequences {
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
func (m Sequences) gaining(r Reshaping) Sequences {
	for at, source := range r.Sources {
		if source < 0 && hasName(m.Columns, toCome.Name) {
			m.Came = append(slices.Clip(m.Came), len(m.Columns))
			m.Columns = append(slices.Clip(m.Columns), r.To.Schema[at].Name)
		}
	}
	return m
}

func orderingOfColumn(name string) string { return "the column `" + strings.ToLower(name) + "`" }

// Follow makes the sequences fit a table whose columns change in a draft.
func (m *Sequences) Follow(d Draft, r Reshaping) error {
	gone := map[string]string{}
	maps.Copy(gone, r.Renamed)
	for _, name := range r.Dropped {
		gone[name] = ""
	}
	*m = m.renamed(gone).gaining(r)
	if !r.Rewrites() {
		return nil
	}
	return m.Refit(d, r.From, r.To)
}

// Refit makes the sequences fit a table's new shape, which has the same key.
func (m *Sequences) Refit(d Draft, old, s *Shape) error {
	if m.Ordering == "" {
		return nil
	}
	if !types.Struct(s.Schema...).Equal(types.Struct(old.Schema...)) {
		m.HashedFrom = d.Number()
	}
	m.Columns = list.Map(m.Columns, func(name string) string {
		if spelling.IndexOfField(s.Schema, name) < 0 && name != toCome.Name {
			return ""
		}
		return name
	})
	from, to := types.Schema(m.Keys.Columns)[:m.Keys.Keys].Types(), s.declaredKey().Types()
	if len(to) == 0 || slices.EqualFunc(from, to, types.Type.Equal) {
		return nil
	}
	entries, err := d.Entries(m.Keys)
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
	m.Keys, err = d.Refill(m.Keys, plans.Select(entries, columns...))
	return err
}

// HasKeyOf reports whether a table has the key of an earlier shape, perhaps in wider types.
func (s *Shape) HasKeyOf(earlier *Shape) bool {
	was, is := earlier.declaredKey().Fields, s.declaredKey().Fields
	return slices.EqualFunc(was, is, func(a, b types.Field) bool {
		return strings.EqualFold(a.Name, b.Name) && HoldsAll(b.Type, a.Type)
	})
}
