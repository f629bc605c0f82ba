package function

import (
	"bytes"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
)

// NullFilter leaves out the rows in which an argument is null. It serves one worker, and what it returns is valid until
// its next call.
type NullFilter struct {
	// MayBeNull, if set, tells the arguments that are not checked.
	MayBeNull func(arg int) bool

	nulls []bool
	rows  []int32
	args  []*vector.Vector
}

func (f *NullFilter) checks(arg int) bool { return f.MayBeNull == nil || !f.MayBeNull(arg) }

// NullRows marks the rows in which a checked argument is null. It returns nil if there are none.
func (f *NullFilter) NullRows(args []*vector.Vector, n int) (nulls []bool) {
	for i, arg := range args {
		switch {
		case bytes.IndexByte(memory.Reinterpret[byte](arg.Nulls), 1) < 0 || !f.checks(i):
		case nulls == nil:
			nulls = arg.Nulls[:n]
		default:
			f.nulls = append(f.nulls[:0], nulls...)
			nulls = f.nulls
			vector.Or(nulls, arg.Nulls)
		}
	}
	return nulls
}

// Without returns the rows that are not marked, and their arguments.
func (f *NullFilter) Without(nulls []bool, args []*vector.Vector) (rows []int32, kept []*vector.Vector) {
	f.rows = vector.Where(f.rows, nulls, false)
	for i, arg := range args {
		if i == len(f.args) {
			f.args = append(f.args, vector.New(arg.Type))
		}
		f.args[i].Gather(arg, f.rows)
		if f.checks(i) {
			f.args[i].Nulls = nil
		}
	}
	return f.rows, f.args
}

// nullSkipper hides from an accumulator the rows in which a checked argument is null, so that its loops need no test.
type nullSkipper struct {
	Accumulator
	filter NullFilter
	groups []int32
}

// SkippingNulls returns the accumulator behind a [NullFilter].
func SkippingNulls(inner Accumulator, mayBeNull func(arg int) bool) Accumulator {
	return &nullSkipper{Accumulator: inner, filter: NullFilter{MayBeNull: mayBeNull}}
}

// skippingNulls checks the arguments from from to to.
func skippingNulls(inner Accumulator, from, to int) Accumulator {
	return SkippingNulls(inner, func(arg int) bool { return arg < from || to <= arg })
}

func (s *nullSkipper) Update(groups []int32, args []*vector.Vector, n int) error {
	nulls := s.filter.NullRows(args, n)
	if nulls == nil {
		return s.Accumulator.Update(groups, args, n)
	}
	rows, args := s.filter.Without(nulls, args)
	if len(rows) == 0 {
		return nil
	}
	if groups != nil {
		s.groups = vector.Sized(s.groups, len(rows))
		for i, row := range rows {
			s.groups[i] = groups[row]
		}
		groups = s.groups
	}
	return s.Accumulator.Update(groups, args, len(rows))
}
