package physical

import (
	"slices"

	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// openLarge plans the large side once the small one has run. Its scans leave out what the small side's keys rule out.
func (j *joining) openLarge() error {
	large := &j.sides[j.large]
	if large.root != nil || j.isDry() || !j.adaptive() || j.spec.Sides[j.large].Keep == join.KeepUnmatched {
		return j.open(j.large)
	}
	for i, key := range large.keys {
		var set *join.KeySet
		var err error
		key = key.Unaliased()
		if key.Type.IsNested() || key.Type.IsFloating() || key.Type.Kind == types.KindVoid {
			continue
		}
		filter := func(source plan.Node, scan plan.Scan, column expr.Column) plan.Node {
			if set == nil && err == nil && j.worthFiltering(scan) {
				set, err = j.keySet(i)
			}
			if set == nil || err != nil {
				return source
			}
			return keyFiltered{source, column, set}
		}
		large.input = atSources(large.input, key, anyHas(large.keys, expr.Fallible), filter)
		if err != nil {
			return err
		}
	}
	return j.open(j.large)
}

// worthFiltering weighs one core's reading of the small side against the rows of a scan.
func (j *joining) worthFiltering(scan plan.Scan) bool {
	const fewRows, mostRows, budgetShare = 32 << 10, 1 << 20, 32
	// On a cluster the keys must first come to the client, which takes as long as a few tasks do.
	const tasksWorth = 16
	if j.isDistributed() && (scan.Estimate == nil || scan.Estimate.Bytes < tasksWorth*j.capacity.LeastTaskBytes) {
		return false
	}
	rows, ratio := j.size(j.small).Rows, int64(100)
	algebra.Walk(j.sides[j.small].input, func(node plan.Node) {
		if _, ok := node.(plan.Filter); ok {
			ratio = 8
		}
	})
	return (rows <= fewRows || scan.Estimate != nil && rows <= min(mostRows, scan.Estimate.Unskipped/ratio)) &&
		join.KeySetBytes(rows) <= j.capacity.Process.Budget/budgetShare
}

func (j *joining) keySet(key int) (*join.KeySet, error) {
	store, err := j.stages.fetch(j.sides[j.small].exchange.rows)
	if err != nil {
		return nil, err
	}
	set, err := j.spec.KeySet(j.job, j.small, store, key)
	const unnoticedWords = 8 << 10
	if err != nil || len(set.Words) <= unnoticedWords {
		return set, err
	}
	return set, j.job.Memory.Reserve(8 * int64(len(set.Words)))
}

// conditionOf returns what a scan can skip by.
func conditionOf(set *join.KeySet, column expr.Column) []expr.Expr {
	literal := func(value types.Value) expr.Expr {
		return expr.Expr{Kind: expr.KindLiteral, Type: column.Type, Value: value}
	}
	bound := func(name string, limit int64) expr.Expr {
		return algebra.Test(name, column.Ref(), literal(types.IntValue(limit)))
	}
	var condition expr.Expr
	switch {
	case set.Listed && len(set.Values) == 0:
		condition = algebra.Test("in", column.Ref(), algebra.Null(column.Type))
	case set.Listed:
		condition = algebra.Test("in", append([]expr.Expr{column.Ref()}, list.Map(set.Values, literal)...)...)
	case set.HasRange:
		condition = algebra.Test("and", bound(">=", set.Low), bound("<=", set.High))
	default:
		return nil
	}
	if set.HasNull {
		condition = algebra.Test("or", condition, algebra.Test("isnull", column.Ref()))
	}
	return scalar.Conjuncts(condition)
}

// atSources rewrites the scans, each with any filters right above it, whose column becomes the key. It goes only where
// dropping the rows of a value changes no row of another value.
//
// Rows of a dropped value can still come out wrong: a group with part of its rows, or a row that lost its match. The
// join drops those, unless an expression on the way fails on one. So below any that can fail, none may be made.
func atSources(
	node plan.Node, key expr.Expr, canFail bool,
	rewrite func(source plan.Node, scan plan.Scan, column expr.Column) plan.Node,
) plan.Node {
	// Each join looks beneath itself, so a chain of hundreds must not look all the way.
	const mostSteps = 64
	return sourceSearch{rewrite: rewrite, canFail: canFail, steps: mostSteps}.in(node, key)
}

// sourceSearch is [atSources] on its way down.
type sourceSearch struct {
	rewrite func(source plan.Node, scan plan.Scan, column expr.Column) plan.Node
	canFail bool
	steps   int
}

func (s sourceSearch) in(node plan.Node, key expr.Expr) plan.Node {
	if key = key.Unaliased(); key.Kind != expr.KindColumn || s.steps == 0 {
		return node
	}
	project, isProject := node.(plan.Project)
	exprs := project.Exprs
	if !isProject {
		exprs = algebra.Exprs(node)
	}
	position := scalar.IndexOf(node.Output(), key.ID)
	if position < 0 || anyHas(exprs, expr.Positional|expr.Sequential) {
		return node
	}
	if scan, ok := scanUnder(node); ok {
		return s.rewrite(node, scan, key.Column())
	}
	var keys []expr.Expr
	switch n := node.(type) {
	case plan.Filter:
		keys = []expr.Expr{key}
	case plan.Project:
		keys = n.Exprs[position:]
	case plan.Aggregate:
		if position < len(n.Keys) && !s.canFail && !slices.ContainsFunc(exprs, partCanOverflow) {
			keys = n.Keys[position:]
		}
	case plan.Union:
		keys = list.Map(n.Parts, func(part plan.Node) expr.Expr { return part.Output()[position].Ref() })
	case plan.Join:
		sides := keysThrough(n, key, !s.canFail || n.Type == plan.InnerJoin || n.Type == plan.SemiJoin)
		keys = sides[:]
	}
	if keys == nil {
		return node
	}
	s.canFail, s.steps = s.canFail || anyHas(exprs, expr.Fallible), s.steps-1
	inputs, isChanged := slices.Clone(node.Inputs()), false
	for i, input := range inputs {
		inputs[i] = s.in(input, keys[i])
		isChanged = isChanged || algebra.AddressOf(inputs[i]) != algebra.AddressOf(input)
	}
	if !isChanged {
		return node // whose estimate is known
	}
	return node.WithInputs(inputs...)
}

// partCanOverflow reports whether an aggregate can fail on some of a group's rows though it would not on all.
func partCanOverflow(e expr.Expr) bool {
	const roomForSums = 10
	call := e.Unaliased()
	if call.Name != "sum" && call.Name != "avg" || len(call.Args) == 0 {
		return false
	}
	t := call.Args[0].Type
	return t.Kind == types.KindLong && call.Name == "sum" ||
		t.Kind == types.KindDayTimeInterval || t.Kind == types.KindYearMonthInterval ||
		t.Kind == types.KindDecimal && t.Precision > types.MaxPrecision-roomForSums
}

// keysThrough returns, for each side of a join, what a column of its output always equals, or else the zero expression.
func keysThrough(n plan.Join, column expr.Expr, bothSides bool) (keys [2]expr.Expr) {
	side := 0
	if scalar.IndexOf(n.Left.Output(), column.ID) < 0 {
		side = 1
	}
	if n.Type == plan.FullJoin || n.Type == [...]plan.JoinType{plan.RightJoin, plan.LeftJoin}[side] {
		return keys
	}
	keys[side] = column
	for _, key := range n.Keys {
		pair := [...]expr.Expr{key.Left, key.Right}
		if bothSides && pair[side].SameAs(column) && pair[1-side].Type.Equal(column.Type) {
			keys[1-side] = pair[1-side]
		}
	}
	return keys
}

func scanUnder(node plan.Node) (plan.Scan, bool) {
	switch n := node.(type) {
	case keyFiltered:
		return scanUnder(n.Input)
	case plan.Filter:
		if !n.Condition.Has(expr.Positional | expr.Sequential) {
			return scanUnder(n.Input)
		}
	case plan.Scan:
		return n, true
	}
	return plan.Scan{}, false
}

// keyFiltered gives at least the rows of its input whose column has a value in a join's set of keys.
type keyFiltered struct {
	Input  plan.Node
	Column expr.Column
	Set    *join.KeySet
}

func (k keyFiltered) Inputs() []plan.Node   { return []plan.Node{k.Input} }
func (k keyFiltered) Output() []expr.Column { return k.Input.Output() }
func (k keyFiltered) String() string {
	return "Skip and filter " + k.Column.String() + " by a join's keys"
}

func (k keyFiltered) WithInputs(inputs ...plan.Node) plan.Node {
	k.Input = inputs[0]
	return k
}

func (p *planner) keyFiltered(n keyFiltered) (stream, error) {
	defer func(before []expr.Expr) { p.keyConditions = before }(p.keyConditions)
	p.keyConditions = slices.Concat(p.keyConditions, conditionOf(n.Set, n.Column))
	s, err := p.plan(n.Input)
	if err != nil {
		return s, err
	}
	filter := &join.KeyFilter{Types: s.types(), Column: scalar.IndexOf(s.columns, n.Column.ID), Set: n.Set}
	return s.thenInPlace(n.String(), filter), nil
}
