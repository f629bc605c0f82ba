package function

import (
	"cmp"
	"math"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/types"
)

// percentile_approx is a discrete percentile whose partial step shrinks long groups to summaries, after Greenwald and
// Khanna. A summary is sorted values with weights, in which some values have handed their rows on to a greater one. Of
// n rows, at most n / accuracy ever move across any one place, so no rank is off by more. Summaries merge by being put
// side by side, where their errors add up as their rows do. So the state is a bag of weighted values, which the final
// step reads exactly.

const (
	defaultAccuracy = 10_000
	// A group's first exactRows are kept as they are, so that small groups need no summary.
	exactRows = 4 << 10
	// A summary takes in its new values when they are as many as its points, and at least leastPending.
	leastPending = 4 << 10
)

func bindApproxPercentile(c Call) (BoundAggregate, error) {
	t, err := summand(c, 0)
	if c.Args[0].Type.IsDatetime() {
		t, err = c.Args[0].Type, nil
	}
	wanted, fractionErr := c.fractions(1)
	accuracy, accuracyErr := c.setting(2, types.Long, types.IntValue(defaultAccuracy))
	if accuracy.Low < 1 || accuracy.Low > math.MaxInt32 {
		accuracyErr = outOfRange("the accuracy", "a positive int")
	}
	bound := percentiles{fractions: wanted, discrete: true}.describe(t, types.Double)
	bound.Args = c.given(t, wanted.around(types.Double), types.Long)
	bound.NewPartial = func(scope *memory.Scope) Accumulator {
		return skippingNulls(newSummarizer(scope, accuracy.Low), 0, 1)
	}
	bound.Bag.Lossy = true
	return bound.reading(0), cmp.Or(err, fractionErr, accuracyErr)
}

// summarizer is the partial step.
type summarizer struct {
	exact    unitBag
	accuracy int64
	// summaries has the rows of long groups that are not in exact.
	summaries map[int32]*summary
	// scope is not the table's own, since summaries do not grow with every row.
	scope  *memory.Scope
	sorter *sortkey.Sorter
	merged []point

	groups            []int32
	doubles, unsorted vec
	fields            [2]columnBuffer
}

type summary struct {
	points []point
	// rows is the weight of all points.
	rows    int64
	pending []float64
}

// point is a value and the rows that it stands for. At most crossed rows of lesser values have moved to it or beyond.
type point struct {
	value         float64
	rows, crossed int64
}

func newSummarizer(scope *memory.Scope, accuracy int64) *summarizer {
	return &summarizer{
		exact: unitBag{newRowBag(scope, []types.Type{types.Double})}, accuracy: accuracy, doubles: vector.New(types.Double),
	}
}

func (s *summarizer) Grow(n int) error { return s.exact.Grow(n) }

func (s *summarizer) Update(groups []int32, args []vec, n int) error {
	s.doubles.Reset(n)
	values, short := vector.Values[float64](s.doubles), 0
	s.groups = vector.Sized(s.groups, n)
	var long *summary
	last := int32(-1)
	for row, group := range RowGroups(groups, n) {
		value := doubleAt(args[0], row)
		// Counting the row at once keeps the summary the same wherever batches end.
		if state := &s.exact.states[group]; state.length < exactRows {
			values[short], s.groups[short] = value, group
			state.length++
			short++
			continue
		}
		if group != last {
			long, last = s.summaryOf(group), group
		}
		if err := s.add(long, value); err != nil {
			return err
		}
	}
	for _, group := range s.groups[:short] {
		s.exact.states[group].length--
	}
	s.doubles.Len = short
	return s.exact.Update(s.groups[:short], []vec{s.doubles}, short)
}

func (s *summarizer) summaryOf(group int32) *summary {
	if s.summaries == nil {
		s.summaries, s.scope = map[int32]*summary{}, s.exact.scope.Child("a percentile's summary")
		s.sorter, s.unsorted = sortkey.NewSorter(s.scope, byValue(false)), vector.New(types.Double)
	}
	if s.summaries[group] == nil {
		s.summaries[group] = &summary{}
	}
	return s.summaries[group]
}

func (s *summarizer) add(to *summary, value float64) (err error) {
	n := len(to.pending)
	if to.pending, err = memory.Resize(s.scope, to.pending, n+1); err != nil {
		return err
	}
	to.pending[n] = value
	// Fewer rows than the accuracy cannot move.
	if n < max(len(to.points), leastPending) || to.rows+int64(n) < s.accuracy {
		return nil
	}
	return s.absorb(to)
}

// absorb merges a summary's pending values with its points, and drops each point whose rows may move to the next.
func (s *summarizer) absorb(into *summary) error {
	vector.Wrap(s.unsorted, into.pending, nil)
	order, err := s.sorter.Sort([]vec{s.unsorted}, len(into.pending))
	if err != nil {
		return err
	}
	if s.merged, err = memory.Scratch(s.scope, s.merged, len(into.points)+len(order)); err != nil {
		return err
	}
	into.rows += int64(len(order))
	merged, old, most := s.merged[:0], into.points, into.rows/s.accuracy
	for len(old)+len(order) > 0 {
		var next point
		if len(order) == 0 || len(old) > 0 && !isLessFloat(into.pending[order[0]], old[0].value) {
			next, old = old[0], old[1:]
		} else {
			next, order = point{value: into.pending[order[0]], rows: 1}, order[1:]
			if len(old) > 0 {
				next.crossed = old[0].crossed
			}
		}
		switch last := len(merged) - 1; {
		case last >= 0 && !isLessFloat(merged[last].value, next.value):
			merged[last].rows += next.rows
		case last > 0 && merged[last].rows+next.crossed <= most: // the least value stays
			merged[last] = point{next.value, merged[last].rows + next.rows, merged[last].rows + next.crossed}
		default:
			merged = append(merged, next)
		}
	}
	into.pending = into.pending[:0]
	if into.points, err = memory.Scratch(s.scope, into.points, len(merged)); err != nil {
		return err
	}
	copy(into.points, merged)
	return nil
}

// isLessFloat orders NaN last.
func isLessFloat(a, b float64) bool { return a < b || isNaN(b) && !isNaN(a) }

func (s *summarizer) Emit(out vec, from, to int) error {
	if err := s.exact.Emit(out, from, to); err != nil || s.summaries == nil {
		return err
	}
	spans, entries := vector.Values[vector.Span](out), out.Children[0]
	exact := vector.Values[float64](entries.Children[0])
	for group := range spans {
		if long := s.summaries[int32(from+group)]; long != nil {
			entries.Len += len(long.pending) + len(long.points)
		}
	}
	for i, field := range entries.Children {
		if err := s.fields[i].reset(s.scope, field, entries.Len); err != nil {
			return err
		}
	}
	values, weights := vector.Values[float64](entries.Children[0])[:0], vector.Values[int64](entries.Children[1])
	vector.Fill(weights, 1)
	for group, span := range spans {
		first := len(values)
		values = append(values, exact[span.Start:][:span.Len]...)
		if long := s.summaries[int32(from+group)]; long != nil {
			values = append(values, long.pending...)
			for _, p := range long.points {
				weights[len(values)] = p.rows
				values = append(values, p.value)
			}
		}
		spans[group] = vector.Span{Start: int32(first), Len: int32(len(values) - first)}
	}
	return nil
}
