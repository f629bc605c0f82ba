package parser

import "strings"

// RenameColumn gives a column of a table another name.
type RenameColumn struct {
	Table    []string
	From, To string
}

// DropColumns removes columns from a table.
type DropColumns struct {
	Table    []string
	IfExists bool
	Columns  []string
}

// RetypeColumns gives columns of a table other types.
type RetypeColumns struct {
	Table   []string
	Columns []Column
}

func (RenameColumn) statement()  {}
func (DropColumns) statement()   {}
func (RetypeColumns) statement() {}

func (p *parser) wholeColumn() string {
	if p.peek(1).is(".") {
		p.refuse("changing a field inside a column")
	}
	return p.identifier()
}

func (p *parser) renameColumn(table []string) Statement {
	rename := RenameColumn{Table: table, From: p.wholeColumn()}
	p.expect("TO")
	rename.To = p.identifier()
	return rename
}

func (p *parser) dropColumns(table []string) Statement {
	drop := DropColumns{Table: table, IfExists: p.accept("IF", "EXISTS")}
	if p.at("(") {
		drop.Columns = parenList(p, p.wholeColumn)
	} else {
		drop.Columns = commaList(p, p.wholeColumn)
	}
	return drop
}

// retypeColumns reads what follows ALTER or CHANGE.
func (p *parser) retypeColumns(table []string, verb string) Statement {
	p.accept("COLUMN")
	refuseOtherChange := func() {
		if p.peek(0).isName() {
			p.refuse("ALTER TABLE … %s COLUMN … %s. Only TYPE is supported there", verb, strings.ToUpper(p.textOf(p.peek(0))))
		}
	}
	return RetypeColumns{Table: table, Columns: commaList(p, func() Column {
		column := Column{Name: p.wholeColumn()}
		if !p.at("TYPE") {
			refuseOtherChange()
		}
		p.expect("TYPE")
		p.plainColumnType(&column)
		refuseOtherChange()
		return column
	})}
}
