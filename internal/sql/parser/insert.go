package parser

import (
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/plan"
)

// Insert writes a query's rows to a table.
type Insert struct {
	Table     []string
	Overwrite bool
	Partition Partition
	// OnlyWritten makes an overwrite dynamic, whatever the settings say. SQL has no words for it.
	OnlyWritten bool
	// IfNotExists leaves a partition that exists as it is.
	IfNotExists bool
	// Columns are those that the query gives. With ByName, the query's own names say so.
	Columns []string
	ByName  bool
	// ReplaceWhere, if set, is true of the rows that the query's take the place of.
	ReplaceWhere *expr.Expr
	Query        plan.Node
}

// InsertDirectory writes a query's rows to files.
type InsertDirectory struct {
	// Path is a template if there are SplitBy keys.
	Path string
	// Local keeps a bare path on this machine's disk, whatever the default file system is.
	Local       bool
	Overwrite   bool
	Format      string
	Options     map[string]string
	PartitionBy []string
	SplitBy     []expr.Expr
	Query       plan.Node
}

// Several is the inserts of "FROM t INSERT … INSERT …", to be run in order.
type Several []Statement

func (Insert) statement()          {}
func (InsertDirectory) statement() {}
func (Several) statement()         {}

// Partition is a PARTITION clause.
type Partition []PartitionValue

// PartitionValue is a partition column with a literal, or with nil for whatever value each row has.
type PartitionValue struct {
	Column string
	Value  *expr.Expr
}

func (p *parser) optionalPartition() Partition {
	if !p.accept("PARTITION") {
		return nil
	}
	seen := map[string]bool{}
	return parenList(p, func() PartitionValue {
		origin, value := p.origin(), PartitionValue{Column: p.identifier()}
		if seen[strings.ToLower(value.Column)] {
			p.failAt(origin, "DUPLICATE_KEY", "PARTITION names %s twice", QuoteName(value.Column))
		}
		seen[strings.ToLower(value.Column)] = true
		if p.accept("=") {
			value.Value = new(p.constant(p.valueExpr(), origin))
		}
		return value
	})
}

func (p *parser) queryOrInsert() Statement {
	scope := p.with()
	switch {
	case p.at("INSERT"):
		return p.insert(func() plan.Node { return scope(p.query()) })
	case p.at("MERGE"):
		return p.merge(scope)
	case p.at("FROM") && p.hasOutsideParens("INSERT"):
		p.take()
		input := p.from()
		var inserts Several
		for p.at("INSERT") {
			inserts = append(inserts, p.insert(func() plan.Node { return scope(p.organization(p.selectFrom(input))) }))
		}
		if inserts == nil {
			p.unexpected("INSERT")
		}
		return inserts
	}
	if p.atAny("UPDATE", "DELETE") {
		p.refuse("WITH before %s; put it in the subquery that uses it", p.peek(0).key)
	}
	return Query{Plan: scope(p.queryBody())}
}

func (p *parser) hasOutsideParens(keyword string) bool {
	for i := p.next; i < len(p.tokens); i = max(i, int(p.tokens[i].partner)) + 1 {
		if p.tokens[i].is(keyword) {
			return true
		}
	}
	return false
}

func (p *parser) insert(query func() plan.Node) Statement {
	p.expect("INSERT")
	overwrite := p.expectAny("INTO", "OVERWRITE") == "OVERWRITE"
	local := p.accept("LOCAL", "DIRECTORY")
	if local || (p.atString(1) || p.peek(1).is("USING")) && p.accept("DIRECTORY") {
		insert := p.directory(overwrite)
		insert.Local, insert.Query = local, query()
		return insert
	}
	if p.peek(1).isName() {
		p.accept("TABLE")
	}
	insert := Insert{Overwrite: overwrite, Table: p.name(), Partition: p.optionalPartition()}
	insert.IfNotExists = overwrite && insert.Partition != nil && p.accept("IF", "NOT", "EXISTS")
	insert.ByName = p.accept("BY", "NAME")
	if !insert.ByName && p.at("(") && !p.atSubquery() {
		insert.Columns = parenList(p, p.identifier)
	}
	if !overwrite && insert.Partition == nil && p.accept("REPLACE", "WHERE") {
		insert.ReplaceWhere = new(p.expr())
	}
	insert.Query = query()
	return insert
}

func (p *parser) directory(overwrite bool) InsertDirectory {
	origin := p.origin()
	insert := InsertDirectory{Overwrite: overwrite}
	if p.atString(0) {
		insert.Path = p.stringLiteral()
	}
	var rows rowFormat
	if p.accept("ROW", "FORMAT") {
		rows = p.rowFormat()
	}
	if p.accept("STORED", "AS") {
		insert.Format = p.format()
	} else if rows.format == "" {
		p.expect("USING")
		insert.Format = p.format()
	}
	if p.accept("OPTIONS") {
		insert.Options = p.options()
	}
	insert.Format, insert.Options = p.withRowFormat(rows, insert.Format, insert.Options, nil)
	path, hasPath := insert.Options["path"]
	delete(insert.Options, "path")
	if hasPath == (insert.Path != "") {
		p.failAt(origin, "INVALID_SQL_SYNTAX.DIRECTORY_PATH",
			"give the directory once, either after DIRECTORY or as the option path")
	}
	insert.Path += path
	if p.accept("PARTITIONED", "BY") {
		insert.PartitionBy = parenList(p, p.identifier)
	} else if p.accept("SPLIT", "BY") {
		insert.SplitBy = parenList(p, p.namedExpr)
	}
	return insert
}

// options reads properties whose keys are matched in any case.
func (p *parser) options() map[string]string {
	options := map[string]string{}
	for key, value := range p.properties() {
		options[strings.ToLower(key)] = value
	}
	return options
}

func (p *parser) properties() map[string]string {
	properties, seen := map[string]string{}, map[string]bool{}
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		origin, key := p.origin(), p.propertyKey()
		if seen[strings.ToLower(key)] {
			p.failAt(origin, "DUPLICATE_KEY", "the key %s is given twice", QuoteString(key))
		}
		seen[strings.ToLower(key)] = true
		p.accept("=")
		properties[key] = p.propertyValue()
	}
	p.expect(")")
	return properties
}

func (p *parser) propertyKey() string {
	if p.peek(0).kind != tokenString {
		return strings.Join(p.name(), ".")
	}
	// The value may follow at once, and must not be joined to the key.
	var key strings.Builder
	p.unquote(&key, p.textOf(p.take()))
	return key.String()
}

func (p *parser) propertyValue() string {
	switch sign := p.acceptAny("-"); {
	case p.peek(0).kind == tokenNumber:
		return sign + p.textOf(p.take())
	case sign != "":
		p.unexpected("a number")
	case p.atAny("TRUE", "FALSE"):
		return strings.ToLower(p.take().key)
	}
	return p.stringLiteral()
}
