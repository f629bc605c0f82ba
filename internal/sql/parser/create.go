package parser

import (
	"strings"

	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/plan"
)

// Creation is what all CREATE statements say.
type Creation struct {
	Name                            []string
	Replace, IfNotExists, Temporary bool
	Comment                         string
	Properties                      map[string]string
}

// CreateDatabase makes a database.
type CreateDatabase struct {
	Creation
	Location string
}

// CreateTable makes a table, or with Temporary a view of files. Its columns are listed, or come from Query, from the
// table Like or from the files at Location.
type CreateTable struct {
	Creation
	Columns []Column
	Format  string
	// IsHive says that the format was given in Hive's words, STORED AS or ROW FORMAT.
	IsHive      bool
	Options     map[string]string
	PartitionBy []string
	Buckets     *Buckets
	Location    string
	Query       plan.Node
	Like        []string
}

// Buckets is a CLUSTERED BY clause.
type Buckets struct {
	Count      int
	By, SortBy []string
}

// CreateView names a query.
type CreateView struct {
	Creation
	Global bool
	// Columns have only names and comments.
	Columns []Column
	Query   plan.Node
	// Text is the query as it was written.
	Text string
	// SchemaMode is what follows WITH SCHEMA, or empty.
	SchemaMode string
}

// CreateFunction defines a function in SQL.
type CreateFunction struct {
	Creation
	Routine logical.Routine
	// Text is the whole statement.
	Text string
	// Flaw refuses a new function. One that an earlier release stored still runs.
	Flaw error
}

func (CreateDatabase) statement() {}
func (CreateTable) statement()    {}
func (CreateView) statement()     {}
func (CreateFunction) statement() {}

func (p *parser) create() Statement {
	first, origin := p.next, p.origin()
	p.expect("CREATE")
	c := Creation{Replace: p.accept("OR", "REPLACE")}
	global := p.accept("GLOBAL")
	c.Temporary = p.acceptAny("TEMPORARY", "TEMP") != ""
	if global && !c.Temporary {
		p.unexpected("TEMPORARY")
	}
	external := p.accept("EXTERNAL")
	p.refuseAny("MATERIALIZED VIEW", "STREAMING TABLE", "INDEX", "MACRO", "ROLE", "PROCEDURE")
	kind := p.expectAny("TABLE", "VIEW", "FUNCTION", "DATABASE", "SCHEMA", "NAMESPACE")
	c.IfNotExists = p.accept("IF", "NOT", "EXISTS")
	c.Name = p.name()
	switch {
	case c.Replace && c.IfNotExists:
		p.failAt(origin, "INVALID_SQL_SYNTAX.CREATE_WITH_IF_NOT_EXISTS_AND_REPLACE",
			"OR REPLACE and IF NOT EXISTS do not go together")
	case kind == "VIEW" && !external:
		return p.view(c, global)
	case kind == "FUNCTION" && !external && !global:
		return p.function(c, first)
	case kind == "TABLE" && !c.Temporary:
		table := p.tableDefinition(c)
		if external && table.Location == "" {
			p.failAt(origin, "INVALID_SQL_SYNTAX.EXTERNAL_TABLE_WITHOUT_LOCATION", "an EXTERNAL table needs a LOCATION")
		}
		return table
	case kind == "TABLE":
		p.failAt(origin, "UNSUPPORTED_FEATURE", "Keel does not support CREATE TEMPORARY TABLE: write CREATE TEMPORARY VIEW")
	case kind == "VIEW" || kind == "FUNCTION" || external || c.Temporary || c.Replace:
		p.failAt(origin, "PARSE_SYNTAX_ERROR", "the words between CREATE and %s do not apply to it", kind)
	}
	database := CreateDatabase{Creation: c}
	p.clauses(map[string]func(){
		"COMMENT":           func() { database.Comment = p.stringLiteral() },
		"LOCATION":          func() { database.Location = p.location() },
		"WITH DBPROPERTIES": func() { database.Properties = p.properties() },
		"WITH PROPERTIES":   func() { database.Properties = p.properties() },
	})
	return database
}

// clauses reads clauses in any order, each at most once. A key is the words that start one.
func (p *parser) clauses(rules map[string]func()) {
	seen := map[string]bool{}
	for found := true; found; {
		found = false
		for words, rule := range rules {
			origin := p.origin()
			if p.accept(strings.Fields(words)...) {
				if seen[words] {
					p.failAt(origin, "DUPLICATE_CLAUSES", "%s is given twice", words)
				}
				found, seen[words] = true, true
				rule()
			}
		}
	}
}

func (p *parser) location() string {
	origin, location := p.origin(), p.stringLiteral()
	if location == "" {
		p.failAt(origin, "INVALID_EMPTY_LOCATION", "a location must not be empty")
	}
	return location
}

