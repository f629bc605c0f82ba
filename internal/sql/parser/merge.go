package parser

import (
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
)

// Target is the table that a statement changes, and the name that qualifies its columns.
type Target struct {
	Table []string
	Alias string
}

// Merge is MERGE INTO.
type Merge struct {
	Target
	Source  plan.Node
	On      expr.Expr
	Clauses []table.Clause
}

// Update sets columns of the rows for which Where is true.
type Update struct {
	Target
	Values map[string]expr.Expr
	Where  expr.Expr
}

// Delete removes the rows for which Where is true.
type Delete struct {
	Target
	Where expr.Expr
}

func (Merge) statement()  {}
func (Update) statement() {}
func (Delete) statement() {}

func (p *parser) target() Target {
	t := Target{Table: p.name()}
	if p.atAsOf() {
		p.refuse("changing an earlier version of a table. RESTORE makes it the last")
	}
	if p.accept("AS") || p.peek(0).isName() && !p.atAny("SET", "USING", "WHERE") {
		t.Alias = p.identifier()
	} else if len(t.Table) > 0 {
		t.Alias = t.Table[len(t.Table)-1]
	}
	return t
}

func (p *parser) optionalWhere() expr.Expr {
	if p.accept("WHERE") {
		return p.expr()
	}
	return expr.Lit(true)
}

func (p *parser) delete() Statement {
	p.expect("DELETE", "FROM")
	return Delete{Target: p.target(), Where: p.optionalWhere()}
}

func (p *parser) update() Statement {
	p.expect("UPDATE")
	update := Update{Target: p.target()}
	p.expect("SET")
	update.Values = p.assignments(update.Target)
	update.Where = p.optionalWhere()
	return update
}

func (p *parser) assignments(target Target) map[string]expr.Expr {
	values := map[string]expr.Expr{}
	for more := true; more; more = p.accept(",") {
		origin, name := p.origin(), p.targetColumn(target)
		p.expect("=")
		p.assign(values, origin, name, p.expr())
	}
	return values
}

func (p *parser) assign(values map[string]expr.Expr, origin expr.Origin, name string, value expr.Expr) {
	if _, twice := values[name]; twice {
		p.failAt(origin, "DUPLICATE_ASSIGNMENTS", "%s is set twice", QuoteName(name))
	}
	values[name] = value
}

func (p *parser) targetColumn(target Target) string {
	name := p.name()
	if len(name) == 2 && strings.EqualFold(name[0], target.Alias) {
		name = name[1:]
	}
	if len(name) != 1 {
		p.refuse("setting %s, which is no whole column of %s", QuoteName(name...), QuoteName(target.Alias))
		return ""
	}
	return name[0]
}

// merge takes the scope of a WITH clause, which only the source sees.
func (p *parser) merge(scope func(plan.Node) plan.Node) Statement {
	p.expect("MERGE")
	p.refuseAny("WITH SCHEMA EVOLUTION")
	p.expect("INTO")
	merge := Merge{Target: p.target()}
	p.expect("USING")
	source := p.relation()
	name := ""
	switch source := source.(type) {
	case plan.Alias:
		name = source.Name
	case plan.Table:
		name = strings.Join(source.Name[max(len(source.Name)-1, 0):], "")
	case logical.TimeTravel:
		name = source.Name[len(source.Name)-1]
	}
	p.expect("ON")
	merge.Source = plan.Alias{Input: scope(source), Name: name}
	merge.On = p.expr()
	for p.accept("WHEN") {
		merge.Clauses = append(merge.Clauses, p.mergeClause(merge.Target))
	}
	return merge
}

func (p *parser) mergeClause(target Target) table.Clause {
	clause, inserts := table.WhenMatched(), false
	if p.accept("NOT", "MATCHED", "BY", "SOURCE") {
		clause = table.WhenNotMatchedBySource()
	} else if inserts = p.accept("NOT", "MATCHED"); inserts {
		clause = table.WhenNotMatched()
		p.accept("BY", "TARGET")
	} else {
		p.expect("MATCHED")
	}
	if p.accept("AND") {
		clause = clause.And(p.expr())
	}
	p.expect("THEN")
	switch {
	case inserts:
		return p.mergeInsert(clause, target)
	case p.expectAny("UPDATE", "DELETE") == "DELETE":
		return clause.Delete()
	case p.accept("SET", "*"):
		return clause.UpdateAll()
	}
	p.expect("SET")
	return clause.Update(p.assignments(target))
}

func (p *parser) mergeInsert(clause table.Clause, target Target) table.Clause {
	p.expect("INSERT")
	if p.accept("*") {
		return clause.InsertAll()
	}
	origin := p.origin()
	names := parenList(p, func() string { return p.targetColumn(target) })
	p.expect("VALUES")
	given := parenList(p, p.expr)
	values := map[string]expr.Expr{}
	if len(given) != len(names) {
		p.failAt(origin, "INSERT_COLUMN_ARITY_MISMATCH", "the clause names %s and gives %d",
			list.Count(len(names), "column"), len(given))
		return clause
	}
	for i, name := range names {
		p.assign(values, origin, name, given[i])
	}
	return clause.Insert(values)
}
