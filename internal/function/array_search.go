package function

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

// The functions here give one value for an array.

func arraySearchScalars() []Scalar {
	return []Scalar{
		define("size(x): the number of elements in an array, or of entries in a map.", taking(1, 1, bindSize), "cardinality"),
		define("array_size(array): the number of elements.",
			onArray(1, func(c Call, _ types.Type) (Bound, error) { return bindSize(c) })),
		define("element_at(x, key): an array's element, counted from 1 or from -1 at the end, or a map's value.",
			taking(2, 2, bindElementAt)),
		define("try_element_at(x, key): element_at, or null past an array's end.", taking(2, 2, bindElementAt)),
		define("get(array, index): an element, counted from 0, or null outside the array.", onArray(2, bindGet)),
		define("array_contains(array, x): whether x is an element, or null if it is not but one is null.",
			searching(bindContains)),
		define("array_position(array, x): where x first is, counted from 1, or 0.", searching(bindPosition)),
		define("array_min(array): the least element that is not null.", extremeElement(-1)),
		define("array_max(array): the greatest element that is not null.", extremeElement(1)),
		define("arrays_overlap(a, b): whether they share an element, or null if they do not but one is null.",
			onTwoArrays(bindOverlap)),
		define("array_join(array, separator[, forNull]): the strings, joined. "+
			"Nulls are left out unless a text is given for them.",
			taking(2, 3, bindArrayJoin)),
	}
}

func bindSize(c Call) (Bound, error) {
	t := c.Args[0].Type
	if t.Kind != types.KindMap {
		var err error
		if t, err = c.array(0); err != nil {
			return Bound{}, c.unexpected(0, "array or map")
		}
	}
	if c.Name != "array_size" && c.ANSIOff && !c.SizeOfNullIsNull {
		return Bound{Form: NullAware, Kernel: sizeOrMinusOne}.typed(types.Int, t)
	}
	return pure1(func(span vector.Span) int32 { return span.Len }).typed(types.Int, t)
}

func sizeOrMinusOne(out vec, args []vec) error {
	sizes := vector.Values[int32](out)
	for row, span := range spansOf(args[0]) {
		sizes[row] = span.Len
		if args[0].IsNull(row) {
			sizes[row] = -1
		}
	}
	return nil
}

var errIndexZero = &problem{"INVALID_INDEX_OF_ZERO", "elements are counted from 1, or from -1 at the end"}

var errNoSuchElement = nullUnlessANSI("INVALID_ARRAY_INDEX_IN_ELEMENT_AT",
	"index $2 is outside the array $1; try_element_at gives null instead")

func bindElementAt(c Call) (Bound, error) {
	if t := c.Args[0].Type; t.Kind == types.KindMap {
		keys, err := c.holding(t, c.Args[1].Type, "MAP_FUNCTION_DIFF_TYPES")
		widened := argument(0).Cast(types.Map(elementOf(keys), t.Fields[1].Type))
		return Bound{Expansion: new(expr.Call("getitem", widened, argument(1)))}, err
	}
	t, err := c.array(0)
	if err != nil {
		return Bound{}, c.unexpected(0, "array or map")
	}
	if index := c.Args[1].Type; index.Kind > types.KindInt {
		return Bound{}, c.unexpected(1, "int")
	}
	p := c.policy()
	return c.signature(pickingChild(c.modePolicy(), 0, func(args []vec, row int) (int32, error) {
		span, index := spansOf(args[0])[row], vector.Values[int32](args[1])[row]
		switch {
		case index == 0:
			return 0, errIndexZero
		case 0 < index && index <= span.Len:
			return span.Start + index - 1, nil
		case -span.Len <= index && index < 0:
			return span.Start + span.Len + index, nil
		case p == orNull:
			return 0, errNull
		}
		return 0, errNoSuchElement
	}).fallible(), elementOf(t), t, types.Int)
}

func bindGet(c Call, t types.Type) (Bound, error) {
	if _, err := c.integral(1); err != nil {
		return Bound{}, err
	}
	return pickingChild(orFail, 0, func(args []vec, row int) (int32, error) {
		span, index := spansOf(args[0])[row], vector.Values[int64](args[1])[row]
		if index < 0 || index >= int64(span.Len) {
			return 0, errNull
		}
		return span.Start + int32(index), nil
	}).typed(elementOf(t), t, types.Long)
}

