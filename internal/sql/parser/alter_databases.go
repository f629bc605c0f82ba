package parser

import (
	"maps"
	"slices"
)

// AlterDatabase changes what is not nil or empty in it.
type AlterDatabase struct {
	Name    []string
	Set     map[string]string
	Unset   []string
	Comment *string
	// Location is for the tables that are made later.
	Location string
}

func (AlterDatabase) statement() {}

func (p *parser) alterDatabase() Statement {
	alter, origin := AlterDatabase{Name: p.name()}, p.origin()
	p.refuseAny("SET OWNER", "DEFAULT COLLATION")
	if p.accept("SET", "LOCATION") {
		alter.Location = p.location()
		return alter
	}
	sets := p.expectAny("SET", "UNSET") == "SET"
	p.expectAny("DBPROPERTIES", "PROPERTIES")
	if sets {
		alter.Set = p.properties()
	} else {
		alter.Unset = parenList(p, p.propertyKey)
	}
	for _, key := range slices.AppendSeq(slices.Clone(alter.Unset), maps.Keys(alter.Set)) {
		if key == "location" || key == "owner" {
			p.failAt(origin, "UNSUPPORTED_FEATURE.SET_NAMESPACE_PROPERTY", "%s is no property of a database", key)
		}
	}
	if comment, ok := alter.Set["comment"]; ok || slices.Contains(alter.Unset, "comment") {
		alter.Comment = &comment
		delete(alter.Set, "comment")
	}
	return alter
}

// comment reads COMMENT ON, which is another spelling of an ALTER.
func (p *parser) comment() Statement {
	p.expect("COMMENT", "ON")
	if p.at("COLUMN") {
		p.refuse("COMMENT ON COLUMN: write ALTER TABLE … ALTER COLUMN … COMMENT")
	}
	isTable := p.expectAny(append([]string{"TABLE"}, databaseWords...)...) == "TABLE"
	name, text := p.name(), ""
	p.expect("IS")
	if !p.accept("NULL") {
		text = p.stringLiteral()
	}
	switch {
	case !isTable:
		return AlterDatabase{Name: name, Comment: &text}
	case text == "":
		return SetProperties{Table: name, Unset: []string{"comment"}}
	}
	return SetProperties{Table: name, Set: map[string]string{"comment": text}}
}
