package sql

import (
	"math"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// from reads what follows FROM. As in Spark, a comma binds as tightly as JOIN does.
func (p *parser) from() plan.Node {
	defer p.restoreDepth(p.depth)
	node := p.joins(p.relation())
	for p.accept(",") {
		p.deepen()
		lateral := p.acceptLateral()
		node = p.joins(p.joinOf(plan.Join{Left: node, Right: p.relation()}, lateral))
	}
	return p.pivots(p.lateralViews(node))
}

func (p *parser) acceptLateral() bool { return !p.at("LATERAL", "VIEW") && p.accept("LATERAL") }

var joinWords = []string{"JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "NATURAL"}

func (p *parser) joins(node plan.Node) plan.Node {
	for node = p.pivots(node); p.atAny(joinWords...); node = p.pivots(node) {
		p.deepen()
		origin := p.origin()
		join := plan.Join{Left: node, Natural: p.accept("NATURAL")}
		if join.Natural && p.at("CROSS") {
			p.failAt(origin, "INCOMPATIBLE_JOIN_TYPES", "a join cannot be both NATURAL and CROSS")
		}
		join.Type = p.joinType()
		p.expect("JOIN")
		lateral := p.acceptLateral()
		join.Right = p.relation()
		switch {
		case join.Natural:
		case p.accept("ON"):
			join.Condition = new(p.expr())
		case p.accept("USING"):
			join.Using = parenList(p, p.identifier)
		}
		node = p.joinOf(join, lateral)
	}
	return node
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
	case p.at("("):
		return p.aliased(p.sampled(inParens(p, func() plan.Node { return p.joins(p.relation()) })))
	case p.at("VALUES") && !p.endsItem(1) && !p.peek(1).is(".", "AS", "WHERE"):
		return p.aliased(p.values())
	case p.peek(1).is("(") && !p.at("IDENTIFIER"):
		return p.aliased(p.sampled(p.retained(p.tableFunction())))
	}
	origin, name := p.origin(), p.name()
	if p.at("(") {
		return p.aliased(p.sampled(p.tableCall(origin, name)))
	}
	p.refuseAny("VERSION AS OF", "TIMESTAMP AS OF", "FOR VERSION", "FOR TIMESTAMP", "FOR SYSTEM_VERSION", "FOR SYSTEM_TIME")
	if p.at("WITH", "(") {
		p.refuse("options after a table's name; give them to CREATE TEMPORARY VIEW … USING")
	}
	return p.aliased(p.sampled(p.retained(plan.Table{Name: name, Origin: origin})))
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
	if !p.atTableAlias() {
		return node
	}
	p.accept("AS")
	alias := plan.Alias{Input: node, Name: p.identifier()}
	if p.at("(") {
		alias.Columns = parenList(p, p.identifier)
	}
	return alias
}

func (p *parser) values() plan.Node {
	p.expect("VALUES")
	return plan.Values{Rows: commaList(p, func() []expr.Expr {
		// As in Spark, a row is any call of struct, which is what parentheses around several values make.
		row := p.expr()
		if row.Kind == expr.KindCall && row.Name == "struct" {
			return row.Args
		}
		return []expr.Expr{row}
	})}
}

func (p *parser) tableFunction() plan.Node {
	origin := p.origin()
	return p.tableCall(origin, p.name())
}

func (p *parser) tableCall(origin expr.Origin, name []string) plan.Node {
	e := call(origin, strings.ToLower(strings.Join(name, ".")), optionalParenList(p, p.argument)...)
	if e.Name == "range" {
		return p.rangeOf(e)
	}
	return p.tableValued(e)
}

func (p *parser) rangeOf(e expr.Expr) plan.Node {
	if len(e.Args) == 0 || len(e.Args) > 4 {
		p.failAt(e.Origin, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "write range(end) or range(start, end[, step[, partitions]])")
		return plan.Range{}
	}
	args := []int64{0, 0, 1, 0}
	for i, arg := range e.Args {
		if !arg.Type.IsIntegral() || arg.Kind != expr.KindLiteral {
			arg = p.constant(arg.Cast(types.Long), arg.Origin)
		}
		if !arg.Value.Valid {
			p.failAt(e.Origin, "UNEXPECTED_INPUT_TYPE", "argument %d of range is null", i+1)
		}
		args[i] = arg.Value.Low
	}
	switch {
	case len(e.Args) == 1:
		args[0], args[1] = 0, args[0]
	case args[2] == 0:
		p.failAt(e.Origin, "FAILED_FUNCTION_CALL", "the step of range must not be 0")
	case len(e.Args) == 4 && (args[3] < 1 || args[3] > math.MaxInt32):
		p.failAt(e.Origin, "FAILED_FUNCTION_CALL", "range cannot have %d partitions", args[3])
	}
	return plan.Range{Start: args[0], End: args[1], Step: args[2], Partitions: int(args[3])}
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
		if total += min(last-first, maxRetained) + 1; total > maxRetained || last > math.MaxInt32 {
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
