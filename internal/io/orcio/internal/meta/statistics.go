package meta

import (
	"cmp"
	"math"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/types"
)

// Statistics summarize a column in some rows.
type Statistics struct {
	// Values counts those that are not null, or is -1 if that is not known.
	Values  int64
	HasNull bool
	// Min and Max are null if they are not known. Those of a timestamp are milliseconds on the writer's clock.
	Min, Max types.Value
	// Total is the bytes of strings, or the count of true booleans.
	Total int64
	// Sum is that of floating-point numbers, by which readers learn of a NaN.
	Sum float64
}

// parts has the field of ColumnStatistics that holds the details of each kind.
var parts = map[Kind]protowire.Number{
	Byte: 2, Short: 2, Int: 2, Long: 2, Float: 3, Double: 3, String: 4, Varchar: 4, Char: 4, Boolean: 5, Decimal: 6,
	Date: 7, Binary: 8, Timestamp: 9, Instant: 9,
}

// ParseStatistics leaves out what the file's writer is known to get wrong.
func (f *File) ParseStatistics(n *Node, message []byte) Statistics {
	var p parser
	s := Statistics{Values: -1}
	for field := range p.fields(message) {
		switch field.id {
		case 1:
			s.Values = field.size()
		case 10:
			s.HasNull = field.number != 0
		case parts[n.Kind]:
			s.parseDetails(&p, n, field.bytes)
		}
	}
	if p.failed {
		return Statistics{Values: -1}
	}
	if n.Kind == Boolean && s.Min.Valid && s.Total <= s.Values {
		s.Min, s.Max = types.BoolValue(s.Total == s.Values), types.BoolValue(s.Total > 0)
	}
	if !f.trustsBounds(n, s) {
		s.Min, s.Max = types.Value{}, types.Value{}
	}
	return s
}

func (s *Statistics) parseDetails(p *parser, n *Node, message []byte) {
	var values [6]types.Value // by the number of the field
	for field := range p.fields(message) {
		if int(field.id) >= len(values) {
			continue
		}
		switch value := &values[field.id]; {
		case n.Kind == Boolean:
			if counts := p.appendNumbers(nil, field); len(counts) > 0 {
				*value = types.IntValue(counts[0])
			}
		case n.Kind == Decimal:
			if number, err := decimal.ParseExact(string(field.bytes)); err == nil && field.id < 3 {
				digits, ok := number.Exactly(n.Type.Precision, n.Type.Scale)
				*value = types.Value{Valid: ok, Low: int64(digits.Low), High: digits.High}
			}
		case n.Type.IsFloating():
			*value = types.FloatValue(math.Float64frombits(field.number))
		case n.Type.Kind == types.KindString && field.id != 3:
			*value = types.TextValue(string(field.bytes))
		default:
			*value = types.IntValue(field.signed())
		}
	}
	s.Min, s.Max = values[1], values[2]
	switch n.Kind {
	case Boolean, Binary:
		s.Total = values[1].Low
	case Float, Double:
		s.Sum = values[3].Float()
	case String, Varchar, Char:
		s.Total = values[3].Low
		if !s.Min.Valid {
			s.Min = values[4]
		}
		if !s.Max.Valid {
			s.Max = values[5]
		}
	case Timestamp, Instant:
		s.Min, s.Max = values[3], values[4] // the older two are in a zone that is not stated
	}
}

