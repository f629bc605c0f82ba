package function

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

// In a fold or a sort each use of the lambda depends on the last, so all of a batch's arrays take their steps together.

func bindFold(c Call) (Bound, error) {
	t, err := c.array(0)
	if err != nil {
		return Bound{}, err
	}
	total, result := c.Args[1].Type, c.Args[len(c.Args)-1].Type
	if common, ok := c.rules().Comparable(total, c.Args[2].Type); !ok || !common.Equal(total) {
		return Bound{}, c.unexpected(2, total.String()+", as the start is")
	}
	if len(c.Args) == 3 {
		result = total
	}
	return Bound{Form: NullAware, NewHigherOrder: func(lambdas []Lambda) Kernel {
		f := &folder{
			lambdas: lambdas, totals: vector.New(total), finished: vector.NewBuilder(nil, total),
			copies: [2]*vector.Builder{vector.NewBuilder(nil, total), vector.NewBuilder(nil, total)},
		}
		return f.run
	}}.typed(result, c.given(t, total, total, result)...)
}

type folder struct {
	lambdas []Lambda
	walk    walk
	totals  vec
	// A lambda's results may view its parameters, so they are copied to each of the two in turn.
	copies [2]*vector.Builder
	// finished holds the totals of the rows in finishedRows.
	finished                     *vector.Builder
	finishedRows, ending, places []int32
}

func (f *folder) run(out vec, args []vec) (err error) {
	f.finished.Reset()
	f.finishedRows = f.finishedRows[:0]
	totals := args[1]
	for f.walk.start(args[0]); ; {
		if err = f.setAside(totals); err != nil {
			return err
		}
		if !f.walk.next(func(int32) bool { return false }) {
			break
		}
		f.totals.Gather(totals, f.walk.survivors)
		if totals, err = f.lambdas[0](f.walk.rows, f.totals, f.walk.elements); err != nil {
			return err
		}
		kept := f.copies[f.walk.position%2]
		kept.Reset()
		if err = kept.Append(totals); err != nil {
			return err
		}
		totals = kept.Vector()
	}
	totals = f.finished.Vector()
	if len(f.lambdas) > 1 {
		if totals, err = f.lambdas[1](f.finishedRows, totals); err != nil {
			return err
		}
	}
	f.places = vector.Sized(f.places, out.Len)
	vector.Fill(f.places, absent)
	for place, row := range f.finishedRows {
		f.places[row] = int32(place)
	}
	gatherOrNull(out, totals, f.places)
	return nil
}

// setAside keeps the totals of the arrays that have no more elements.
func (f *folder) setAside(totals vec) error {
	f.ending = f.ending[:0]
	for i, row := range f.walk.rows {
		if f.walk.ends(row) && !f.walk.arrays.IsNull(int(row)) {
			f.ending = append(f.ending, int32(i))
			f.finishedRows = append(f.finishedRows, row)
		}
	}
	return f.finished.AppendRows(totals, f.ending)
}

func bindSortBy(c Call, t types.Type) (Bound, error) {
	if c.Args[1].Type.Kind != types.KindInt {
		return Bound{}, c.mismatch("UNEXPECTED_RETURN_TYPE", "the lambda must give an int")
	}
	return Bound{Fallible: true, NewHigherOrder: func(lambdas []Lambda) Kernel {
		s := &mergeSorter{compare: lambdas[0], left: vector.New(elementOf(t)), right: vector.New(elementOf(t))}
		return s.run
	}}.typed(t, t, types.Int)
}

// mergeSorter is a stable merge sort that makes the next comparison of every merge in one call of the lambda.
type mergeSorter struct {
	compare                     Lambda
	elements                    packed
	order, merged               []int32
	merges                      []merge
	owners, leftRows, rightRows []int32
	left, right                 vec
}

// merge joins what is left of two runs, order[left:middle] and order[right:end].
type merge struct{ row, left, middle, right, end int32 }

func (m merge) target() int32 { return m.left + m.right - m.middle }

func (s *mergeSorter) run(out vec, args []vec) error {
	if err := s.elements.pack(args[0], out); err != nil {
		return err
	}
	s.order = vector.Sequence(s.order, 0, s.elements.columns[0].Len)
	for width := int32(1); ; width *= 2 {
		s.merges = s.merges[:0]
		for row, span := range s.elements.spans {
			for start, end := span.Start, span.Start+span.Len; start+width < end; start += 2 * width {
				s.merges = append(s.merges, merge{int32(row), start, start + width, start + width, min(start+2*width, end)})
			}
		}
		if len(s.merges) == 0 {
			break
		}
		s.merged = append(s.merged[:0], s.order...)
		for len(s.merges) > 0 {
			if err := s.step(); err != nil {
				return err
			}
		}
		s.order, s.merged = s.merged, s.order
	}
	copy(spansOf(out), s.elements.spans)
	out.Children[0].Gather(s.elements.columns[0], s.order)
	return nil
}

func (s *mergeSorter) step() error {
	s.owners, s.leftRows, s.rightRows = s.owners[:0], s.leftRows[:0], s.rightRows[:0]
	for _, m := range s.merges {
		s.owners = append(s.owners, m.row)
		s.leftRows = append(s.leftRows, s.order[m.left])
		s.rightRows = append(s.rightRows, s.order[m.right])
	}
	s.left.Gather(s.elements.columns[0], s.leftRows)
	s.right.Gather(s.elements.columns[0], s.rightRows)
	// Asking whether the later one comes first, as Java does, also suits a lambda that never gives 0.
	orders, err := s.compare(s.owners, s.right, s.left)
	if err != nil {
		return err
	}
	unfinished := s.merges[:0]
	for i, m := range s.merges {
		switch {
		case orders.IsNull(i):
			return fault.New("COMPARATOR_RETURNS_NULL", "the lambda gives null for %s and %s",
				quoted(s.right, i), quoted(s.left, i))
		case vector.Values[int32](orders)[i] < 0:
			s.merged[m.target()] = s.order[m.right]
			m.right++
		default:
			s.merged[m.target()] = s.order[m.left]
			m.left++
		}
		if m.left < m.middle && m.right < m.end {
			unfinished = append(unfinished, m)
		} else {
			// What is left of the right run is in its place already.
			copy(s.merged[m.target():], s.order[m.left:m.middle])
		}
	}
	s.merges = unfinished
	return nil
}
