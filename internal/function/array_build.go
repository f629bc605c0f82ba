package function

import (
	"slices"
	"strconv"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

// The functions here make arrays of the elements of others.

func arrayBuildingScalars() []Scalar {
	ofOne := func(arrange arrangement) func(Call, types.Type) (Bound, error) {
		return func(_ Call, t types.Type) (Bound, error) { return arranging(arrange, 0).typed(t, t) }
	}
	ofTwo := func(arrange arrangement) binder {
		return onTwoArrays(func(t types.Type) (Bound, error) { return arranging(arrange, 0, 1).typed(t, t, t) })
	}
	return []Scalar{
		define("sort_array(array[, ascending]): the elements in order, with null least.",
			defaulting(1, onOrderedArray(2, bindSortArray), true)),
		hidden("sort nulls last", onOrderedArray(1, ofOne(sortNullsLast))),
		hidden("array_reverse", onArray(1, ofOne(reverseElements))),
		define("array_distinct(array): the first of each value.", onOrderedArray(1, ofOne(unite))),
		define("array_compact(array): the elements that are not null.", onArray(1, ofOne(dropNulls))),
		define("array_remove(array, x): the elements other than x.", onOrderedArray(2, bindRemove)),
		define("array_union(a, b): the distinct elements of both.", ofTwo(unite)),
		define("array_intersect(a, b): the distinct elements of a that are in b.", ofTwo(keepWhereShared(true))),
		define("array_except(a, b): the distinct elements of a that are not in b.", ofTwo(keepWhereShared(false))),
		hidden("array_concat", taking(1, unlimited, bindArrayConcat)),
		define("array_append(array, x): the array with x at its end.",
			shorthand(2, expr.Call("insert element", argument(0), -1, argument(1)))),
		hidden("insert element", onArray(3, bindInsert)),
		define("array_prepend(array, x): the array with x at its start.",
			shorthand(2, expr.Call("array_insert", argument(0), 1, argument(1)))),
		define("array_insert(array, position, x): the array with x at the position, counted from 1 or from -1 at the end. "+
			"Nulls fill a gap.",
			onArray(3, bindInsert)),
		define("array_repeat(x, n): an array of x, n times over.", taking(2, 2, bindArrayRepeat)),
		define("slice(array, start, length): the part from start, counted from 1 or from -1 at the end.",
			onArray(3, bindSlice)),
		define("flatten(arrays): the elements of an array's arrays.", onArray(1, bindFlatten)),
		define("arrays_zip(array, ...): an array of structs of the elements at each position.", bindNamedZip),
		hidden("zip arrays", bindZip),
	}
}

func sortElements(rows []int32, column vec, sign int) {
	slices.SortStableFunc(rows, func(a, b int32) int { return sign * kernel.Compare(column, int(a), column, int(b)) })
}

func bindSortArray(c Call, t types.Type) (Bound, error) {
	if _, ok := c.Args[1].Constant(); !ok || c.Args[1].Type.Kind != types.KindBoolean {
		return Bound{}, c.unexpected(1, "constant boolean")
	}
	return arranging(func(picked []int32, p *pool, row int) ([]int32, error) {
		longer := appendSpan(picked, p.spans[0][row])
		sortElements(longer[len(picked):], p.columns[0], 2*vector.Bit(vector.Values[bool](p.args[1])[row])-1)
		return longer, nil
	}, 0).typed(t, t, types.Boolean)
}

func sortNullsLast(picked []int32, p *pool, row int) ([]int32, error) {
	longer, _ := dropNulls(picked, p, row)
	sortElements(longer[len(picked):], p.columns[0], 1)
	return p.appendCopies(longer, absent, len(picked)+int(p.spans[0][row].Len)-len(longer))
}

func (p *pool) appendCopies(picked []int32, element int32, n int) ([]int32, error) {
	if err := claimElements(p.out, p.out.Type, len(picked)+n); err != nil {
		return nil, err
	}
	for range n {
		picked = append(picked, element)
	}
	return picked, nil
}

func reverseElements(picked []int32, p *pool, row int) ([]int32, error) {
	longer := appendSpan(picked, p.spans[0][row])
	slices.Reverse(longer[len(picked):])
	return longer, nil
}

// appendUnless appends the positions of a span, but for those to drop.
func appendUnless(picked []int32, span vector.Span, drop func(element int) bool) []int32 {
	for i := span.Start; i < span.Start+span.Len; i++ {
		if !drop(int(i)) {
			picked = append(picked, i)
		}
	}
	return picked
}

func dropNulls(picked []int32, p *pool, row int) ([]int32, error) {
	return appendUnless(picked, p.spans[0][row], p.columns[0].IsNull), nil
}

func bindRemove(c Call, t types.Type) (Bound, error) {
	t, err := c.holding(t, c.Args[1].Type, "ARRAY_FUNCTION_DIFF_TYPES")
	if err != nil {
		return Bound{}, err
	}
	return arranging(func(picked []int32, p *pool, row int) ([]int32, error) {
		equalsValue := func(i int) bool { return kernel.Compare(p.columns[0], i, p.args[1], row) == 0 }
		return appendUnless(picked, p.spans[0][row], equalsValue), nil
	}, 0).typed(t, t, elementOf(t))
}

func unite(picked []int32, p *pool, row int) ([]int32, error) {
	var room int32
	for _, spans := range p.spans {
		room += spans[row].Len
	}
	p.set.reset(p.columns[0], room)
	for _, spans := range p.spans {
		picked = p.set.appendNew(picked, spans[row])
	}
	return picked, nil
}

func keepWhereShared(shared bool) arrangement {
	return func(picked []int32, p *pool, row int) ([]int32, error) {
		a, b, first := p.spans[0][row], p.spans[1][row], len(picked)
		p.set.reset(p.columns[0], a.Len)
		picked = p.set.appendNew(picked, a)
		p.set.reset(p.columns[0], b.Len)
		for i := range b.Len {
			p.set.add(b.Start + i)
		}
		isUnwanted := func(element int32) bool { return (p.set.find(element) != absent) != shared }
		kept := slices.DeleteFunc(picked[first:], isUnwanted)
		return picked[:first+len(kept)], nil
	}
}

func chainSources(picked []int32, p *pool, row int) ([]int32, error) {
	for _, spans := range p.spans {
		picked = appendSpan(picked, spans[row])
	}
	return picked, nil
}

func (c Call) positions() []int {
	all := make([]int, len(c.Args))
	for i := range all {
		all[i] = i
	}
	return all
}

func bindArrayConcat(c Call) (Bound, error) {
	t, ok := c.rules().Common(c.argTypes()...)
	if !ok || t.Kind != types.KindArray {
		return Bound{}, c.mismatch("DATA_DIFF_TYPES", "the arrays have no common type")
	}
	return arranging(chainSources, c.positions()...).typed(t, c.forAll(t)...)
}

// strictIn has a call give null only where one of the arguments from from to to is null.
func (b Bound) strictIn(from, to int) Bound {
	inner := b
	b.Form, b.Kernel = NullAware, nil
	b.NewKernel = func(position *Position) Kernel {
		run := inner.KernelFor(position)
		return func(out vec, args []vec) error {
			for _, arg := range args[from:to] {
				out.AddNulls(arg.Nulls)
			}
			return run(out, args)
		}
	}
	return b
}

func bindInsert(c Call, t types.Type) (Bound, error) {
	t, err := c.holding(t, c.Args[2].Type, "ARRAY_FUNCTION_DIFF_TYPES")
	if err != nil {
		return Bound{}, err
	}
	if c.Args[1].Type.Kind > types.KindInt {
		return Bound{}, c.unexpected(1, "int")
	}
	fromEnd := 1
	if c.InsertsBeforeLast && c.Name == "array_insert" {
		fromEnd = 0
	}
	bound := arranging(func(picked []int32, p *pool, row int) ([]int32, error) {
		return insertElement(picked, p, row, fromEnd)
	}, 0, 2).strictIn(0, 2)
	position, _ := c.constant(1, types.Int)
	bound.Fallible = position.Low == 0
	return c.signature(bound, t, t, types.Int, elementOf(t))
}

// insertElement counts a negative position from so many places past the last element.
func insertElement(picked []int32, p *pool, row, fromEnd int) (_ []int32, err error) {
	span := p.spans[0][row]
	element := p.spans[1][row].Start
	position := int(vector.Values[int32](p.args[1])[row])
	before := position - 1
	if position == 0 {
		return nil, errIndexZero
	} else if position < 0 {
		before = int(span.Len) + position + fromEnd
	}
	head := vector.Span{Start: span.Start, Len: int32(min(max(before, 0), int(span.Len)))}
	if picked, err = p.appendCopies(appendSpan(picked, head), absent, before-int(span.Len)); err != nil {
		return nil, err
	}
	picked, err = p.appendCopies(append(picked, element), absent, -before)
	return appendSpan(picked, vector.Span{Start: span.Start + head.Len, Len: span.Len - head.Len}), err
}

func bindArrayRepeat(c Call) (Bound, error) {
	t := c.Args[0].Type
	return c.signature(arranging(func(picked []int32, p *pool, row int) ([]int32, error) {
		return p.appendCopies(picked, int32(row), int(vector.Values[int32](p.args[1])[row]))
	}, 0).strictIn(1, 2), types.Array(t), t, types.Int)
}

var (
	errSliceStart = &problem{"INVALID_PARAMETER_VALUE.START",
		"a slice starts from 1, or from -1 at the end, and not from 0"}
	errSliceLength = &problem{"INVALID_PARAMETER_VALUE.LENGTH", "a slice cannot have the length $3"}
)

func bindSlice(c Call, t types.Type) (Bound, error) {
	cut := checked3(orFail, func(span vector.Span, start, length int32) (vector.Span, error) {
		switch {
		case start == 0:
			return span, errSliceStart
		case length < 0:
			return span, errSliceLength
		case start < 0:
			start += span.Len + 1
		}
		if start < 1 || start > span.Len {
			return vector.Span{}, nil
		}
		return vector.Span{Start: span.Start + start - 1, Len: min(length, span.Len-start+1)}, nil
	})
	return c.signature(orFail.bound(func(out vec, args []vec) error {
		out.Children[0] = args[0].Children[0]
		return cut.Kernel(out, args)
	}), t, t, types.Int, types.Int)
}

func bindFlatten(c Call, t types.Type) (Bound, error) {
	if elementOf(t).Kind != types.KindArray {
		return Bound{}, c.unexpected(0, "array of arrays")
	}
	return Bound{NewKernel: func(*Position) Kernel {
		var picked []int32
		return func(out vec, args []vec) error {
			arrays := args[0].Children[0]
			picked = picked[:0]
			err := orFail.eachRow(out, args, func(row int) error {
				span, first := spansOf(args[0])[row], len(picked)
				if hasNull(arrays, span) {
					return errNull
				}
				total := first
				for _, inner := range spansOf(arrays)[span.Start:][:span.Len] {
					total += int(inner.Len)
				}
				if err := claimElements(out, out.Type, total); err != nil {
					return err
				}
				for _, inner := range spansOf(arrays)[span.Start:][:span.Len] {
					picked = appendSpan(picked, inner)
				}
				spansOf(out)[row] = spanFrom(first, len(picked))
				return nil
			})
			out.Children[0].Gather(arrays.Children[0], picked)
			return err
		}
	}}.typed(elementOf(t), t)
}

// bindNamedZip fixes the names in a cast, as they must not change when a rule rewrites the arguments.
func bindNamedZip(c Call) (Bound, error) {
	var fields []types.Field
	for i, arg := range c.Args {
		t, err := c.array(i)
		if err != nil {
			return Bound{}, err
		}
		fields = append(fields, types.Field{Name: arg.Name, Type: elementOf(t)})
		if arg.Name == "" {
			fields[i].Name = strconv.Itoa(i)
		}
	}
	return expand(expr.Call("zip arrays", c.arguments()...).Cast(types.Array(types.Struct(fields...))))
}

func bindZip(c Call) (Bound, error) {
	params, err := list.TryMap(c.positions(), c.array)
	if err != nil {
		return Bound{}, err
	}
	return Bound{NewKernel: func(*Position) Kernel {
		var z zipper
		return func(out vec, args []vec) error {
			n, err := z.zip(out, args)
			if err == nil {
				setRecords(out.Children[0], n, z.columns...)
			}
			return err
		}
	}}.typed(types.Array(tupleOf(list.Map(params, elementOf)...)), params...)
}

// zipper lines up the elements of several arrays, with nulls after those that are shorter.
type zipper struct {
	columns []vec
	rows    []int32
}

// zip sets the spans of out, and returns the length of the columns.
func (z *zipper) zip(out vec, arrays []vec) (n int, err error) {
	spans := spansOf(out)
	for row := range spans {
		var longest int32
		for _, array := range arrays {
			longest = max(longest, spansOf(array)[row].Len*int32(vector.Bit(!out.IsNull(row))))
		}
		spans[row] = vector.Span{Start: int32(n), Len: longest}
		n += int(longest)
	}
	size := 0
	for _, array := range arrays {
		size += elementSize(array.Type)
	}
	if err := out.Claim.Raise(n * size); err != nil {
		return 0, err
	}
	z.rows = vector.Sized(z.rows, n)
	for i, array := range arrays {
		vector.Fill(z.rows, absent)
		for row, span := range spansOf(array) {
			appendSpan(z.rows[:spans[row].Start], vector.Span{Start: span.Start, Len: min(span.Len, spans[row].Len)})
		}
		if i == len(z.columns) {
			z.columns = append(z.columns, vector.New(array.Children[0].Type))
		}
		gatherOrNull(z.columns[i], array.Children[0], z.rows)
	}
	return n, nil
}
