package session

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/plan"
)

// temporaryView is a query whose names are looked up at each use.
type temporaryView struct {
	query    plan.Node
	database string
	// semantics is the settings that it was made under.
	semantics *settings.Semantics
	// results are the names that the query gave to the columns. A view that has none takes whatever columns it gives.
	results []string
	columns []parser.Column
	// files is set for a view that can be inserted into.
	files *parser.CreateTable
}

// SetView makes a plan a temporary view, in place of any of that name.
func (s *Session) SetView(name string, query plan.Node) error {
	if name == "" {
		return fault.New("INVALID_TEMP_VIEW_NAME", "a view's name must not be empty")
	}
	names := s.scope()
	semantics := s.host.Configuration().Semantics
	key := viewKey(&semantics, []string{name})
	defer s.caches.forget(key)
	view := &temporaryView{query: names.bindUnder(&semantics, query), database: names.database}
	return s.enterView(key, parser.Creation{Replace: true}, view)
}

func (s *Session) enterView(key string, creation parser.Creation, view *temporaryView) error {
	return s.alter(func(next *state) error {
		if next.views[key] != nil && !creation.Replace {
			return unless(creation.IfNotExists, fault.New("TEMP_TABLE_OR_VIEW_ALREADY_EXISTS",
				"the temporary view %s exists: write CREATE OR REPLACE", key))
		}
		next.views = with(next.views, key, view)
		return nil
	})
}

func checkTemporaryName(name []string) error {
	if len(name) > 1 {
		return fault.New("TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS",
			"what is temporary is in no database, so %s cannot be its name", parser.QuoteName(name...))
	}
	return nil
}

func (c command) createViewOfFiles(s parser.CreateTable) error {
	if err := checkTemporaryName(s.Name); err != nil {
		return err
	}
	read := plan.Read{Format: s.Format, Options: s.Options}
	if s.Location != "" {
		read.Paths = []string{s.Location}
	}
	if s.Columns != nil {
		read.Options = with(read.Options, "schema", list.Join(list.Map(s.Columns, func(column parser.Column) string {
			return parser.QuoteName(column.Name) + " " + column.TypeText()
		})))
	}
	if s.PartitionBy != nil || s.Buckets != nil {
		return fault.Unsupported("PARTITIONED BY or CLUSTERED BY in a temporary view, which finds its partitions itself")
	}
	if _, err := c.schemaOf(read); err != nil {
		return err
	}
	view := &temporaryView{query: read, database: c.database}
	if s.Location != "" {
		view.files = &s
	}
	return c.session.enterView(c.viewKey(s.Name), s.Creation, view)
}

func (c command) createView(s parser.CreateView) error {
	if !s.Temporary {
		return c.createStoredView(s)
	}
	if err := checkTemporaryName(s.Name); err != nil {
		return err
	}
	if s.Global {
		s.Name = []string{globalViews, s.Name[0]}
	}
	if key := c.viewKey(s.Name); s.Replace && c.state.views[key] != nil {
		c.scope = c.inside("view "+key, c.database, false)
	}
	results, columns, err := c.viewColumns(s)
	if err != nil {
		return err
	}
	view := &temporaryView{
		query: s.Query, database: c.database, semantics: c.job.Env().Semantics, results: results, columns: columns,
	}
	return c.session.enterView(c.viewKey(s.Name), s.Creation, view)
}

func (c command) createStoredView(s parser.CreateView) error {
	place, err := c.placeForNew(s.Name)
	if err != nil {
		return err
	}
	if vacant, err := c.isVacant(place, s.Creation, true); !vacant {
		return err
	}
	c.scope = c.inside("view "+place.String(), c.database, true)
	c.defining = true
	results, columns, err := c.viewColumns(s)
	if err != nil {
		return err
	}
	entry := &catalog.Table{
		Name: place.inCatalog(), ID: newID(), Columns: storedColumns(columns), Comment: s.Comment, Properties: s.Properties,
		View: &catalog.View{
			Text: s.Text, Database: c.database, Zone: c.job.Settings.Zone.String(), Results: results,
			Settings: storedSettings(c.job), SchemaMode: c.newSchemaMode(s),
		},
	}
	_, err = c.enter(table{storedName: place, Table: entry, columns: columns}, nil, s.Creation)
	return err
}

func (c command) viewColumns(s parser.CreateView) (results []string, columns []parser.Column, _ error) {
	c.replacing = s.Replace
	schema, err := c.schemaOf(s.Query)
	if err != nil {
		return nil, nil, err
	}
	columns = columnsOf(schema)
	results = columnNames(columns)
	if s.Columns != nil && len(s.Columns) != len(columns) {
		class := "CREATE_VIEW_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS"
		if len(columns) > len(s.Columns) {
			class = "CREATE_VIEW_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS"
		}
		return nil, nil, fault.New(class, "the view names %s, and its query gives %d",
			list.Count(len(s.Columns), "column"), len(columns))
	}
	for i, named := range s.Columns {
		columns[i].Name, columns[i].Comment = named.Name, named.Comment
	}
	if s.Temporary {
		return results, columns, checkDistinctBy(columnNames(columns), c.job.Settings.NameKey)
	}
	return results, columns, c.checkStorable(columnNames(columns))
}

