package merge

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/types"
)

// ColumnChanges names columns as the table has them before the change.
type ColumnChanges struct {
	// Renamed has each new name under the old one.
	Renamed map[string]string
	Dropped []string
	// Widened has the new types.
	Widened types.Schema
}

// Reshaping is a change of columns that has been checked. It has only those changes that make a difference.
type Reshaping struct {
	ColumnChanges
	// Added are the new columns, and Annotations those that they came with.
	Added       types.Schema
	Annotations annotation.Columns
	// To is From itself if nothing changes.
	From, To *Shape
	// Sources has the position that each of the new columns had, or -1 for one that is added.
	Sources []int
}

// Rewrites reports whether columns that exist change.
func (r Reshaping) Rewrites() bool { return len(r.Renamed)+len(r.Dropped)+len(r.Widened) > 0 }

// Reshape changes a draft's columns, and what the table remembers with them. It returns the version so far.
func (t Table) Reshape(d Draft, r Reshaping) (Version, error) {
	v, err := d.Reshape(r)
	if err != nil {
		return nil, err
	}
	memories, err := d.Memories()
	if err != nil {
		return nil, err
	}
	return v, memories.Sequences.Follow(d, r)
}

// Reshaped checks some changes of columns.
func (s *Shape) Reshaped(changes ColumnChanges) (r Reshaping, err error) {
	r = Reshaping{From: s}
	r.Renamed = map[string]string{}
	renamed := slices.Sorted(maps.Keys(changes.Renamed))
	for _, name := range slices.Concat(renamed, changes.Dropped, changes.Widened.Names()) {
		if spelling.IndexOfField(s.Schema, name) < 0 {
			return r, NoSuchColumn(name, s.Schema)
		}
	}
	var schema types.Schema
	for at, old := range s.Schema {
		switch {
		case !hasName(changes.Dropped, old.Name):
			field, err := r.changed(old, changes)
			if err != nil {
				return r, err
			}
			schema, r.Sources = append(schema, field), append(r.Sources, at)
		case hasName(s.KeyNames, old.Name):
			return r, CannotDrop(old.Name, "is in the table's key")
		case hasName(s.PartitionBy, old.Name):
			return r, CannotDrop(old.Name, "partitions the table")
		default:
			r.Dropped = append(r.Dropped, old.Name)
		}
	}
	r.To = s
	if r.Rewrites() {
		r.To = s.with(schema, r.NewName)
	}
	return r, CheckNames(schema)
}

// CannotDrop returns the error for a column that a table needs in some role.
func CannotDrop(name, role string) error {
	return fault.New("INVALID_TABLE_LAYOUT", "`%s` %s, so it cannot be dropped. Make the table anew without it", name,
		role)
}

// NewName returns what a column that stays is called afterwards.
func (r Reshaping) NewName(old string) string { return cmp.Or(r.Renamed[old], old) }

// with returns the shape with other columns, among which its key and its partition columns are.
func (s *Shape) with(schema types.Schema, newName func(string) string) *Shape {
	next := *s
	next.Schema = schema
	next.KeyNames, next.PartitionBy = list.Map(s.KeyNames, newName), list.Map(s.PartitionBy, newName)
	next.Generated = list.Map(s.Generated, newName)
	if s.Stored != nil {
		next.Stored = func(column string, value expr.Expr) expr.Expr {
			at := slices.IndexFunc(s.KeyNames, func(old string) bool { return newName(old) == column })
			return s.Stored(s.KeyNames[at], value)
		}
	}
	next.Key = next.Set(list.Map(s.Key.Fields.Names(), newName))
	return &next
}

// changed returns a column that stays, and notes how it changes.
func (r *Reshaping) changed(old types.Field, changes ColumnChanges) (types.Field, error) {
	field := old
	for from, to := range changes.Renamed {
		if !strings.EqualFold(from, old.Name) || to == old.Name {
			continue
		} else if to == "" || field.Name != old.Name {
			return field, fault.New("INVALID_PARAMETER_VALUE", "`%s` takes one new name, which is not empty", old.Name)
		}
		field.Name, r.Renamed[old.Name] = to, to
	}
	if at := spelling.IndexOfField(changes.Widened, old.Name); at >= 0 && !changes.Widened[at].Type.Equal(old.Type) {
		field.Type = changes.Widened[at].Type
		if !HoldsAll(field.Type, old.Type) {
			return field, fault.New("NOT_SUPPORTED_CHANGE_COLUMN",
				"`%s` is of type %s, and can take only a wider type, which %s is not", old.Name, old.Type, field.Type)
		}
		r.Widened = append(r.Widened, types.Field{Name: old.Name, Type: field.Type})
	}
	return field, nil
}

// Adding returns the reshaping with more columns.
func (r Reshaping) Adding(columns types.Schema, annotations annotation.Columns) (Reshaping, error) {
	at := len(r.To.Schema) - r.To.Trailing
	r.Added, r.Annotations = columns, annotations
	r.Sources = slices.Insert(slices.Clone(r.Sources), at, slices.Repeat([]int{-1}, len(columns))...)
	r.To = r.To.with(slices.Insert(slices.Clone(r.To.Schema), at, columns...), func(name string) string { return name })
	return r, CheckNames(r.To.Schema)
}

// integerDigits is the most that each integer type has.
var integerDigits = map[types.Kind]int{types.KindByte: 3, types.KindShort: 5, types.KindInt: 10, types.KindLong: 19}

// HoldsAll reports whether a type can hold each value of another, and keeps their order. A struct may gain fields.
func HoldsAll(to, from types.Type) bool {
	digits := integerDigits[from.Kind]
	switch {
	case from.IsNested():
		return to.Kind == from.Kind && len(to.Fields) >= len(from.Fields) &&
			slices.EqualFunc(to.Fields[:len(from.Fields)], from.Fields, func(a, b types.Field) bool {
				return strings.EqualFold(a.Name, b.Name) && HoldsAll(a.Type, b.Type)
			})
	case from.Kind == types.KindDecimal && to.Kind == types.KindDecimal:
		return to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	case from.IsIntegral() && to.Kind == types.KindDecimal:
		return to.Precision-to.Scale >= digits
	case from.IsIntegral() && to.IsIntegral():
		return integerDigits[to.Kind] >= digits
	case to.Kind == types.KindDouble:
		return from.IsFloating() || from.IsIntegral() && from.Kind != types.KindLong
	}
	return from.Equal(to) || from.Kind == types.KindDate && to.Kind == types.KindTimestampNTZ
}
