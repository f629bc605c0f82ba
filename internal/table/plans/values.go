package plans

import (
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
	"github.com/keel/keel/internal/io/skip"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

// Tuple is the values of some columns. Those that are compared are not nested.
type Tuple []types.Value

// TupleAt returns one row of some columns.
func TupleAt(columns []*vector.Vector, row int) Tuple {
	return list.Map(columns, func(v *vector.Vector) types.Value { return v.Value(row) })
}

// CompareValues orders two values of a type as the engine does, with null least.
func CompareValues(t types.Type, a, b types.Value) int {
	if !a.Valid || !b.Valid {
		return vector.Bit(a.Valid) - vector.Bit(b.Valid)
	}
	return skip.Compare(t, a, b)
}

// ColumnSet is some of a table's columns, which tuples have values for.
type ColumnSet struct {
	// At gives the position of each in the table's schema.
	At     []int
	Fields types.Schema
}

// Types returns those of the columns.
func (c ColumnSet) Types() []types.Type { return c.Fields.Types() }

// Compare orders tuples by as many leading values as both and the set have.
func (c ColumnSet) Compare(a, b Tuple) int {
	for i := range min(len(a), len(b), len(c.Fields)) {
		if order := CompareValues(c.Fields[i].Type, a[i], b[i]); order != 0 {
			return order
		}
	}
	return 0
}

// Sorted sorts tuples, and leaves out those that repeat.
func (c ColumnSet) Sorted(tuples []Tuple) []Tuple {
	slices.SortFunc(tuples, c.Compare)
	return slices.CompactFunc(tuples, func(a, b Tuple) bool { return c.Compare(a, b) == 0 })
}

// Widen stretches the range from low to high, which are nil while it is empty, over another.
func (c ColumnSet) Widen(low, high *Tuple, otherLow, otherHigh Tuple) {
	if *low == nil || c.Compare(otherLow, *low) < 0 {
		*low = otherLow
	}
	if *high == nil || c.Compare(otherHigh, *high) > 0 {
		*high = otherHigh
	}
}

// Of returns the set's columns of a batch that has the table's, as flat vectors.
func (c ColumnSet) Of(batch *vector.Batch) []*vector.Vector {
	return list.Map(c.At, func(at int) *vector.Vector { return batch.Columns[at].Flat() })
}

// Spell writes a tuple for people, such as "id=7, day=2024-05-01".
func (c ColumnSet) Spell(values Tuple) string {
	parts := make([]string, len(values))
	for i, value := range values {
		parts[i] = c.Fields[i].Name + "=" + SpellValue(c.Fields[i].Type, value)
	}
	return strings.Join(parts, ", ")
}

// SpellValue writes a value for people.
func SpellValue(t types.Type, value types.Value) string { return textconv.Value(t, value, time.UTC) }

// Equal reports whether two tuples hold the same values.
func (t Tuple) Equal(other Tuple) bool { return slices.EqualFunc(t, other, types.Value.Equal) }

// rawBytes is text that is not UTF-8.
type rawBytes struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON writes each value as it is held, so that none needs its type: as null, as text, as a 128-bit integer,
// or as a list of such.
func (t Tuple) MarshalJSON() ([]byte, error) {
	return json.Marshal(list.Map(t, func(value types.Value) any {
		switch {
		case !value.Valid:
			return nil
		case len(value.Items) > 0:
			return Tuple(value.Items)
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

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Tuple) UnmarshalJSON(data []byte) (err error) {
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
		var items Tuple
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

// Extremes returns the least and the greatest values among the rows of a batch.
func (c ColumnSet) Extremes(batch *vector.Batch) (least, greatest Tuple) {
	columns, low, high := c.Of(batch), 0, 0
	orders := slices.Repeat([]sortkey.Order{{NullsFirst: true}}, len(columns))
	for row := range batch.Len {
		if sortkey.Compare(orders, columns, row, columns, low) < 0 {
			low = row
		} else if sortkey.Compare(orders, columns, row, columns, high) > 0 {
			high = row
		}
	}
	return TupleAt(columns, low), TupleAt(columns, high)
}