func (p *parser) tableDefinition(c Creation) CreateTable {
	origin := p.origin()
	table := CreateTable{Creation: c}
	if p.accept("LIKE") {
		table.Like = p.name()
	} else if p.at("(") && !p.atSubquery() {
		table.Columns = parenList(p, p.columnDefinition)
	}
	var rows rowFormat
	p.clauses(map[string]func(){
		"ROW FORMAT":     func() { rows, table.IsHive = p.rowFormat(), true },
		"USING":          func() { table.Format = p.format() },
		"STORED AS":      func() { table.Format, table.IsHive = p.format(), true },
		"OPTIONS":        func() { table.Options = p.options() },
		"PARTITIONED BY": func() { table.PartitionBy = parenList(p, func() string { return p.partitionColumn(&table) }) },
		"CLUSTERED BY":   func() { table.Buckets = p.buckets() },
		"LOCATION":       func() { table.Location = p.location() },
		"COMMENT":        func() { table.Comment = p.stringLiteral() },
		"TBLPROPERTIES":  func() { table.Properties = p.properties() },
	})
	table.Format, table.Options = p.withRowFormat(rows, table.Format, table.Options, table.Properties)
	p.refuseAny("SKEWED BY", "STORED BY", "CLUSTER BY", "DEFAULT COLLATION", "SHALLOW CLONE", "DEEP CLONE", "CLONE")
	if path, ok := table.Options["path"]; ok {
		if table.Location != "" {
			p.failAt(origin, "DUPLICATE_CLAUSES", "LOCATION and the option path say the same, so give only one")
		}
		table.Location = path
		delete(table.Options, "path")
	}
	if table.Like == nil && !table.Temporary && (p.accept("AS") || p.startsQuery(p.next)) {
		if table.Columns != nil {
			p.failAt(origin, "INVALID_SQL_SYNTAX.SCHEMA_WITH_QUERY",
				"a table that is made from a query takes its columns and their types from it")
		}
		table.Query = p.query()
	}
	return table
}

// partitionColumn reads a name or, as Hive has it, one more column of the table.
func (p *parser) partitionColumn(table *CreateTable) string {
	if p.peek(1).is("(") && !p.at("IDENTIFIER") {
		p.refuse("partitioning by a function")
	}
	if !p.peek(1).isName() {
		return p.identifier()
	}
	column := p.columnDefinition()
	table.Columns = append(table.Columns, column)
	return column.Name
}

// maxBuckets is Spark's default limit.
const maxBuckets = 100_000

func (p *parser) buckets() *Buckets {
	buckets := &Buckets{By: parenList(p, p.identifier)}
	if p.accept("SORTED", "BY") {
		buckets.SortBy = parenList(p, func() string {
			name := p.identifier()
			p.accept("ASC")
			if p.at("DESC") {
				p.refuse("buckets that are SORTED BY … DESC")
			}
			return name
		})
	}
	p.expect("INTO")
	origin, count := p.origin(), p.integer("the number of buckets")
	if count < 1 || count > maxBuckets {
		p.failAt(origin, "INVALID_BUCKET_COUNT", "a table has from 1 to %d buckets, not %d", maxBuckets, count)
	}
	buckets.Count = int(count)
	p.expect("BUCKETS")
	return buckets
}

// storedText returns the text that a rule reads, for the catalog to keep. A parameter's value would not be in it.
func (p *parser) storedText(rule func()) string {
	first, markers := p.next, p.markers
	rule()
	if p.markers > markers {
		p.failAt(p.tokens[first].origin, "UNSUPPORTED_FEATURE.PARAMETER_MARKER_IN_UNEXPECTED_STATEMENT",
			"a definition that the catalog stores cannot hold a parameter")
	}
	return p.textSince(first)
}

func (p *parser) view(c Creation, global bool) Statement {
	partner := p.peek(0).partner
	if c.Temporary && !global && (p.at("USING") || partner > 0 && p.tokens[partner+1].is("USING")) {
		return p.tableDefinition(c)
	}
	view := CreateView{Creation: c, Global: global}
	if p.at("(") {
		view.Columns = parenList(p, func() Column {
			column := Column{Name: p.identifier()}
			if p.accept("COMMENT") {
				column.Comment = p.stringLiteral()
			}
			return column
		})
	}
	p.clauses(map[string]func(){
		"COMMENT":       func() { view.Comment = p.stringLiteral() },
		"TBLPROPERTIES": func() { view.Properties = p.properties() },
		"WITH SCHEMA":   func() { view.SchemaMode = p.schemaMode() },
	})
	if c.Temporary && view.SchemaMode != "" {
		p.report(p.origin(), ErrTemporarySchemaMode)
	}
	p.refuseAny("PARTITIONED ON", "DEFAULT COLLATION")
	p.expect("AS")
	if c.Temporary {
		view.Query = p.query()
	} else {
		view.Text = p.storedText(func() { view.Query = p.query() })
	}
	return view
}
