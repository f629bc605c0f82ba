package parser

import "strings"

// Drop removes something. Kind is "TABLE", "VIEW", "FUNCTION", "VARIABLE" or "DATABASE".
type Drop struct {
	Kind                         string
	Name                         []string
	IfExists, Temporary, Cascade bool
}

// Truncate removes the rows of a table, or of some of its partitions.
type Truncate struct {
	Table     []string
	Partition Partition
}

// Rename gives a table or a view another name.
type Rename struct{ From, To []string }

// SetProperties changes the properties of a table or a view.
type SetProperties struct {
	Table []string
	Set   map[string]string
	Unset []string
	// Options are those of its readers and writers.
	Options map[string]string
}

// SetLocation points a table, or one of its partitions, at other files.
type SetLocation struct {
	Table     []string
	Partition Partition
	Location  string
}

// AddPartitions makes partitions known. Each has a location, which is empty for the usual folder.
type AddPartitions struct {
	Table       []string
	IfNotExists bool
	Partitions  []Partition
	Locations   []string
}

// DropPartitions removes the partitions that match any of some clauses.
type DropPartitions struct {
	Table      []string
	IfExists   bool
	Partitions []Partition
}

// RenamePartition gives a partition other values.
type RenamePartition struct {
	Table    []string
	From, To Partition
}

// Repair makes a table's partitions follow its folders: it adds those that are new, or drops those that are gone.
type Repair struct {
	Table     []string
	Add, Drop bool
}

// Analyze stores the statistics of a table or, if Table is nil, of all tables in a database.
type Analyze struct {
	Table, Database []string
	// Partition, if set, picks partitions to measure one by one.
	Partition Partition
	// NoScan measures only the size of the files.
	NoScan     bool
	Columns    []string
	AllColumns bool
}

func (Drop) statement()            {}
func (Truncate) statement()        {}
func (Rename) statement()          {}
func (SetProperties) statement()   {}
func (SetLocation) statement()     {}
func (AddPartitions) statement()   {}
func (DropPartitions) statement()  {}
func (RenamePartition) statement() {}
func (Repair) statement()          {}
func (Analyze) statement()         {}

func (p *parser) drop() Statement {
	p.expect("DROP")
	p.refuseAny("INDEX", "ROLE", "MACRO", "PROCEDURE")
	drop := Drop{Temporary: p.acceptAny("TEMPORARY", "TEMP") != ""}
	switch {
	case drop.Temporary && p.accept("VAR"):
		drop.Kind = "VARIABLE"
	case drop.Temporary:
		drop.Kind = p.expectAny("FUNCTION", "VARIABLE")
	case p.acceptAny(databaseWords...) != "":
		drop.Kind = "DATABASE"
	default:
		drop.Kind = p.expectAny("TABLE", "VIEW", "FUNCTION", "DATABASE")
	}
	drop.IfExists = p.accept("IF", "EXISTS")
	drop.Name = p.name()
	switch drop.Kind {
	case "DATABASE":
		drop.Cascade = p.acceptAny("CASCADE", "RESTRICT") == "CASCADE"
	case "TABLE":
		// There is no trash folder for PURGE to skip.
		p.accept("PURGE")
	}
	return drop
}

