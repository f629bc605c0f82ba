package scalar

import (
	"maps"
	"math"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/types"
)

// A part that an expression has in several places is computed at most once for each row, and only for the rows that
// reach one of those places. In CASE WHEN c THEN f(x) + f(x) END, the first f(x) is computed where c holds, and the
// second finds it done. A use sees only some rows of the batch, so the batch gets a hidden column of row numbers,
// which each branch and lambda passes on.

// numbering adds the column of row numbers. It is nil where nothing is shared.
type numbering struct {
	id      expr.ID
	batch   vector.Batch
	numbers []int32
	column  *vector.Vector
	// round counts the batches.
	round int
}

// The columns of row numbers have IDs from firstRowNumber up: one for the whole expression, and one for each lambda
// that has shared parts of its own.
const firstRowNumber, rowNumbers = math.MinInt32, 1 << 20

func isRowNumber(id expr.ID) bool { return id < firstRowNumber+rowNumbers }

// begin returns the batch to evaluate, and makes the shared parts forget the last.
func (n *numbering) begin(batch *vector.Batch) *vector.Batch {
	if n == nil {
		return batch
	}
	n.round++
	n.numbers = vector.Sequence(n.numbers, 0, batch.Len)
	vector.Wrap(n.column, n.numbers, nil)
	n.batch.Columns, n.batch.Len = append(append(n.batch.Columns[:0], batch.Columns...), n.column), batch.Len
	return &n.batch
}

// sharing returns a compiler that computes once each part that the expressions repeat and that reads only its input.
func (c compiler) sharing(exprs ...expr.Expr) (compiler, *numbering) {
	repeated := c.repeatedParts(exprs)
	if len(repeated) == 0 {
		return c, nil
	}
	n := &numbering{id: firstRowNumber, column: vector.New(types.Int)}
	for c.input.indexOf(n.id) >= 0 {
		n.id++
	}
	c.input = &columnList{columns: append(slices.Clip(c.input.columns), expr.Column{ID: n.id, Type: types.Int})}
	inherited := c.shared
	c.shared = map[expr.Identity]*sharedPart{}
	maps.Copy(c.shared, inherited)
	for _, e := range repeated {
		c.shared[e.Identity()] = &sharedPart{expr: e, compiler: c, numbered: n}
	}
	return c, n
}

func (c compiler) repeatedParts(exprs []expr.Expr) (repeated []expr.Expr) {
	visitRepeats(exprs, func(e *expr.Expr) bool { return c.sharedPart(*e) != nil }, func(e *expr.Expr) {
		if e.Kind == expr.KindCall && c.hasVariablesOf(*e) {
			repeated = append(repeated, *e)
		}
	})
	return repeated
}

// visitRepeats visits once each large part that the expressions have in several places, outside those to skip.
func visitRepeats(exprs []expr.Expr, skip func(*expr.Expr) bool, visit func(*expr.Expr)) {
	var seen expr.Memo[struct{}]
	visited := map[expr.Identity]bool{}
	var walk func(e *expr.Expr)
	walk = func(e *expr.Expr) {
		if skip(e) {
			return
		}
		isNew := false
		seen.Of(e, func() struct{} {
			isNew = true
			for i := range e.Args {
				walk(&e.Args[i])
			}
			return struct{}{}
		})
		if !isNew && !visited[e.Identity()] {
			visited[e.Identity()] = true
			visit(e)
		}
	}
	for i := range exprs {
		walk(&exprs[i])
	}
}

// hasVariablesOf reports whether each variable that e reads is in the input, or belongs to a lambda within e.
func (c compiler) hasVariablesOf(e expr.Expr) bool {
	own := map[expr.ID]bool{}
	for node := range e.Nodes() {
		if node.Kind == expr.KindLambda {
			for _, parameter := range node.Args[1:] {
				own[parameter.ID] = true
			}
		}
		if id, _ := columnID(node); node.Kind == expr.KindVariable && !own[node.ID] && c.input.indexOf(id) < 0 {
			return false
		}
	}
	return true
}

func (c compiler) sharedPart(e expr.Expr) *sharedPart {
	if c.shared == nil || len(e.Args) == 0 {
		return nil
	}
	return c.shared[e.Identity()]
}

// sharedPart holds a part's values for the rows of one batch that have needed it so far.
type sharedPart struct {
	expr     expr.Expr
	compiler compiler
	numbered *numbering
	value    *subset

	round int
	// places has, for each row, its place in values, or else unknown or wanted.
	places, missing []int32
	values          *vector.Vector
	// kept holds the values where they are computed in several goes.
	kept *vector.Builder
}

const unknown, wanted = -1, -2

// require computes the values of those of the rows that have none yet.
func (p *sharedPart) require(rows []int32) error {
	batch := &p.numbered.batch
	if p.round != p.numbered.round {
		p.round, p.places = p.numbered.round, vector.Sized(p.places, batch.Len)
		vector.Fill(p.places, unknown)
		p.kept.Reset()
		p.values = p.kept.Vector()
	}
	p.missing = p.missing[:0]
	for _, row := range rows {
		if p.places[row] == unknown {
			p.places[row], p.missing = wanted, append(p.missing, row)
		}
	}
	if len(p.missing) == 0 {
		return nil
	}
	slices.Sort(p.missing)
	for i, row := range p.missing {
		p.places[row] = int32(p.kept.Len() + i)
	}
	values, err := p.value.eval(batch, p.missing)
	if err != nil || len(p.missing) == batch.Len {
		p.values = values
		return err
	}
	return p.kept.Append(values)
}

// sharedUse is one place of a shared part.
type sharedUse struct {
	*sharedPart
	rowNumbers int
	codes      []int32
	out        *vector.Vector
}

func (c compiler) use(part *sharedPart) (_ Evaluator, err error) {
	if part.value == nil {
		part.kept = vector.NewBuilder(nil, part.expr.Type)
		part.value, err = part.compiler.subsetOf(part.expr, compiler.call)
	}
	rowNumbers := c.input.indexOf(part.numbered.id)
	return &sharedUse{sharedPart: part, rowNumbers: rowNumbers, out: vector.New(part.expr.Type)}, err
}

func (u *sharedUse) Eval(batch *vector.Batch) (*vector.Vector, error) {
	rows := vector.Values[int32](batch.Columns[u.rowNumbers].Flat())
	if err := u.require(rows); err != nil {
		return nil, err
	}
	u.codes = vector.Sized(u.codes, len(rows))
	for i, row := range rows {
		u.codes[i] = u.places[row]
	}
	u.out.Gather(u.values, u.codes)
	return u.out, nil
}
