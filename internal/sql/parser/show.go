package parser

import "github.com/keel/keel/plan"

// Show lists names. Kind is "DATABASES", "TABLES", "VIEWS", "FUNCTIONS", "USER FUNCTIONS" or "SYSTEM FUNCTIONS".
type Show struct {
	Kind     string
	Database []string
	// Pattern has * for any text, and | between alternatives.
	Pattern string
}

// ShowColumns lists a table's columns.
type ShowColumns struct{ Table []string }

// ShowPartitions lists a table's partitions, or those that match a clause.
type ShowPartitions struct {
	Table     []string
	Partition Partition
}

// ShowProperties lists a table's properties, or the one with the key.
type ShowProperties struct {
	Table []string
	Key   *string
}

// ShowCreate gives the statement that would make a table or a view.
type ShowCreate struct{ Table []string }

// ShowCurrent gives the current database.
type ShowCurrent struct{}

// Describe tells of a table, or of one of its columns.
type Describe struct {
	Table    []string
	Column   string
	Extended bool
	// Partition, if set, names one that must exist.
	Partition Partition
}

// DescribeQuery gives the columns of a query.
type DescribeQuery struct{ Query plan.Node }

// DescribeDatabase tells of a database.
type DescribeDatabase struct {
	Name     []string
	Extended bool
}

// DescribeFunction tells of a function.
type DescribeFunction struct{ Name []string }

func (Show) statement()             {}
func (ShowColumns) statement()      {}
func (ShowPartitions) statement()   {}
func (ShowProperties) statement()   {}
func (ShowCreate) statement()       {}
func (ShowCurrent) statement()      {}
func (Describe) statement()         {}
func (DescribeQuery) statement()    {}
func (DescribeDatabase) statement() {}
func (DescribeFunction) statement() {}

func (p *parser) show() Statement {
	p.expect("SHOW")
	switch {
	case p.acceptAny("DATABASES", "SCHEMAS", "NAMESPACES") != "":
		return Show{Kind: "DATABASES", Pattern: p.pattern()}
	case p.atAny("TABLES", "VIEWS", "FUNCTIONS") || p.accept("ALL") && p.at("FUNCTIONS"):
		return Show{Kind: p.take().key, Database: p.optionalDatabase(), Pattern: p.pattern()}
	case p.at("USER", "FUNCTIONS") || p.at("SYSTEM", "FUNCTIONS"):
		return Show{Kind: p.take().key + " " + p.take().key, Database: p.optionalDatabase(), Pattern: p.pattern()}
	case p.accept("COLUMNS"):
		p.expectAny("FROM", "IN")
		table := p.name()
		return ShowColumns{Table: append(p.optionalDatabase(), table...)}
	case p.accept("PARTITIONS"):
		return ShowPartitions{Table: p.name(), Partition: p.optionalPartition()}
	case p.accept("TBLPROPERTIES"):
		show := ShowProperties{Table: p.name()}
		if p.at("(") {
			show.Key = new(inParens(p, p.propertyKey))
		}
		return show
	case p.accept("CREATE", "TABLE"):
		show := ShowCreate{Table: p.name()}
		p.refuseAny("AS SERDE")
		return show
	case p.accept("CURRENT"):
		p.expectAny(databaseWords...)
		return ShowCurrent{}
	case !p.peek(0).isName():
		p.unexpected("what to show, such as TABLES")
	}
	p.refuse("SHOW %s", excerpt(p.text[p.peek(0).start:]))
	return nil
}

func (p *parser) optionalDatabase() []string {
	if p.acceptAny("FROM", "IN") == "" {
		return nil
	}
	return p.name()
}

func (p *parser) pattern() string {
	if p.accept("LIKE") || p.atString(0) {
		return p.stringLiteral()
	}
	return "*"
}

func (p *parser) describe() Statement {
	if p.atDescribe("HISTORY", 0) {
		return DescribeHistory{p.describeHistory()}
	}
	isDetail := p.atDescribe("DETAIL", 0)
	p.take()
	if isDetail {
		p.take()
		return DescribeDetail{Table: p.nameOrPath()}
	}
	// A word that ends the statement is the table's name.
	keyword := func(keys ...string) bool {
		return (p.peek(1).isName() || p.peek(1).is("(")) && p.acceptAny(keys...) != ""
	}
	switch {
	case keyword(databaseWords...):
		return DescribeDatabase{Extended: keyword("EXTENDED"), Name: p.name()}
	case keyword("FUNCTION"):
		keyword("EXTENDED")
		return DescribeFunction{Name: p.name()}
	case keyword("QUERY") || !p.at("TABLE") && p.startsQuery(p.next):
		return DescribeQuery{Query: p.query()}
	}
	keyword("TABLE")
	describe := Describe{Extended: keyword("EXTENDED", "FORMATTED"), Table: p.name()}
	if p.at("PARTITION", "(") && !describe.Extended {
		describe.Partition = p.partition()
		return describe
	}
	if p.at("PARTITION", "(") || p.at("AS", "JSON") {
		p.refuse("DESCRIBE … %s", excerpt(p.text[p.peek(0).start:]))
	}
	if !p.atEnd() {
		describe.Column = p.identifier()
	}
	return describe
}
