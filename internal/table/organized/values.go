package organized

import (
	"cmp"
	"encoding/json"
	"errors"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

// tuple is the values of some columns. Those that are compared are not nested.
type tuple []types.Value

func tupleAt(columns []*vector.Vector, row int) tuple {
	return list.Map(columns, func(v *vector.Vector) types.Value { return v.Value(row) })
}

// compareValues orders two values of a type as the engine does, with null least.
func compareValues(t types.Type, a, b types.Value) int {
	switch {
	case !a.Valid || !b.Valid:
		return vector.Bit(a.Valid) - vector.Bit(b.Valid)
	case t.IsFloating():
		return kernel.CompareFloats(a.Float(), b.Float())
	}
	return cmp.Or(cmp.Compare(a.High, b.High), cmp.Compare(uint64(a.Low), uint64(b.Low)), strings.Compare(a.Text, b.Text))
}

// columnSet is some of a table's columns, which tuples have values for.
type columnSet struct {
	// at gives the position of each in the table's schema.
	at     []int
	fields types.Schema
}

func (c columnSet) types() []types.Type { return c.fields.Types() }

// compare orders tuples by as many leading values as both and the set have.
func (c columnSet) compare(a, b tuple) int {
	for i := range min(len(a), len(b), len(c.fields)) {
		if order := compareValues(c.fields[i].Type, a[i], b[i]); order != 0 {
			return order
		}
	}
	return 0
}

// sorted sorts tuples, and leaves out those that repeat.
func (c columnSet) sorted(tuples []tuple) []tuple {
	slices.SortFunc(tuples, c.compare)
	return slices.CompactFunc(tuples, func(a, b tuple) bool { return c.compare(a, b) == 0 })
}

// widen stretches the range from low to high, which are nil while it is empty, over another.
func (c columnSet) widen(low, high *tuple, otherLow, otherHigh tuple) {
	if *low == nil || c.compare(otherLow, *low) < 0 {
		*low = otherLow
	}
	if *high == nil || c.compare(otherHigh, *high) > 0 {
		*high = otherHigh
	}
}

// of returns the set's columns of a batch that has the table's, as flat vectors.
func (c columnSet) of(batch *vector.Batch) []*vector.Vector {
	return list.Map(c.at, func(at int) *vector.Vector { return batch.Columns[at].Flat() })
}

// spell writes a tuple for people, such as "id=7, day=2024-05-01".
func (c columnSet) spell(values tuple) string {
	parts := make([]string, len(values))
	for i, value := range values {
		parts[i] = c.fields[i].Name + "=" + spellValue(c.fields[i].Type, value)
	}
	return strings.Join(parts, ", ")
}

func spellValue(t types.Type, value types.Value) string { return textconv.Value(t, value, time.UTC) }

func (t tuple) equal(other tuple) bool { return slices.EqualFunc(t, other, types.Value.Equal) }

// rawBytes is text that is not UTF-8.
type rawBytes struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON writes each value as it is held, so that none needs its type: as null, as text, as a 128-bit integer,
// or as a list of such.
func (t tuple) MarshalJSON() ([]byte, error) {
	return json.Marshal(list.Map(t, func(value types.Value) any {
		switch {
		case !value.Valid:
			return nil
		case len(value.Items) > 0:
			return tuple(value.Items)
		case !utf8.ValidString(value.Text):
			return rawBytes{[]byte(value.Text)}
		case value.Text != "":
			return value.Text
		case value.High == value.Low>>63:
			return value.Low
		}
		wide := new(big.Int).Lsh(big.NewInt(value.High), 64)
		return wide.Add(wide, new(big.Int).SetUint64(uint64(value.Low)))
	}))
}

func (t *tuple) UnmarshalJSON(data []byte) (err error) {
	var items []json.RawMessage
	if err := json.Unmarshal(data, &items); err != nil {
		return err
	}
	*t, err = list.TryMap(items, parseValue)
	return err
}

func parseValue(item json.RawMessage) (types.Value, error) {
	switch item[0] {
	case 'n':
		return types.Value{}, nil
	case '"':
		var text string
		err := json.Unmarshal(item, &text)
		return types.TextValue(text), err
	case '[':
		var items tuple
		err := json.Unmarshal(item, &items)
		return types.NestedValue(items...), err
	case '{':
		var raw rawBytes
		err := json.Unmarshal(item, &raw)
		return types.TextValue(string(raw.Base64)), err
	}
	if n, err := strconv.ParseInt(string(item), 10, 64); err == nil {
		return types.IntValue(n), nil
	}
	wide, ok := new(big.Int).SetString(string(item), 10)
	if !ok {
		return types.Value{}, errors.New("a value is no integer")
	}
	high, low := wide.DivMod(wide, new(big.Int).Lsh(big.NewInt(1), 64), new(big.Int))
	return types.Value{Valid: true, High: high.Int64(), Low: int64(low.Uint64())}, nil
}
