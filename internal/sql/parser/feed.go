package parser

import (
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/plan"
)

// ApplyChanges merges a change feed into a table. The feed is the files at Path, or else Query.
type ApplyChanges struct {
	Table   logical.TableName
	Path    string
	Query   plan.Node
	Options map[string]string
}

// Convert makes a folder of Parquet an organized table, in place.
type Convert struct {
	Path    string
	Options map[string]string
}

func (ApplyChanges) statement() {}
func (Convert) statement()      {}

func (p *parser) applyChanges() Statement {
	p.expect("APPLY", "CHANGES", "INTO")
	apply := ApplyChanges{Table: p.nameOrPath()}
	p.expect("FROM")
	switch {
	case p.atString(0):
		apply.Path = p.location()
	case p.accept("("):
		apply.Query = p.query()
		p.expect(")")
	default:
		p.unexpected("a path in quotes, or a query in parentheses")
	}
	p.expect("OPTIONS")
	apply.Options = p.options()
	return apply
}

func (p *parser) convert() Statement {
	p.expect("CONVERT", "TO")
	p.refuseAny("DELTA")
	p.expect("ORGANIZED")
	convert := Convert{Path: p.location()}
	p.expect("OPTIONS")
	convert.Options = p.options()
	return convert
}
