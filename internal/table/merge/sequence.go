package merge

import (
	"fmt"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

const (
	isoTime = `^\d{4}-\d\d-\d\d([T ]\d|$)`
	// zoned matches a time that names its offset from UTC, which is the first group unless it is a Z.
	zoned = `(?:T\d{4}|\d:\d\d)[\d:.,]* ?(?:([+-]\d\d(?::?\d\d)?)|Z|UTC)`
	// backward matches negative numbers, and dates that do not start with their year.
	backward = `^(-|\d{1,2}[-/. ](\d{1,2}|[A-Za-z]+)[-/. ]\d{2,4}\b)`
)

// sequenceKind tells apart sequences that cannot be compared, although they may be held in one type.
type sequenceKind string

const (
	numberKind sequenceKind = "numbers"
	// Both kinds of time are held as nanoseconds. Times with no zone are compared as clocks show them, whatever the
	// session's zone does to such an hour.
	instantKind sequenceKind = "times with a zone"
	clockKind   sequenceKind = "times with no zone"
	textKind    sequenceKind = "text"
	otherKind   sequenceKind = "values"
)

const classOtherSequence = "INVALID_CHANGE_FEED.OTHER_SEQUENCE"

// sequenceOrder is how a feed's sequences compare with each other, and with those that a table remembers.
type sequenceOrder struct {
	kind sequenceKind
	// value is a change's sequence, and stored a row's, as values of the type that sort as they are meant to. stored is
	// nil unless the table has a column for it.
	valueType types.Type
	value     expr.Expr
	stored    *expr.Expr
	// known is what the table remembers, in that type.
	known Sequences
}

func (o *sequenceOrder) normalized(changes plan.Node) plan.Node {
	return plan.WithColumn{Input: changes, Name: "sequence", Expr: o.value}
}

func (o *sequenceOrder) spell(value storedValue) string {
	if o.kind == instantKind || o.kind == clockKind {
		nanos := decimal.Int128{High: value.High, Low: uint64(value.Low)}
		micros, _ := nanos.Rescale(3, 0)
		return plans.SpellValue(types.TimestampNTZ, types.IntValue(int64(micros.Low)))
	}
	return plans.SpellValue(o.valueType, types.Value(value))
}

// orderOf finds the order of some changes, of which there is at least one.
func (a *applying) orderOf(changes plan.Node, s *Shape, known Sequences) (*sequenceOrder, error) {
	given, at := sequence, spelling.IndexOfField(s.Schema, a.SequenceColumn)
	if at >= 0 {
		given = plans.Column(at)
	}
	schema, err := a.table.SchemaOf(plans.Select(changes, given))
	if err != nil {
		return nil, err
	}
	o, t := &sequenceOrder{kind: otherKind, valueType: schema[0].Type, value: given}, schema[0].Type
	switch {
	case t.IsNumeric():
		o.kind = numberKind
	case t.Kind == types.KindTimestamp:
		o.kind = instantKind
	case t.IsDatetime():
		o.kind = clockKind
	case t.Kind == types.KindString:
		if o.kind, err = a.kindOfText(plans.Select(changes, given.As("sequence")), known); err != nil {
			return nil, err
		}
	}
	if o.kind == instantKind || o.kind == clockKind {
		o.valueType, o.value = nanosType, nanosOf(given, t, o.kind)
	}
	if err := a.agree(o, known); err != nil {
		return nil, err
	}
	o.value = o.value.Cast(o.valueType)
	if at >= 0 && !known.Restarted {
		o.stored = &o.value
	}
	return o, nil
}

// agree gives an order a type that also holds the sequences that the table remembers.
func (a *applying) agree(o *sequenceOrder, known Sequences) error {
	if known.Ordering == "" {
		return nil
	}
	kinds := []sequenceKind{o.kind, known.Kind}
	areTimes := slices.Contains(kinds, instantKind) && slices.Contains(kinds, clockKind)
	isComparable := o.kind == known.Kind || areTimes && a.table.Job.Settings.Zone.String() == "UTC"
	wider, fits := evolve.Widen(known.valueType(), o.valueType)
	if known.Ordering == a.ordering && isComparable && fits {
		o.valueType = wider
		return nil
	}
	was, is := known.Ordering, a.ordering
	if was == is && o.kind != known.Kind {
		was, is = fmt.Sprint(known.Kind, " in ", was), string(o.kind)
	} else if was == is {
		was, is = fmt.Sprint(was, ", of type ", known.valueType()), fmt.Sprint("values of type ", o.valueType)
	}
	return fault.New(classOtherSequence, "the table's changes are ordered by %s, and the feed's by %s, so late ones "+
		"cannot be told. Give the feed the same sequence or, if the source counts anew, say so (--restart-sequences)",
		was, is)
}

var nanosType = types.Decimal(24, 0)

// nanosOf returns the nanoseconds since 1970 of a time, or of text that spells one. Other text gives null.
func nanosOf(value expr.Expr, t types.Type, kind sequenceKind) expr.Expr {
	var micros expr.Expr
	if kind == instantKind {
		micros = expr.Call("unix_micros", value.TryCast(types.Timestamp))
	} else {
		inUTC := expr.Call("concat", value.TryCast(types.TimestampNTZ).Cast(types.String), expr.Lit("Z"))
		micros = expr.Call("unix_micros", inUTC.Cast(types.Timestamp))
	}
	nanos := micros.Cast(types.Decimal(19, 0)).Mul(1000)
	if t.Kind == types.KindString {
		lastDigits := expr.Call("regexp_extract", value, `\.\d{6}(\d{1,3})`)
		nanos = nanos.Add(expr.Call("rpad", lastDigits, 3, expr.Lit("0")).Cast(types.Int))
	}
	return nanos
}

// formOf returns text with a 0 for each digit. An identifier may use any letter as one, and a position in a log those
// of hexadecimal.
func formOf(text expr.Expr) expr.Expr {
	return expr.When(expr.Call("rlike", text, `^[\w-]*$`), expr.Call("regexp_replace", text, `[^_-]`, expr.Lit("0"))).
		Otherwise(expr.Call("regexp_replace", text, `[0-9a-fA-F]`, expr.Lit("0")))
}

// kindOfText tells ISO 8601 times from other text. That is in order as it stands only if all of it has one form, and
// differs in nothing but its digits.
func (a *applying) kindOfText(texts plan.Node, known Sequences) (sequenceKind, error) {
	if known.Kind == textKind && known.Ordering == a.ordering {
		texts = plan.Union{Parts: []plan.Node{texts, plans.Constants(types.Schema{{Name: "sequence", Type: types.String}},
			[]plans.Tuple{{types.Value(known.Greatest)}})}}
	}
	matches := func(pattern string) expr.Expr { return expr.Call("rlike", sequence, pattern) }
	varies := func(e expr.Expr) expr.Expr { return expr.Min(e).Ne(expr.Max(e)) }
	isTime := matches(isoTime).And(sequence.TryCast(types.Timestamp).IsNotNull())
	offset := expr.Call("regexp_extract", sequence, zoned)
	misleads := varies(formOf(sequence)).Or(varies(offset)).Or(expr.Call("bool_or", matches(backward)))
	row, err := a.table.Aggregate(texts, expr.Call("bool_and", isTime), expr.Call("bool_or", matches(zoned)), misleads,
		expr.Min(sequence), expr.Max(sequence))
	if err != nil {
		return "", err
	}
	switch areTimes, anyZoned, disorderly := row[0].Bool(), row[1].Bool(), row[2].Bool(); {
	case areTimes && anyZoned:
		return instantKind, nil
	case areTimes:
		return clockKind, nil
	case disorderly:
		return "", fault.New("INVALID_CHANGE_FEED.TEXT_SEQUENCE",
			"the sequence column `%s` is text, from %q to %q, whose order may not be that of the numbers or times it spells: "+
				"as text, 9 comes after 10. Give it a type: for CSV and JSON, with the option schemaHints",
			a.SequenceColumn, row[3].Text, row[4].Text)
	}
	return textKind, nil
}
