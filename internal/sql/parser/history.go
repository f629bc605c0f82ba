package parser

import (
	"math"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// DescribeHistory lists a table's versions.
type DescribeHistory struct{ logical.TableVersions }

// DescribeDetail tells of a table's files, protocol and properties.
type DescribeDetail struct{ Table logical.TableName }

// Restore makes an earlier version of a table the next one.
type Restore struct {
	Table logical.TableName
	AsOf  logical.AsOf
}

// Optimize tidies the files of a table or, with Where, of some of its partitions.
type Optimize struct {
	Table logical.TableName
	Where *expr.Expr
}

// Vacuum deletes the files that only old versions of a table need. Retain is nil for the table's default.
type Vacuum struct {
	Table  logical.TableName
	Retain *time.Duration
	DryRun bool
}

func (DescribeHistory) statement() {}
func (DescribeDetail) statement()  {}
func (Restore) statement()         {}
func (Optimize) statement()        {}
func (Vacuum) statement()          {}

// nameOrPath reads a table's name, or its folder as a string.
func (p *parser) nameOrPath() logical.TableName {
	if p.atString(0) {
		return logical.TableName{Path: p.location()}
	}
	return logical.TableName{Name: p.name()}
}

// atAsOf looks at the whole clause, since each of its words alone is a good alias.
func (p *parser) atAsOf() bool {
	first := 0
	if p.at("FOR") {
		first = 1
	}
	return p.peek(first).is("VERSION", "SYSTEM_VERSION", "TIMESTAMP", "SYSTEM_TIME") &&
		p.peek(first+1).is("AS") && p.peek(first+2).is("OF")
}

func (p *parser) asOf() logical.AsOf {
	p.accept("FOR")
	word := p.expectAny("VERSION", "SYSTEM_VERSION", "TIMESTAMP", "SYSTEM_TIME")
	p.expect("AS", "OF")
	asOf := logical.AsOf{Value: p.valueExpr(), ByTime: word == "TIMESTAMP" || word == "SYSTEM_TIME"}
	// Text is placed now, as a timestamp literal is, so that a view means the same version in any zone.
	if text := asOf.Value; asOf.ByTime && text.Kind == expr.KindLiteral && text.Type.Kind == types.KindString {
		if instant, ok := calendar.ParseTimestamp(text.Value.Text, p.env.Zone); ok {
			asOf.Value = expr.Expr{Type: types.Timestamp, Value: types.IntValue(instant), Origin: text.Origin}
		}
	}
	return asOf
}

// atDescribe reports whether DESCRIBE and the word start so many tokens ahead. With no table after it, the word is one.
func (p *parser) atDescribe(word string, ahead int) bool {
	return p.peek(ahead).is("DESC", "DESCRIBE") && p.peek(ahead+1).is(word) &&
		(p.peek(ahead+2).isName() || p.atString(ahead+2))
}

func (p *parser) describeHistory() logical.TableVersions {
	p.take()
	p.expect("HISTORY")
	versions := logical.TableVersions{Table: p.nameOrPath(), Limit: plan.NoLimit}
	if p.accept("LIMIT") {
		versions.Limit = p.integer("a limit")
	}
	return versions
}

func (p *parser) restore() Statement {
	p.expect("RESTORE")
	p.accept("TABLE")
	restore := Restore{Table: p.nameOrPath()}
	p.accept("TO")
	restore.AsOf = p.asOf()
	return restore
}

func (p *parser) optimize() Statement {
	p.expect("OPTIMIZE")
	optimize := Optimize{Table: p.nameOrPath()}
	p.refuseAny("FULL")
	if p.accept("WHERE") {
		optimize.Where = new(p.expr())
	}
	if p.at("ZORDER") {
		p.refuse("ZORDER BY. OPTIMIZE without it joins small files")
	}
	return optimize
}

func (p *parser) vacuum() Statement {
	p.expect("VACUUM")
	vacuum := Vacuum{Table: p.nameOrPath()}
	p.clauses(map[string]func(){
		"RETAIN":  func() { vacuum.Retain = new(p.retention()) },
		"DRY RUN": func() { vacuum.DryRun = true },
	})
	p.refuseAny("USING INVENTORY", "LITE", "FULL")
	return vacuum
}

func (p *parser) retention() time.Duration {
	origin := p.origin()
	amount := p.constant(p.unary().Cast(types.Double), origin)
	unit := time.Hour
	if word := p.expectAny("HOURS", "HOUR", "DAYS", "DAY"); word == "DAYS" || word == "DAY" {
		unit *= 24
	}
	switch nanoseconds := amount.Value.Float() * float64(unit); {
	case !amount.Value.Valid || nanoseconds < 0 || math.IsNaN(nanoseconds):
		p.failAt(origin, "INVALID_PARAMETER_VALUE", "a retention is a number from 0 up, not %s", amount)
		return 0
	case nanoseconds >= math.MaxInt64:
		return math.MaxInt64
	default:
		return time.Duration(nanoseconds)
	}
}
