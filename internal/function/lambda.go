package function

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// A lambda is evaluated once for all the elements of a batch.

func lambdaScalars() []Scalar {
	return []Scalar{
		higherOrder("transform(array, (x[, i]) -> y): what the lambda makes of each element x, whose index i is from 0.",
			1, elementAndIndex, onArray(2, bindTransform)),
		higherOrder("filter(array, (x[, i]) -> condition): the elements for which the condition holds.",
			1, elementAndIndex, onArray(2, bindFilter)),
		higherOrder("exists(array, x -> condition): whether the condition holds for any element.",
			1, eachElement, onArray(2, quantifier(true))),
		higherOrder("forall(array, x -> condition): whether the condition holds for all elements.",
			1, eachElement, onArray(2, quantifier(false))),
		higherOrder("zip_with(a, b, (x, y) -> z): what the lambda makes of the elements at each position.",
			2, eachElement, taking(3, 3, bindZipWith)),
		higherOrder("aggregate(array, start, (total, x) -> total[, total -> result]): the elements folded into one value.",
			2, totalAndElement, taking(3, 4, bindFold), "reduce"),
		higherOrder("array_sort(array[, (a, b) -> order]): the elements in order, with null last. "+
			"A lambda gives a negative number where a is first.",
			1, twoElements, byCount(1, shorthand(1, expr.Call("sort nulls last", argument(0))), onArray(2, bindSortBy))),
		higherOrder("transform_keys(map, (k, v) -> key): the map with new keys.",
			1, keyAndValues, onMap(2, bindTransformKeys)),
		higherOrder("transform_values(map, (k, v) -> value): the map with new values.",
			1, keyAndValues, onMap(2, bindTransformValues)),
		higherOrder("map_filter(map, (k, v) -> condition): the entries for which the condition holds.",
			1, keyAndValues, onMap(2, bindFilter)),
		higherOrder("map_zip_with(a, b, (k, x, y) -> value): what the lambda makes of the two values of each key.",
			2, keyAndValues, onMap(3, bindMapZipWith)),
	}
}

// parameterTypes gives the types of a lambda's parameters from a call without its lambdas.
type parameterTypes func(c Call, lambda int, declared int) ([]types.Type, error)

// higherOrder makes the entry of a function whose arguments after the first few are lambdas.
func higherOrder(doc string, values int, parameters parameterTypes, bind binder, synonyms ...string) Scalar {
	checkPlaces := func(c Call) error {
		for i, arg := range c.Args {
			if isLambda := arg.Parameters > 0; isLambda != (i >= values) {
				return fault.New("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "%s takes %s and then a lambda",
					c.Name, list.Count(values, "value"))
			}
		}
		return nil
	}
	entry := define(doc, func(c Call) (Bound, error) {
		if err := checkPlaces(c); err != nil {
			return Bound{}, err
		}
		return bind(c)
	}, synonyms...)
	entry.Parameters = func(c Call, index int) ([]types.Type, error) {
		if err := checkPlaces(c); err != nil {
			return nil, err
		}
		declared := c.Args[index].Parameters
		c.Args = c.Args[:values]
		given, err := parameters(c, index-values, declared)
		if err == nil && len(given) != declared {
			err = fault.New("INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH", "the lambda must have %s, not %d",
				list.Count(len(given), "parameter"), declared)
		}
		return given, err
	}
	return entry
}

func eachElement(c Call, _, _ int) ([]types.Type, error) {
	arrays, err := list.TryMap(c.positions(), c.array)
	if err != nil {
		return nil, err
	}
	return list.Map(arrays, elementOf), nil
}

func elementAndIndex(c Call, _, declared int) ([]types.Type, error) {
	given, err := eachElement(c, 0, 0)
	if declared > 1 {
		given = append(given, types.Int)
	}
	return given, err
}

func twoElements(c Call, _, _ int) ([]types.Type, error) {
	given, err := eachElement(c, 0, 0)
	return slices.Repeat(given, 2), err
}

func totalAndElement(c Call, lambda, _ int) ([]types.Type, error) {
	t, err := c.array(0)
	if err != nil || lambda > 0 {
		return []types.Type{c.Args[1].Type}, err
	}
	return []types.Type{c.Args[1].Type, elementOf(t)}, nil
}

