package session

import (
	"cmp"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/plan"
)

// evolves reports whether the types of a view's columns are whatever its query gives now.
func (c command) evolves(t table) bool {
	if t.View == nil {
		return false
	}
	mode := c.schemaMode(t.View)
	return mode == catalog.SchemaEvolution || mode == catalog.SchemaTypeEvolution
}

// schemaMode is the one that holds for a view under the session's settings.
func (c command) schemaMode(view *catalog.View) string {
	if c.job.Settings.NoViewSchemaClause {
		return c.defaultSchemaMode()
	}
	return cmp.Or(view.SchemaMode, catalog.SchemaCompensation)
}

func (c command) defaultSchemaMode() string {
	if c.job.Settings.ViewsBind {
		return catalog.SchemaBinding
	}
	return catalog.SchemaCompensation
}

// newSchemaMode keeps the names of a view that lists its columns.
func (c command) newSchemaMode(s parser.CreateView) string {
	if s.SchemaMode == catalog.SchemaEvolution && s.Columns != nil {
		return catalog.SchemaTypeEvolution
	}
	return cmp.Or(s.SchemaMode, c.defaultSchemaMode())
}

// inViewType gives a result of a view's query the type that the view's mode asks for.
func (c command) inViewType(value expr.Expr, column parser.Column, name, mode string) (expr.Expr, error) {
	switch {
	case value.Type.Equal(column.Type) || mode != catalog.SchemaBinding && mode != catalog.SchemaCompensation:
		return value, nil
	case mode == catalog.SchemaBinding && !assignment.LosesNothing(value.Type, column.Type):
		return value, fault.New("CANNOT_UP_CAST_DATATYPE", "the column %s of %s is %s, and its query now gives %s. "+
			"Make the view anew, or alter it WITH SCHEMA COMPENSATION", parser.QuoteName(column.Name), name, column.Type,
			value.Type)
	}
	return assignment.CheckedCast(&c.job.Settings.Semantics, value, column.Type), nil
}

// evolved returns a view with the columns that it has now. Each keeps the comment that goes with its name.
func (c command) evolved(t table) (table, error) {
	schema, err := c.schemaOf(plan.Table{Name: []string{t.database, t.name}})
	declared := t.columns
	t.columns = columnsOf(schema)
	for i, column := range t.columns {
		if at := spelling.IndexOf(columnNames(declared), column.Name); at >= 0 {
			t.columns[i].Comment = declared[at].Comment
		}
	}
	return t, err
}

func (c command) findStoredView(name []string) (table, error) {
	t, err := c.findStored(name)
	if err != nil {
		return t, err
	} else if t.View == nil {
		return t, fault.New("EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE", "%s is a table, and this statement needs a view", t)
	}
	return t, t.checkUsable()
}

// alterView gives a view another query, and with it new columns.
func (c command) alterView(s parser.AlterView) error {
	view := parser.CreateView{Creation: parser.Creation{Name: s.Name, Replace: true}, Query: s.Query, Text: s.Text}
	if c.state.views[c.viewKey(s.Name)] != nil {
		view.Temporary, view.Global, view.Name = true, len(s.Name) > 1, s.Name[len(s.Name)-1:]
		return c.createView(view)
	}
	t, err := c.findStoredView(s.Name)
	if err != nil {
		return err
	}
	view.Comment, view.Properties, view.SchemaMode = t.Comment, t.Properties, c.schemaMode(t.View)
	return c.createView(view)
}

func (c command) setSchemaMode(s parser.SetSchemaMode) error {
	if c.state.views[c.viewKey(s.View)] != nil {
		return parser.ErrTemporarySchemaMode
	}
	t, err := c.findStoredView(s.View)
	if err == nil && c.evolves(t) {
		t, err = c.evolved(t)
	}
	if err != nil {
		return err
	}
	return c.updateTable(t, func(entry *catalog.Table) error {
		view := *entry.View
		if c.schemaMode(&view) == catalog.SchemaEvolution {
			view.Results = columnNames(t.columns)
		}
		view.SchemaMode = s.Mode
		entry.View, entry.Columns = &view, storedColumns(t.columns)
		return nil
	})
}
