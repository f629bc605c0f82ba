package parser

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// from reads what follows FROM. As in Spark, a comma binds as tightly as JOIN does.
func (p *parser) from() plan.Node {
	defer p.restoreDepth(p.depth)
	p.acceptLateral()
	node := p.joins(p.relation())
	for p.accept(",") {
		p.deepen()
		node = p.joins(plan.Join{Left: node, Lateral: p.acceptLateral(), Right: p.relation()})
	}
	return p.pivots(p.lateralViews(node))
}

func (p *parser) acceptLateral() bool { return !p.at("LATERAL", "VIEW") && p.accept("LATERAL") }

var joinWords = []string{"JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "NATURAL"}

func (p *parser) joins(node plan.Node) plan.Node {
	for node = p.pivots(node); p.atAny(joinWords...); node = p.pivots(node) {
		p.deepen()
		node = p.join(node)
	}
	return node
}

func (p *parser) join(left plan.Node) plan.Node {
	origin := p.origin()
	join := plan.Join{Left: left, Natural: p.accept("NATURAL")}
	if join.Natural && p.at("CROSS") {
		p.failAt(origin, "INCOMPATIBLE_JOIN_TYPES", "a join cannot be both NATURAL and CROSS")
	}
	join.Type = p.joinType()
	p.expect("JOIN")
	join.Lateral = p.acceptLateral()
	join.Right = p.relation()
	switch {
	case join.Natural:
	case p.accept("ON"):
		join.Condition = new(p.expr())
	case p.accept("USING"):
		join.Using = parenList(p, p.identifier)
	}
	return join
}

var joinTypes = map[string]plan.JoinType{
	"LEFT": plan.LeftJoin, "RIGHT": plan.RightJoin, "FULL": plan.FullJoin, "SEMI": plan.SemiJoin, "ANTI": plan.AntiJoin,
}

func (p *parser) joinType() plan.JoinType {
	key := p.acceptAny("INNER", "CROSS", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
	if key == "LEFT" && p.atAny("SEMI", "ANTI") {
		key = p.take().key
	}
	if key == "LEFT" || key == "RIGHT" || key == "FULL" {
		p.accept("OUTER")
	}
	return joinTypes[key]
}

// relation reads one input of a join, with its alias.
func (p *parser) relation() plan.Node {
	defer p.restoreDepth(p.depth)
	p.deepen()
	switch {
	case p.atSubquery():
		node := p.sampled(p.retained(inParens(p, p.query)))
		if !p.atTableAlias() {
			return plan.Alias{Input: node}
		}
		return p.aliased(node)
	case p.at("(") && p.atDescribe("HISTORY", 1) && !p.peek(3).is(joinWords...):
		return p.aliased(inParens(p, p.describeHistory))
	case p.at("("):
		return p.aliased(p.sampled(inParens(p, func() plan.Node { return p.joins(p.relation()) })))
	case p.at("VALUES") && !p.endsItemNext() && !p.peek(1).is(".", "AS", "WHERE"):
		return p.aliased(p.values())
	case p.peek(0).kind == tokenString:
		p.failAt(p.origin(), "PARSE_SYNTAX_ERROR", "expected a table, but found a string. A file is read as parquet.`path`")
	}
	origin, name := p.origin(), p.name()
	if p.atAny("-", "/") {
		p.failAt(origin, "INVALID_IDENTIFIER", "a name with %s needs backquotes, and a file is read as parquet.`path`",
			p.peek(0).key)
	}
	if p.at("(") {
		return p.aliased(p.sampled(p.retained(p.tableFunction(p.tableCall(origin, name)))))
	}
	var table plan.Node = plan.Table{Name: name, Origin: origin}
	if p.atAsOf() {
		table = logical.TimeTravel{Table: plan.Table{Name: name, Origin: origin}, AsOf: p.asOf()}
	}
	if p.at("WITH", "(") {
		p.refuse("options after a table's name; give them to CREATE TEMPORARY VIEW … USING")
	}
	return p.aliased(p.sampled(p.retained(table)))
}

func (p *parser) tableFunction(call expr.Expr) plan.Node {
	if call.Name != "sql_keywords" {
		return plan.TableFunction{Call: call}
	}
	if len(call.Args) > 0 {
		p.failAt(call.Origin, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "sql_keywords takes no arguments")
	}
	return p.keywordTable()
}

func (p *parser) table() plan.Node {
	origin := p.origin()
	return plan.Table{Name: p.name(), Origin: origin}
}

func (p *parser) atTableAlias() bool {
	switch {
	case p.atAny(joinWords...) || p.atAny("ON", "USING", "UNION", "EXCEPT", "MINUS", "INTERSECT", "LATERAL"):
		return false
	case p.atAny(clauseWords...) || p.atAny("PIVOT", "UNPIVOT", "TABLESAMPLE"):
		return p.peek(1).is(",", "ON", "JOIN")
	}
	return p.peek(0).isName()
}

func (p *parser) aliased(node plan.Node) plan.Node {
	if p.atAsOf() {
		p.refuse("time travel on anything but a table's name, which the clause must follow at once")
	}
	if !p.atTableAlias() {
		return node
	}
	if !p.peek(1).is("(") { // as in Spark, where AS is then the alias
		p.accept("AS")
	}
	alias := plan.Alias{Input: node, Name: p.identifier()}
	if p.at("(") {
		alias.Columns = parenList(p, p.identifier)
	}
	return alias
}

func (p *parser) values() plan.Node {
	p.expect("VALUES")
	return plan.Values{Rows: commaList(p, func() []expr.Expr { return rowOf(p.expr()) })}
}

func (p *parser) lateralViews(node plan.Node) plan.Node {
	for p.accept("LATERAL", "VIEW") {
		p.deepen()
		view := plan.LateralView{Input: node, Outer: p.accept("OUTER")}
		view.Call = p.tableCall(p.origin(), p.name())
		if !p.at("AS") {
			view.Name = p.identifier()
		}
		if p.accept("AS") || p.atTableAlias() {
			view.Columns = commaList(p, p.identifier)
		}
		node = view
	}
	return node
}

func (p *parser) tableCall(origin expr.Origin, name []string) expr.Expr {
	return call(origin, functionName(name), optionalParenList(p, p.argument)...)
}

func (p *parser) sampled(node plan.Node) plan.Node {
	if !p.at("TABLESAMPLE", "(") {
		return node
	}
	origin := p.take().origin
	p.expect("(")
	sample := plan.Sample{Input: node}
	if p.accept("BUCKET") {
		buckets := p.integer("a number of buckets")
		p.expect("OUT", "OF")
		sample.Fraction = float64(buckets) / float64(p.integer("a number of buckets"))
		if p.at("ON") {
			p.refuse("TABLESAMPLE (BUCKET … ON …)")
		}
	} else {
		amount := p.expr()
		if p.accept("ROWS") {
			p.expect(")")
			p.sampleSeed(0) // the first rows need none
			return plan.Slice{Input: node, Count: &amount}
		}
		p.expect("PERCENT")
		sample.Fraction = p.constant(amount.Cast(types.Double), origin).Value.Float() / 100
	}
	p.expect(")")
	if !(0 <= sample.Fraction && sample.Fraction <= 1) {
		p.failAt(origin, "INVALID_FRACTION_VALUE", "a sample is from 0 to 100 percent of the rows, not %g",
			100*sample.Fraction)
	}
	sample.Seed = p.sampleSeed(rand.Int64())
	return sample
}

func (p *parser) sampleSeed(otherwise int64) int64 {
	if !p.accept("REPEATABLE") {
		return otherwise
	}
	return inParens(p, func() int64 { return p.integer("a seed") })
}

// maxRetained bounds the list that "PARTITION (0 TO n)" is spelled out as.
const maxRetained = 1 << 20

// retained reads Keel's own "PARTITION (0 TO 3, 8)", whose ranges include both ends.
func (p *parser) retained(node plan.Node) plan.Node {
	if !p.at("PARTITION", "(") {
		return node
	}
	p.take()
	var total int64
	partitions := parenList(p, func() (numbers []int) {
		origin, first := p.origin(), p.integer("a partition number")
		last := first
		if p.accept("TO") {
			last = p.integer("a partition number")
		}
		if last < first {
			p.failAt(origin, "INVALID_PARTITION_RANGE", "the range %d TO %d runs backwards", first, last)
		}
		total += min(last-first, maxRetained) + 1
		if total > maxRetained || last > math.MaxInt32 {
			p.failAt(origin, "INVALID_PARTITION_RANGE", "PARTITION may name %d partitions at most, each by an int", maxRetained)
			return nil
		}
		for number := first; number <= last; number++ {
			numbers = append(numbers, int(number))
		}
		return numbers
	})
	return plan.Retain{Input: node, Partitions: slices.Concat(partitions...)}
}