func (f *File) trustsBounds(n *Node, s Statistics) bool {
	// The versions of Java's writer that fixed HIVE-8732, ORC-135 and ORC-517.
	const rightMaximums, timesInUTC, rightDecimals = 1, 6, 7
	isBefore := func(version uint64) bool { return f.Writer == WriterJava && f.WriterVersion < version }
	within := func(least, most int64) bool {
		return least <= min(s.Min.Low, s.Max.Low) && max(s.Min.Low, s.Max.Low) <= most
	}
	if isBefore(rightMaximums) {
		return false
	}
	switch n.Kind {
	case Boolean:
		return s.Total <= s.Values
	case Byte:
		return within(math.MinInt8, math.MaxInt8)
	case Short:
		return within(math.MinInt16, math.MaxInt16)
	case Int, Date:
		return within(math.MinInt32, math.MaxInt32)
	case Long:
		return true
	case Float, Double:
		// Writers compare with < and >, so that a NaN among the first values hides the others.
		return !math.IsNaN(s.Sum) && !math.IsNaN(s.Min.Float()) && !math.IsNaN(s.Max.Float())
	case String, Varchar:
		// Java replaces bytes that are not UTF-8, and C++ has stopped comparing at a zero.
		return !strings.ContainsAny(s.Min.Text+" "+s.Max.Text, "\x00\uFFFD")
	case Decimal:
		return !isBefore(rightDecimals)
	case Timestamp, Instant:
		return !isBefore(timesInUTC)
	}
	return false // the bounds of a Char have its padding
}

// Merge adds the statistics of more rows.
func (s *Statistics) Merge(n *Node, other Statistics) {
	s.Values, s.HasNull = s.Values+other.Values, s.HasNull || other.HasNull
	s.Total, s.Sum = s.Total+other.Total, s.Sum+other.Sum
	compare := func(a, b types.Value) int {
		if n.Type.IsFloating() {
			return cmp.Compare(a.Float(), b.Float())
		}
		return cmp.Or(cmp.Compare(a.High, b.High), cmp.Compare(uint64(a.Low), uint64(b.Low)), cmp.Compare(a.Text, b.Text))
	}
	if other.Min.Valid && (!s.Min.Valid || compare(other.Min, s.Min) < 0) {
		s.Min = other.Min
	}
	if other.Max.Valid && (!s.Max.Valid || compare(other.Max, s.Max) > 0) {
		s.Max = other.Max
	}
}

func (s Statistics) encode(n *Node) message {
	m := message{}.number(1, s.Values)
	if part := parts[n.Kind]; part != 0 {
		m = m.bytes(part, s.encodeDetails(n))
	}
	if s.HasNull {
		return m.number(10, 1)
	}
	return m.number(10, 0)
}

func (s Statistics) encodeDetails(n *Node) (m message) {
	switch {
	case n.Kind == Boolean:
		return m.packed(1, s.Total)
	case n.Kind == Binary:
		return m.signed(1, s.Total)
	case !s.Min.Valid:
		return m
	case n.Type.IsFloating():
		return m.fixed(1, uint64(s.Min.Low)).fixed(2, uint64(s.Max.Low)).fixed(3, math.Float64bits(s.Sum))
	case n.Kind == String:
		return m.text(1, s.Min.Text).text(2, s.Max.Text).signed(3, s.Total)
	case n.Kind == Decimal:
		spell := func(v types.Value) []byte {
			return decimal.Int128{Low: uint64(v.Low), High: v.High}.Append(nil, n.Type.Scale)
		}
		return m.bytes(1, spell(s.Min)).bytes(2, spell(s.Max))
	case n.Kind == Timestamp:
		return m.signed(3, s.Min.Low).signed(4, s.Max.Low)
	}
	return m.signed(1, s.Min.Low).signed(2, s.Max.Low)
}

// TextBounds returns copies that are short and valid UTF-8, as other readers need, and are still bounds.
func TextBounds(least, most string) (low, high types.Value) {
	low = types.TextValue(strings.Clone(validStart(least)))
	start := validStart(most)
	if start == most {
		return low, types.TextValue(strings.Clone(most))
	}
	for start != "" {
		last, size := utf8.DecodeLastRuneInString(start)
		start = start[:len(start)-size]
		if utf8.ValidRune(last + 1) {
			return low, types.TextValue(start + string(last+1))
		}
	}
	return low, types.TextValue(strings.Clone(most))
}

func validStart(s string) string {
	const longest = 256
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		if i+size > longest || r == utf8.RuneError && size == 1 {
			return s[:i]
		}
		i += size
	}
	return s
}
