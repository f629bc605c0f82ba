package join

import (
	"math/bits"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/types"
)

// Testing a join's condition on every pair of rows with equal keys takes quadratic time where a key has many rows, or
// there is no key. So the planner weakens the condition to a disjunctive normal form: a few alternatives, each a
// conjunction of comparisons between a value of one side and a value of the other. The build rows are indexed for each
// alternative (condition_index.go, range_join.go), and a probe row's candidates are the union of what it finds in those
// indexes (condition_search.go). The whole condition is still tested on each candidate, so an index may give too many
// rows, but never too few.

// Alternative is one way in which a pair of rows can pass a join's condition: all of its parts hold.
type Alternative struct {
	// Filters are conditions on the rows of each side alone.
	Filters    [2][]expr.Expr
	Equalities []Comparison
	// Inequalities start with the Axes by which rows are best arranged.
	Inequalities []Comparison
	Axes         int
}

// Comparison compares a value of the left side with one of the right, of the same type.
type Comparison struct {
	Values [2]expr.Expr
	// Operator is one of = <=> < <= > >=.
	Operator string
	// Waivers are conditions on each side alone. If one holds, the values do not matter: valid_to IS NULL waives
	// t < valid_to, and in NOT IN a null on either side waives an equality.
	Waivers [2][]expr.Expr
}

// condition spells the alternative as an expression.
func (a Alternative) condition() expr.Expr {
	conditions := slices.Concat(a.Filters[0], a.Filters[1])
	for _, c := range slices.Concat(a.Equalities, a.Inequalities) {
		compared := expr.Expr{Kind: expr.KindCall, Name: c.Operator, Type: types.Boolean, Args: c.Values[:]}
		conditions = append(conditions, *Disjunction(slices.Concat(c.Waivers[0], c.Waivers[1], []expr.Expr{compared})))
	}
	return *scalar.Conjunction(conditions)
}

// bandSet has a bit for each band of an alternative's equalities. The equalities that can be waived are dealt out to
// a few bands, and a row that waives one waives its band. That bounds the indexes, of which each set needs one.
type bandSet uint8

const (
	bands = 4
	// fixedBand holds the equalities that cannot be waived. Only a row whose values failed is without it.
	fixedBand         = bands
	allBands  bandSet = 1<<(fixedBand+1) - 1
)

// bandOf returns the band of each equality.
func (a *Alternative) bandOf() (numbers []int) {
	waivable := 0
	for _, c := range a.Equalities {
		if len(c.Waivers[0])+len(c.Waivers[1]) == 0 {
			numbers = append(numbers, fixedBand)
		} else {
			numbers = append(numbers, waivable%bands)
			waivable++
		}
	}
	return numbers
}

// mostIndexes returns how many sets of bands the rows of the probe side can waive.
func (a *Alternative) mostIndexes(probing int) int64 {
	var waivable bandSet
	for i, band := range a.bandOf() {
		if len(a.Equalities[i].Waivers[probing]) > 0 {
			waivable |= 1 << band
		}
	}
	return 1 << bits.OnesCount8(uint8(waivable))
}

// termReader computes one side's part of an alternative, for one worker.
//
// It does so ahead of any guard that reads both sides, and so must not fail. A row for which it cannot compute a value
// is instead a candidate for every row of its key, and the condition itself decides whether that is an error.
type termReader struct {
	*Alternative
	side   int
	worker *exec.Worker
	bandOf []int
	// positions are those of the side's columns that the projection reads, and picked has some of their rows.
	positions  []int
	picked     *vector.Batch
	projection *scalar.Projection
	terms      terms
}

// terms are the values of an alternative for some rows of a side.
type terms struct {
	// failed is set for a single row that has none.
	failed bool
	// passes is nil if the side has no filter.
	passes                   *vector.Vector
	equalities, inequalities []operand
}

// operand is one side of a comparison. Waived is nil if the side has no waivers.
type operand struct{ value, waived *vector.Vector }

func isTrue(v *vector.Vector, row int) bool {
	return v != nil && !v.IsNull(row) && vector.Values[bool](v)[row]
}

