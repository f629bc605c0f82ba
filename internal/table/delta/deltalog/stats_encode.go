package deltalog

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// LeafStats is what a writer knows of a column that is not nested, or of such a field of a struct, in one file.
type LeafStats struct {
	// Path has the physical names.
	Path []string
	// Min and Max are of the table's type for the leaf, and bound its values. Either is null if it is not known.
	Min, Max types.Value
	// Nulls counts also the rows in which a struct above is null. It is negative if it is not known.
	Nulls int64
	// NoNaN says that a float or a double has no NaN. Without that it gets no bounds: to Spark, NaN is above them all.
	NoNaN bool
}

// indexed returns the columns that have statistics, under their physical names, as a struct.
func (d *Definition) indexed() types.Type {
	const usualCount = 32
	left := d.number(indexedColumnsKey, usualCount)
	listed, isListed := d.Metadata.Configuration[statsColumnsKey]
	paths := parsePaths(listed)
	var choose func(columns []Column, above []string) types.Type
	choose = func(columns []Column, above []string) types.Type {
		var chosen []types.Field
		for at, c := range columns {
			path := append(slices.Clip(above), c.Name)
			switch {
			case above == nil && slices.Contains(d.Schema.Partitions, at):
			case c.Type.Kind == types.KindStruct:
				if t := choose(c.Children, path); len(t.Fields) > 0 {
					chosen = append(chosen, field(c.Physical, t))
				}
			case isListed && slices.ContainsFunc(paths, func(start []string) bool { return startsWith(path, start) }),
				!isListed && left != 0:
				chosen, left = append(chosen, field(c.Physical, c.Type)), left-1
			}
		}
		return types.Struct(chosen...)
	}
	return choose(d.Schema.Columns, nil)
}

// mapLeaves returns a struct with other types for its leaves. It leaves out those for which convert gives void.
func mapLeaves(t types.Type, convert func(types.Type) types.Type) types.Type {
	if t.Kind != types.KindStruct {
		return convert(t)
	}
	fields := list.Map(t.Fields, func(f types.Field) types.Field { return field(f.Name, mapLeaves(f.Type, convert)) })
	if fields = list.Filter(fields, func(f types.Field) bool { return f.Type.Kind != types.KindVoid }); fields == nil {
		return types.Void
	}
	return types.Struct(fields...)
}

// statsType is the type of the statistics of a file. A member that would be empty is void.
func (d *Definition) statsType() types.Type {
	indexed := d.indexed()
	bounds := mapLeaves(indexed, func(t types.Type) types.Type {
		if t.IsNumeric() || t.IsDatetime() || t.Kind == types.KindString || t.Kind == types.KindBoolean {
			return t
		}
		return types.Void
	})
	counts := mapLeaves(indexed, func(types.Type) types.Type { return types.Long })
	return types.Struct(field(rowsMember, types.Long), field(minMember, bounds), field(maxMember, bounds),
		field(nullsMember, counts))
}

// EncodeStats returns [File.Stats] for a file that has no deletion vector. It takes of the leaves those that the
// table's properties ask for.
func (d *Definition) EncodeStats(rows int64, leaves []LeafStats) string {
	byPath := make(map[string]LeafStats, len(leaves))
	for _, leaf := range leaves {
		byPath[strings.Join(leaf.Path, "\x00")+"\x00"] = leaf
	}
	var gather func(t types.Type, path string, of func(LeafStats, types.Type) types.Value) types.Value
	gather = func(t types.Type, path string, of func(LeafStats, types.Type) types.Value) types.Value {
		if leaf, ok := byPath[path]; ok && t.Kind != types.KindStruct {
			return of(leaf, t)
		} else if t.Kind != types.KindStruct {
			return types.Value{}
		}
		return types.NestedValue(list.Map(t.Fields, func(f types.Field) types.Value {
			return gather(f.Type, path+f.Name+"\x00", of)
		})...)
	}
	t := d.statsType()
	isBounded := true
	bounds := func(side int) types.Value {
		return gather(t.Fields[1].Type, "", func(leaf LeafStats, t types.Type) types.Value {
			bound := leaf.bounds(t)[side]
			isBounded = isBounded && (bound.Valid || leaf.Nulls == rows)
			return bound
		})
	}
	low, high := bounds(0), bounds(1)
	if !isBounded {
		// Older releases of delta-rs take a column without bounds, beside one that has them, for one without values.
		low, high = types.Value{}, types.Value{}
	}
	nulls := gather(t.Fields[3].Type, "", func(leaf LeafStats, _ types.Type) types.Value {
		return types.Value{Valid: leaf.Nulls >= 0, Low: leaf.Nulls}
	})
	return string(appendJSON(nil, t, types.NestedValue(types.IntValue(rows), low, high, nulls)))
}

// bounds returns a minimum and a maximum that hold for a reader that takes them as exact, or neither.
func (s LeafStats) bounds(t types.Type) (both [2]types.Value) {
	low, high := s.Min, s.Max
	if !isSpelled(t, low) || !isSpelled(t, high) || t.IsFloating() && !s.NoNaN {
		return both
	}
	switch t.Kind {
	case types.KindString:
		low, high = types.TextValue(textPrefix(low.Text)), raisedPrefix(high.Text)
	case types.KindTimestamp, types.KindTimestampNTZ:
		const milli = 1000
		low = types.IntValue(calendar.FloorDiv(low.Low, milli) * milli)
		high = types.IntValue(calendar.FloorDiv(high.Low+milli-1, milli) * milli)
	}
	if !isSpelled(t, high) {
		return both
	}
	return [2]types.Value{low, high}
}

// textPrefix returns as much of a string as statistics hold, which is only UTF-8.
func textPrefix(text string) string {
	const mostCharacters = 32
	count := 0
	for at, r := range text {
		if r == utf8.RuneError || count == mostCharacters {
			return text[:at]
		}
		count++
	}
	return text
}

// raisedPrefix returns a short string that is no less than text, or null.
func raisedPrefix(text string) types.Value {
	prefix := textPrefix(text)
	if prefix == text {
		return types.TextValue(text)
	}
	for prefix != "" {
		last, size := utf8.DecodeLastRuneInString(prefix)
		prefix = prefix[:len(prefix)-size]
		if utf8.ValidRune(last+1) && last+1 != utf8.RuneError {
			return types.TextValue(prefix + string(last+1))
		}
	}
	return types.Value{}
}