func (c command) temporaryViewPlan(key string, view *temporaryView) (plan.Node, error) {
	// A frame keeps the names that it was made with, so it may well be made of the view that it replaces.
	if view.results == nil {
		return view.query, nil
	}
	return c.viewPlan(key, view, "")
}

func (c command) storedViewPlan(t table) (plan.Node, error) {
	semantics, err := c.madeUnder(t.View.Zone, t.View.Settings)
	if err != nil {
		return nil, fmt.Errorf("the view %s was made under a setting that Keel cannot follow: %w", t, err)
	}
	// Parsing evaluates what IDENTIFIER is given, which may read this view too.
	if err := c.refuseRecursiveView(t.String()); err != nil {
		return nil, err
	}
	parsing := c
	parsing.within = append(slices.Clip(c.within), "view "+t.String())
	env := parser.Env{Semantics: *semantics, Now: time.Now(), Constant: parsing.evaluate}
	statement, err := parser.Parse(parser.Whole(t.View.Text), env)
	query, ok := statement.(parser.Query)
	if !ok {
		return nil, fault.New("INVALID_VIEW_TEXT", "the text of the view %s is no query: %v", t, err)
	}
	view := &temporaryView{
		query: query.Plan, database: t.View.Database, semantics: semantics, results: t.View.Results, columns: t.columns,
	}
	return c.viewPlan(t.String(), view, c.schemaMode(t.View))
}

func (s scope) refuseRecursiveView(name string) error {
	if slices.Contains(s.within, "view "+name) {
		return fault.New("RECURSIVE_VIEW", "the view %s would be made of itself", name)
	}
	return nil
}

// viewPlan finds the view's columns among the query's by name, so that a SELECT * still works when its table grows.
// Only a stored view has a mode.
func (c command) viewPlan(name string, view *temporaryView, mode string) (plan.Node, error) {
	if err := c.refuseRecursiveView(name); err != nil {
		return nil, err
	}
	body := c.inside("view "+name, view.database, mode != "").bindUnder(view.semantics, view.query)
	return reshape{body, func(rows plan.Node) (results []expr.Expr, _ error) {
		input := rows.Output()
		if mode == catalog.SchemaEvolution {
			results = list.Map(input, func(column expr.Column) expr.Expr { return column.Ref().As(column.Name) })
			return results, c.checkStorable(plan.SchemaOf(input).Names())
		}
		byName := map[string][]expr.Column{}
		for _, column := range input {
			key := view.semantics.NameKey(column.Name)
			byName[key] = append(byName[key], column)
		}
		names := view.results
		// The name that is made from an expression depends on the program that made the view.
		isSpelledOtherwise := func(name string) bool {
			return strings.Contains(name, "(") && byName[view.semantics.NameKey(name)] == nil
		}
		if names == nil || slices.ContainsFunc(names, isSpelledOtherwise) {
			names = list.Map(input, func(column expr.Column) string { return column.Name })
		}
		if len(names) != len(view.columns) {
			return nil, fault.New("INCOMPATIBLE_VIEW_SCHEMA_CHANGE", "%s has %s, and its query gives %d: make the view anew",
				name, list.Count(len(view.columns), "column"), len(names))
		}
		for i, column := range view.columns {
			key := view.semantics.NameKey(names[i])
			if len(byName[key]) == 0 {
				return nil, fault.New("INCOMPATIBLE_VIEW_SCHEMA_CHANGE",
					"the query of %s no longer gives the column %s: make the view anew", name, parser.QuoteName(names[i]))
			}
			value, err := c.inViewType(byName[key][0].Ref(), column, name, mode)
			if err != nil {
				return nil, err
			}
			byName[key] = byName[key][1:]
			results = append(results, value.As(column.Name))
		}
		return results, nil
	}}, nil
}

func (c command) renameTemporary(s parser.Rename, view *temporaryView) error {
	if len(s.From) == 2 {
		s.To = []string{globalViews, s.To[len(s.To)-1]}
	} else if err := checkTemporaryName(s.To); err != nil {
		return err
	}
	return c.session.alter(func(next *state) error {
		if next.views[c.viewKey(s.To)] != nil {
			return fault.New("TABLE_OR_VIEW_ALREADY_EXISTS", "%s exists", parser.QuoteName(s.To...))
		}
		next.views = with(without(next.views, c.viewKey(s.From)), c.viewKey(s.To), view)
		return nil
	})
}

// findAny finds a table or a view. A temporary view has only columns. It has no database, and nor has a path.
func (c command) findAny(name []string) (table, error) {
	view := c.state.views[c.viewKey(name)]
	if view == nil && c.namesPath(name) && versioned.IsFormat(name[0]) {
		return c.describeAt(name)
	} else if view == nil {
		t, err := c.findStored(name)
		if err == nil && t.Refusal == "" && c.evolves(t) {
			return c.evolved(t)
		}
		return t, err
	}
	schema, err := c.schemaOf(plan.Table{Name: name})
	t := table{storedName: storedName{name: name[len(name)-1]}, Table: &catalog.Table{}, columns: columnsOf(schema)}
	for i := range min(len(view.columns), len(t.columns)) {
		t.columns[i].Comment = view.columns[i].Comment
	}
	return t, err
}