func (s *Spec) newTermReader(w *exec.Worker, a *Alternative, side int) (_ *termReader, err error) {
	r := &termReader{Alternative: a, side: side, worker: w, bandOf: a.bandOf()}
	r.terms.equalities = make([]operand, len(a.Equalities))
	r.terms.inequalities = make([]operand, len(a.Inequalities))
	exprs := a.exprsOf(side)
	columns := columnsOf(exprs...)
	for _, column := range columns {
		r.positions = append(r.positions, scalar.IndexOf(s.Sides[side].Columns, column.ID))
	}
	r.picked = vector.NewBatch(scalar.TypesOf(columns))
	r.projection, err = w.Env().CompileAll(exprs, columns, &w.Position)
	return r, err
}

// exprsOf returns a side's filter, and then the value and the waiver of each comparison. It leaves out what the side
// lacks. A value that can fail stays behind the guards that the side has.
func (a *Alternative) exprsOf(side int) (exprs []expr.Expr) {
	filter := scalar.Conjunction(a.Filters[side])
	if filter != nil {
		exprs = append(exprs, *filter)
	}
	for _, c := range slices.Concat(a.Equalities, a.Inequalities) {
		value, waiver := c.Values[side], Disjunction(c.Waivers[side])
		if value.Has(expr.Fallible) && waiver != nil {
			value = caseOf(*waiver, expr.Expr{Kind: expr.KindLiteral, Type: value.Type}, value)
		}
		if value.Has(expr.Fallible) && filter != nil {
			value = caseOf(*filter, value)
		}
		exprs = append(exprs, value)
		if waiver != nil {
			exprs = append(exprs, *waiver)
		}
	}
	return exprs
}

func caseOf(args ...expr.Expr) expr.Expr {
	return expr.Expr{Kind: expr.KindCall, Name: "case", Type: args[1].Type, Args: args}
}

// Disjunction joins typed conditions with OR, and is nil if there are none.
func Disjunction(conditions []expr.Expr) *expr.Expr {
	joined := scalar.Conjunction(conditions)
	if len(conditions) > 1 {
		joined.Name = "or"
	}
	return joined
}

// read computes the terms of some rows of the side's columns, and passes them on in order, a piece at a time.
func (r *termReader) read(columns []*vector.Vector, rows []int32, use func(rows []int32, t *terms) error) error {
	if err := r.worker.Err(); err != nil {
		return err
	}
	for i, position := range r.positions {
		r.picked.Columns[i].Select(columns[position], rows)
	}
	r.picked.Len = len(rows)
	if len(rows) == 1 || vector.SizeOf(r.picked.Columns, 0, len(rows), vector.BatchBytes) <= vector.BatchBytes {
		var useErr error
		err := r.projection.Each(r.picked, func(_, values *vector.Batch) error {
			useErr, rows = use(rows[:values.Len], r.unpack(values.Columns)), rows[values.Len:]
			return useErr
		})
		switch {
		case err == nil || useErr != nil:
			return useErr
		case len(rows) == 1:
			return use(rows, &terms{failed: true})
		}
	}
	// Halving isolates the rows that fail, and cuts wide rows down to size.
	if err := r.read(columns, rows[:len(rows)/2], use); err != nil {
		return err
	}
	return r.read(columns, rows[len(rows)/2:], use)
}

// unpack undoes [Alternative.exprsOf].
func (r *termReader) unpack(values []*vector.Vector) *terms {
	next := func(isThere bool) (v *vector.Vector) {
		if isThere {
			v, values = values[0].Flat(), values[1:]
		}
		return v
	}
	t := &r.terms
	t.passes = next(len(r.Filters[r.side]) > 0)
	for i := range t.equalities {
		t.equalities[i] = operand{next(true), next(len(r.Equalities[i].Waivers[r.side]) > 0)}
	}
	for i := range t.inequalities {
		t.inequalities[i] = operand{next(true), next(len(r.Inequalities[i].Waivers[r.side]) > 0)}
	}
	return t
}

// excluded marks which of n rows cannot pass the alternative, whatever their partner.
func (r *termReader) excluded(marks []bool, t *terms, n int) []bool {
	marks = vector.Sized(marks, n)
	for row := range marks {
		marks[row] = t.passes != nil && !isTrue(t.passes, row)
	}
	markNulls := func(comparisons []Comparison, operands []operand) {
		for i, o := range operands {
			if c := &comparisons[i]; c.Operator == "<=>" || len(c.Waivers[other(r.side)]) > 0 {
				continue
			}
			for row, isNull := range o.value.Nulls {
				marks[row] = marks[row] || isNull && !isTrue(o.waived, row)
			}
		}
	}
	markNulls(r.Equalities, t.equalities)
	markNulls(r.Inequalities, t.inequalities)
	return marks
}
