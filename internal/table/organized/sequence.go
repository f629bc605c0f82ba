package organized

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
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

func (t *Table) hasTextSequence(changes plan.Node) (bool, error) {
	schema, err := t.schemaOf(selecting(changes, sequence))
	return err == nil && schema[0].Type.Kind == types.KindString, err
}

// orderText gives changes whose sequence is text one that sorts as that text is meant to. ISO 8601 times become
// instants. Other text is in order as it stands only if all of it has one form, and differs in nothing but its digits.
func (t *Table) orderText(v *version, changes plan.Node, name string) (plan.Node, error) {
	matches := func(pattern string) expr.Expr { return expr.Call("rlike", sequence, pattern) }
	varies := func(e expr.Expr) expr.Expr { return expr.Min(e).Ne(expr.Max(e)) }
	// An identifier may use any letter as a digit, and a position in a log those of hexadecimal.
	form := expr.When(matches(`^[\w-]*$`), expr.Call("regexp_replace", sequence, `[^_-]`, expr.Lit("0"))).
		Otherwise(expr.Call("regexp_replace", sequence, `[0-9a-fA-F]`, expr.Lit("0")))
	isTime := matches(isoTime).And(sequence.TryCast(types.Timestamp).IsNotNull())
	offset := expr.Call("regexp_extract", sequence, zoned)
	misleads := varies(form).Or(varies(offset)).Or(expr.Call("bool_or", matches(backward)))
	found, err := t.collect(grouping(changes, nil,
		expr.Call("bool_and", isTime), expr.Call("bool_or", matches(zoned)), misleads,
		expr.Min(sequence), expr.Max(sequence)))
	if err != nil {
		return nil, err
	}
	row := found[0]
	switch areTimes, anyZoned, disorderly := row[0].Low != 0, row[1].Low != 0, row[2].Low != 0; {
	case areTimes:
		// Times with no zone are compared as clocks show them, whatever the session's zone does to such an hour.
		text := sequence
		if !anyZoned {
			text = expr.Call("concat", sequence.Cast(types.TimestampNTZ).Cast(types.String), expr.Lit("Z"))
		}
		micros := expr.Call("unix_micros", text.Cast(types.Timestamp)).Cast(types.Decimal(20, 0))
		lastDigits := expr.Call("regexp_extract", sequence, `\.\d{6}(\d{1,3})`)
		nanos := expr.Call("rpad", lastDigits, 3, expr.Lit("0")).Cast(types.Int)
		return selecting(changes, append(v.columns(), op, micros.Mul(1000).Add(nanos).As("sequence"), omitted)...), nil
	case disorderly:
		return nil, fault.New("INVALID_CHANGE_FEED.TEXT_SEQUENCE",
			"the sequence column `%s` is text, from %q to %q, whose order may not be that of the numbers or times it spells: "+
				"as text, 9 comes after 10. Give it a type: for CSV and JSON, with the option schemaHints",
			name, row[3].Text, row[4].Text)
	}
	return changes, nil
}
