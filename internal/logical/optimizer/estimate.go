package optimizer

import (
	"math"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Guesses, for what nothing measures.
const (
	unknownRows  = 1e6
	textBytes    = 16
	itemsPerRow  = 4
	largestGuess = 1 << 60
)

// Estimator guesses the sizes of the parts of one plan, and works each out once.
type Estimator struct{ estimator }

// NewEstimator returns an estimator that has seen no plan.
func (o Optimizer) NewEstimator() Estimator {
	return Estimator{estimator{Optimizer: o, known: map[algebra.Address]estimate{}}}
}

// Estimate guesses the rows that an analyzed plan gives, and their bytes in memory. It reads only metadata. A step of
// a kind that it does not know is taken to give as many rows as its first input.
func (o Estimator) Estimate(node plan.Node) (rows, bytes int64) {
	if scan, ok := node.(plan.Scan); ok && len(scan.Filters) > 0 {
		// The scan gives only the rows that it cannot skip.
		scan.Estimate = o.measure(scan)
		node = plan.Limit{Input: scan, Count: scan.Estimate.Unskipped}
	}
	e := o.estimate(node)
	return int64(math.Ceil(min(e.rows, largestGuess))), int64(min(e.bytesOf(node.Output()), largestGuess))
}

type estimator struct {
	Optimizer
	// meter, if set, adds up the cost of the steps that are estimated.
	meter *meter
	// known, if set, keeps the estimates of joins, each of which a planner asks for again at each join above it.
	known map[algebra.Address]estimate
}

// estimate describes the rows of a plan.
type estimate struct {
	rows    float64
	columns map[expr.ID]profile
	// unfiltered is the rows that there were before any filter, or 0.
	unfiltered float64
}

func (e estimate) size() float64 { return max(e.rows, e.unfiltered) }

// bytesOf returns the size in memory of these columns of all rows.
func (e estimate) bytesOf(columns []expr.Column) float64 {
	var width float64
	for _, column := range columns {
		width += e.of(column.Ref()).bytes
	}
	return e.rows * width
}

// profile describes the values of a column.
type profile struct {
	// domain is the number of values that the column had where it was read or made, and distinct those that are left.
	domain, distinct float64
	// measured is set if domain is known, and not only bounded by a number of rows.
	measured bool
	// least and most bound a column of numbers or times, if least < most.
	least, most float64
	bytes       float64
}

func guessedBytes(t types.Type) float64 {
	bytes := float64(vector.LayoutOf(t).Width())
	for _, field := range t.Fields {
		if t.Kind == types.KindStruct {
			bytes += guessedBytes(field.Type)
		} else {
			bytes += itemsPerRow * guessedBytes(field.Type)
		}
	}
	if t.Kind == types.KindString || t.Kind == types.KindBinary {
		bytes += textBytes
	}
	return bytes
}

// of describes the values of an expression.
func (e estimate) of(value expr.Expr) profile {
	if len(value.Args) == 0 {
		return e.ofNode(value, nil)
	}
	return algebra.Fold(value, e.ofNode)
}

func (e estimate) ofNode(value expr.Expr, of func(expr.Expr) profile) profile {
	p := profile{domain: 1, distinct: 1, measured: true, bytes: guessedBytes(value.Type)}
	switch {
	case isColumn(value):
		if known, ok := e.columns[value.ID]; ok {
			p = known
		} else {
			p.domain, p.distinct, p.measured = max(e.rows, 1), e.rows, false
		}
	case value.Traits&expr.Positional != 0:
		p.domain, p.distinct, p.measured = max(e.rows, 1), e.rows, false
	default:
		for _, arg := range value.Args {
			part := of(arg)
			p.domain = min(p.domain*part.domain, largestGuess)
			p.distinct *= part.distinct
			p.measured = p.measured && part.measured
		}
		if algebra.IsCall(value, "%", "pmod") && isLiteral(value.Args[1]) && value.Type.IsIntegral() {
			p.domain, p.measured = min(p.domain, math.Abs(float64(value.Args[1].Value.Low))), true
		}
	}
	if value.Type.Kind == types.KindBoolean {
		p.domain, p.measured = 2, true
	}
	p.domain = max(p.domain, 1)
	p.distinct = max(min(p.distinct, p.domain, e.rows), 1)
	return p
}

// giving returns an estimate of other rows, whose columns are defined over these.
func (e estimate) giving(rows float64, definitions []expr.Expr) estimate {
	out := estimate{rows: rows, columns: make(map[expr.ID]profile, len(definitions))}
	for _, definition := range definitions {
		out.columns[definition.ID] = e.of(definition.Unaliased())
	}
	return out
}

// unrelated describes rows of whose columns nothing is known.
func unrelated(rows float64, columns []expr.Column) estimate {
	return estimate{rows: rows}.giving(rows, algebra.Refs(columns))
}

func (x estimator) estimate(node plan.Node) estimate {
	if x.meter != nil {
		return x.meter.charge(node, x.step)
	}
	if _, isJoin := node.(plan.Join); !isJoin || x.known == nil {
		return x.step(node)
	}
	e, ok := x.known[algebra.AddressOf(node)]
	if !ok {
		e = x.step(node)
		x.known[algebra.AddressOf(node)] = e
	}
	return e
}

func (x estimator) step(node plan.Node) estimate {
	switch n := node.(type) {
	case plan.Scan:
		return x.scan(n)
	case plan.Range:
		rows := max(math.Ceil((float64(n.End)-float64(n.Start))/float64(n.Step)), 0)
		id := profile{domain: rows, distinct: rows, measured: true, bytes: 8}
		id.least, id.most = float64(min(n.Start, n.End)), float64(max(n.Start, n.End))
		return estimate{rows: rows, columns: map[expr.ID]profile{n.Column.ID: id}}
	case plan.Values:
		return unrelated(float64(len(n.Rows)), n.Columns)
	case plan.Filter:
		return x.filter(n)
	case plan.Join:
		return joined(n, x.estimate(n.Left), x.estimate(n.Right))
	case plan.Union:
		return x.union(n)
	case cache.Scan:
		return x.cached(n)
	case logical.Sized:
		rows, bytes := n.Size()
		return unrelated(float64(rows), node.Output()).weighing(float64(bytes))
	}
	if len(node.Inputs()) == 0 {
		return unrelated(unknownRows, node.Output())
	}
	return derived(node, x.estimate(node.Inputs()[0]))
}

// derived describes what a step makes of its one input.
func derived(node plan.Node, input estimate) estimate {
	switch n := node.(type) {
	case plan.Project:
		out := input.giving(input.rows, n.Exprs)
		out.unfiltered = input.unfiltered
		return out
	case plan.Aggregate:
		return input.giving(input.groups(n.Keys), n.Keys)
	case plan.Limit:
		input.rows = max(input.rows-float64(n.Offset), 0)
		if n.Count != plan.NoLimit {
			input.rows = min(input.rows, float64(n.Count))
		}
	case plan.Expand:
		first := make([]expr.Expr, len(n.Columns))
		for i, column := range n.Columns {
			first[i] = column.Define(n.Projections[0][i])
		}
		varying := list.Filter(first, func(e expr.Expr) bool { return !isLiteral(e.Unaliased()) })
		return input.giving(input.rows*float64(len(n.Projections)), varying)
	case plan.Generate:
		input.rows *= itemsPerRow
	}
	return input
}

// groups guesses the number of values of the keys. Keys that nothing measured are taken to repeat a little.
func (e estimate) groups(keys []expr.Expr) float64 {
	groups, measured := 1.0, true
	for _, key := range keys {
		p := e.of(key.Unaliased())
		groups *= p.distinct
		measured = measured && p.measured
	}
	switch {
	case len(keys) == 0:
		return 1
	case !measured:
		return min(groups, math.Ceil(e.rows/2))
	}
	return min(groups, e.rows)
}

// weighing scales the columns' widths to a known total.
func (e estimate) weighing(bytes float64) estimate {
	var width float64
	for _, p := range e.columns {
		width += p.bytes
	}
	if width*e.rows > 0 {
		for id, p := range e.columns {
			p.bytes *= bytes / (width * e.rows)
			e.columns[id] = p
		}
	}
	return e
}

// cached describes the rows of a cache by its source, and counts them if it is filled.
func (x estimator) cached(n cache.Scan) estimate {
	x.meter = nil // the source is no part of this plan's work
	source, columns := x.estimate(n.Snapshot.Plan), n.Snapshot.Plan.Output()
	if size, filled := n.Snapshot.Size(); filled {
		source.rows = float64(size.Rows)
	}
	definitions := make([]expr.Expr, len(n.Columns))
	for i, column := range n.Columns {
		definitions[i] = column.Define(columns[n.Fields[i]].Ref())
	}
	return source.giving(source.rows, definitions)
}

func (x estimator) filter(n plan.Filter) estimate {
	scan, overScan := n.Input.(plan.Scan)
	if !overScan {
		return x.estimate(n.Input).passing(n.Condition)
	}
	scan.Estimate = x.measure(scan)
	e := x.estimate(scan).passing(n.Condition)
	e.rows = min(e.rows, float64(scan.Estimate.Unskipped))
	return e
}

func (x estimator) union(n plan.Union) estimate {
	e := estimate{columns: map[expr.ID]profile{}}
	for _, node := range n.Parts {
		part := x.estimate(node)
		e.rows += part.rows
		for i, column := range node.Output() {
			sum, p := e.columns[n.Columns[i].ID], part.of(column.Ref())
			sum.domain += p.domain
			sum.distinct += p.distinct
			sum.bytes = max(sum.bytes, p.bytes)
			e.columns[n.Columns[i].ID] = sum
		}
	}
	return e
}