// searching has bind see the array type in which an array and a value to look for meet.
func searching(bind func(types.Type) (Bound, error)) binder {
	return onOrderedArray(2, func(c Call, t types.Type) (Bound, error) {
		if c.Args[0].Type.Kind == types.KindVoid || c.Args[1].Type.Kind == types.KindVoid {
			return Bound{}, c.mismatch("NULL_TYPE", "a bare NULL cannot be searched, or searched for")
		}
		t, err := c.holding(t, c.Args[1].Type, "ARRAY_FUNCTION_DIFF_TYPES")
		if err != nil {
			return Bound{}, err
		}
		return bind(t)
	})
}

func bindContains(t types.Type) (Bound, error) {
	return Bound{Kernel: func(out vec, args []vec) error {
		return orFail.eachRow(out, args, func(row int) error {
			_, err := findKey(args, row)
			vector.Values[bool](out)[row] = err == nil
			if hasNull(args[0].Children[0], spansOf(args[0])[row]) {
				return err
			}
			return nil
		})
	}}.typed(types.Boolean, t, elementOf(t))
}

func bindPosition(t types.Type) (Bound, error) {
	return Bound{Kernel: func(out vec, args []vec) error {
		results := vector.Values[int64](out)
		clear(results)
		return orFail.eachRow(out, args, func(row int) error {
			if found, err := findKey(args, row); err == nil {
				results[row] = int64(found-spansOf(args[0])[row].Start) + 1
			}
			return nil
		})
	}}.typed(types.Long, t, elementOf(t))
}

func extremeElement(sign int) binder {
	return onOrderedArray(1, func(_ Call, t types.Type) (Bound, error) {
		return pickingChild(orFail, 0, func(args []vec, row int) (int32, error) {
			span, elements, best := spansOf(args[0])[row], args[0].Children[0], absent
			for i := int(span.Start); i < int(span.Start+span.Len); i++ {
				if !elements.IsNull(i) && (best == absent || sign*kernel.Compare(elements, i, elements, best) > 0) {
					best = i
				}
			}
			if best == absent {
				return 0, errNull
			}
			return int32(best), nil
		}).typed(elementOf(t), t)
	})
}

// onTwoArrays has bind see the type in which two arrays of comparable elements meet.
func onTwoArrays(bind func(types.Type) (Bound, error)) binder {
	return onOrderedArray(2, func(c Call, t types.Type) (Bound, error) {
		other, err := c.array(1)
		if err == nil {
			t, err = c.holding(t, elementOf(other), "BINARY_ARRAY_DIFF_TYPES")
		}
		if err != nil {
			return Bound{}, err
		}
		return bind(t)
	})
}

func bindOverlap(t types.Type) (Bound, error) {
	return Bound{NewKernel: func(*Position) Kernel {
		var p pool
		return func(out vec, args []vec) error {
			if err := p.fill(t, args, out); err != nil {
				return err
			}
			return orFail.eachRow(out, args, func(row int) error {
				a, b := p.spans[0][row], p.spans[1][row]
				elements, shared := p.columns[0], false
				p.set.reset(elements, a.Len)
				for i := range a.Len {
					p.set.add(a.Start + i)
				}
				for i := b.Start; i < b.Start+b.Len && !shared; i++ {
					shared = !elements.IsNull(int(i)) && p.set.find(i) != absent
				}
				vector.Values[bool](out)[row] = shared
				if !shared && a.Len > 0 && b.Len > 0 && (hasNull(elements, a) || hasNull(elements, b)) {
					return errNull
				}
				return nil
			})
		}
	}}.typed(types.Boolean, t, t)
}

func bindArrayJoin(c Call) (Bound, error) {
	return c.signature(Bound{Kernel: func(out vec, args []vec) error {
		elements := args[0].Children[0]
		texts := vector.Values[string](elements)
		return orFail.eachText(out, args, func(text []byte, row int) ([]byte, error) {
			span, before := spansOf(args[0])[row], ""
			for i := int(span.Start); i < int(span.Start+span.Len); i++ {
				part := texts[i]
				if elements.IsNull(i) && len(args) == 2 {
					continue
				} else if elements.IsNull(i) {
					part = vector.Values[string](args[2])[row]
				}
				text = append(append(text, before...), part...)
				before = vector.Values[string](args[1])[row]
			}
			return text, nil
		})
	}}, types.String, c.given(types.Array(types.String), types.String, types.String)...)
}
