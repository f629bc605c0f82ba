package cassandra

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/types"
)

// The query checks each filter again, so what is sent may keep more rows than the filter does, and never fewer.

// comparison is a filter that Cassandra can check: a column is =, <, <=, > or >= a value, or = any of several.
type comparison struct {
	column, operator string
	values           []raw
}

var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

func (s *source) comparisons(filters []expr.Expr) (found []comparison) {
	for _, filter := range filters {
		if filter.Kind != expr.KindCall || len(filter.Args) < 2 || !s.Pushes {
			continue
		}
		operator, args := filter.Name, filter.Args
		switch {
		case operator == "and":
			found = append(found, s.comparisons(args)...)
			continue
		case operator == "in":
			operator = "="
		case mirrored[operator] == "":
			continue
		case args[0].Kind == expr.KindLiteral:
			operator, args = mirrored[operator], []expr.Expr{args[1], args[0]}
		}
		if c, ok := s.comparison(operator, args[0], args[1:]); ok {
			found = append(found, c)
		}
	}
	return found
}

func (s *source) comparison(operator string, subject expr.Expr, literals []expr.Expr) (_ comparison, ok bool) {
	compared := subject.Type
	if subject.Kind == expr.KindCall && subject.Name == "cast" && compared.IsIntegral() &&
		subject.Args[0].Type.IsIntegral() { // it keeps the value, or fails, unless it narrows outside ANSI mode
		if subject = subject.Args[0]; subject.Type.Kind > compared.Kind {
			return comparison{}, false
		}
	}
	column, ok := s.column(subject.Name)
	if !ok || subject.Kind != expr.KindColumn || !subject.Type.Equal(column.Type.sqlType(s.NumbersAsText)) {
		return comparison{}, false
	}
	c := comparison{column: column.Name, operator: operator}
	for _, literal := range literals {
		if literal.Kind != expr.KindLiteral {
			return c, false
		} else if !literal.Value.Valid {
			continue // null equals nothing
		}
		value, isExact, ok := encode(column.Type, literal.Value, operator == "=")
		if !ok || !literal.Type.Equal(compared) {
			return c, false
		} else if !isExact && operator == "<" {
			c.operator = "<="
		}
		c.values = append(c.values, value)
	}
	// A key that comes twice would give its rows twice.
	slices.SortFunc(c.values, func(a, b raw) int { return bytes.Compare(a, b) })
	c.values = slices.CompactFunc(c.values, func(a, b raw) bool { return bytes.Equal(a, b) })
	return c, len(c.values) > 0
}

// encode returns a value's bytes, if Cassandra takes it and compares it as Keel does. A timestamp that lies between two
// milliseconds is not exact, and gives the earlier. Floats and decimals are left out, since equal values may be
// different keys, and UUIDs sort by their versions and times.
func encode(t cqlType, value types.Value, isEquality bool) (_ raw, isExact, ok bool) {
	const longestText = 1024
	n := value.Low
	switch t.Kind {
	case gocql.TypeText, gocql.TypeVarchar, gocql.TypeAscii, gocql.TypeBlob:
		isValid := t.Kind == gocql.TypeBlob || utf8.ValidString(value.Text) &&
			(t.Kind != gocql.TypeAscii || !strings.ContainsFunc(value.Text, func(r rune) bool { return r >= utf8.RuneSelf }))
		return raw(value.Text), true, isValid && value.Text != "" && len(value.Text) <= longestText
	case gocql.TypeUUID, gocql.TypeTimeUUID:
		id, err := gocql.ParseUUID(value.Text)
		return id.Bytes(), true, err == nil && isEquality && (t.Kind == gocql.TypeUUID || id.Version() == 1)
	case gocql.TypeDate:
		return binary.BigEndian.AppendUint32(nil, uint32(n+dateOrigin)), true, true
	case gocql.TypeTimestamp:
		return binary.BigEndian.AppendUint64(nil, uint64(calendar.FloorDiv(n, 1000))), n%1000 == 0, true
	case gocql.TypeBoolean, gocql.TypeTinyInt, gocql.TypeSmallInt, gocql.TypeInt, gocql.TypeBigInt, gocql.TypeTime:
		encoded := binary.BigEndian.AppendUint64(nil, uint64(n))[8-t.width():]
		return encoded, true, signed(encoded) == n && (t.Kind != gocql.TypeTime || n >= 0)
	}
	return nil, false, false
}

// find returns the first comparison of a column with one of the operators, and with no more than so many values.
func find(all []comparison, column string, mostValues int, operators ...string) (_ comparison, ok bool) {
	for _, c := range all {
		if c.column == column && len(c.values) <= mostValues && slices.Contains(operators, c.operator) {
			return c, true
		}
	}
	return comparison{}, false
}

// keys returns each partition key that the comparisons allow, or nil unless they name few.
func (s *source) keys(all []comparison) [][]any {
	const mostKeys = 10_000
	keys := [][]any{nil}
	for _, column := range s.PartitionKey {
		c, ok := find(all, column, mostKeys/len(keys), "=")
		if !ok {
			return nil
		}
		var longer [][]any
		for _, key := range keys {
			for _, value := range c.values {
				longer = append(longer, append(slices.Clip(key), value))
			}
		}
		keys = longer
	}
	return keys
}

// slice returns conditions on the clustering columns, as CQL allows them: equalities for the first, and then a range.
func (s *source) slice(all []comparison) (conditions []string, values []any) {
	add := func(column string, operators ...string) bool {
		c, ok := find(all, column, 1, operators...)
		if ok {
			conditions, values = append(conditions, quote(column)+" "+c.operator+" ?"), append(values, c.values[0])
		}
		return ok
	}
	for _, column := range s.Clustering {
		if !add(column, "=") {
			add(column, ">", ">=")
			add(column, "<", "<=")
			break
		}
	}
	return conditions, values
}
