package function

import (
	"math"
	"math/bits"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

// The functions on arrays and maps choose rows of their arguments' children, and then gather those in one pass.

// maxElements bounds one array or map, whatever the memory budget.
const maxElements = 1 << 27

var errTooManyElements = fault.New("COLLECTION_SIZE_LIMIT_EXCEEDED",
	"a function makes an array of at most %d elements", maxElements)

// elementSize returns what it takes to gather one element of a list type.
func elementSize(list types.Type) int {
	const position = 4
	size := position
	for _, field := range list.Fields {
		size += vector.FixedSize(field.Type)
	}
	return size
}

// claimElements says that the kernel of out is about to gather so many elements of a list type.
func claimElements(out vec, list types.Type, n int) error {
	if err := out.Claim.Raise(n * elementSize(list)); err != nil || n <= maxElements {
		return err
	}
	return errTooManyElements
}

func spansOf(lists vec) []vector.Span { return vector.Values[vector.Span](lists) }

// appendSpan appends the positions that a span covers.
func appendSpan(rows []int32, span vector.Span) []int32 {
	for i := range span.Len {
		rows = append(rows, span.Start+i)
	}
	return rows
}

func spanFrom(start, end int) vector.Span {
	return vector.Span{Start: int32(start), Len: int32(end - start)}
}

// array returns the array type as which an argument is taken.
func (c Call) array(index int) (types.Type, error) {
	switch t := c.Args[index].Type; t.Kind {
	case types.KindArray:
		return t, nil
	case types.KindVoid:
		return types.Array(t), nil
	}
	return types.Void, c.unexpected(index, "array")
}

func elementOf(array types.Type) types.Type { return array.Fields[0].Type }

// onArray has bind see only calls of n arguments, of which the first is an array.
func onArray(n int, bind func(Call, types.Type) (Bound, error)) binder {
	return taking(n, n, func(c Call) (Bound, error) {
		t, err := c.array(0)
		if err != nil {
			return Bound{}, err
		}
		return bind(c, t)
	})
}

// onOrderedArray is onArray for a function that compares elements.
func onOrderedArray(n int, bind func(Call, types.Type) (Bound, error)) binder {
	return onArray(n, func(c Call, t types.Type) (Bound, error) {
		if err := requireOrder(c, t); err != nil {
			return Bound{}, err
		}
		return bind(c, t)
	})
}

// holding returns the type of an array that can hold the elements of t, and a value of the other type.
// Unlike the branches of a CASE, a string does not meet a number here.
func (c Call) holding(t, other types.Type, mismatch string) (types.Type, error) {
	common, ok := c.rules().Common(elementOf(t), other)
	if !ok || coerce.MakesText(elementOf(t), common) || coerce.MakesText(other, common) {
		return t, c.mismatch(mismatch, "the elements have no common type")
	}
	return types.Array(common), nil
}

// packed holds only the elements that belong to a batch's rows, in order. The children of a list may hold many more.
type packed struct {
	spans   []vector.Span
	columns []vec
	rows    []int32
}

// pack leaves out the rows that are null in lists or in out.
func (p *packed) pack(lists, out vec) error {
	p.spans = vector.Sized(p.spans, lists.Len)
	n := 0
	for row, span := range spansOf(lists) {
		if lists.IsNull(row) || out.IsNull(row) {
			span.Len = 0
		}
		p.spans[row] = vector.Span{Start: int32(n), Len: span.Len}
		n += int(span.Len)
	}
	if err := claimElements(out, lists.Type, n); err != nil {
		return err
	}
	p.rows = slices.Grow(p.rows[:0], n)
	for row, span := range spansOf(lists) {
		p.rows = appendSpan(p.rows, vector.Span{Start: span.Start, Len: p.spans[row].Len})
	}
	for i, child := range lists.Children {
		if i == len(p.columns) {
			p.columns = append(p.columns, vector.New(child.Type))
		}
		p.columns[i].Gather(child, p.rows)
	}
	return nil
}

// pool lays the elements of several arguments end to end.
type pool struct {
	out     vec
	args    []vec
	columns []vec
	// spans has, for each source and row, where its elements are in the columns.
	spans [][]vector.Span
	set   elementSet

	packed   packed
	builders []*vector.Builder
}

// fill takes the elements of the sources that have the list type, and the values of the others.
func (p *pool) fill(list types.Type, sources []vec, out vec) error {
	p.set.forget()
	if len(sources) == 1 && sources[0].Type.Equal(list) {
		err := p.packed.pack(sources[0], out)
		p.columns = p.packed.columns
		p.spans = append(p.spans[:0], p.packed.spans)
		return err
	}
	if p.builders == nil {
		p.spans = make([][]vector.Span, len(sources))
		for i, field := range list.Fields {
			p.builders = append(p.builders, vector.NewBuilder(nil, field.Type))
			p.columns = append(p.columns, p.builders[i].Vector())
		}
	}
	for _, builder := range p.builders {
		builder.Reset()
	}
	copied := 0
	for i, source := range sources {
		first := int32(p.builders[0].Len())
		columns := sources[i : i+1]
		isList := source.Type.Equal(list)
		if isList {
			if err := p.packed.pack(source, out); err != nil {
				return err
			}
			columns = p.packed.columns
		}
		copied += vector.SizeOf(columns, 0, columns[0].Len, math.MaxInt)
		if err := out.Claim.Raise(copied); err != nil {
			return err
		}
		p.spans[i] = vector.Sized(p.spans[i], out.Len)
		for row := range p.spans[i] {
			span := vector.Span{Start: int32(row), Len: 1}
			if isList {
				span = p.packed.spans[row]
			}
			p.spans[i][row] = vector.Span{Start: first + span.Start, Len: span.Len}
		}
		for c, column := range columns {
			if err := p.builders[c].Append(column); err != nil {
				return err
			}
		}
	}
	return nil
}

// arrangement appends the elements of a pool that make up one row's result. They may be absent.
type arrangement func(picked []int32, p *pool, row int) ([]int32, error)

// arranging makes a kernel whose lists have elements of the arguments at the given positions.
func arranging(arrange arrangement, positions ...int) Bound {
	return Bound{NewKernel: func(*Position) Kernel {
		var p pool
		var picked []int32
		sources := make([]vec, len(positions))
		return func(out vec, args []vec) error {
			for i, position := range positions {
				sources[i] = args[position]
			}
			p.out, p.args = out, args
			picked = picked[:0]
			if err := p.fill(out.Type, sources, out); err != nil {
				return err
			}
			err := orFail.eachRow(out, args, func(row int) error {
				longer, err := arrange(picked, &p, row)
				if err == nil {
					spansOf(out)[row] = spanFrom(len(picked), len(longer))
					picked = longer
				}
				return err
			})
			for i, column := range p.columns {
				gatherOrNull(out.Children[i], column, picked)
			}
			return err
		}
	}}
}

func (b Bound) fallible() Bound {
	b.Fallible = true
	return b
}

// elementSet holds distinct rows of one column, for one list at a time.
type elementSet struct {
	column vec
	hasher kernel.Hasher
	hashes []uint64
	// slots hold a row plus one, or 0.
	slots []int32
}

// forget must be called when the column has changed.
func (s *elementSet) forget() { s.column = nil }

// reset empties the set, and makes room for so many rows of the column.
func (s *elementSet) reset(column vec, room int32) {
	if s.column != column {
		s.column = column
		s.hashes = s.hasher.Hash([]vec{column}, column.Len)
	}
	s.slots = vector.Sized(s.slots, 2<<bits.Len32(uint32(room)))
	clear(s.slots)
}

func (s *elementSet) slot(row int32) *int32 {
	for place := s.hashes[row]; ; place++ {
		slot := &s.slots[place&uint64(len(s.slots)-1)]
		member := *slot - 1
		if *slot == 0 || s.hashes[member] == s.hashes[row] && kernel.Compare(s.column, int(member), s.column, int(row)) == 0 {
			return slot
		}
	}
}

// find returns the member that equals the row, or absent.
func (s *elementSet) find(row int32) int32 { return *s.slot(row) - 1 }

// add returns the member that equals the row, which is the row itself if it is new.
func (s *elementSet) add(row int32) int32 {
	slot := s.slot(row)
	if *slot == 0 {
		*slot = row + 1
	}
	return *slot - 1
}

// appendNew adds the rows of a span, and appends those that were new.
func (s *elementSet) appendNew(picked []int32, span vector.Span) []int32 {
	for row := span.Start; row < span.Start+span.Len; row++ {
		if s.add(row) == row {
			picked = append(picked, row)
		}
	}
	return picked
}

func hasNull(column vec, span vector.Span) bool {
	return column.Nulls != nil && slices.Contains(column.Nulls[span.Start:][:span.Len], true)
}

// setRecords makes v n structs, none of them null, of the fields.
func setRecords(v vec, n int, fields ...vec) {
	v.WrapBytes(nil, n, nil)
	copy(v.Children, fields)
}

// listing makes a kernel of a function that appends the values of one row's array.
func listing[T any](p policy, produce func(values []T, out vec, args []vec, row int) ([]T, error)) Bound {
	return perWorker(func() Bound {
		var values []T
		return p.bound(func(out vec, args []vec) error {
			values = values[:0]
			err := p.eachRow(out, args, func(row int) error {
				longer, err := produce(values, out, args, row)
				// Claiming only now and then spares most rows the cost.
				if err == nil && len(longer)/vector.BatchRows > len(values)/vector.BatchRows {
					err = claimElements(out, out.Type, len(longer))
				}
				if err == nil {
					spansOf(out)[row] = spanFrom(len(values), len(longer))
					values = longer
				}
				return err
			})
			vector.Wrap(out.Children[0], values, nil)
			return err
		})
	})
}
