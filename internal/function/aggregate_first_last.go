package function

import (
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

func pickAggregates() []Aggregate {
	return []Aggregate{
		defineAggregate("first(x[, ignoreNulls]): the value in the first row.", 1, 3, bindPositional, "first_value"),
		defineAggregate("last(x[, ignoreNulls]): the value in the last row.", 1, 3, bindPositional, "last_value"),
		defineAggregate("any_value(x[, ignoreNulls]): the value in some row.", 1, 3, bindPositional),
		defineAggregate("min_by(x, key): the value in a row with the least key.", 2, 2, bindExtremeBy),
		defineAggregate("max_by(x, key): the value in a row with the greatest key.", 2, 2, bindExtremeBy),
	}
}

// bindPositional also takes the condition of a FILTER, as a third argument, since a null value is one to pick.
func bindPositional(c Call) (BoundAggregate, error) {
	ignoreNulls, err := c.setting(1, types.Boolean, types.BoolValue(false))
	last := strings.HasPrefix(c.Name, "last")
	replaces := func(int, int32) bool { return last }
	bound := picking(c.argTypes()[:1], func(_, _ []vec) func(int, int32) bool { return replaces })
	if ignoreNulls.Bool() {
		bound = bound.skipping(0, 1)
	}
	if len(c.Args) == 3 {
		bound = bound.skipping(1, 2).markingFalse()
	}
	bound.Args = c.given(bound.Result, types.Boolean, types.Boolean)
	bound.Ordered = c.Name != "any_value"
	return bound, err
}

// markingFalse gives the partial step the first argument and, as a second, a column that is null unless the last
// argument is true.
func (b BoundAggregate) markingFalse() BoundAggregate {
	newPartial := b.NewPartial
	b.NewPartial = func(scope *memory.Scope) Accumulator { return &filtered{newPartial(scope), vector.New(types.Boolean)} }
	return b
}

type filtered struct {
	Accumulator
	marks vec
}

func (f *filtered) Update(groups []int32, args []vec, n int) error {
	condition := args[len(args)-1]
	f.marks.Reset(n)
	excluded := f.marks.OwnNulls()
	for i, holds := range vector.Values[bool](condition)[:n] {
		excluded[i] = !holds || condition.IsNull(i)
	}
	return f.Accumulator.Update(groups, []vec{args[0], f.marks}, n)
}

func bindExtremeBy(c Call) (BoundAggregate, error) {
	return picking(c.argTypes(), byLastColumn(c.Name == "max_by", true)).skipping(1, 2), requireOrder(c, c.Args[1].Type)
}

// picking describes an aggregate whose state is the row that wins a contest, and whose result is its first column.
func picking(columns []types.Type, contest contest) BoundAggregate {
	return BoundAggregate{
		Args: columns, State: tupleOf(columns...), Result: columns[0],
		NewPartial: func(scope *memory.Scope) Accumulator {
			p := newPicker(scope, columns, contest)
			p.wholeRows = true
			return p
		},
		NewFinal: func(scope *memory.Scope) Accumulator { return readingFields(newPicker(scope, columns, contest)) },
	}
}
