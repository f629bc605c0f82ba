package deltalog

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/types"
)

// The members of a file's statistics.
const (
	rowsMember  = "numRecords"
	minMember   = "minValues"
	maxMember   = "maxValues"
	nullsMember = "nullCount"
	tightMember = "tightBounds"
)

// Stats reads the statistics of one file after another. Those that cannot be read tell nothing.
type Stats struct {
	parser jsontext.Parser
	root   jsontext.Value
}

// Parse starts on a file.
func (s *Stats) Parse(file *File) {
	var ok bool
	s.parser.NonFinite = true
	if s.root, ok = s.parser.Parse(file.Stats); !ok {
		s.root = nil
	}
}

func (s *Stats) rows() (int64, bool) {
	rows := valueOf(member(s.root, rowsMember), types.Long)
	return rows.Low, rows.Valid && rows.Low >= 0
}

// Rows returns how many rows the file holds, with those that its deletion vector deletes, if the log tells.
func (f *File) Rows() (int64, bool) {
	// Nearly all writers put the count first.
	if rest, ok := strings.CutPrefix(f.Stats, `{"`+rowsMember+`":`); ok {
		if rows, ok := parseCount(rest[:max(strings.IndexAny(rest, ",}"), 0)]); ok {
			return rows, true
		}
	}
	var stats Stats
	stats.Parse(f)
	return stats.rows()
}

// LiveRows is like [File.Rows], without the deleted rows.
func (f *File) LiveRows() (int64, bool) {
	rows, ok := f.Rows()
	if ok && f.DeletionVector != nil {
		rows -= f.DeletionVector.Cardinality
	}
	return max(rows, 0), ok
}

// Leaf is a column that is not nested, or such a field of a struct.
type Leaf struct {
	Type types.Type
	// path has the physical names.
	path []string
	// wasFloat is set for a double that older files hold as a float.
	wasFloat bool
}

// Leaf finds a column by its position, or a field below it. It reports whether statistics may describe that.
func (s *Schema) Leaf(position int, fields []string) (Leaf, bool) {
	column := &s.Columns[position]
	path := []string{column.Physical}
	for _, name := range fields {
		at := indexOfColumn(column.Children, name)
		if at < 0 || column.Type.Kind != types.KindStruct {
			return Leaf{}, false
		}
		column = &column.Children[at]
		path = append(path, column.Physical)
	}
	wasFloat := slices.ContainsFunc(column.changes, func(c typeChange) bool { return c.From == "float" })
	return Leaf{column.Type, path, wasFloat}, !column.Type.IsNested() && column.Type.Kind != types.KindVariant
}

// Bounds is what statistics promise of the values of a leaf in a file.
type Bounds struct {
	// Min and Max bound the values other than NaN, and need not be among them. Either is null if it is not known.
	Min, Max types.Value
	// NoNulls and OnlyNulls are false if that is not known.
	NoNulls, OnlyNulls bool
}

// Bounds widens what the log says by as much as any writer may have rounded it.
func (s *Stats) Bounds(leaf Leaf) (b Bounds) {
	if nulls := valueOf(member(member(s.root, nullsMember), leaf.path...), types.Long); nulls.Valid {
		rows, isKnown := s.rows()
		b.NoNulls, b.OnlyNulls = nulls.Low == 0, isKnown && nulls.Low == rows
	}
	b.Min = leaf.bound(member(member(s.root, minMember), leaf.path...), -1)
	b.Max = leaf.bound(member(member(s.root, maxMember), leaf.path...), 1)
	return b
}

// bound reads a minimum if outward is -1, and a maximum if it is 1.
func (l Leaf) bound(json jsontext.Value, outward int64) types.Value {
	v := valueOf(json, l.Type)
	if !v.Valid {
		return v
	}
	switch l.Type.Kind {
	case types.KindString:
		return textBound(v.Text, outward)
	case types.KindTimestamp, types.KindTimestampNTZ:
		return l.timeBound(json.Text(), v, outward)
	case types.KindDecimal:
		// delta-rs writes a decimal as a double.
		const exactDigits = 14
		if digits := digitsOf(v); digits.Digits() > exactDigits {
			slack := decimal.Pow10(digits.Digits() - exactDigits)
			if outward < 0 {
				slack = slack.Neg()
			}
			if digits = digits.Add(slack); !digits.Fits(l.Type.Precision) {
				return types.Value{}
			}
			return decimalValue(digits)
		}
	case types.KindDouble:
		// Spark spells a float with the fewest digits, which as a double is another number.
		if l.wasFloat {
			return types.FloatValue(float64(math.Nextafter32(float32(v.Float()), float32(math.Inf(int(outward))))))
		}
	}
	return v
}

// textBound takes each bound for the start of a longer string.
func textBound(text string, outward int64) types.Value {
	// U+FFFD stands for bytes that are no UTF-8, or is how Spark once raised a maximum, perhaps after half a character.
	if before, _, isCut := strings.Cut(text, "\uFFFD"); isCut {
		text = strings.TrimSuffix(before, "?")
		if outward > 0 && text == "" {
			return types.Value{}
		} else if outward > 0 {
			return types.TextValue(text[:len(text)-1] + string([]byte{text[len(text)-1] + 1}))
		}
	}
	if outward > 0 {
		text += "\xff"
	}
	return types.TextValue(text)
}

func (l Leaf) timeBound(text string, v types.Value, outward int64) types.Value {
	if !hasCommonYear(l.Type, v) {
		return types.Value{}
	}
	var slack time.Duration
	if outward > 0 || v.Low <= 0 { // times are cut to milliseconds, and early ones perhaps toward 1970
		slack = time.Millisecond - time.Microsecond
	}
	if l.Type.Kind == types.KindTimestamp && !strings.HasSuffix(text, "Z") {
		if !strings.ContainsAny(text[min(len(time.DateOnly), len(text)):], "+-") {
			slack += day // it names no zone
		} else if v.Low < calendar.Date(1973, 1, 1)*microsPerDay {
			slack += time.Minute // Spark leaves out the seconds that the offsets of old times have
		}
	}
	return types.IntValue(v.Low + outward*slack.Microseconds())
}
