package parser

import (
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/plan"
)

// AlterView gives a view another query.
type AlterView struct {
	Name  []string
	Query plan.Node
	// Text is the query as it was written.
	Text string
}

// SetSchemaMode says what a view does when the columns of its query change. The modes are those of a [catalog.View].
type SetSchemaMode struct {
	View []string
	Mode string
}

func (AlterView) statement()     {}
func (SetSchemaMode) statement() {}

// ErrTemporarySchemaMode refuses WITH SCHEMA for a temporary view.
var ErrTemporarySchemaMode = fault.New("UNSUPPORTED_FEATURE.TEMPORARY_VIEW_WITH_SCHEMA_BINDING_MODE",
	"a temporary view takes no WITH SCHEMA")

// schemaMode reads what follows WITH SCHEMA.
func (p *parser) schemaMode() string {
	if p.env.NoViewSchemaClause {
		p.failAt(p.origin(), "FEATURE_NOT_ENABLED", "WITH SCHEMA needs spark.sql.legacy.viewSchemaBindingMode to be true")
	}
	if p.accept("TYPE", "EVOLUTION") {
		return catalog.SchemaTypeEvolution
	}
	return p.expectAny(catalog.SchemaBinding, catalog.SchemaCompensation, catalog.SchemaEvolution)
}

func (p *parser) alterView(name []string) Statement {
	if p.accept("WITH", "SCHEMA") {
		return SetSchemaMode{View: name, Mode: p.schemaMode()}
	}
	p.accept("AS")
	view := AlterView{Name: name}
	view.Text = p.storedText(func() { view.Query = p.query() })
	return view
}
