package parser

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// Column is a column as a table or a function declares it.
type Column struct {
	Name string
	Type types.Type
	// Length limits a CHAR or a VARCHAR, and Padded marks a CHAR.
	Length  int
	Padded  bool
	NotNull bool
	// Default is the text of an expression, or empty.
	Default string
	Comment string
}

func (p *parser) columnDefinition() Column {
	isNamedConstraint := p.at("CONSTRAINT") && p.peek(2).is("PRIMARY", "FOREIGN", "UNIQUE", "CHECK")
	if isNamedConstraint || p.peek(1).is("KEY", "(") && !p.at("IDENTIFIER") {
		p.refuse("table constraints")
	}
	column := Column{Name: p.identifier()}
	p.plainColumnType(&column)
	p.clauses(map[string]func(){
		"NOT NULL": func() { column.NotNull = true },
		"COMMENT":  func() { column.Comment = p.stringLiteral() },
		"DEFAULT":  func() { column.Default = p.storedText(func() { p.expr() }) },
	})
	p.refuseAny("GENERATED", "PRIMARY KEY", "UNIQUE", "REFERENCES", "CHECK", "CONSTRAINT")
	return column
}

// plainColumnType is columnType for a type that is to be stored, and so cannot promise what no write would check.
func (p *parser) plainColumnType(column *Column) {
	first := p.next
	p.columnType(column)
	if slices.ContainsFunc(p.tokens[first:p.next], func(t token) bool { return t.is("NOT") }) {
		p.refuse("NOT NULL for a field inside a column")
	}
}

func (p *parser) columnType(column *Column) {
	first := p.next
	column.Type = p.dataType()
	if name := p.tokens[first]; name.is("CHAR", "CHARACTER", "VARCHAR") && p.err == nil {
		column.Length, _ = strconv.Atoi(p.textOf(p.tokens[first+2]))
		column.Padded = !name.is("VARCHAR")
	}
}

// ParseColumnType reads what [Column.TypeText] wrote.
func ParseColumnType(text string) (Column, error) {
	return parseAll(Whole(text), Env{}, func(p *parser) (column Column) {
		p.columnType(&column)
		return column
	})
}

// TypeText spells the column's type as SQL.
func (c Column) TypeText() string {
	switch {
	case c.Padded:
		return fmt.Sprintf("char(%d)", c.Length)
	case c.Length > 0:
		return fmt.Sprintf("varchar(%d)", c.Length)
	}
	return quoteFields(c.Type).String()
}

func quoteFields(t types.Type) types.Type {
	t.Fields = list.Map(t.Fields, func(field types.Field) types.Field {
		return types.Field{Name: QuoteName(field.Name), Type: quoteFields(field.Type)}
	})
	return t
}
