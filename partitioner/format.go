package partitioner

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"math/big"
	"strconv"
	"unicode/utf8"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// The saved form of bounds is JSON, which docs/partitions.md describes.
const (
	formatName    = "keel-bounds"
	formatVersion = 1
)

type savedHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type savedBounds struct {
	savedHeader
	GroupBy []savedColumn `json:"group_by,omitempty"`
	OrderBy []savedColumn `json:"order_by"`
	Groups  []savedGroup  `json:"groups"`
	Rest    bool          `json:"rest,omitempty"`
}

// savedColumn is also a field of a nested type, which has no direction.
type savedColumn struct {
	Name       string        `json:"name"`
	Kind       string        `json:"kind"`
	Precision  int           `json:"precision,omitempty"`
	Scale      int           `json:"scale,omitempty"`
	Fields     []savedColumn `json:"fields,omitempty"`
	Descending bool          `json:"descending,omitempty"`
	NullsFirst bool          `json:"nulls_first,omitempty"`
}

type savedGroup struct {
	Values []any   `json:"values,omitempty"`
	Cuts   [][]any `json:"cuts,omitempty"`
}

// MarshalJSON saves the bounds, in a format that every later release reads.
func (b Bounds) MarshalJSON() ([]byte, error) {
	if err := b.Validate(); err != nil {
		return nil, err
	}
	groupFields, orderFields := fieldsOf(b.GroupBy), fieldsOf(b.OrderBy)
	return json.Marshal(savedBounds{
		savedHeader: savedHeader{formatName, formatVersion},
		GroupBy:     list.Map(b.GroupBy, saveColumn),
		OrderBy:     list.Map(b.OrderBy, saveColumn),
		Rest:        b.Rest,
		Groups: list.Map(b.Groups, func(group Group) savedGroup {
			return savedGroup{
				Values: saveValues(groupFields, group.Values),
				Cuts:   list.Map(group.Cuts, func(cut []types.Value) []any { return saveValues(orderFields, cut) }),
			}
		}),
	})
}

// UnmarshalJSON loads saved bounds, and refuses any that are not valid.
func (b *Bounds) UnmarshalJSON(data []byte) (err error) {
	var saved savedBounds
	if err := json.Unmarshal(data, &saved.savedHeader); err != nil || saved.Format != formatName {
		return invalidBounds("these are not saved bounds: they lack \"format\": %q", formatName)
	}
	if saved.Version != formatVersion {
		return invalidBounds("the bounds were saved in version %d of their format, and this release reads version %d",
			saved.Version, formatVersion)
	}
	if err := json.Unmarshal(data, &saved); err != nil {
		return invalidBounds("the saved bounds are damaged: %w", err)
	}
	loaded := Bounds{
		GroupBy: list.Map(saved.GroupBy, loadColumn),
		OrderBy: list.Map(saved.OrderBy, loadColumn),
		Rest:    saved.Rest,
	}
	for _, column := range loaded.Columns() {
		if !isOrderable(column.Type) {
			return invalidBounds("the saved bounds' column %s has no valid type", column.Name)
		}
	}
	groupFields, orderFields := fieldsOf(loaded.GroupBy), fieldsOf(loaded.OrderBy)
	loaded.Groups, err = list.TryMap(saved.Groups, func(group savedGroup) (Group, error) {
		values, valuesErr := loadKey(groupFields, group.Values)
		cuts, cutsErr := list.TryMap(group.Cuts, func(cut []any) ([]types.Value, error) { return loadKey(orderFields, cut) })
		return Group{Values: values, Cuts: cuts}, errors.Join(valuesErr, cutsErr)
	})
	if err == nil {
		err = loaded.Validate()
	}
	if err == nil {
		*b = loaded
	}
	return err
}

func fieldsOf(columns []Column) []types.Field {
	return list.Map(columns, func(c Column) types.Field { return types.Field{Name: c.Name, Type: c.Type} })
}

