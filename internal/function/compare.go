package function

import (
	"cmp"
	"slices"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

func comparisonScalars() []Scalar {
	return []Scalar{
		operator("=", "a = b: whether a equals b. NaN equals itself.", comparison{}.binder(), "=="),
		operator("!=", "a != b: whether a differs from b.", comparison{negated: true}.binder(), "<>"),
		operator("<", "a < b: whether a is less than b. NaN is the greatest number.", comparison{less: true}.binder()),
		operator(">", "a > b: whether a is greater than b.", comparison{less: true, swapped: true}.binder()),
		operator(">=", "a >= b: whether a is at least b.", comparison{less: true, negated: true}.binder()),
		operator("<=", "a <= b: whether a is at most b.", comparison{less: true, swapped: true, negated: true}.binder()),
		operator("<=>", "a <=> b: whether a equals b, with null equal to null.", taking(2, 2, bindNullSafe), "equal_null"),
		operator("in", "a IN (b, ...): whether a equals any of the values.", taking(2, unlimited, bindIn)),
		define("greatest(a, b, ...): the greatest value that is not null.", taking(2, unlimited, bindGreatest)),
		define("least(a, b, ...): the least value that is not null.", taking(2, unlimited, bindGreatest)),
	}
}

// comparison builds all six operators from = and <.
type comparison struct{ less, swapped, negated bool }

func (op comparison) binder() binder {
	return taking(2, 2, func(c Call) (Bound, error) {
		t, err := c.operandType(op.less)
		if err != nil {
			return Bound{}, err
		}
		return Bound{Kernel: op.run}.typed(types.Boolean, t, t)
	})
}

// operandType returns the type in which two arguments are compared, for their order or only for equality.
func (c Call) operandType(byOrder bool) (types.Type, error) {
	meet := c.rules().Equated
	if byOrder {
		meet = c.rules().Compared
	}
	t, ok := meet(c.Args[0].Type, c.Args[1].Type)
	return c.comparedIn(t, ok, "BINARY_OP_DIFF_TYPES")
}

// comparedIn checks the type in which the arguments meet, and narrows it. An integer literal does not widen a column
// that could hold it, which saves a cast and leaves the column bare for a scan to filter by.
func (c Call) comparedIn(t types.Type, ok bool, mismatch string) (types.Type, error) {
	switch {
	case !ok:
		return t, c.mismatch(mismatch, "these types cannot be compared")
	case !coerce.Orderable(t):
		return t, c.mismatch("INVALID_ORDERING_TYPE", "maps, variants and calendar intervals cannot be compared")
	}
	isExact := func(t types.Type) bool { return t.IsIntegral() || t.Kind == types.KindDecimal }
	isOther := func(arg Arg) bool { return !isExact(arg.Type) && arg.Type.Kind != types.KindVoid }
	if isExact(t) && !slices.ContainsFunc(c.Args, isOther) {
		t, _ = c.rules().Common(list.Map(c.Args, func(arg Arg) types.Type { return arg.narrowest(t) })...)
	}
	return t, nil
}

func (a Arg) narrowest(among types.Type) types.Type {
	if !a.IsLiteral || !a.Type.IsIntegral() {
		return a.Type
	}
	if among.Kind == types.KindDecimal {
		return a.asDecimal(among)
	}
	value, _ := a.Constant()
	for _, t := range [...]types.Type{types.Byte, types.Short, types.Int} {
		if rest := value.Low >> (8*vector.LayoutOf(t).Width() - 1); rest == 0 || rest == -1 {
			return t
		}
	}
	return a.Type
}

func (op comparison) run(out vec, args []vec) error {
	op.mark(vector.Values[bool](out), args[0], args[1])
	return nil
}

// mark compares the values of two vectors, whether or not they are null.
func (op comparison) mark(marks []bool, a, b vec) {
	if op.swapped {
		a, b = b, a
	}
	switch a.Layout() {
	case vector.Bool, vector.Int8:
		compareNumbers[int8](op, marks, a, b)
	case vector.Int16:
		compareNumbers[int16](op, marks, a, b)
	case vector.Int32:
		compareNumbers[int32](op, marks, a, b)
	case vector.Int64:
		compareNumbers[int64](op, marks, a, b)
	case vector.String:
		compareStrings(op, marks, a, b)
	case vector.Float32:
		compareNumbers[float32](op, marks, a, b)
	case vector.Float64:
		compareNumbers[float64](op, marks, a, b)
	case vector.Int128:
		x, y := vector.Values[int128](a), vector.Values[int128](b)
		for i := range marks {
			marks[i] = op.less && x[i].Less(y[i]) || !op.less && x[i] == y[i]
		}
	default:
		for i := range marks {
			order := kernel.Compare(a, i, b, i)
			marks[i] = op.less && order < 0 || !op.less && order == 0
		}
	}
	if op.negated {
		vector.Not(marks, marks)
	}
}

func compareNumbers[T numeric](op comparison, marks []bool, a, b vec) {
	if op.less {
		simd.Less(marks, vector.Values[T](a), vector.Values[T](b))
	} else {
		simd.Equal(marks, vector.Values[T](a), vector.Values[T](b))
	}
}

func compareStrings(op comparison, marks []bool, a, b vec) {
	x, y := vector.Values[string](a)[:len(marks)], vector.Values[string](b)[:len(marks)]
	if op.less {
		for i := range marks {
			marks[i] = x[i] < y[i]
		}
		return
	}
	for i := range marks {
		marks[i] = x[i] == y[i]
	}
}

func isNaN[T float](x T) bool { return x != x } //nolint:gocritic // only NaN differs from itself

func bindNullSafe(c Call) (Bound, error) {
	t, err := c.operandType(false)
	if err != nil {
		return Bound{}, err
	}
	return Bound{Form: NullAware, Kernel: func(out vec, args []vec) error {
		marks, a, b := vector.Values[bool](out), args[0], args[1]
		comparison{}.mark(marks, a, b)
		if a.Nulls != nil || b.Nulls != nil {
			for i := range marks {
				marks[i] = a.IsNull(i) == b.IsNull(i) && (marks[i] || a.IsNull(i))
			}
		}
		return nil
	}}.typed(types.Boolean, t, t)
}

func bindIn(c Call) (Bound, error) {
	t, ok := c.rules().Comparable(c.argTypes()...)
	t, err := c.comparedIn(t, ok, "DATA_DIFF_TYPES")
	if err != nil {
		return Bound{}, err
	}
	members, hasNull := make([]types.Value, 0, len(c.Args)), false
	for _, arg := range c.Args[1:] {
		value, ok := arg.Constant()
		if !ok || !arg.Type.Equal(t) || t.IsNested() {
			return Bound{Form: NullAware, NewKernel: newInColumns}.typed(types.Boolean, c.forAll(t)...)
		}
		hasNull = hasNull || !value.Valid
		if value.Valid {
			members = append(members, value)
		}
	}
	find := newMemberTest(vector.FromValues(t, members...))
	return Bound{Consumed: len(c.Args) - 1, Kernel: func(out vec, args []vec) error {
		found := vector.Values[bool](out)
		find(found, args[0])
		if hasNull {
			nulls := out.OwnNulls()
			for i := range found {
				nulls[i] = nulls[i] || !found[i]
			}
		}
		return nil
	}}.typed(types.Boolean, c.forAll(t)...)
}

func newInColumns(*Position) Kernel {
	var equal []bool
	return func(out vec, args []vec) error {
		found, nulls := vector.Values[bool](out), out.OwnNulls()
		equal = vector.Sized(equal, out.Len)
		clear(found)
		for _, candidate := range args[1:] {
			comparison{}.mark(equal, args[0], candidate)
			for i := range found {
				found[i] = found[i] || equal[i] && !candidate.IsNull(i)
				nulls[i] = !found[i] && (nulls[i] || candidate.IsNull(i))
			}
		}
		out.AddNulls(args[0].Nulls)
		return nil
	}
}

type memberTest func(found []bool, v vec)

func newMemberTest(members vec) memberTest {
	switch members.Layout() {
	case vector.Bool, vector.Int8:
		return integerMembers[int8](members)
	case vector.Int16:
		return integerMembers[int16](members)
	case vector.Int32:
		return integerMembers[int32](members)
	case vector.Int64:
		return integerMembers[int64](members)
	case vector.Float32:
		return sortedMembers(members, kernel.CompareFloats[float32])
	case vector.Float64:
		return sortedMembers(members, kernel.CompareFloats[float64])
	case vector.Int128:
		return sortedMembers(members, int128.Compare)
	}
	const few = 12
	if members.Len > few {
		return sortedMembers(members, strings.Compare)
	}
	return func(found []bool, v vec) {
		texts := vector.Values[string](members)
		for i, text := range vector.Values[string](v) {
			found[i] = slices.Contains(texts, text)
		}
	}
}

// integerMembers looks values up in a table, if the members lie close enough together.
func integerMembers[T integer](members vec) memberTest {
	const widestTable = 1 << 18
	values := vector.Values[T](members)
	if len(values) == 0 || uint64(slices.Max(values))-uint64(slices.Min(values)) >= widestTable {
		return sortedMembers(members, cmp.Compare[T])
	}
	first := uint64(slices.Min(values))
	table := make([]bool, uint64(slices.Max(values))-first+2) // the last entry is for all that lie outside
	for _, value := range values {
		table[uint64(value)-first] = true
	}
	return func(found []bool, v vec) {
		for i, value := range vector.Values[T](v) {
			offset, outside := uint64(value)-first, uint64(len(table)-1)
			found[i] = table[offset+(outside-offset)&-uint64(vector.Bit(offset > outside))]
		}
	}
}

func sortedMembers[T any](members vec, compare func(T, T) int) memberTest {
	sorted := vector.Values[T](members)
	slices.SortFunc(sorted, compare)
	return func(found []bool, v vec) {
		for i, value := range vector.Values[T](v) {
			_, found[i] = slices.BinarySearchFunc(sorted, value, compare)
		}
	}
}

func bindGreatest(c Call) (Bound, error) {
	t, ok := c.rules().Common(c.argTypes()...)
	if !ok || slices.ContainsFunc(c.Args, func(arg Arg) bool { return coerce.MakesText(arg.Type, t) }) {
		return Bound{}, c.mismatch("DATA_DIFF_TYPES", "the arguments must be of one type")
	}
	if !coerce.Orderable(t) {
		return Bound{}, c.mismatch("INVALID_ORDERING_TYPE", "maps, variants and calendar intervals cannot be compared")
	}
	beats := comparison{less: true, swapped: c.Name == "greatest"}
	return Bound{Form: NullAware, NewKernel: func(*Position) Kernel {
		var better []bool
		choosers := [...]*chooser{newChooser(t), newChooser(t)}
		return func(out vec, args []vec) (err error) {
			better = vector.Sized(better, out.Len)
			best := args[0]
			for n, arg := range args[1:] {
				beats.mark(better, arg, best)
				if arg.Nulls != nil || best.Nulls != nil {
					for i := range better {
						better[i] = !arg.IsNull(i) && (better[i] || best.IsNull(i))
					}
				}
				if best, err = choosers[n%2].choose(better, arg, best); err != nil {
					return err
				}
			}
			out.View(best, 0, best.Len)
			return nil
		}
	}}.typed(t, c.forAll(t)...)
}

// chooser mixes the rows of two vectors.
type chooser struct {
	rows          []int32
	picked, mixed vec
	both          *vector.Builder
}

func newChooser(t types.Type) *chooser {
	return &chooser{picked: vector.New(t), mixed: vector.New(t), both: vector.NewBuilder(nil, t)}
}

// choose returns the rows of a where marked and those of b elsewhere, valid until the next call.
func (c *chooser) choose(marks []bool, a, b vec) (vec, error) {
	if !a.Type.IsNested() {
		c.rows = vector.Where(c.rows, marks, true)
		c.picked.Gather(a, c.rows)
		c.mixed.Copy(b)
		c.mixed.Scatter(c.picked, c.rows)
		return c.mixed, nil
	}
	c.both.Reset()
	for _, part := range [...]vec{b, a} {
		if err := c.both.Append(part); err != nil {
			return nil, err
		}
	}
	c.rows = vector.Sized(c.rows, len(marks))
	for i, mark := range marks {
		c.rows[i] = int32(i + b.Len*vector.Bit(mark))
	}
	c.mixed.Gather(c.both.Vector(), c.rows)
	return c.mixed, nil
}
