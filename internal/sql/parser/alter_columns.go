package parser

import (
	"strings"

	"github.com/keel/keel/internal/base/fault"
)

// AddColumns adds columns to a table, or fields to its structs.
type AddColumns struct {
	Table   []string
	Columns []NewColumn
}

// NewColumn is a column or, if it has a Parent, a field of the struct that those names lead to.
type NewColumn struct {
	Column
	Parent []string
	Position
}

// Position is a place among the columns of a table or the fields of a struct. The zero Position names none.
type Position struct {
	First bool
	After string
}

// RenameColumn gives a column of a table, or a field in one, another name.
type RenameColumn struct {
	Table, From []string
	To          string
}

// DropColumns removes columns from a table, or fields from them.
type DropColumns struct {
	Table    []string
	IfExists bool
	Paths    [][]string
}

// AlterColumns changes what a table says of some columns or fields.
type AlterColumns struct {
	Table   []string
	Changes []ColumnChange
}

// ColumnChange changes what is not nil or zero in it.
type ColumnChange struct {
	Path []string
	// Retyped has only a type.
	Retyped *Column
	Comment *string
	// Default is the text of an expression, or empty to drop the default.
	Default *string
	NotNull *bool
	Position
}

// AddConstraint adds a CHECK constraint.
type AddConstraint struct {
	Table []string
	// Condition is SQL.
	Name, Condition string
}

// DropConstraint removes a CHECK constraint.
type DropConstraint struct {
	Table    []string
	Name     string
	IfExists bool
}

func (AddColumns) statement()     {}
func (RenameColumn) statement()   {}
func (DropColumns) statement()    {}
func (AlterColumns) statement()   {}
func (AddConstraint) statement()  {}
func (DropConstraint) statement() {}

func (p *parser) newColumn() (column NewColumn) {
	for p.peek(1).is(".") && p.err == nil {
		column.Parent = append(column.Parent, p.identifier())
		p.take()
	}
	column.Column, column.Position = p.columnDefinition(), p.position()
	return column
}

func (p *parser) position() Position {
	if p.accept("AFTER") {
		return Position{After: p.identifier()}
	}
	return Position{First: p.accept("FIRST")}
}

func (p *parser) renameColumn(table []string) Statement {
	rename := RenameColumn{Table: table, From: p.name()}
	p.expect("TO")
	rename.To = p.identifier()
	return rename
}

func (p *parser) dropColumns(table []string) Statement {
	drop := DropColumns{Table: table, IfExists: p.accept("IF", "EXISTS")}
	if p.at("(") {
		drop.Paths = parenList(p, p.name)
	} else {
		drop.Paths = commaList(p, p.name)
	}
	return drop
}

// alterColumns reads what follows ALTER or CHANGE.
func (p *parser) alterColumns(table []string, verb string) Statement {
	p.accept("COLUMN")
	return AlterColumns{Table: table, Changes: commaList(p, func() ColumnChange {
		change := ColumnChange{Path: p.name()}
		switch {
		case p.accept("TYPE"):
			change.Retyped = &Column{}
			p.plainColumnType(change.Retyped)
		case p.accept("COMMENT"):
			change.Comment = new(p.stringLiteral())
		case p.accept("SET", "NOT", "NULL"):
			change.NotNull = new(true)
		case p.accept("DROP", "NOT", "NULL"):
			change.NotNull = new(false)
		case p.atAny("FIRST", "AFTER"):
			change.Position = p.position()
		case p.accept("SET", "DEFAULT"):
			change.Default = new(p.storedText(func() { p.expr() }))
		case p.accept("DROP", "DEFAULT"):
			change.Default = new("")
		case !p.peek(0).isName():
			p.unexpected("what to change, such as TYPE")
		case verb == "CHANGE":
			p.hiveColumnChange(&change)
		}
		if p.peek(0).isName() {
			p.refuse("ALTER TABLE … %s COLUMN … %s. It takes one of TYPE, COMMENT, FIRST, AFTER, and SET or DROP with "+
				"DEFAULT or NOT NULL", verb, strings.ToUpper(p.textOf(p.peek(0))))
		}
		return change
	})}
}

// hiveColumnChange reads the whole definition that Hive has follow a column's name.
func (p *parser) hiveColumnChange(change *ColumnChange) {
	origin := p.origin()
	if !strings.EqualFold(p.identifier(), change.Path[len(change.Path)-1]) {
		p.report(origin, fault.Unsupported("ALTER TABLE … CHANGE COLUMN with a new name: write RENAME COLUMN"))
	}
	change.Retyped = &Column{}
	p.plainColumnType(change.Retyped)
	if p.accept("COMMENT") {
		change.Comment = new(p.stringLiteral())
	}
	change.Position = p.position()
}

func (p *parser) addConstraint(table []string) Statement {
	add := AddConstraint{Table: table, Name: p.identifier()}
	p.refuseAny("PRIMARY KEY", "FOREIGN KEY", "UNIQUE")
	p.expect("CHECK", "(")
	add.Condition = p.storedText(func() { p.expr() })
	p.expect(")")
	p.refuseAny("NOT ENFORCED")
	p.accept("ENFORCED")
	return add
}