func (p *parser) alter() Statement {
	p.expect("ALTER")
	if p.acceptAny(databaseWords...) != "" {
		return p.alterDatabase()
	}
	kind := p.expectAny("TABLE", "VIEW")
	name := p.name()
	switch {
	case p.accept("RENAME", "TO"):
		return Rename{From: name, To: p.name()}
	case p.accept("SET", "TBLPROPERTIES"):
		return SetProperties{Table: name, Set: p.properties()}
	case p.accept("UNSET", "TBLPROPERTIES"):
		p.accept("IF", "EXISTS")
		return SetProperties{Table: name, Unset: parenList(p, p.propertyKey)}
	case kind == "VIEW" && (p.at("AS") || p.startsQuery(p.next)):
		return p.alterView(name)
	case kind == "VIEW":
	case p.accept("SET", "SERDEPROPERTIES"):
		return SetProperties{Table: name, Options: p.options()}
	case p.accept("SET", "LOCATION"):
		return SetLocation{Table: name, Location: p.location()}
	case p.at("PARTITION"):
		return p.alterPartition(name)
	case p.accept("RECOVER", "PARTITIONS"):
		return Repair{Table: name, Add: true}
	case p.accept("ADD", "COLUMNS") || p.accept("ADD", "COLUMN"):
		if p.at("(") {
			return AddColumns{Table: name, Columns: parenList(p, p.newColumn)}
		}
		return AddColumns{Table: name, Columns: commaList(p, p.newColumn)}
	case p.accept("RENAME", "COLUMN"):
		return p.renameColumn(name)
	case p.accept("DROP", "COLUMNS") || p.accept("DROP", "COLUMN"):
		return p.dropColumns(name)
	case p.atAny("ALTER", "CHANGE"):
		return p.alterColumns(name, p.take().key)
	case p.accept("ADD", "CONSTRAINT"):
		return p.addConstraint(name)
	case p.accept("DROP", "CONSTRAINT"):
		return DropConstraint{Table: name, IfExists: p.accept("IF", "EXISTS"), Name: p.identifier()}
	case p.at("ADD", "PARTITION") || p.at("ADD", "IF", "NOT", "EXISTS", "PARTITION"):
		return p.addPartitions(name)
	case p.at("DROP", "PARTITION") || p.at("DROP", "IF", "EXISTS", "PARTITION"):
		p.take()
		drop := DropPartitions{Table: name, IfExists: p.accept("IF", "EXISTS"), Partitions: commaList(p, p.partition)}
		p.accept("PURGE")
		return drop
	}
	if !p.peek(0).isName() {
		p.unexpected("what to change")
	}
	p.refuse("ALTER %s … %s", kind, strings.TrimRight(p.peek(0).key+" "+p.peek(1).key, " ("))
	return nil
}

func (p *parser) alterPartition(table []string) Statement {
	partition := p.partition()
	switch {
	case p.accept("SET", "LOCATION"):
		return SetLocation{Table: table, Partition: partition, Location: p.location()}
	case p.accept("RENAME", "TO"):
		return RenamePartition{Table: table, From: partition, To: p.partition()}
	case !p.peek(0).isName():
		p.unexpected("what to change")
	}
	p.refuse("ALTER TABLE … PARTITION … %s %s", p.peek(0).key, p.peek(1).key)
	return nil
}

func (p *parser) partition() Partition {
	if !p.at("PARTITION") {
		p.unexpected("PARTITION")
	}
	return p.optionalPartition()
}

func (p *parser) addPartitions(table []string) Statement {
	p.expect("ADD")
	add := AddPartitions{Table: table, IfNotExists: p.accept("IF", "NOT", "EXISTS")}
	for p.at("PARTITION") {
		add.Partitions = append(add.Partitions, p.partition())
		location := ""
		if p.accept("LOCATION") {
			location = p.location()
		}
		add.Locations = append(add.Locations, location)
	}
	return add
}

func (p *parser) repair() Statement {
	p.accept("MSCK")
	p.expect("REPAIR", "TABLE")
	name := p.name()
	action := p.acceptAny("ADD", "DROP", "SYNC")
	if action != "" {
		p.expect("PARTITIONS")
	}
	return Repair{Table: name, Add: action != "DROP", Drop: action == "DROP" || action == "SYNC"}
}

func (p *parser) analyze() Statement {
	p.expect("ANALYZE")
	var analyze Analyze
	if p.expectAny("TABLE", "TABLES") == "TABLES" {
		analyze.Database = p.optionalDatabase()
	} else {
		analyze.Table = p.name()
		analyze.Partition = p.optionalPartition()
	}
	p.expect("COMPUTE", "STATISTICS")
	switch {
	case p.accept("NOSCAN"):
		analyze.NoScan = true
	case analyze.Table == nil:
	case p.accept("FOR", "ALL", "COLUMNS"):
		analyze.AllColumns = true
	case p.accept("FOR", "COLUMNS"):
		analyze.Columns = commaList(p, p.identifier)
	}
	return analyze
}