func saveColumn(c Column) savedColumn {
	saveField := func(f types.Field) savedColumn { return saveColumn(Column{Name: f.Name, Type: f.Type}) }
	return savedColumn{
		Name: c.Name, Kind: c.Type.Kind.String(), Precision: c.Type.Precision, Scale: c.Type.Scale,
		Fields:     list.Map(c.Type.Fields, saveField),
		Descending: c.Descending, NullsFirst: c.NullsFirst,
	}
}

// loadColumn gives an unknown kind a number beyond all known ones.
func loadColumn(c savedColumn) Column {
	t := types.Type{Precision: c.Precision, Scale: c.Scale}
	t.Kind, _ = types.KindNamed(c.Kind)
	if len(c.Fields) > 0 {
		t.Fields = fieldsOf(list.Map(c.Fields, loadColumn))
	}
	return Column{Name: c.Name, Type: t, Descending: c.Descending, NullsFirst: c.NullsFirst}
}

// saveValues spells numbers as strings, since many readers of JSON would round them.
func saveValues(fields []types.Field, values []types.Value) []any {
	saved := make([]any, len(values))
	for i, value := range values {
		switch t := fields[i%len(fields)].Type; {
		case !value.Valid:
		case t.IsNested():
			saved[i] = saveValues(t.Fields, value.Items)
		case t.Kind == types.KindBoolean:
			saved[i] = value.Bool()
		case t.IsFloating():
			saved[i] = strconv.FormatFloat(value.Float(), 'g', -1, 64)
		case t.Kind == types.KindString && utf8.ValidString(value.Text):
			saved[i] = value.Text
		case vector.LayoutOf(t) == vector.String:
			saved[i] = map[string]any{"hex": hex.EncodeToString([]byte(value.Text))}
		default:
			n := new(big.Int).Lsh(big.NewInt(value.High), 64)
			saved[i] = n.Add(n, new(big.Int).SetUint64(uint64(value.Low))).String()
		}
	}
	return saved
}

func loadKey(fields []types.Field, saved []any) ([]types.Value, error) {
	key, ok := loadValue(types.Struct(fields...), saved)
	if !ok {
		text, _ := json.Marshal(saved) // it came from JSON
		return nil, invalidBounds("the saved bounds hold %s where they need (%s)", text, types.Schema(fields))
	}
	return key.Items, nil
}

func loadValue(t types.Type, saved any) (value types.Value, ok bool) {
	isText := vector.LayoutOf(t) == vector.String
	switch saved := saved.(type) {
	case nil:
		return types.Value{}, true
	case bool:
		return types.BoolValue(saved), t.Kind == types.KindBoolean
	case map[string]any:
		digits, ok := saved["hex"].(string)
		text, err := hex.DecodeString(digits)
		return types.TextValue(string(text)), ok && err == nil && isText
	case []any:
		value = types.NestedValue()
		ok = t.Kind == types.KindArray || t.Kind == types.KindStruct && len(saved) == len(t.Fields)
		for i := 0; ok && i < len(saved); i++ {
			value.Items = append(value.Items, types.Value{})
			value.Items[i], ok = loadValue(t.Fields[i%len(t.Fields)].Type, saved[i])
		}
		return value, ok
	case string:
		if isText {
			return types.TextValue(saved), true
		}
		return loadNumber(t, saved)
	}
	return value, false
}

func loadNumber(t types.Type, text string) (types.Value, bool) {
	if t.IsFloating() {
		f, err := strconv.ParseFloat(text, 64)
		return types.FloatValue(f), err == nil
	}
	if len(text) > 1+types.MaxPrecision || t.IsNested() {
		return types.Value{}, false
	}
	n, ok := new(big.Int).SetString(text, 10)
	if !ok || n.BitLen() > 127 {
		return types.Value{}, false
	}
	high := new(big.Int).Rsh(n, 64)
	low := n.Sub(n, new(big.Int).Lsh(high, 64))
	return types.Value{Valid: true, Low: int64(low.Uint64()), High: high.Int64()}, true
}
