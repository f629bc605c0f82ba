package scalar

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function"
)

// Projection computes several expressions as one batch, for one worker.
type Projection struct {
	pacer    *pacer
	numbered *numbering
	columns  *several
	// chain, if set, has the input and then the results, for those that follow to read.
	chain *vector.Batch
	// mayBeWide holds the positions of the results whose size the input does not bound.
	mayBeWide []int
	measured  []*vector.Vector
	in, out   vector.Cutter
	// whole puts together the results of a batch that was cut, if they are wanted as one.
	whole *vector.BatchBuilder
}

// CompileAll prepares typed expressions for batches of the input columns.
func (env Env) CompileAll(exprs []expr.Expr, input []expr.Column, position *function.Position) (*Projection, error) {
	exprs = unpacked(exprs...)
	c, numbered := env.newCompiler(input, position).sharing(exprs...)
	columns, err := c.several(exprs)
	p := &Projection{pacer: c.pacer, numbered: numbered, columns: columns}
	passed := map[expr.ID]bool{}
	for i, e := range exprs {
		switch e = e.Unaliased(); {
		case vector.LayoutOf(e.Type).IsFixed():
		case e.Kind == expr.KindColumn && !passed[e.ID]:
			passed[e.ID] = true
		default:
			p.mayBeWide = append(p.mayBeWide, i)
		}
	}
	return p, err
}

// CompileChain is like CompileAll for columns and aliases, each of which may also read the aliases before it.
func (env Env) CompileChain(exprs []expr.Expr, input []expr.Column, position *function.Position) (*Projection, error) {
	p, err := env.CompileAll(exprs, slices.Concat(input, list.Map(exprs, expr.Expr.Column)), position)
	p.chain = &vector.Batch{Columns: make([]*vector.Vector, len(input)+len(exprs))}
	return p, err
}

func (p *Projection) compute(piece *vector.Batch) (err error) {
	if p.chain == nil {
		_, err = p.columns.Eval(p.numbered.begin(piece))
		return err
	}
	first := copy(p.chain.Columns, piece.Columns)
	p.chain.Len, p.columns.out.Len = piece.Len, piece.Len
	known := p.numbered.begin(p.chain)
	for i := 0; i < len(p.columns.evaluators) && err == nil; i++ {
		known.Columns[first+i], err = p.columns.evaluators[i].Eval(known)
		p.columns.out.Columns[i] = known.Columns[first+i]
	}
	return err
}

// Each gives use the rows of the batch in order, with a column of any encoding for each expression. It takes as many
// rows at a time as keep the results, and the values on the way to them, small.
func (p *Projection) Each(batch *vector.Batch, use func(rows, results *vector.Batch) error) error {
	for from := 0; from < batch.Len; {
		piece, err := p.pacer.next(batch, from, p.compute)
		if err == nil {
			err = p.deliver(piece, use)
		}
		if err != nil {
			return err
		}
		from += piece.Len
	}
	return nil
}

// deliver cuts results again that took little to make and would take much to copy, as a long literal does.
func (p *Projection) deliver(rows *vector.Batch, use func(rows, results *vector.Batch) error) error {
	results := &p.columns.out
	if len(p.mayBeWide) == 0 {
		return use(rows, results)
	}
	p.measured = p.measured[:0]
	for _, i := range p.mayBeWide {
		p.measured = append(p.measured, results.Columns[i])
	}
	from := 0
	return p.out.Cut(results, p.measured, func(part *vector.Batch) error {
		from += part.Len
		return use(p.in.Piece(rows, from-part.Len, from), part)
	})
}

// Eval returns a column of any encoding for each expression, which is valid until the next call and no longer than the
// batch is. It is for results that are narrow, such as keys, since it holds those of all rows at once.
func (p *Projection) Eval(batch *vector.Batch) (*vector.Batch, error) {
	piece, err := p.pacer.next(batch, 0, p.compute)
	if err != nil || piece.Len == batch.Len {
		return &p.columns.out, err
	}
	if p.whole == nil {
		p.whole = vector.NewBatchBuilder(p.pacer.room.Scope, vector.TypesOf(p.columns.out.Columns))
	}
	p.whole.Reset()
	for err == nil {
		if err = p.whole.Append(&p.columns.out); err != nil || p.whole.Len() == batch.Len {
			break
		}
		_, err = p.pacer.next(batch, p.whole.Len(), p.compute)
	}
	return p.whole.Batch(), err
}

// EvalFlat is like Eval, with every column flat.
func (p *Projection) EvalFlat(batch *vector.Batch) ([]*vector.Vector, error) {
	out, err := p.Eval(batch)
	if err != nil {
		return nil, err
	}
	return out.Flatten(), nil
}
