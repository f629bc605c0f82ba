package scalar

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// logic is AND, which false decides, or OR, which true decides.
type logic struct {
	operands []*subset
	decisive bool
	rows     rowSets
	marks    []bool
	out      *vector.Vector
}

func (c compiler) logic(e expr.Expr, decisive bool) (Evaluator, error) {
	compiled, err := list.TryMap(operands(e, e.Name), c.subset)
	return &logic{operands: compiled, decisive: decisive, out: vector.New(types.Boolean)}, err
}

func (l *logic) Eval(batch *vector.Batch) (*vector.Vector, error) {
	l.out.Reset(batch.Len)
	values := vector.Values[bool](l.out)
	vector.Fill(values, !l.decisive)
	l.rows.start(batch.Len)
	for _, operand := range l.operands {
		rows := l.rows.remaining
		if len(rows) == 0 {
			break
		}
		result, err := operand.eval(batch, rows)
		if err != nil {
			return nil, err
		}
		decided := known(&l.marks, result, l.decisive)
		for i, row := range rows {
			values[row] = decided[i] == l.decisive
		}
		if result.Nulls != nil || l.out.Nulls != nil {
			nulls := l.out.OwnNulls()
			for i, row := range rows {
				nulls[row] = !decided[i] && (nulls[row] || result.IsNull(i))
			}
		}
		l.rows.keep(decided, false)
	}
	return l.out, nil
}

// branches is CASE.
type branches struct {
	conditions, results []*subset // the last result has no condition
	rows                rowSets
	taken               []int32
	marks               []bool
	out                 *assembler
}

func (c compiler) branches(e expr.Expr) (Evaluator, error) {
	args := e.Args
	if len(args)%2 == 0 {
		args = append(args[:len(args):len(args)], expr.Expr{Kind: expr.KindLiteral, Type: e.Type})
	}
	compiled, err := list.TryMap(args, c.subset)
	b := &branches{out: newAssembler(e.Type)}
	for i, arg := range compiled {
		if i%2 == 0 && i < len(compiled)-1 {
			b.conditions = append(b.conditions, arg)
		} else {
			b.results = append(b.results, arg)
		}
	}
	return b, err
}

func (b *branches) Eval(batch *vector.Batch) (*vector.Vector, error) {
	b.out.start(batch.Len)
	b.rows.start(batch.Len)
	for i, result := range b.results {
		taken := b.rows.remaining
		if i < len(b.conditions) && len(taken) > 0 {
			condition, err := b.conditions[i].eval(batch, taken)
			if err != nil {
				return nil, err
			}
			holds := known(&b.marks, condition, true)
			b.taken = pick(b.taken, taken, holds, true)
			taken = b.taken
			b.rows.keep(holds, false)
		}
		if len(taken) == 0 {
			continue
		}
		values, err := result.eval(batch, taken)
		if err != nil || len(taken) == batch.Len {
			return values, err
		}
		if err := b.out.place(values, taken); err != nil {
			return nil, err
		}
	}
	return b.out.finish(), nil
}

type coalesce struct {
	args []*subset
	rows rowSets
	out  *assembler
}

func (c compiler) coalesce(e expr.Expr) (Evaluator, error) {
	args, err := list.TryMap(e.Args, c.subset)
	return &coalesce{args: args, out: newAssembler(e.Type)}, err
}

func (c *coalesce) Eval(batch *vector.Batch) (*vector.Vector, error) {
	c.rows.start(batch.Len)
	for i, arg := range c.args {
		rows := c.rows.remaining
		values, err := arg.eval(batch, rows)
		if err != nil || i == 0 && values.Nulls == nil {
			return values, err
		}
		if i == 0 {
			c.out.start(batch.Len)
		}
		if err := c.out.place(values, rows); err != nil {
			return nil, err
		}
		if values.Nulls == nil {
			return c.out.finishWithoutNulls(), nil
		}
		c.rows.keep(values.Nulls, true)
		if len(c.rows.remaining) == 0 {
			return c.out.finishWithoutNulls(), nil
		}
	}
	return c.out.finish(), nil
}

// assembler puts together a vector from parts that were computed for different rows. A later part overwrites.
type assembler struct {
	out *vector.Vector
	// Nested parts have different children, so they are copied into one vector that out picks from.
	nested *vector.Builder
	codes  []int32
}

func newAssembler(t types.Type) *assembler {
	a := &assembler{out: vector.New(t)}
	if t.IsNested() {
		a.nested = vector.NewBuilder(nil, t)
	}
	return a
}

func (a *assembler) start(n int) {
	if a.nested == nil {
		a.out.Reset(n)
		return
	}
	a.nested.Reset()
	a.codes = vector.Sized(a.codes, n)
}

func (a *assembler) place(part *vector.Vector, rows []int32) error {
	switch {
	case a.nested != nil:
		for i, row := range rows {
			a.codes[row] = int32(a.nested.Len() + i)
		}
		return a.nested.Append(part)
	case len(rows) == a.out.Len:
		a.out.Copy(part)
	default:
		a.out.Scatter(part, rows)
	}
	return nil
}

func (a *assembler) finish() *vector.Vector {
	if a.nested != nil {
		a.out.SetDictionary(a.nested.Vector(), a.codes, nil)
	}
	return a.out
}

// finishWithoutNulls drops null marks that are known to be all clear, so that later kernels take their fast paths.
func (a *assembler) finishWithoutNulls() *vector.Vector {
	a.out.Nulls = nil
	return a.finish()
}
