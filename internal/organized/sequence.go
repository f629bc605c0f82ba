package organized

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

const (
	isoTime = `^\d{4}-\d\d-\d\d([T ]\d|$)`
	// disorderly matches negative numbers, and dates that do not start with their year.
	disorderly = `^(-|\d{1,2}[-/. ]\w+[-/. ]\d{2,4}\b|[A-Za-z]{3},? )`
)

func (t *Table) hasTextSequence(changes plan.Node) (bool, error) {
	schema, err := t.schemaOf(selecting(changes, sequence))
	return err == nil && schema[0].Type.Kind == types.KindString, err
}

// orderText gives changes whose sequence is text one that sorts as that text is meant to. Times become instants. Any
// other text must be in order as it stands.
func (t *Table) orderText(v *version, changes plan.Node, name string) (plan.Node, error) {
	length, count := expr.Call("length", sequence), func(pattern string) expr.Expr {
		return expr.Call("count_if", expr.Call("rlike", sequence, pattern))
	}
	found, err := t.collect(grouping(changes, nil, expr.Min(length), expr.Max(length), expr.Count("*"), count(isoTime), count(disorderly)))
	if err != nil {
		return nil, err
	}
	shortest, longest, rows, times, others := found[0][0].Low, found[0][1].Low, found[0][2].Low, found[0][3].Low, found[0][4].Low
	const class, advice = "INVALID_CHANGE_FEED.TEXT_SEQUENCE", "Give it a type: for CSV and JSON, with the option schemaHints"
	switch {
	case times == rows:
		micros := expr.Call("unix_micros", sequence.Cast(types.Timestamp)).Cast(types.Decimal(20, 0))
		nanos := expr.Call("rpad", expr.Call("regexp_extract", sequence, `\.\d{6}(\d{1,3})`), 3, "0").Cast(types.Int)
		return selecting(changes, append(v.columns(), op, micros.Mul(1000).Add(nanos).As("sequence"))...), nil
	case times+others > 0:
		return nil, fault.New(class, "the sequence column `%s` is text whose order is not that of the times or numbers it spells. %s", name, advice)
	case shortest != longest:
		return nil, fault.New(class, "the sequence column `%s` is text of %d to %d characters, and as text 9 comes after 10. "+
			"%s. Or pad it to one length", name, shortest, longest, advice)
	}
	return changes, nil
}