func keyAndValues(c Call, _, _ int) ([]types.Type, error) {
	given := []types.Type{types.Void}
	for i := range c.Args {
		t, err := c.mapping(i)
		if err != nil {
			return nil, err
		}
		keys, err := c.holding(t, given[0], "MAP_ZIP_WITH_DIFF_TYPES")
		if err != nil {
			return nil, err
		}
		given = append(given, t.Fields[1].Type)
		given[0] = elementOf(keys)
	}
	return given, nil
}

// ownersOf returns, in rows, the row to which each element of packed spans belongs.
func ownersOf(rows []int32, spans []vector.Span) []int32 {
	rows = rows[:0]
	for row, span := range spans {
		for range span.Len {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// applying makes a kernel that evaluates a lambda on each element and its index, or each key and its value.
func applying(newFinish func() func(out vec, elements *packed, results vec)) Bound {
	return Bound{NewHigherOrder: func(lambdas []Lambda) Kernel {
		var elements packed
		var owners, indexes []int32
		second := vector.New(types.Int)
		finish := newFinish()
		return func(out vec, args []vec) error {
			if err := elements.pack(args[0], out); err != nil {
				return err
			}
			owners = ownersOf(owners, elements.spans)
			if len(elements.columns) == 2 {
				second = elements.columns[1]
			} else {
				indexes = indexes[:0]
				for _, span := range elements.spans {
					indexes = appendSpan(indexes, vector.Span{Len: span.Len})
				}
				vector.Wrap(second, indexes, nil)
			}
			results, err := lambdas[0](owners, elements.columns[0], second)
			if err == nil {
				finish(out, &elements, results)
			}
			return err
		}
	}}
}

// replacing has the lambda's results take the place of one child.
func replacing(child int) Bound {
	return applying(func() func(vec, *packed, vec) {
		return func(out vec, elements *packed, results vec) {
			copy(spansOf(out), elements.spans)
			copy(out.Children, elements.columns)
			out.Children[child] = results
		}
	})
}

func bindTransform(c Call, t types.Type) (Bound, error) {
	return replacing(0).typed(types.Array(c.Args[1].Type), t, c.Args[1].Type)
}

func bindTransformKeys(c Call, t types.Type) (Bound, error) {
	return c.makingMap(replacing(0), c.Args[1].Type, t.Fields[1].Type, t, c.Args[1].Type)
}

func bindTransformValues(c Call, t types.Type) (Bound, error) {
	return replacing(1).typed(types.Map(t.Fields[0].Type, c.Args[1].Type), t, c.Args[1].Type)
}

func bindFilter(c Call, t types.Type) (Bound, error) {
	return c.signature(applying(func() func(vec, *packed, vec) {
		var kept []int32
		return func(out vec, elements *packed, results vec) {
			holds := vector.Values[bool](results)
			kept = kept[:0]
			for row, span := range elements.spans {
				first := len(kept)
				kept = appendUnless(kept, span, func(i int) bool { return !holds[i] || results.IsNull(i) })
				spansOf(out)[row] = spanFrom(first, len(kept))
			}
			for i, column := range elements.columns {
				out.Children[i].Gather(column, kept)
			}
		}
	}), t, t, types.Boolean)
}

// quantifier binds a function that gives the decisive answer if any element does. It goes through all arrays a
// position at a time and drops those that are decided, so a lambda never fails on an element after the decisive one.
func quantifier(decisive bool) func(Call, types.Type) (Bound, error) {
	return func(c Call, t types.Type) (Bound, error) {
		return c.signature(Bound{NewHigherOrder: func(lambdas []Lambda) Kernel {
			var w walk
			return func(out vec, args []vec) error {
				answers := vector.Values[bool](out)
				vector.Fill(answers, !decisive)
				for w.start(args[0]); w.next(func(row int32) bool { return answers[row] == decisive }); {
					results, err := lambdas[0](w.rows, w.elements)
					if err != nil {
						return err
					}
					for i, holds := range vector.Values[bool](results) {
						row := w.rows[i]
						if results.IsNull(i) {
							out.OwnNulls()[row] = true
						} else if holds == decisive {
							answers[row], out.OwnNulls()[row] = decisive, false
						}
					}
				}
				return nil
			}
		}}, types.Boolean, t, types.Boolean)
	}
}

// walk visits the first elements of a batch's arrays, then the second ones, and so on.
type walk struct {
	arrays   vec
	position int32
	// rows are those that have an element at the position, and survivors their places among the rows before.
	rows, survivors, picked []int32
	elements                vec
}

func (w *walk) start(arrays vec) {
	if w.elements == nil {
		w.elements = vector.New(arrays.Children[0].Type)
	}
	w.arrays = arrays
	w.position = -1
	w.rows = vector.Sequence(w.rows, 0, arrays.Len)
}

// ends reports whether a row has no element after the current one.
func (w *walk) ends(row int32) bool { return spanAt(w.arrays, int(row)).Len <= w.position+1 }

// next moves on in the rows that are not done, and reports whether any is left.
func (w *walk) next(done func(row int32) bool) bool {
	rows := w.rows[:0]
	w.survivors, w.picked = w.survivors[:0], w.picked[:0]
	for i, row := range w.rows {
		if !w.ends(row) && !done(row) {
			rows = append(rows, row)
			w.survivors = append(w.survivors, int32(i))
			w.picked = append(w.picked, spansOf(w.arrays)[row].Start+w.position+1)
		}
	}
	w.rows = rows
	w.position++
	w.elements.Gather(w.arrays.Children[0], w.picked)
	return len(rows) > 0
}

func bindZipWith(c Call) (Bound, error) {
	params, err := list.TryMap([]int{0, 1}, c.array)
	if err != nil {
		return Bound{}, err
	}
	return Bound{NewHigherOrder: func(lambdas []Lambda) Kernel {
		var z zipper
		var owners []int32
		return func(out vec, args []vec) error {
			if _, err := z.zip(out, args); err != nil {
				return err
			}
			owners = ownersOf(owners, spansOf(out))
			results, err := lambdas[0](owners, z.columns...)
			if err == nil {
				out.Children[0] = results
			}
			return err
		}
	}}.typed(types.Array(c.Args[2].Type), append(params, c.Args[2].Type)...)
}

func bindMapZipWith(c Call, _ types.Type) (Bound, error) {
	parameters, err := keyAndValues(Call{Name: c.Name, Semantics: c.Semantics, Args: c.Args[:2]}, 0, 0)
	if err != nil {
		return Bound{}, err
	}
	key, value := parameters[0], c.Args[2].Type
	return Bound{NewHigherOrder: func(lambdas []Lambda) Kernel {
		z := &mapZipper{
			lambda: lambdas[0], keys: vector.NewBuilder(nil, key), parameters: vector.NewBatch(parameters).Columns,
		}
		return z.run
	}}.typed(types.Map(key, value), types.Map(key, parameters[1]), types.Map(key, parameters[2]), value)
}

type mapZipper struct {
	lambda     Lambda
	sides      [2]packed
	keys       *vector.Builder
	set        elementSet
	picked     [3][]int32
	owners     []int32
	parameters []vec
}

func (z *mapZipper) run(out vec, args []vec) error {
	z.keys.Reset()
	for i := range z.sides {
		if err := z.sides[i].pack(args[i], out); err != nil {
			return err
		}
		if err := z.keys.Append(z.sides[i].columns[0]); err != nil {
			return err
		}
	}
	z.set.forget()
	keys, left, right := z.picked[0][:0], z.picked[1][:0], z.picked[2][:0]
	offset := int32(z.sides[0].columns[0].Len)
	for row := range out.Len {
		a, b, first := z.sides[0].spans[row], z.sides[1].spans[row], len(keys)
		z.set.reset(z.keys.Vector(), a.Len)
		for i := a.Start; i < a.Start+a.Len; i++ {
			z.set.add(i)
			keys, left, right = append(keys, i), append(left, i), append(right, absent)
		}
		for i := b.Start; i < b.Start+b.Len; i++ {
			if match := z.set.find(offset + i); match != absent {
				right[first+int(match-a.Start)] = i
			} else {
				keys, left, right = append(keys, offset+i), append(left, absent), append(right, i)
			}
		}
		spansOf(out)[row] = spanFrom(first, len(keys))
	}
	z.picked = [3][]int32{keys, left, right}
	z.owners = ownersOf(z.owners, spansOf(out))
	for i, source := range []vec{z.keys.Vector(), z.sides[0].columns[1], z.sides[1].columns[1]} {
		gatherOrNull(z.parameters[i], source, z.picked[i])
	}
	results, err := z.lambda(z.owners, z.parameters...)
	if err == nil {
		out.Children[0], out.Children[1] = z.parameters[0], results
	}
	return err
}
