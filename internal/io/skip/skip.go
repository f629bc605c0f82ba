// Package skip finds the rows that filters cannot pass, from what a file says of its values without reading them.
//
// Bounds are only ever used to rule rows out. Whatever is unknown, or cannot be converted exactly, rules out nothing.
package skip

import (
	"cmp"
	"math"
	"slices"

	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

// Span is the rows from First up to End.
type Span struct{ First, End int64 }

// Zone summarizes the values of a column in some rows.
type Zone struct {
	Span
	// Min and Max bound the values other than NaN. Either is null if it is not known.
	Min, Max types.Value
	// NoNulls and OnlyNulls are false if that is not known.
	NoNulls, OnlyNulls bool
}

// Column is a wanted column, by its position, or a field below it.
type Column struct {
	Position int
	Fields   []string
}

// Summary is what is known of some rows.
type Summary interface {
	// Zones returns zones that cover the rows in order, and the type of their bounds.
	Zones(column Column) ([]Zone, types.Type)
	// MayHold is false only if no row has any of the values, which are of the type that Zones gives.
	MayHold(column Column, values []types.Value) bool
}

// Condition is what a row must meet to pass. The zero Condition is met by all.
type Condition struct{ test test }

// Rows returns the parts of rows that may meet the condition, in order and apart.
func (c Condition) Rows(rows Span, summary Summary) []Span {
	if c.test == nil {
		return []Span{rows}
	}
	return c.test.rows(rows, summary)
}

// test is nil where nothing can be told.
type test interface {
	rows(within Span, summary Summary) []Span
}

type allOf []test

func (tests allOf) rows(within Span, summary Summary) []Span {
	passed := []Span{within}
	for _, t := range tests {
		if passed = intersect(passed, t.rows(within, summary)); len(passed) == 0 {
			break
		}
	}
	return passed
}

type anyOf []test

func (tests anyOf) rows(within Span, summary Summary) (passed []Span) {
	var all []Span
	for _, t := range tests {
		all = append(all, t.rows(within, summary)...)
	}
	slices.SortFunc(all, func(a, b Span) int { return cmp.Compare(a.First, b.First) })
	for _, span := range all {
		passed = extend(passed, span)
	}
	return passed
}

// extend adds a span that starts no earlier than any of spans.
func extend(spans []Span, span Span) []Span {
	if last := len(spans) - 1; last >= 0 && span.First <= spans[last].End {
		spans[last].End = max(spans[last].End, span.End)
		return spans
	}
	return append(spans, span)
}

func intersect(a, b []Span) (both []Span) {
	for len(a) > 0 && len(b) > 0 {
		if shared := (Span{max(a[0].First, b[0].First), min(a[0].End, b[0].End)}); shared.First < shared.End {
			both = append(both, shared)
		}
		if a[0].End < b[0].End {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}

// operand is a column, and the types that it is read as and then cast to. Each step keeps the order of values.
type operand struct {
	Column
	steps []types.Type
}

func (o operand) result() types.Type { return o.steps[len(o.steps)-1] }

func (o operand) convert(bound types.Value, from types.Type) types.Value {
	for _, to := range o.steps {
		if !bound.Valid {
			break
		}
		bound, _ = evolve.Value(bound, from, to)
		from = to
	}
	return bound
}

// keep returns the rows of the zones for which may is true.
func keep(within Span, zones []Zone, may func(Zone) bool) (passed []Span) {
	for _, zone := range zones {
		if zone.First < within.End && within.First < zone.End && may(zone) {
			passed = extend(passed, Span{max(zone.First, within.First), min(zone.End, within.End)})
		}
	}
	return passed
}

// nullTest passes the rows that are null, or those that are not.
type nullTest struct {
	operand
	isNull bool
}

func (t nullTest) rows(within Span, summary Summary) []Span {
	zones, _ := summary.Zones(t.Column)
	return keep(within, zones, func(zone Zone) bool { return t.isNull && !zone.NoNulls || !t.isNull && !zone.OnlyNulls })
}

// valueTest passes the rows whose value is in a set.
type valueTest struct {
	operand
	// meets reports whether the set has a value from low to high. A null bound is no bound.
	meets func(low, high types.Value) bool
	// members is the set, if that is a list of values.
	members []types.Value
}

func (t valueTest) rows(within Span, summary Summary) []Span {
	zones, stored := summary.Zones(t.Column)
	nan := types.FloatValue(math.NaN())
	passesNaN := stored.IsFloating() && t.meets(nan, nan)
	passed := keep(within, zones, func(zone Zone) bool {
		if zone.Min.Valid && zone.Max.Valid && Compare(stored, zone.Min, zone.Max) > 0 {
			return true // the writer is not to be trusted
		}
		return !zone.OnlyNulls && (passesNaN || t.meets(t.convert(zone.Min, stored), t.convert(zone.Max, stored)))
	})
	isAsStored := len(t.steps) == 1 && stored.Equal(t.result())
	if len(passed) > 0 && t.members != nil && isAsStored && !summary.MayHold(t.Column, t.members) {
		return nil
	}
	return passed
}

// Compare orders two values of a type, neither of which is null or nested.
func Compare(t types.Type, a, b types.Value) int {
	if t.IsFloating() {
		return kernel.CompareFloats(a.Float(), b.Float())
	}
	return cmp.Or(cmp.Compare(a.High, b.High), cmp.Compare(uint64(a.Low), uint64(b.Low)), cmp.Compare(a.Text, b.Text))
}
